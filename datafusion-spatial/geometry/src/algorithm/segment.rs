//! Exact tests on points and straight segments, for finite ordinates up to ±1e150. A close call is
//! decided by [Shewchuk's adaptive arithmetic](https://www.cs.cmu.edu/~quake/robust.html).

use std::cmp::Ordering;

use num_bigint::BigInt;

use crate::{Rect, Xy};

/// Where `point` lies from the line through `from` and `to`: `Greater` is left, `Less` is right.
#[inline]
pub fn orientation(from: Xy, to: Xy, point: Xy) -> Ordering {
    let (area, error) = rounded_area(from, to, point);
    if area > error {
        Ordering::Greater
    } else if area < -error {
        Ordering::Less
    } else {
        close_orientation(from, to, point)
    }
}

/// Twice the signed area of a triangle, and a bound on the rounding error in it.
#[inline]
pub(crate) fn rounded_area(a: Xy, b: Xy, c: Xy) -> (f64, f64) {
    let (left, right) = ((a.x - c.x) * (b.y - c.y), (a.y - c.y) * (b.x - c.x));
    let error = (left.abs() + right.abs()) * (2.0 * f64::EPSILON) + f64::MIN_POSITIVE;
    (left - right, error)
}

fn close_orientation(a: Xy, b: Xy, c: Xy) -> Ordering {
    if c == a || c == b {
        return Ordering::Equal;
    }
    // `robust` is exact only while no product underflows.
    let is_tiny = |value: f64| value != 0.0 && value.abs() < 1e-130;
    if [a, b, c].iter().any(|p| is_tiny(p.x) || is_tiny(p.y)) {
        let [a, b, c] = to_integers([a, b, c]);
        return exact_area(&a, &b, &c).cmp(&BigInt::ZERO);
    }
    let [a, b, c] = [a, b, c].map(|Xy { x, y }| robust::Coord { x, y });
    compare(robust::orient2d(a, b, c), 0.0)
}

/// The points, all scaled by one power of two that makes their ordinates whole.
pub(crate) fn to_integers<const N: usize>(points: [Xy; N]) -> [[BigInt; 2]; N] {
    let split = |value: f64| {
        let exponent = (value.to_bits() >> 52) & 0x7ff;
        let digits = (value.to_bits() & ((1 << 52) - 1)) as i64 | i64::from(exponent > 0) << 52;
        (if value < 0.0 { -digits } else { digits }, exponent.max(1))
    };
    let parts = points.map(|point| [split(point.x), split(point.y)]);
    let non_zero = parts.iter().flatten().filter(|(digits, _)| *digits != 0);
    let least = non_zero.map(|&(_, exponent)| exponent).min().unwrap_or(0);
    parts.map(|point| {
        point.map(|(digits, exponent)| BigInt::from(digits) << exponent.saturating_sub(least))
    })
}

pub(crate) fn exact_area(a: &[BigInt; 2], b: &[BigInt; 2], c: &[BigInt; 2]) -> BigInt {
    (&a[0] - &c[0]) * (&b[1] - &c[1]) - (&a[1] - &c[1]) * (&b[0] - &c[0])
}

/// Orders numbers that are not NaN, with the two zeros equal.
#[inline]
pub(crate) fn compare(a: f64, b: f64) -> Ordering {
    a.partial_cmp(&b).unwrap_or(Ordering::Equal)
}

/// Orders points by Y, then by X.
#[inline]
pub(crate) fn compare_points(a: Xy, b: Xy) -> Ordering {
    compare(a.y, b.y).then(compare(a.x, b.x))
}

/// A number that orders points as [`compare_points`] does.
#[inline]
pub(crate) fn sort_key(point: Xy) -> u128 {
    let ordered = |ordinate: f64| {
        let bits = (ordinate + 0.0).to_bits();
        u128::from(bits ^ ((bits.cast_signed() >> 63).cast_unsigned() | 1 << 63))
    };
    ordered(point.y) << 64 | ordered(point.x)
}

/// The position of the first of the least vertices of a path, by [`compare_points`].
pub(crate) fn lowest_vertex(path: &[Xy]) -> usize {
    let (mut lowest, mut least) = (0, path[0]);
    for (index, &vertex) in path.iter().enumerate() {
        if vertex.y <= least.y && compare_points(vertex, least).is_lt() {
            (lowest, least) = (index, vertex);
        }
    }
    lowest
}

/// How many times a closed path goes anticlockwise around a point that is not on it: the
/// [winding number](https://en.wikipedia.org/wiki/Point_in_polygon#Winding_number_algorithm).
pub(crate) fn winding_number(path: &[Xy], point: Xy) -> i32 {
    let mut winding = 0;
    for &[from, to] in path.array_windows() {
        let rises = to.y > point.y;
        if (from.y > point.y) != rises && orientation(from, to, point).is_gt() == rises {
            winding += if rises { 1 } else { -1 };
        }
    }
    winding
}

/// Whether the way from the middle of three vertices to `point` leads off to the left of their path.
pub(crate) fn is_left_of_corner([before, corner, after]: [Xy; 3], point: Xy) -> bool {
    let sides = [
        orientation(before, corner, point).is_gt(),
        orientation(corner, after, point).is_gt(),
    ];
    match orientation(before, corner, after).is_gt() {
        true => sides[0] && sides[1],
        false => sides[0] || sides[1],
    }
}

/// A closed segment. Its ends may be the same point.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Segment {
    pub from: Xy,
    pub to: Xy,
}

/// How two segments meet.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Contact {
    /// At one point, which is an end of neither.
    Cross,
    /// At one point, which is an end of one or both.
    Touch(Xy),
    /// All the way between two points, each an end of one or both.
    Overlap(Xy, Xy),
}

impl Segment {
    #[inline]
    pub const fn new(from: Xy, to: Xy) -> Self {
        Self { from, to }
    }

    #[inline]
    #[must_use]
    pub const fn reversed(self) -> Self {
        Self::new(self.to, self.from)
    }

    #[inline]
    pub fn bounds(self) -> Rect {
        let mut bounds = Rect {
            min: self.from,
            max: self.from,
        };
        bounds.add(self.to);
        bounds
    }

    /// The [`orientation`] of `point`.
    #[inline]
    pub fn side(self, point: Xy) -> Ordering {
        orientation(self.from, self.to, point)
    }

    #[inline]
    pub fn covers(self, point: Xy) -> bool {
        self.bounds().covers_point(point) && self.side(point).is_eq()
    }

    #[inline]
    pub fn contact(self, other: Self) -> Option<Contact> {
        if !self.bounds().intersects(&other.bounds()) {
            return None;
        }
        let apart = |sides: [Ordering; 2]| sides[0] == sides[1] && sides[0].is_ne();
        let theirs = [self.side(other.from), self.side(other.to)];
        if apart(theirs) {
            return None;
        }
        let ours = [other.side(self.from), other.side(self.to)];
        if apart(ours) {
            return None;
        }
        use Ordering::Equal;
        Some(match (ours, theirs) {
            ([Equal, Equal], [Equal, Equal]) => self.collinear_contact(other),
            ([Equal, _], _) => Contact::Touch(self.from),
            ([_, Equal], _) => Contact::Touch(self.to),
            (_, [Equal, _]) => Contact::Touch(other.from),
            (_, [_, Equal]) => Contact::Touch(other.to),
            _ => Contact::Cross,
        })
    }

    /// For segments on one line whose boxes meet: they share what lies between the middle ends.
    fn collinear_contact(self, other: Self) -> Contact {
        let mut ends = [self.from, self.to, other.from, other.to];
        ends.sort_unstable_by(|a, b| compare_points(*a, *b));
        if ends[1] == ends[2] {
            Contact::Touch(ends[1])
        } else {
            Contact::Overlap(ends[1], ends[2])
        }
    }
}
