//! Places that can be compared exactly with vertices and edges.

use std::cmp::Ordering;

use num_bigint::BigInt;

use crate::algorithm::segment::{Segment, compare, exact_area, rounded_area, to_integers};
use crate::{Rect, Xy};

/// A point, which need not have floating-point ordinates.
pub(crate) trait Site: Copy {
    /// A small box that holds the site.
    fn bounds(&self) -> Rect;
    fn compare_x(&self, x: f64) -> Ordering;
    fn compare_y(&self, y: f64) -> Ordering;
    /// As [`Segment::side`].
    fn side_of(&self, edge: Segment) -> Ordering;

    /// Orders by Y, then by X.
    #[inline]
    fn compare(&self, point: Xy) -> Ordering {
        self.compare_y(point.y)
            .then_with(|| self.compare_x(point.x))
    }

    #[inline]
    fn is_on(&self, edge: Segment) -> bool {
        edge.bounds().intersects(&self.bounds()) && self.side_of(edge).is_eq() && {
            let from = self.compare(edge.from);
            from.is_eq() || from != self.compare(edge.to)
        }
    }
}

impl Site for Xy {
    #[inline]
    fn bounds(&self) -> Rect {
        Rect::new(self.x, self.y, self.x, self.y)
    }

    #[inline]
    fn compare_x(&self, x: f64) -> Ordering {
        compare(self.x, x)
    }

    #[inline]
    fn compare_y(&self, y: f64) -> Ordering {
        compare(self.y, y)
    }

    #[inline]
    fn side_of(&self, edge: Segment) -> Ordering {
        edge.side(*self)
    }
}

/// The point where two segments cross. Its box settles nearly every test, and integers the rest.
#[derive(Clone, Copy)]
pub(crate) struct Crossing {
    first: Segment,
    second: Segment,
    bounds: Rect,
}

impl Crossing {
    pub fn new(first: Segment, second: Segment) -> Self {
        // The crossing divides `first` in the ratio of its ends' distances from `second`.
        let [(near, near_error), (far, far_error)] =
            [first.from, first.to].map(|end| rounded_area(second.from, second.to, end));
        let at = |sign: f64| {
            let near = (near.abs() + sign * near_error).max(0.0);
            let far = (far.abs() - sign * far_error).max(0.0);
            first.from + (first.to - first.from) * (near / (near + far))
        };
        let likely = Segment::new(at(-1.0), at(1.0)).bounds();
        let (one, two) = (first.bounds(), second.bounds());
        let slack = |a: f64, b: f64| (a.abs() + b.abs()) * (8.0 * f64::EPSILON) + f64::MIN_POSITIVE;
        let (dx, dy) = (slack(one.min.x, one.max.x), slack(one.min.y, one.max.y));
        let bounds = Rect::new(
            (likely.min.x - dx).max(one.min.x).max(two.min.x),
            (likely.min.y - dy).max(one.min.y).max(two.min.y),
            (likely.max.x + dx).min(one.max.x).min(two.max.x),
            (likely.max.y + dy).min(one.max.y).min(two.max.y),
        );
        Self {
            first,
            second,
            bounds,
        }
    }

    /// The crossing in floating point.
    pub fn rounded(&self) -> Xy {
        let Self { first, second, .. } = *self;
        let [near, far] =
            [first.from, first.to].map(|end| rounded_area(second.from, second.to, end).0.abs());
        let point = first.from + (first.to - first.from) * (near / (near + far));
        let Rect { min, max } = self.bounds;
        Xy {
            x: point.x.max(min.x).min(max.x),
            y: point.y.max(min.y).min(max.y),
        }
    }

    #[cold]
    fn exact_side_of(&self, from: Xy, to: Xy) -> Ordering {
        let Self { first, second, .. } = *self;
        let [a, b, c, d, from, to] =
            to_integers([first.from, first.to, second.from, second.to, from, to]);
        // The area on the edge is linear along `first`, so it is a weighted mean of the ends'.
        let (near, far) = (exact_area(&c, &d, &a), exact_area(&c, &d, &b));
        let mean = &near * exact_area(&from, &to, &b) - &far * exact_area(&from, &to, &a);
        if near > far { mean } else { -mean }.cmp(&BigInt::ZERO)
    }
}

/// The order that holds all the way from `low` to `high`, if there is one.
fn compare_range(low: f64, high: f64, value: f64) -> Option<Ordering> {
    Some(compare(low, value)).filter(|&order| order == compare(high, value))
}

impl Site for Crossing {
    fn bounds(&self) -> Rect {
        self.bounds
    }

    fn compare_x(&self, x: f64) -> Ordering {
        compare_range(self.bounds.min.x, self.bounds.max.x, x)
            .unwrap_or_else(|| self.exact_side_of(Xy { x, y: 1.0 }, Xy { x, y: 0.0 }))
    }

    fn compare_y(&self, y: f64) -> Ordering {
        compare_range(self.bounds.min.y, self.bounds.max.y, y)
            .unwrap_or_else(|| self.exact_side_of(Xy { x: 0.0, y }, Xy { x: 1.0, y }))
    }

    fn side_of(&self, edge: Segment) -> Ordering {
        let own = [self.first, self.second];
        if own.contains(&edge) || own.contains(&edge.reversed()) {
            return Ordering::Equal;
        }
        let Rect { min, max } = self.bounds;
        let side = edge.side(min);
        let corners = [max, Xy { x: min.x, y: max.y }, Xy { x: max.x, y: min.y }];
        if corners.iter().all(|&corner| edge.side(corner) == side) {
            return side;
        }
        self.exact_side_of(edge.from, edge.to)
    }
}
