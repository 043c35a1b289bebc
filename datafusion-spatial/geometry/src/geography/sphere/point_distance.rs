//! Distance between two points, and deciding a limit on it without solving the geodesic.

use crate::Xy;
use crate::geography::Surface;
use crate::geography::geodesic::Ruler;
use crate::geography::sphere::edge::TOUCHING;
use crate::geography::sphere::vector::Vector;
use crate::geography::sphere::wrap::{is_finite, wrap_point};

/// The length of the geodesic in metres, or `None` if a point is empty.
pub fn point_distance(a: Xy, b: Xy, surface: Surface) -> Option<f64> {
    if !(is_finite(a) && is_finite(b)) {
        return None;
    }
    let (a, b) = (wrap_point(a), wrap_point(b));
    let chord = || Vector::from_degrees(a).chord_to(Vector::from_degrees(b));
    let metres = Ruler::new(surface).length(a, b);
    Some(if metres < MARGIN && chord() <= TOUCHING {
        0.0
    } else {
        metres
    })
}

/// Metres that cover touching, and the rounding of the bounds and of the geodesic.
const MARGIN: f64 = 1e-6;

/// Whether [`point_distance`] is at most `metres`. Bounds decide all but the closest calls.
#[inline]
pub fn are_points_within_distance(a: Xy, b: Xy, metres: f64, surface: Surface) -> bool {
    let (a, b) = (wrap_point(a), wrap_point(b));
    decide_locally(a, b, metres, surface).unwrap_or_else(|| decide_globally(a, b, metres, surface))
}

/// Bounds the distance by flat maps with the least and the greatest scale near the points.
///
/// A path no longer than `metres` keeps within `reach / 2` of the middle latitude, and so does the
/// straight line on the map. Per radian of latitude, the radius of a parallel changes by at most
/// the greatest radius of curvature, and the meridian's by at most 1.1% of that.
#[inline]
fn decide_locally(a: Xy, b: Xy, metres: f64, surface: Surface) -> Option<bool> {
    let (least, greatest) = surface.radii();
    let (inner, outer) = (metres - MARGIN, metres + MARGIN);
    let reach = outer * least.recip();
    let north = (a.y - b.y).abs().to_radians();
    if north > reach {
        return Some(false);
    }
    let east = (a.x - b.x).abs();
    let east = east.min(360.0 - east).to_radians();

    let (radius, eccentricity_squared) = surface.figure();
    let cos = ((a.y + b.y) / 2.0).to_radians().cos();
    let stretch = (1.0 - eccentricity_squared * (1.0 - cos * cos)).recip();
    let across = radius * stretch.sqrt();
    let (parallel, meridian) = (
        across * cos,
        across * stretch * (1.0 - eccentricity_squared),
    );
    let squared_length = |drift: f64| {
        ((parallel + drift).max(0.0) * east).powi(2)
            + ((meridian + 0.011 * drift).max(0.0) * north).powi(2)
    };
    let drift = greatest * reach / 2.0;
    if squared_length(-drift) > outer * outer {
        Some(false)
    } else {
        (inner > 0.0 && squared_length(drift) < inner * inner).then_some(true)
    }
}

fn decide_globally(a: Xy, b: Xy, metres: f64, surface: Surface) -> bool {
    let (within, beyond) = surface.chord_limits(metres);
    let chord = Vector::from_degrees(a).chord_to(Vector::from_degrees(b));
    metres >= 0.0
        && chord < beyond
        && (chord <= within || point_distance(a, b, surface).is_some_and(|length| length <= metres))
}
