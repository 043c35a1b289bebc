//! Shapes on the globe: x is longitude and y is latitude, in degrees, and measures are in metres.
//!
//! As in PostGIS, an edge is the shorter great-circle arc between its ends, and a ring bounds the
//! smaller of its two sides. What touches what, and where shapes are closest, is decided on the
//! unit sphere; only the measure is taken on a [`Surface`]. Few points lie exactly on an arc, so
//! things less than about 60 nanometres apart touch.

mod construct;
mod geodesic;
pub(crate) mod measure;
mod sphere;
mod surface;

pub use construct::buffer::buffer;
pub use construct::densify::{
    segmentize, tessellate_arcs, tessellate_straight_edges, unwrap_longitudes,
};
pub use construct::intersection::intersection;
pub use construct::linear::{interpolate_points, locate_point, substring};
pub use construct::union::{difference, sym_difference, union_all};
pub use measure::area::area;
pub use measure::centroid::{centroid, local_srid};
pub use measure::course::{azimuth, project, project_beyond};
pub use measure::distance::{closest_points, distance, intersects, is_within_distance};
pub use measure::length::{length, perimeter};
pub use measure::spheroid::Spheroid;
pub use sphere::bounds::{Bounds, bounds};
pub use sphere::covers::{contains, covers};
pub use sphere::point_distance::{are_points_within_distance, point_distance};
pub use sphere::prepared::PreparedGeography;
pub use sphere::wrap::{check_degrees, is_in_range, wrap_coordinates, wrap_point};
pub use surface::Surface;

#[cfg(test)]
mod tests;
