//! The named relations between two shapes.

use super::relate::{common_point, relate_until};
use crate::Location::{Boundary, Exterior, Interior};
use crate::{Matrix, Prepared, Xy};

/// A planar relation, as PostGIS defines it.
///
/// With an empty shape only `Disjoint` holds, and `Equals` if both are empty.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Predicate {
    Intersects,
    Disjoint,
    Contains,
    ContainsProperly,
    Within,
    Covers,
    CoveredBy,
    Touches,
    Crosses,
    Overlaps,
    Equals,
}

impl Predicate {
    pub const ALL: [Self; 11] = [
        Self::Intersects,
        Self::Disjoint,
        Self::Contains,
        Self::ContainsProperly,
        Self::Within,
        Self::Covers,
        Self::CoveredBy,
        Self::Touches,
        Self::Crosses,
        Self::Overlaps,
        Self::Equals,
    ];

    /// The name in SQL.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Intersects => "ST_Intersects",
            Self::Disjoint => "ST_Disjoint",
            Self::Contains => "ST_Contains",
            Self::ContainsProperly => "ST_ContainsProperly",
            Self::Within => "ST_Within",
            Self::Covers => "ST_Covers",
            Self::CoveredBy => "ST_CoveredBy",
            Self::Touches => "ST_Touches",
            Self::Crosses => "ST_Crosses",
            Self::Overlaps => "ST_Overlaps",
            Self::Equals => "ST_Equals",
        }
    }

    /// Exact. It stops at the first evidence that settles the answer.
    pub fn evaluate(self, a: &Prepared, b: &Prepared) -> bool {
        if let Some(point) = b.as_point() {
            return self.evaluate_point(a, point, false);
        }
        if let Some(point) = a.as_point() {
            return self.evaluate_point(b, point, true);
        }
        if !a.bounds().intersects(&b.bounds()) {
            return self == Self::Disjoint
                || (self == Self::Equals && a.is_empty() && b.is_empty());
        }
        if let Some(holds) = self.settle_in_place(a, b) {
            return holds;
        }
        let interiors_meet = |m: &Matrix| m.get(Interior, Interior).is_some();
        let a_escapes = |m: &Matrix| m.get(Interior, Exterior).is_some();
        let b_escapes = |m: &Matrix| m.get(Exterior, Interior).is_some();
        let ever = |holds: &dyn Fn(&Matrix) -> bool| holds(&relate_until(a, b, holds));
        match self {
            Self::Intersects => common_point(a, b).is_some(),
            Self::Disjoint => common_point(a, b).is_none(),
            Self::Within => Self::Contains.evaluate(b, a),
            Self::CoveredBy => Self::Covers.evaluate(b, a),
            Self::Contains | Self::ContainsProperly | Self::Covers => self.encloses(a, b),
            Self::Equals => {
                a.bounds() == b.bounds() && !ever(&|m| leaks(m) || leaks(&m.transposed()))
            }
            Self::Touches => {
                let matrix = relate_until(a, b, interiors_meet);
                let contacts = [
                    (Interior, Boundary),
                    (Boundary, Interior),
                    (Boundary, Boundary),
                ];
                !interiors_meet(&matrix)
                    && contacts.iter().any(|&(a, b)| matrix.get(a, b).is_some())
            }
            Self::Crosses => match (a.dimension(), b.dimension()) {
                (1, 1) => {
                    let share_a_line = |m: &Matrix| m.get(Interior, Interior) == Some(1);
                    relate_until(a, b, share_a_line).get(Interior, Interior) == Some(0)
                }
                (low, high) if low < high => ever(&|m| interiors_meet(m) && a_escapes(m)),
                (high, low) if low < high => ever(&|m| interiors_meet(m) && b_escapes(m)),
                _ => false,
            },
            Self::Overlaps => {
                let least = Some(u8::from(a.dimension() == 1));
                a.dimension() == b.dimension()
                    && ever(&|m| m.get(Interior, Interior) >= least && a_escapes(m) && b_escapes(m))
            }
        }
    }

    /// The answer for shapes that are more than points, if one is small and it takes no matrix.
    #[inline]
    fn settle_in_place(self, a: &Prepared, b: &Prepared) -> Option<bool> {
        let intersect = || match b.small() {
            Some(small) => Some(small.intersects(a)),
            None => Some(a.small()?.intersects(b)),
        };
        match self {
            Self::Intersects => intersect(),
            Self::Disjoint => Some(!intersect()?),
            Self::Touches | Self::Crosses | Self::Overlaps => intersect().filter(|meet| !meet),
            Self::Contains | Self::ContainsProperly | Self::Covers
                if a.bounds().covers(&b.bounds()) =>
            {
                b.small()?.is_clearly_inside(a)
            }
            _ => None,
        }
    }

    /// The same as [`Self::evaluate`] with a point on one side.
    #[inline]
    pub fn evaluate_point(self, shape: &Prepared, point: Xy, point_is_first: bool) -> bool {
        let is_the_point = || shape.as_point() == Some(point);
        match (self, point_is_first) {
            (Self::Intersects, _) | (Self::Covers, false) | (Self::CoveredBy, true) => {
                shape.locate(point) != Exterior
            }
            (Self::Disjoint, _) => shape.locate(point) == Exterior,
            (Self::Contains | Self::ContainsProperly, false) | (Self::Within, true) => {
                shape.locate(point) == Interior
            }
            (Self::Contains | Self::ContainsProperly | Self::Covers, true)
            | (Self::Within | Self::CoveredBy, false) => is_the_point(),
            (Self::Touches, _) => shape.locate(point) == Boundary,
            (Self::Crosses | Self::Overlaps, _) => false,
            (Self::Equals, _) => {
                is_the_point() || (shape.is_empty() && Prepared::from_point(point).is_empty())
            }
        }
    }

    /// `Contains`, `ContainsProperly` or `Covers`, for shapes that are not empty.
    fn encloses(self, outer: &Prepared, inner: &Prepared) -> bool {
        if !outer.bounds().covers(&inner.bounds()) {
            return false;
        }
        let meets_boundary = |m: &Matrix| m.get(Boundary, Interior).or(m.get(Boundary, Boundary));
        let fails = |m: &Matrix| {
            leaks(m) || (self == Self::ContainsProperly && meets_boundary(m).is_some())
        };
        let matrix = relate_until(outer, inner, fails);
        !fails(&matrix) && (self == Self::Covers || matrix.get(Interior, Interior).is_some())
    }
}

/// Whether any of the second shape lies outside the first.
fn leaks(matrix: &Matrix) -> bool {
    matrix.get(Exterior, Interior).is_some() || matrix.get(Exterior, Boundary).is_some()
}
