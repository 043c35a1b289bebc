//! The area of a ring of geodesics, by
//! [Green's theorem](https://en.wikipedia.org/wiki/Green%27s_theorem#Area_calculation).
//!
//! It is `−∮ F dλ`, where `F` is the area, for each radian of longitude, between the parallel of the
//! first vertex and that of the point. A short edge takes the trapezoid rule, with its first
//! [correction](https://en.wikipedia.org/wiki/Euler%E2%80%93Maclaurin_formula) from the equation of a
//! geodesic, `d²F/dλ² = −sin φ (3M²(dφ/dλ)² + r²)`, and its second as on a sphere.
//!
//! For an edge of `Δ` radians, what that leaves out is as if it lay `e²aΔ⁴` to one side, with a
//! factor below 1/20. That is 20 nanometres for the longest edge that counts as short.

use std::f64::consts::{FRAC_PI_2, PI};

use geographiclib_rs::InverseGeodesic;

use super::{Latitudes, small_sin_cos, step};
use crate::cancel::checkpoint;
use crate::geography::Surface;
use crate::{Rect, Xy};

/// In radians of longitude and of latitude: a tenth of a degree.
const LONGEST_STEP: f64 = 0.001_75;
/// Short of the poles, where longitude means nothing.
const DOMAIN: Rect = Rect::new(-180.0, -89.9, 180.0, 89.9);

/// In square metres, positive if the ring runs anticlockwise. It need not repeat its first vertex.
///
/// `None` if it is out of range, goes round or near a pole, is huge, or encloses next to nothing.
#[inline]
pub(in crate::geography) fn signed_ring_area(
    mut ring: impl Iterator<Item = Xy>,
    surface: Surface,
) -> Option<f64> {
    checkpoint();
    let (radius, e2) = surface.figure();
    let first = ring.next().filter(|&first| DOMAIN.covers_point(first))?;
    let (mut from, mut latitudes) = (first, Latitudes::NONE);
    // All in squared equatorial radii. `zone` is `F` at `from`.
    let (mut area, mut gross, mut zone, mut turned) = (0.0, 0.0, 0.0, 0.0);
    let mut add = |to: Xy| {
        let Xy { x: east, y: north } = step(from, to);
        if !DOMAIN.covers_point(to) || east.abs() > FRAC_PI_2 {
            return None;
        }
        let (rise, bulge) = if east.abs() <= LONGEST_STEP && north.abs() <= LONGEST_STEP {
            short_edge(east, north, latitudes.sin_cos((from.y + to.y) / 2.0), e2)
        } else {
            long_edge(from, to, surface)
        };
        let strip = (zone + rise / 2.0) * east + bulge;
        (area, gross) = (area - strip, gross + strip.abs());
        (zone, turned, from) = (zone + rise, turned + east, to);
        Some(())
    };
    ring.try_for_each(&mut add)?;
    add(first)?;
    let is_plain = turned.abs() < PI && area.abs() < PI && area.abs() > 1e-9 * gross;
    is_plain.then_some(area * radius * radius)
}

/// The change of `F` along an edge, and what the trapezoid rule misses of its integral.
#[inline]
fn short_edge(east: f64, north: f64, (sin, cos): (f64, f64), e2: f64) -> (f64, f64) {
    let (sin2, east2, half2) = (sin * sin, east * east, north * north / 4.0);
    // `N²`. By the sine of the latitude, `F` changes at the rate `(1 − e²)N⁴`.
    let n2 = (1.0 - e2 * sin2).recip();
    let (half_sin, half_cos) = small_sin_cos(north / 2.0);
    let (mean_sin, sin_gap) = (sin * half_cos, cos * half_sin);
    let rate = |sin: f64| (1.0 - e2 * sin * sin).powi(2).recip();
    // Gauss's rule of two points.
    let node = sin_gap * (1.0 / 3_f64.sqrt());
    let rise = (1.0 - e2) * sin_gap * (rate(mean_sin - node) + rate(mean_sin + node));

    let third = (1.0 - e2).powi(2) * n2.powi(3) * half2 + n2 * cos * cos * east2 * (1.0 / 12.0);
    let fifth = east2 * east2 * (1.0 / 120.0 - sin2 * (1.0 / 48.0 - sin2 * (1.0 / 80.0)))
        + east2 * half2 * (1.0 / 24.0 - sin2 / 8.0)
        + half2 * half2 * (1.0 / 6.0);
    (rise, east * sin * (third + fifth))
}

/// As [`short_edge`], from the general solution.
#[cold]
fn long_edge(from: Xy, to: Xy, surface: Surface) -> (f64, f64) {
    checkpoint();
    let (radius, e2) = surface.figure();
    let [start, end] = [from.y, to.y].map(|latitude| {
        let (sin, e) = (latitude.to_radians().sin(), e2.sqrt());
        let stretched = if e == 0.0 { sin } else { (e * sin).atanh() / e };
        (1.0 - e2) / 2.0 * (sin / (1.0 - e2 * sin * sin) + stretched)
    });
    let (_, _, _, _, _, _, to_equator, _): (f64, f64, f64, f64, f64, f64, f64, f64) =
        surface.geodesic().inverse(from.y, from.x, to.y, to.x);
    let trapezoid = (start + end) / 2.0 * step(from, to).x;
    (end - start, to_equator / (radius * radius) - trapezoid)
}
