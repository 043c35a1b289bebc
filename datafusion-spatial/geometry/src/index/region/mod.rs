//! Deciding from stored boxes that no value can match.
//!
//! A [`Region`] is where a matching value must reach, and an [`Extent`] is where some values lie.
//! "No" is always right; "may meet" can be wrong.

mod extent;
#[cfg(test)]
mod tests;

use std::ops::ControlFlow;
use std::sync::Arc;

pub use extent::Extent;

use super::reach::reach;
use crate::algorithm::prepared::Site;
use crate::geography::Bounds;
use crate::{BoxTree, Prepared, Rect, Shape, box_distance, is_within_distance};

/// More boxes than this are merged, so that a region costs little beside what it was made from.
const MAX_BOXES: usize = 4096;

/// A part of the plane or the globe. Cloning it is cheap.
#[derive(Debug, Clone)]
pub struct Region(Form);

#[derive(Debug, Clone)]
enum Form {
    Shape { shape: Arc<Prepared>, distance: f64 },
    Globe(Bounds),
    Boxes { tree: Arc<BoxTree>, on_globe: bool },
}

impl Region {
    /// A planar shape itself, and not merely its box.
    pub fn of_shape(shape: Prepared) -> Self {
        Self(Form::Shape {
            shape: Arc::new(shape),
            distance: 0.0,
        })
    }

    pub fn of_bounds(bounds: Bounds) -> Self {
        Self(Form::Globe(bounds))
    }

    /// The union of some boxes. On the globe they are the [`Bounds::rects`] of some values.
    pub fn of_boxes(boxes: &[Rect], on_globe: bool) -> Self {
        let merged: Vec<_> = boxes
            .chunks(boxes.len().div_ceil(MAX_BOXES).max(1))
            .map(|chunk| chunk.iter().fold(Rect::EMPTY, |all, one| all.union(one)))
            .collect();
        Self(Form::Boxes {
            tree: Arc::new(BoxTree::sorted(&merged)),
            on_globe,
        })
    }

    /// All that is within `reach` of a shape or bounds: CRS units, or metres on the globe.
    ///
    /// Gives `None` for boxes, and unless `reach` is finite and not negative.
    pub fn widened(&self, reach: f64) -> Option<Self> {
        match &self.0 {
            _ if !(0.0..f64::INFINITY).contains(&reach) => None,
            Form::Shape { shape, distance } => Some(Self(Form::Shape {
                shape: Arc::clone(shape),
                distance: distance + reach,
            })),
            Form::Globe(bounds) => Some(Self::of_bounds(bounds.widened(reach))),
            Form::Boxes { .. } => None,
        }
    }

    /// Whether a value in `extent` may have a point in the region.
    pub fn may_meet(&self, extent: &Extent) -> bool {
        let Form::Shape { shape, distance } = &self.0 else {
            return self.box_may_meet(extent);
        };
        extent.on_plane().iter().any(|rect| {
            let limit = reach(rect.union(&shape.bounds()), *distance);
            let is_near = |outline| is_within_distance(shape, &outline, limit);
            let outline = || Prepared::from_shape(&Shape::Polygon(vec![rect.to_ring()]));
            // A box that is infinite or huge cannot be prepared.
            is_near_box(shape, *distance, rect)
                && (has_vertex_near(shape, rect, limit) || outline().map_or(true, is_near))
        })
    }

    /// As [`Self::may_meet`], but going by a shape's box, which is cheap enough for every row.
    #[inline]
    pub fn box_may_meet(&self, extent: &Extent) -> bool {
        let mut rects = self.rects_of(extent).into_iter();
        rects.any(|rect| match &self.0 {
            _ if rect.is_empty() => false,
            Form::Shape { shape, distance } => is_near_box(shape, *distance, &rect),
            Form::Globe(bounds) => bounds.rects().any(|own| own.intersects(&rect)),
            Form::Boxes { tree, .. } => tree.search(&rect, |_| ControlFlow::Break(())).is_break(),
        })
    }

    /// A number that grows with the distance to `extent`, good only for choosing an order.
    pub fn remoteness(&self, extent: &Extent) -> f64 {
        let rects = self.rects_of(extent).into_iter();
        let gaps = rects
            .filter(|rect| !rect.is_empty())
            .map(|rect| match &self.0 {
                Form::Shape { shape, .. } => box_distance(&shape.bounds(), &rect),
                Form::Boxes { tree, .. } => box_distance(&tree.bounds(), &rect),
                Form::Globe(bounds) => (bounds.rects())
                    .map(|own| gap_on_globe(&own, &rect))
                    .fold(f64::INFINITY, f64::min),
            });
        gaps.fold(f64::INFINITY, f64::min)
    }

    #[inline]
    fn rects_of(&self, extent: &Extent) -> [Rect; 2] {
        match self.0 {
            Form::Globe(_) | Form::Boxes { on_globe: true, .. } => extent.on_globe(),
            _ => extent.on_plane(),
        }
    }
}

#[inline]
fn is_near_box(shape: &Prepared, distance: f64, rect: &Rect) -> bool {
    let bounds = shape.bounds();
    !(bounds.is_empty() || rect.is_empty())
        && box_distance(&bounds, rect) <= reach(bounds, distance)
}

/// Ends at the first one, where the full test would measure every edge inside the box.
fn has_vertex_near(shape: &Prepared, rect: &Rect, limit: f64) -> bool {
    let is_near = |bounds: &Rect| box_distance(bounds, rect) <= limit;
    shape.body().is_some_and(|body| {
        let search = body.find_runs(is_near, |run, _| {
            match run.vertices().iter().any(|xy| is_near(&xy.bounds())) {
                true => ControlFlow::Break(()),
                false => ControlFlow::Continue(()),
            }
        });
        search.is_break()
    })
}

/// Roughly the degrees of arc between two boxes.
fn gap_on_globe(a: &Rect, b: &Rect) -> f64 {
    let gap = |before: f64, after: f64| before.max(after).max(0.0);
    let across = [-360.0, 0.0, 360.0]
        .map(|turn| gap(a.min.x + turn - b.max.x, b.min.x - a.max.x - turn))
        .into_iter()
        .fold(f64::INFINITY, f64::min);
    let along = gap(a.min.y - b.max.y, b.min.y - a.max.y);
    along.hypot(across * a.center().y.to_radians().cos())
}
