//! [Tiny WKB](https://github.com/TWKB/Specification): rounded coordinates, each as a step from the last.

mod parse;
mod write;

#[cfg(test)]
mod tests;

pub use parse::parse;
pub use write::{Options, write};

/// The bits of a header's second byte.
const HAS_BOX: u8 = 1;
const HAS_SIZE: u8 = 2;
const HAS_IDS: u8 = 4;
const HAS_MORE_DIMS: u8 = 8;
const IS_EMPTY: u8 = 16;
