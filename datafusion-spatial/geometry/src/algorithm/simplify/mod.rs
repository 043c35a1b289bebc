//! Taking vertices out of lines and rings, and rounding their corners.

mod chaikin;
mod corners;
mod douglas_peucker;
mod polygon_hull;
mod preserve_topology;
mod visvalingam;

#[cfg(test)]
mod tests;

pub use chaikin::chaikin;
pub(crate) use corners::{Corners, Cutting};
pub use douglas_peucker::douglas_peucker;
pub use polygon_hull::polygon_hull;
pub use preserve_topology::preserve_topology;
pub use visvalingam::{effective_areas, visvalingam};

use crate::limits::check_positions;
use crate::{Result, Ring, Shape, refuse};

fn check_input(shape: &Shape, tolerance: f64) -> Result<()> {
    if tolerance.is_nan() {
        refuse!("the tolerance is NaN");
    }
    check_positions(shape)
}

/// Removes the rings that are too short to enclose anything, and then the empty members.
fn drop_collapsed(shape: &mut Shape) {
    let keeps_area = |rings: &mut Vec<Ring>| {
        let has_shell = rings.first().is_some_and(|shell| shell.len() >= 4);
        rings.retain(|ring| has_shell && ring.len() >= 4);
        has_shell
    };
    match shape {
        Shape::Point(_) | Shape::MultiPoint(_) | Shape::LineString(_) => {}
        Shape::Polygon(rings) => _ = keeps_area(rings),
        Shape::MultiLineString(lines) => lines.retain(|line| !line.is_empty()),
        Shape::MultiPolygon(polygons) => polygons.retain_mut(keeps_area),
        Shape::Collection(members) => {
            members.iter_mut().for_each(drop_collapsed);
            members.retain(|member| !member.is_empty());
        }
    }
}
