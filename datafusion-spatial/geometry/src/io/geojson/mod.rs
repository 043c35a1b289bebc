//! One GeoJSON geometry (RFC 7946), with the `crs` member of the 2008 format, as PostGIS has it.

mod parse;
mod plain;
mod write;

pub use parse::parse;
pub use plain::plain_to_wkb;
pub use write::{DEFAULT_DECIMALS, Options, write};

#[cfg(test)]
mod tests;
