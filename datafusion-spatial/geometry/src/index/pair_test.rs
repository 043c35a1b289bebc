//! Tests of two values that only nearby ones can pass, and the boxes that tell which are nearby.

use super::reach;
use crate::geography::{self, Bounds, PreparedGeography, Surface};
use crate::{
    Page, Pattern, Predicate, Prepared, Rect, Result, Wkb, Xy, is_within_distance, relate,
};

/// A test of a pair. If it holds, one of the [`Self::boxes`] of each value meet.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum PairTest {
    /// Any but `Disjoint`.
    Plane(Predicate),
    /// `Intersects`, `Contains`, `Within`, `Covers` or `CoveredBy`.
    Globe(Predicate),
    /// One that [requires contact](Pattern::requires_contact).
    Relate(Pattern),
    PlaneDistance,
    GlobeDistance(Surface),
    PlaneBoxes,
    GlobeBoxes,
}

/// A value, in the form that its [`PairTest`] needs.
#[derive(Debug, Default)]
pub enum Figure {
    /// Matches nothing.
    #[default]
    Null,
    Plane(Prepared),
    Globe(PreparedGeography),
    PlaneBox(Rect),
    GlobeBox(Bounds),
}

impl Figure {
    #[inline]
    pub fn as_plane(&self) -> Option<&Prepared> {
        match self {
            Self::Plane(shape) => Some(shape),
            _ => None,
        }
    }

    pub fn memory_size(&self) -> usize {
        size_of::<Self>()
            + match self {
                Self::Plane(shape) => shape.memory_size() - size_of_val(shape),
                Self::Globe(shape) => shape.memory_size() - size_of_val(shape),
                _ => 0,
            }
    }
}

impl PairTest {
    pub fn is_on_globe(self) -> bool {
        matches!(
            self,
            Self::Globe(_) | Self::GlobeDistance(_) | Self::GlobeBoxes
        )
    }

    #[inline]
    pub fn read_point(self, point: Xy) -> Result<Figure> {
        if self.is_on_globe() {
            geography::check_degrees(point)?;
        }
        Ok(match self {
            Self::PlaneBoxes => Figure::PlaneBox(Prepared::from_point(point).bounds()),
            Self::GlobeBoxes => Figure::GlobeBox(PreparedGeography::from_point(point).bounds()),
            _ if self.is_on_globe() => Figure::Globe(PreparedGeography::from_point(point)),
            _ => Figure::Plane(Prepared::from_point(point)),
        })
    }

    /// See [`Prepared::from_wkb_in`] for the `page`.
    #[inline]
    pub fn read<'p>(self, wkb: Wkb, page: impl FnOnce() -> Option<&'p Page>) -> Result<Figure> {
        if let Some(point) = wkb.as_plain_point() {
            return self.read_point(point);
        }
        match self {
            Self::PlaneBoxes | Self::GlobeBoxes => self.read_outline(wkb),
            _ if self.is_on_globe() => PreparedGeography::from_wkb(wkb).map(Figure::Globe),
            _ => Prepared::from_wkb_in(wkb, page).map(Figure::Plane),
        }
    }

    /// Only enough of a value for [`Self::boxes`].
    pub fn read_outline(self, wkb: Wkb) -> Result<Figure> {
        if let Some(point) = wkb.as_plain_point() {
            return self.read_point(point);
        }
        if self.is_on_globe() {
            return geography::bounds(wkb).map(Figure::GlobeBox);
        }
        let mut bounds = Rect::EMPTY;
        wkb.for_each_path(|_, path| {
            let finite = path.xys().filter(|xy| xy.x.is_finite() && xy.y.is_finite());
            bounds = bounds.union(&Rect::around(finite));
        })?;
        Ok(Figure::PlaneBox(bounds))
    }

    /// Two boxes that do not meet, either or both of which may be empty.
    ///
    /// Exactly one value of a pair must be given the `limit`, which is 0 if the test has none.
    #[inline]
    pub fn boxes(self, figure: &Figure, limit: Option<f64>) -> [Rect; 2] {
        let on_plane = |bounds: Rect| match self {
            // Empty values equal each other, so they need a place to meet.
            Self::Plane(Predicate::Equals) if bounds.is_empty() => Rect::new(0.0, 0.0, 0.0, 0.0),
            _ if bounds.is_empty() => Rect::EMPTY,
            // A computed distance errs in proportion to the size of both shapes.
            Self::PlaneDistance if limit.is_some() || bounds.min != bounds.max => {
                reach::widen(bounds, limit.unwrap_or(0.0))
            }
            _ => bounds,
        };
        let on_globe = |bounds: Bounds| {
            let bounds = match limit {
                Some(metres) if metres > 0.0 => bounds.widened(metres),
                _ => bounds,
            };
            let mut rects = bounds.rects();
            [(); 2].map(|()| rects.next().unwrap_or(Rect::EMPTY))
        };
        match figure {
            Figure::Null => [Rect::EMPTY; 2],
            Figure::Plane(shape) => [on_plane(shape.bounds()), Rect::EMPTY],
            Figure::PlaneBox(bounds) => [on_plane(*bounds), Rect::EMPTY],
            Figure::Globe(shape) => match shape.as_point() {
                Some(point) if limit.is_none() => [Rect::around([point]), Rect::EMPTY],
                _ => on_globe(shape.bounds()),
            },
            Figure::GlobeBox(bounds) => on_globe(*bounds),
        }
    }

    /// Decides two values from [`Self::read`], given in the order of the call's arguments.
    #[inline]
    pub fn holds(self, a: &Figure, b: &Figure, limit: f64) -> bool {
        use Figure::{Globe, GlobeBox, Null, Plane, PlaneBox};
        match (self, a, b) {
            (_, Null, _) | (_, _, Null) => false,
            (Self::Plane(predicate), Plane(a), Plane(b)) => predicate.evaluate(a, b),
            (Self::Relate(pattern), Plane(a), Plane(b)) => pattern.matches(&relate(a, b)),
            (Self::PlaneDistance, Plane(a), Plane(b)) => is_within_distance(a, b, limit),
            (Self::GlobeDistance(surface), Globe(a), Globe(b)) => {
                geography::is_within_distance(a, b, limit, surface)
            }
            (Self::Globe(predicate), Globe(a), Globe(b)) => match predicate {
                Predicate::Contains => geography::contains(a, b),
                Predicate::Within => geography::contains(b, a),
                Predicate::Covers => geography::covers(a, b),
                Predicate::CoveredBy => geography::covers(b, a),
                _ => geography::intersects(a, b),
            },
            (Self::PlaneBoxes, PlaneBox(a), PlaneBox(b)) => a.intersects(b),
            (Self::GlobeBoxes, GlobeBox(a), GlobeBox(b)) => {
                a.rects().any(|a| b.rects().any(|b| a.intersects(&b)))
            }
            _ => false,
        }
    }
}
