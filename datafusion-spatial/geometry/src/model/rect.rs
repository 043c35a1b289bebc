use crate::{Coord, Ring, Xy};

/// A closed, axis-aligned box. [`Rect::EMPTY`] meets nothing, and NaN never widens a box.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Rect {
    pub min: Xy,
    pub max: Xy,
}

impl Rect {
    pub const EMPTY: Self = Self::new(
        f64::INFINITY,
        f64::INFINITY,
        f64::NEG_INFINITY,
        f64::NEG_INFINITY,
    );

    /// All longitudes and latitudes.
    pub const WORLD: Self = Self::new(-180.0, -90.0, 180.0, 90.0);

    #[inline]
    pub const fn new(xmin: f64, ymin: f64, xmax: f64, ymax: f64) -> Self {
        Self {
            min: Xy { x: xmin, y: ymin },
            max: Xy { x: xmax, y: ymax },
        }
    }

    /// The smallest box that holds all of `points`.
    #[inline]
    pub fn around(points: impl IntoIterator<Item = Xy>) -> Self {
        let mut rect = Self::EMPTY;
        points.into_iter().for_each(|point| rect.add(point));
        rect
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        !(self.min.x <= self.max.x && self.min.y <= self.max.y)
    }

    #[inline]
    pub fn add(&mut self, point: Xy) {
        *self = self.union(&Self {
            min: point,
            max: point,
        });
    }

    #[inline]
    #[must_use]
    pub fn union(&self, other: &Self) -> Self {
        // One instruction each, which `f64::min` is not.
        let lower = |own: f64, new: f64| if new < own { new } else { own };
        let higher = |own: f64, new: f64| if new > own { new } else { own };
        Self::new(
            lower(self.min.x, other.min.x),
            lower(self.min.y, other.min.y),
            higher(self.max.x, other.max.x),
            higher(self.max.y, other.max.y),
        )
    }

    /// Where two boxes overlap. If they do not, every point is beyond one of its sides.
    #[inline]
    #[must_use]
    pub fn intersection(&self, other: &Self) -> Self {
        let inside_out = |rect: &Self| Self {
            min: rect.max,
            max: rect.min,
        };
        inside_out(&inside_out(self).union(&inside_out(other)))
    }

    #[inline]
    pub fn intersects(&self, other: &Self) -> bool {
        (self.min.x <= other.max.x)
            & (other.min.x <= self.max.x)
            & (self.min.y <= other.max.y)
            & (other.min.y <= self.max.y)
    }

    #[inline]
    pub fn covers_point(&self, point: Xy) -> bool {
        self.intersects(&Self {
            min: point,
            max: point,
        })
    }

    #[inline]
    pub fn covers(&self, other: &Self) -> bool {
        self.covers_point(other.min) & self.covers_point(other.max)
    }

    /// The outline, clockwise from the lower left corner as PostGIS writes an envelope.
    pub fn to_ring(&self) -> Ring {
        let (min, max) = (self.min, self.max);
        [
            (min.x, min.y),
            (min.x, max.y),
            (max.x, max.y),
            (max.x, min.y),
            (min.x, min.y),
        ]
        .map(|(x, y)| Coord::new(x, y))
        .into()
    }

    #[inline]
    pub fn width(&self) -> f64 {
        self.max.x - self.min.x
    }

    #[inline]
    pub fn height(&self) -> f64 {
        self.max.y - self.min.y
    }

    #[inline]
    pub fn center(&self) -> Xy {
        self.min / 2.0 + self.max / 2.0
    }
}
