//! Shapes and algorithms, with no Arrow and no DataFusion.
//!
//! This crate is an inner part of `datafusion-spatial`; its API may change in any release.
//!
//! A value is read in one of three ways, cheapest first:
//!
//! - [`Wkb`] walks the stored bytes in place and allocates nothing.
//! - [`Geometry`] is an owned tree that keeps Z and M, for building and editing.
//! - `Prepared` is a flat 2D copy with an edge index, for predicates and distances.

mod coord;
mod error;
mod geometry;
mod rect;
pub mod wkb;
pub mod wkt;

pub use coord::{Coord, Dims, Xy};
pub use error::{Error, Result};
pub use geometry::{Geometry, GeometryType, MAX_NESTING, Ring, Role, Shape};
pub use rect::Rect;
pub use wkb::Wkb;
