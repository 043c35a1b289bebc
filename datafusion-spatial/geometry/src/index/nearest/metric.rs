//! How distances are measured, and the boxes that bound them.

use crate::algorithm::box_tree::Extent;
use crate::geography::{self, PreparedGeography, Surface};
use crate::{Page, Prepared, Result, Wkb, Xy, distance};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Metric {
    Plane,
    /// Boxes lie in the space around the unit sphere, where no meridian or pole is special.
    Globe(Surface),
}

/// A shape that is ready to be measured by the [`Metric`] that made it.
#[derive(Debug)]
pub struct Site(Form);

#[derive(Debug)]
enum Form {
    Plane(Prepared),
    Globe(PreparedGeography),
}

impl Metric {
    /// Allocates nothing for a point.
    #[inline]
    pub fn read(self, wkb: Wkb) -> Result<Site> {
        self.read_in(wkb, || None)
    }

    /// See [`Prepared::from_wkb_in`].
    #[inline]
    pub fn read_in<'p>(self, wkb: Wkb, page: impl FnOnce() -> Option<&'p Page>) -> Result<Site> {
        Ok(Site(match self {
            Self::Plane => Form::Plane(Prepared::from_wkb_in(wkb, page)?),
            Self::Globe(_) => Form::Globe(PreparedGeography::from_wkb(wkb)?),
        }))
    }

    #[inline]
    pub(super) fn distance(self, a: &Site, b: &Site) -> Option<f64> {
        match (self, &a.0, &b.0) {
            (Self::Plane, Form::Plane(a), Form::Plane(b)) => distance(a, b),
            (Self::Globe(surface), Form::Globe(a), Form::Globe(b)) => {
                geography::distance(a, b, surface)
            }
            _ => unreachable!("a site is measured by the metric that made it"),
        }
    }

    /// Shapes are more than `reach` apart if the square of the gap between their boxes exceeds this.
    #[inline]
    pub(super) fn squared_gap_limit(self, reach: f64) -> f64 {
        let gap = match self {
            Self::Plane => reach,
            Self::Globe(surface) => surface.chord_limits(reach).1,
        };
        // The factor allows for rounding, and the term for squares that lose digits near zero.
        gap * gap * (1.0 + 1e-14) + 1e-280
    }
}

impl Site {
    #[inline]
    pub fn is_empty(&self) -> bool {
        match &self.0 {
            Form::Plane(shape) => shape.is_empty(),
            Form::Globe(shape) => shape.is_empty(),
        }
    }

    /// Bytes in all.
    pub fn memory_size(&self) -> usize {
        let heap = match &self.0 {
            Form::Plane(shape) => shape.memory_size() - size_of_val(shape),
            Form::Globe(shape) => shape.memory_size() - size_of_val(shape),
        };
        size_of::<Self>() + heap
    }

    /// In the plane, the third axis is 0.
    #[inline]
    pub(super) fn extent(&self) -> Option<Extent<3>> {
        match &self.0 {
            Form::Plane(shape) => {
                let (bounds, flat) = (shape.bounds(), |corner: Xy| [corner.x, corner.y, 0.0]);
                (!bounds.is_empty()).then(|| Extent {
                    min: flat(bounds.min),
                    max: flat(bounds.max),
                })
            }
            Form::Globe(shape) => shape.enclosing_ball().map(|(center, radius)| Extent {
                min: center.map(|ordinate| ordinate - radius),
                max: center.map(|ordinate| ordinate + radius),
            }),
        }
    }
}
