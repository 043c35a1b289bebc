//! The point where two segments cross, in
//! [Dekker's double-length arithmetic](https://doi.org/10.1007/BF01397083).

use std::ops::{Add, Mul, Neg};

use crate::Xy;
use crate::algorithm::segment::Segment;

/// Computes with twice the digits and rounds once, so that all the segments through one point
/// agree on it. The result lies in the boxes of both segments.
pub(super) fn crossing_point(a: Segment, b: Segment) -> Xy {
    let (a_box, b_box) = (a.bounds(), b.bounds());
    let both = a_box.union(&b_box);
    let size = both.width().max(both.height()).max(f64::MIN_POSITIVE);
    // A power of two changes no digit, and keeps the products from overflowing or vanishing.
    let unit = f64::from_bits(size.to_bits() & f64::INFINITY.to_bits());
    let [from, to, start, end] = [a.from, a.to, b.from, b.to].map(|xy| xy / unit);

    let distance_from_b = |xy: Xy| {
        let area = Wide::sum(end.x, -start.x) * Wide::sum(xy.y, -start.y)
            + -(Wide::sum(end.y, -start.y) * Wide::sum(xy.x, -start.x));
        if area.high < 0.0 { -area } else { area }
    };
    let (before, after) = (distance_from_b(from), distance_from_b(to));
    let mix = |from: f64, to: f64| {
        (after * Wide::from(from) + before * Wide::from(to)).divided_by(before + after) * unit
    };
    // If both distances vanish, `max` drops the NaN, and any point that the boxes share will do.
    Xy {
        x: (mix(from.x, to.x).max(a_box.min.x.max(b_box.min.x))).min(a_box.max.x.min(b_box.max.x)),
        y: (mix(from.y, to.y).max(a_box.min.y.max(b_box.min.y))).min(a_box.max.y.min(b_box.max.y)),
    }
}

/// A number of about 106 bits: a float, and what rounding took from it.
#[derive(Clone, Copy)]
struct Wide {
    high: f64,
    low: f64,
}

impl Wide {
    fn sum(a: f64, b: f64) -> Self {
        let high = a + b;
        let from_b = high - a;
        let low = (a - (high - from_b)) + (b - from_b);
        Self { high, low }
    }

    fn divided_by(self, divisor: Self) -> f64 {
        let estimate = self.high / divisor.high;
        let remainder = self + -(divisor * Self::from(estimate));
        estimate + remainder.high / divisor.high
    }
}

impl From<f64> for Wide {
    fn from(high: f64) -> Self {
        Self { high, low: 0.0 }
    }
}

impl Neg for Wide {
    type Output = Self;

    fn neg(self) -> Self {
        Self {
            high: -self.high,
            low: -self.low,
        }
    }
}

impl Add for Wide {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        let Self { high, low } = Self::sum(self.high, other.high);
        Self::sum(high, low + (self.low + other.low))
    }
}

impl Mul for Wide {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        let high = self.high * other.high;
        let low = self.high.mul_add(other.high, -high);
        Self::sum(high, low + (self.high * other.low + self.low * other.high))
    }
}
