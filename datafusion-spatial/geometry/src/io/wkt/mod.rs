//! Well-known text: ISO WKT and PostGIS's EWKT.

mod number;
mod parse;
mod write;

pub use number::{DEFAULT_DECIMALS, write_number};
pub(crate) use parse::mismatch;
pub use parse::{parse, parse_text_or_hex};
pub use write::{write, write_extended};

#[cfg(test)]
mod tests;
