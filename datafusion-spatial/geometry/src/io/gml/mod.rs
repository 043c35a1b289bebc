//! The points, lines and polygons of [GML](https://www.ogc.org/standards/gml/) 2 and 3.

mod parse;
mod write;

pub use parse::{Systems, parse};
pub use write::{Options, write, write_box};
