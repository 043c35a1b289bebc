//! Well-known binary: ISO WKB and PostGIS's EWKB, in either byte order.
//!
//! Values are stored as little-endian ISO WKB, but a file may hold anything, so every read is
//! checked. A count is compared with the bytes that remain before it sizes a loop or an allocation.

mod cursor;
mod members;
mod path;
mod rewrite;
mod view;
pub(crate) mod write;

pub use cursor::Header;
pub use path::Path;
pub use view::Wkb;
pub(crate) use write::Writer;
pub use write::{ByteOrder, Flavor, POINT_LEN, point_bytes, write, write_as};

const EWKB_Z: u32 = 0x8000_0000;
const EWKB_M: u32 = 0x4000_0000;
const EWKB_SRID: u32 = 0x2000_0000;

/// How a little-endian 2D point begins.
const POINT_PREFIX: [u8; 5] = [1, 1, 0, 0, 0];

#[cfg(test)]
mod tests;
