//! Shapes on the globe: x is longitude and y is latitude, in degrees, and measures are in metres.
//!
//! As in PostGIS, an edge is the shorter great-circle arc between its ends, and a ring bounds the
//! smaller of its two sides. What touches what, and where shapes are closest, is decided on the
//! unit sphere; only the measure is taken on a [`Surface`]. Few points lie exactly on an arc, so
//! things less than about 60 nanometres apart touch.

mod area;
mod ball_tree;
mod bounds;
mod covers;
mod distance;
mod edge;
mod locate;
mod point_distance;
mod prepared;
mod spheroid;
mod surface;
mod vector;
mod wrap;

pub use area::area;
pub use bounds::{Bounds, bounds};
pub use covers::{contains, covers};
pub use distance::{closest_points, distance, intersects, is_within_distance};
pub use point_distance::{are_points_within_distance, point_distance};
pub use prepared::PreparedGeography;
pub use spheroid::Spheroid;
pub use surface::Surface;
pub use wrap::{is_in_range, wrap_coordinates, wrap_point};

#[cfg(test)]
mod tests;
