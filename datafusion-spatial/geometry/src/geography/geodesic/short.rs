//! The length of a short geodesic, from its chord through the Earth.
//!
//! A curve of length `s` and curvature `κ` is an arc of a circle whose curvature is
//! `κ + κ″s²/40`, for all that its chord can tell. A geodesic bends as the surface does along it:
//! `κ = (1 + e′²t²) / N`, where `t` is the polar part of its direction and `N` is the
//! [radius of the prime vertical](https://en.wikipedia.org/wiki/Earth_radius#Prime_vertical).
//! With `t` taken from the chord and `N` from the ends, `e²(t² − sin²φ)s² / 20a³` is still missing
//! from that curvature, and is added.
//!
//! This is exact on a sphere, and the same in both directions. So the first terms that it leaves
//! out are `e⁴s⁵/a⁴` and `e²s⁷/a⁶`. Both have a factor below 1/100, which is 3 nanometres at 100 km.

use super::{Latitudes, SMALL_ANGLE, small_sin_cos, step};
use crate::Xy;
use crate::geography::Surface;

/// In equatorial radii: 100 km.
const LONGEST_CHORD: f64 = 0.0157;

/// `None` if the edge is long, or passes near a pole.
#[inline]
pub(super) fn length(from: Xy, to: Xy, surface: Surface, latitudes: &mut Latitudes) -> Option<f64> {
    let half = step(from, to) / 2.0;
    if half.x.abs() > SMALL_ANGLE || half.y.abs() > LONGEST_CHORD / 2.0 {
        return None;
    }
    let (radius, e2) = surface.figure();
    let (sin, cos) = latitudes.sin_cos((from.y + to.y) / 2.0);
    let ((half_east, _), (half_sin, half_cos)) = (small_sin_cos(half.x), small_sin_cos(half.y));

    if e2 == 0.0 {
        // The haversine formula, which the rest comes down to on a sphere.
        let parallels = (cos * half_cos - sin * half_sin) * (cos * half_cos + sin * half_sin);
        let square = half_sin * half_sin + parallels.max(0.0) * half_east * half_east;
        return arc(square, square, radius);
    }

    // The means of the sines and cosines at the two ends, and half their differences.
    let (mean_sin, sin_gap) = (sin * half_cos, cos * half_sin);
    let (mean_cos, cos_gap) = (cos * half_cos, -sin * half_sin);
    // `w` is `a / N`. Nothing near is subtracted, so the shortest edge keeps all its digits.
    let [w1, w2] =
        [mean_sin - sin_gap, mean_sin + sin_gap].map(|sin| (1.0 - e2 * sin * sin).sqrt());
    let (sum, inverse) = (w1 + w2, (w1 * w2 * (w1 + w2)).recip());
    let mean_n = sum * sum * inverse / 2.0;
    let n_gap = 2.0 * e2 * mean_sin * sin_gap * inverse;

    // Half of the chord: away from the axis, along it, and around it.
    let outward = mean_n * cos_gap + n_gap * mean_cos;
    let polar = (1.0 - e2) * (mean_n * sin_gap + n_gap * mean_sin);
    let parallels = (mean_cos - cos_gap) * (mean_cos + cos_gap) * sum * inverse;
    let square = outward * outward + polar * polar + parallels.max(0.0) * half_east * half_east;
    let t2 = polar * polar / square.max(f64::MIN_POSITIVE);
    let curvature = (1.0 + e2 / (1.0 - e2) * t2) * sum / 2.0 + e2 * (t2 - sin * sin) * square / 5.0;
    arc(square, curvature * curvature * square, radius)
}

/// From the square of half a chord, and that times the square of the curvature.
#[inline]
fn arc(square: f64, bend: f64, radius: f64) -> Option<f64> {
    if square > (LONGEST_CHORD / 2.0).powi(2) {
        return None;
    }
    let arc_beyond_chord = bend * (1.0 / 6.0 + bend * (3.0 / 40.0 + bend * (5.0 / 112.0)));
    let chord = 2.0 * radius * square.sqrt();
    Some(chord + chord * arc_beyond_chord)
}
