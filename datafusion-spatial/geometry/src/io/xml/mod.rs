//! What the formats in XML share.

mod read;
mod write;

#[cfg(test)]
mod tests;

pub use read::{Positions, Vocabulary, number, text_of};
pub(super) use write::{XmlWriter, escape};
