//! Shapes derived from a shape: hulls, centres and tessellations.

pub(crate) mod boundary;
mod bounding_circle;
mod centroid;
mod concave_hull;
mod delaunay;
mod empty_circle;
mod median;
mod oriented_envelope;
mod point_on_surface;
mod polygon_triangles;
mod random_points;
#[cfg(test)]
mod tests;
mod voronoi;

pub use boundary::boundary;
pub use bounding_circle::{minimum_bounding_circle, minimum_bounding_radius};
pub use centroid::centroid;
pub use concave_hull::concave_hull;
pub use delaunay::{delaunay_edges, delaunay_triangles};
pub(crate) use empty_circle::is_narrow;
pub use empty_circle::{EmptyCircle, largest_empty_circle, maximum_inscribed_circle};
pub use median::{Convergence, geometric_median};
pub use oriented_envelope::oriented_envelope;
pub use point_on_surface::point_on_surface;
pub use polygon_triangles::triangulate_polygons;
pub use random_points::generate_points;
pub use voronoi::{voronoi_lines, voronoi_polygons};

use crate::Xy;

#[inline]
fn dot(a: Xy, b: Xy) -> f64 {
    a.x * b.x + a.y * b.y
}

#[inline]
fn cross(a: Xy, b: Xy) -> f64 {
    a.x * b.y - a.y * b.x
}

/// A quarter turn anticlockwise.
#[inline]
fn left_of(direction: Xy) -> Xy {
    Xy {
        x: -direction.y,
        y: direction.x,
    }
}

/// Where the circle through three points has its centre: so many times `left_of(to - from)` from
/// the middle of the first two.
fn circumcentre_offset(from: Xy, to: Xy, apex: Xy) -> f64 {
    // A rounded area could have the wrong sign for a sliver, whose centre is far away.
    let [a, b, c] = [from, to, apex].map(|Xy { x, y }| robust::Coord { x, y });
    dot(from - apex, to - apex) / (2.0 * robust::orient2d(a, b, c))
}
