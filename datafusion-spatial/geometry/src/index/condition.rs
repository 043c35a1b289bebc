use super::reach;
use crate::{Predicate, Prepared, Rect, Xy, is_within_distance, is_within_distance_of_point};

/// What an indexed shape and a probe must satisfy to match.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Condition {
    /// `predicate(shape, probe)`
    ShapeFirst(Predicate),
    /// `predicate(probe, shape)`
    ProbeFirst(Predicate),
    /// They are at most this far apart.
    Distance(f64),
}

impl Condition {
    pub fn predicate(self) -> Option<Predicate> {
        match self {
            Self::ShapeFirst(predicate) | Self::ProbeFirst(predicate) => Some(predicate),
            Self::Distance(_) => None,
        }
    }

    /// Whether a pair can match only if the two are near each other.
    pub fn is_indexable(self) -> bool {
        match self {
            Self::Distance(distance) => distance >= 0.0,
            _ => self.predicate() != Some(Predicate::Disjoint),
        }
    }

    pub fn holds(self, shape: &Prepared, probe: &Prepared) -> bool {
        match self {
            Self::ShapeFirst(predicate) => predicate.evaluate(shape, probe),
            Self::ProbeFirst(predicate) => predicate.evaluate(probe, shape),
            Self::Distance(distance) => is_within_distance(shape, probe, distance),
        }
    }

    #[inline]
    pub(super) fn holds_at(self, shape: &Prepared, point: Xy) -> bool {
        match self {
            Self::ShapeFirst(predicate) => predicate.evaluate_point(shape, point, false),
            Self::ProbeFirst(predicate) => predicate.evaluate_point(shape, point, true),
            Self::Distance(distance) => is_within_distance_of_point(shape, point, distance),
        }
    }

    /// Whether a point in the interior of a polygon matches it.
    pub(super) fn holds_inside(self) -> bool {
        use Predicate::{Contains, ContainsProperly, CoveredBy, Covers, Intersects, Within};
        matches!(
            self,
            Self::ShapeFirst(Intersects | Contains | ContainsProperly | Covers)
                | Self::ProbeFirst(Intersects | Within | CoveredBy)
                | Self::Distance(_)
        )
    }

    /// A box that every match of a part with these `bounds` meets.
    pub(super) fn reach(self, bounds: Rect) -> Rect {
        match self {
            Self::Distance(distance) => reach::widen(bounds, distance),
            _ => bounds,
        }
    }
}
