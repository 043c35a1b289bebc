//! Planar and 3D measures. Areas, by the
//! [shoelace formula](https://en.wikipedia.org/wiki/Shoelace_formula), and lengths are read from the
//! stored bytes.

mod angle;
mod clearance;
mod farthest;
mod similarity;
mod space;
mod space_lines;
#[cfg(test)]
mod tests;

pub use angle::{angle, azimuth, line_ends};
pub(crate) use clearance::{edge_tree, edges};
pub use clearance::{minimum_clearance, minimum_clearance_line};
pub use farthest::{farthest_points, max_distance};
pub use similarity::{frechet_distance, hausdorff_distance};
pub use space::distance_3d;
pub use space_lines::{longest_line_3d, max_distance_3d, shortest_line_3d};

use super::distance::distance_along;
use crate::io::wkb::Path;
use crate::{Result, Role, Wkb, Xy, point_distance};

/// The area of the shells less that of the holes, whichever way the rings run.
pub fn area(wkb: Wkb) -> Result<f64> {
    let mut area = 0.0;
    wkb.for_each_path(|role, path| match role {
        Role::Shell => area += signed_ring_area(path.xys()).abs(),
        Role::Hole => area -= signed_ring_area(path.xys()).abs(),
        Role::Point | Role::Line => {}
    })?;
    Ok(area)
}

/// The area of a closed ring, positive if it runs anticlockwise.
#[inline]
pub fn signed_ring_area(mut ring: impl Iterator<Item = Xy>) -> f64 {
    let (Some(first), Some(mut current)) = (ring.next(), ring.next()) else {
        return 0.0;
    };
    // Only differences are multiplied, so the distance from the origin costs no digits.
    let (mut previous_y, mut doubled) = (first.y, 0.0);
    for next in ring {
        doubled += (current.x - first.x) * (next.y - previous_y);
        (previous_y, current) = (current.y, next);
    }
    doubled / 2.0
}

/// The length of the lines.
#[inline]
pub fn length(wkb: Wkb) -> Result<f64> {
    total(wkb, |role| role == Role::Line, path_length)
}

/// The length of the rings, holes included.
#[inline]
pub fn perimeter(wkb: Wkb) -> Result<f64> {
    total(wkb, Role::is_ring, path_length)
}

pub fn length_3d(wkb: Wkb) -> Result<f64> {
    total(wkb, |role| role == Role::Line, path_length_3d)
}

pub fn perimeter_3d(wkb: Wkb) -> Result<f64> {
    total(wkb, Role::is_ring, path_length_3d)
}

#[inline]
fn total(wkb: Wkb, counts: impl Fn(Role) -> bool, measure: impl Fn(Path) -> f64) -> Result<f64> {
    let mut total = 0.0;
    wkb.for_each_path(|role, path| {
        if counts(role) {
            total += measure(path);
        }
    })?;
    Ok(total)
}

#[inline]
fn path_length(path: Path) -> f64 {
    distance_along(path.xys())
}

fn path_length_3d(path: Path) -> f64 {
    let edges = path.coords().zip(path.coords().skip(1));
    edges
        .map(|(from, to)| point_distance(from.xy(), to.xy()).hypot(to.z - from.z))
        .sum()
}
