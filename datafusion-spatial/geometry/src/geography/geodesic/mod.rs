//! Lengths and areas of geodesics, for less than the general solution costs.
//!
//! `geographiclib_rs` has that solution ([Karney 2013](https://doi.org/10.1007/s00190-012-0578-z)),
//! which is good to 15 nanometres. The ways here are about as exact, and leave to it what they
//! cannot do. Positions are in degrees and in range.

mod area;
mod long;
mod short;
#[cfg(test)]
mod tests;

use geographiclib_rs::InverseGeodesic;

use super::Surface;
use crate::Xy;

pub(super) use area::signed_ring_area;

/// Measures edges. It is quickest if each is near the one before.
pub(super) struct Ruler {
    surface: Surface,
    latitudes: Latitudes,
}

impl Ruler {
    #[inline]
    pub fn new(surface: Surface) -> Self {
        Self {
            surface,
            latitudes: Latitudes::NONE,
        }
    }

    /// In metres.
    #[inline]
    pub fn length(&mut self, from: Xy, to: Xy) -> f64 {
        short::length(from, to, self.surface, &mut self.latitudes)
            .or_else(|| long::length(from, to, self.surface))
            .unwrap_or_else(|| (self.surface.geodesic()).inverse(from.y, from.x, to.y, to.x))
    }
}

/// Gives sines and cosines of latitudes, by turning those of a near one that it has kept.
struct Latitudes {
    degrees: f64,
    sin: f64,
    cos: f64,
}

impl Latitudes {
    const NONE: Self = Self {
        degrees: f64::INFINITY,
        sin: 0.0,
        cos: 0.0,
    };

    #[inline]
    fn sin_cos(&mut self, degrees: f64) -> (f64, f64) {
        let turn = (degrees - self.degrees).to_radians();
        if turn.abs() <= SMALL_ANGLE {
            let (sin, cos) = small_sin_cos(turn);
            return (
                self.sin * cos + self.cos * sin,
                self.cos * cos - self.sin * sin,
            );
        }
        self.degrees = degrees;
        (self.sin, self.cos) = degrees.to_radians().sin_cos();
        (self.sin, self.cos)
    }
}

/// Up to this many radians, the terms that [`small_sin_cos`] leaves out are below 2e-17.
const SMALL_ANGLE: f64 = 0.03;

#[inline]
fn small_sin_cos(angle: f64) -> (f64, f64) {
    let square = angle * angle;
    let sin = 1.0 / 6.0 - square * (1.0 / 120.0 - square * (1.0 / 5040.0));
    let cos = 0.5 - square * (1.0 / 24.0 - square * (1.0 / 720.0));
    (angle - angle * square * sin, 1.0 - square * cos)
}

/// The change of longitude and of latitude along an edge, in radians.
#[inline]
fn step(from: Xy, to: Xy) -> Xy {
    let mut east = to.x - from.x;
    if east.abs() > 180.0 {
        east = (to.x - 180_f64.copysign(east)) - (from.x + 180_f64.copysign(east));
    }
    Xy {
        x: east.to_radians(),
        y: (to.y - from.y).to_radians(),
    }
}
