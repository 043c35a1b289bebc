//! Moving a point over the plane.

use crate::{Coord, point_distance};

/// `azimuth` is in radians, clockwise from north. Z and M stay.
#[inline]
pub fn project(from: Coord, distance: f64, azimuth: f64) -> Coord {
    let (east, north) = azimuth.sin_cos();
    Coord {
        x: from.x + east * distance,
        y: from.y + north * distance,
        ..from
    }
}

/// Goes on from `from` through `to` for a 2D `distance`, with Z and M in proportion.
///
/// Two points at one place give no direction, and so give `to`.
#[inline]
pub fn project_beyond(from: Coord, to: Coord, distance: f64) -> Coord {
    let length = point_distance(from.xy(), to.xy());
    if length == 0.0 {
        return to;
    }
    let extend = |from: f64, to: f64| to + (to - from) / length * distance;
    Coord {
        x: extend(from.x, to.x),
        y: extend(from.y, to.y),
        z: extend(from.z, to.z),
        m: extend(from.m, to.m),
    }
}
