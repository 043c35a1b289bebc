//! Larger shapes from smaller ones, as PostGIS builds them.

mod collect;
mod line;
mod polygon;

pub use collect::{collect, collect_stored};
pub use line::{SEGMENT_LEN, join_two, line_from_multipoint, make_line, segment_between};
pub use polygon::{make_envelope, make_polygon};
