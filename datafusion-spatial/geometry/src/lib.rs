//! Shapes and algorithms, with no Arrow and no DataFusion.
//!
//! This crate is an inner part of `datafusion-spatial`; its API may change in any release.
//!
//! A value is read in one of three ways, cheapest first:
//!
//! - [`Wkb`] walks the stored bytes in place and allocates nothing.
//! - [`Geometry`] is an owned tree that keeps Z and M, for building and editing.
//! - [`Prepared`] is for predicates and distances: a flat 2D copy with an edge index, or a small
//!   value left in its bytes.

pub mod algorithm;
pub mod cancel;
pub mod cells;
mod error;
pub mod geography;
pub mod index;
pub mod io;
pub mod limits;
mod model;
#[doc(hidden)]
pub mod testing;
pub mod tiles;

pub use algorithm::box_tree::BoxTree;
pub use algorithm::distance::{
    box_distance, closest_points, distance, distance_to_point, is_within_distance,
    is_within_distance_of_point, point_distance,
};
pub use algorithm::predicate::Predicate;
pub use algorithm::prepared::{BoundaryRule, Location, Page, Prepared};
pub use algorithm::relate::{Matrix, Pattern, relate};
pub use error::{Error, Result};
pub use io::wkb::Wkb;
pub use model::coord::{Coord, Dims, Xy};
pub use model::geometry::{Geometry, GeometryType, MAX_NESTING, Ring, Role, Shape};
pub use model::parts::Part;
pub use model::ranges::Ranges;
pub use model::rect::Rect;
