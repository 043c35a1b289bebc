//! The length of a geodesic by Bessel's method: as an arc `σ` of a great circle on the
//! [auxiliary sphere](https://en.wikipedia.org/wiki/Geodesics_on_an_ellipsoid#Equations_for_a_geodesic).
//!
//! With `x` the sine of the latitude there and `W = √(1 − e² + e²x²)`, the length is `a ∫ W dσ`, and
//! the longitude lags behind the sphere's by `sin α₀ ∫ (1 − W) / (1 − x²) dσ`. Both are summed as
//! power series in `x²`, and the lag is found by iteration, as in Vincenty's formula.

use super::{small_sin_cos, step};
use crate::Xy;
use crate::geography::Surface;

/// The next term is below a nanometre.
const TERMS: usize = 7;
const MAX_ROUNDS: usize = 8;
/// Beyond this many radians the ends are so nearly opposite that the iteration is slow or fails.
const LONGEST_ARC: f64 = 3.0;

/// The factors of the powers of `x²` under the two integrals.
struct Series {
    length: [f64; TERMS],
    lag: [f64; TERMS],
}

impl Series {
    const fn new(surface: Surface) -> Self {
        let (flattening, e2) = (surface.flattening(), surface.figure().1);
        let (mut length, mut lag) = ([1.0 - flattening; TERMS], [flattening; TERMS]);
        let mut n = 1;
        while n < TERMS {
            length[n] = length[n - 1] * (1.5 / n as f64 - 1.0) * e2 / (1.0 - e2);
            lag[n] = lag[n - 1] - length[n];
            n += 1;
        }
        Self { length, lag }
    }
}

/// `None` if the ends are the same or nearly opposite.
pub(super) fn length(from: Xy, to: Xy, surface: Surface) -> Option<f64> {
    // One order for both, so that rounding is symmetric too.
    let (from, to) = if from.x_y() <= to.x_y() {
        (from, to)
    } else {
        (to, from)
    };
    let series = match surface {
        Surface::Spheroid => &const { Series::new(Surface::Spheroid) },
        Surface::Sphere => &const { Series::new(Surface::Sphere) },
    };
    let [(sin1, cos1), (sin2, cos2)] = [from.y, to.y].map(|latitude| {
        let (sin, cos) = latitude.to_radians().sin_cos();
        let sin = sin * (1.0 - surface.flattening());
        let scale = (sin * sin + cos * cos).sqrt().recip();
        (sin * scale, cos * scale)
    });
    let (east_sin, east_cos) = step(from, to).x.abs().sin_cos();
    let mut lag = 0.0;
    for _ in 0..MAX_ROUNDS {
        let (lag_sin, lag_cos) = small_sin_cos(lag);
        let sin = east_sin * lag_cos + east_cos * lag_sin;
        let cos = east_cos * lag_cos - east_sin * lag_sin;
        let (eastward, northward) = (cos2 * sin, cos1 * sin2 - sin1 * cos2 * cos);
        let arc_sin = (eastward * eastward + northward * northward).sqrt();
        let arc = arc_sin.atan2(sin1 * sin2 + cos1 * cos2 * cos);
        if arc == 0.0 || arc > LONGEST_ARC {
            return None;
        }
        let scale = arc_sin.recip();
        let sin_alpha = cos1 * eastward * scale;

        // Each integral of a power of `x²` follows by parts from the one before, and from
        // `xⁿ dx/dσ` at the two ends.
        let mut start = sin1 * cos1 * northward * scale;
        let mut end = sin2 * cos2 * (cos1 * sin2 * cos - sin1 * cos2) * scale;
        let (mut integral, mut length, mut next_lag) = (arc, 0.0, series.lag[0] * arc);
        for n in 1..TERMS {
            let share = 0.5 / n as f64;
            integral =
                (1.0 - share) * (1.0 - sin_alpha * sin_alpha) * integral - share * (end - start);
            length += series.length[n] * integral;
            next_lag += series.lag[n] * integral;
            (start, end) = (start * (sin1 * sin1), end * (sin2 * sin2));
        }

        // This geodesic stops short by `miss` in longitude. The length changes by `a sin α₀` for each
        // radian of that, and then by at most `a miss² / 2 sin σ`, which is held to 3 nanometres.
        let miss = sin_alpha * next_lag - lag;
        if miss * miss <= 1e-15 * arc_sin {
            let small_terms = length + sin_alpha * miss - surface.flattening() * arc;
            return Some(surface.figure().0 * (arc + small_terms));
        }
        lag += miss;
    }
    None
}
