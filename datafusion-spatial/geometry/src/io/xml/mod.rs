//! What KML and GML share.

mod read;
mod write;

#[cfg(test)]
mod tests;

pub(super) use read::{Positions, Vocabulary, number, text_of};
pub(super) use write::{XmlWriter, escape};
