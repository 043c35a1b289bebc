//! Shapes and algorithms, with no Arrow and no DataFusion.
//!
//! This crate is an inner part of `datafusion-spatial`; its API may change in any release.
//!
//! A value is read in one of three ways, cheapest first:
//!
//! - [`Wkb`] walks the stored bytes in place and allocates nothing.
//! - [`Geometry`] is an owned tree that keeps Z and M, for building and editing.
//! - [`Prepared`] is a flat 2D copy with an edge index, for predicates and distances.

pub mod access;
mod box_tree;
pub mod buffer;
pub mod cancel;
pub mod cluster;
pub mod construct;
mod coord;
mod distance;
pub mod dump;
pub mod edit;
mod error;
pub mod geography;
pub mod geohash;
pub mod geojson;
mod geometry;
pub mod h3;
pub mod hilbert;
pub mod index;
pub mod limits;
pub mod linear;
pub mod measure;
pub mod nearest;
pub mod overlay;
pub mod partitioning;
mod parts;
pub mod polyline;
mod predicate;
mod prepared;
pub mod processing;
mod rect;
pub mod region;
mod relate;
pub mod segment;
pub mod simplify;
#[doc(hidden)]
pub mod testing;
pub mod tile;
pub mod tiling;
pub mod validity;
pub mod wkb;
pub mod wkt;

pub use box_tree::BoxTree;
pub use coord::{Coord, Dims, Xy};
pub use distance::{
    box_distance, closest_points, distance, distance_to_point, is_within_distance,
    is_within_distance_of_point, point_distance,
};
pub use error::{Error, Result};
pub use geometry::{Geometry, GeometryType, MAX_NESTING, Ring, Role, Shape};
pub use parts::Part;
pub use predicate::Predicate;
pub use prepared::{Location, Prepared};
pub use rect::Rect;
pub use relate::{Matrix, Pattern, relate};
pub use wkb::Wkb;
