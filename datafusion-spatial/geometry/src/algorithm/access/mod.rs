//! Facts about a value, and pieces of it. All are read in place.
//!
//! A function that takes `out` appends WKB to it, or nothing where SQL gives NULL.

mod extent;
mod facts;
mod pieces;
mod summary;

#[cfg(test)]
mod tests;

pub use extent::{envelope, expand, range, ranges};
pub(crate) use facts::same_place;
pub use facts::{
    dimension, hole_count, is_closed, is_empty, line_vertex_count, member_count, ring_count,
    vertex_count,
};
pub use pieces::{exterior_ring, first_vertex, for_each_single, hole, line_vertex, member, points};
pub use summary::{has_stored_box, stored_size, summary};
