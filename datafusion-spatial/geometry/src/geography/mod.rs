//! Shapes on the globe: x is longitude and y is latitude, in degrees, and measures are in metres.
//!
//! As in PostGIS, an edge is the shorter great-circle arc between its ends, and a ring bounds the
//! smaller of its two sides. What touches what, and where shapes are closest, is decided on the
//! unit sphere; only the measure is taken on a [`Surface`]. Few points lie exactly on an arc, so
//! things less than about 60 nanometres apart touch.

mod area;
mod ball_tree;
mod bounds;
mod buffer;
mod centroid;
mod chart;
mod course;
mod covers;
mod densify;
mod distance;
mod edge;
mod enclosure;
mod intersection;
mod length;
mod linear;
mod locate;
mod point_distance;
mod prepared;
mod spheroid;
mod surface;
mod vector;
mod wrap;

pub use area::area;
pub use bounds::{Bounds, bounds};
pub use buffer::buffer;
pub use centroid::{centroid, local_srid};
pub use course::{azimuth, project, project_beyond};
pub use covers::{contains, covers};
pub use densify::{segmentize, tessellate_arcs, tessellate_straight_edges, unwrap_longitudes};
pub use distance::{closest_points, distance, intersects, is_within_distance};
pub use intersection::intersection;
pub use length::{length, perimeter};
pub use linear::{interpolate_points, locate_point, substring};
pub use point_distance::{are_points_within_distance, point_distance};
pub use prepared::PreparedGeography;
pub use spheroid::Spheroid;
pub use surface::Surface;
pub use wrap::{check_degrees, is_in_range, wrap_coordinates, wrap_point};

#[cfg(test)]
mod construction_tests;
#[cfg(test)]
mod tests;
