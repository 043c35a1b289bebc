//! Larger shapes from smaller ones, as PostGIS builds them.

mod collect;
mod in_place;
mod line;
mod polygon;

pub use collect::collect;
pub use in_place::{ENVELOPE_LEN, envelope_bytes, write_collected, write_line, write_polygon};
pub use line::{SEGMENT_LEN, join_two, line_from_multipoint, make_line, segment_between};
pub use polygon::{make_envelope, make_polygon};
