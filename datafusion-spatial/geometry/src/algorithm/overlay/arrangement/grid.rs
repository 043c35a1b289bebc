//! [Snap rounding](https://en.wikipedia.org/wiki/Snap_rounding): moving strands onto a grid without
//! letting any pass over another's vertex.

use std::ops::ControlFlow::Continue;

use super::crossing::crossing_point;
use super::noding::compare_along;
use super::runs::{Runs, segment_at};
use super::strands::Strands;
use crate::algorithm::segment::{Contact, Segment, compare_points};
use crate::limits::{MAX_ORDINATE, check_result_size};
use crate::{BoxTree, Rect, Result, Xy, refuse};

/// A square grid through the origin.
#[derive(Debug, Clone, Copy)]
pub(in crate::algorithm::overlay) struct Grid {
    /// A cell is `size / divisions` wide. One of them is 1, so that 3 cells of 0.1 are 0.3.
    size: f64,
    divisions: f64,
}

impl Grid {
    /// `None` for a size that is not positive, or too fine for floats within `extent` to tell.
    pub fn new(size: f64, extent: Rect) -> Result<Option<Self>> {
        if size.is_nan() || size > MAX_ORDINATE {
            refuse!("the grid size must be a number no greater than 1e150, but it is {size:?}");
        }
        let reach = [-extent.min.x, -extent.min.y, extent.max.x, extent.max.y];
        if size <= reach.into_iter().fold(1e-290, f64::max) * 4.0 * f64::EPSILON {
            return Ok(None);
        }
        let divisions = size.recip().round();
        Ok(Some(match (divisions * size - 1.0).abs() < 1e-12 {
            true => Self {
                size: 1.0,
                divisions,
            },
            false => Self {
                size,
                divisions: 1.0,
            },
        }))
    }

    pub fn cell_size(self) -> f64 {
        self.size / self.divisions
    }

    pub fn round(self, xy: Xy) -> Xy {
        self.position_of(nearest_whole(self.in_cells(xy)))
    }

    fn in_cells(self, xy: Xy) -> Xy {
        xy * self.divisions / self.size
    }

    pub(super) fn position_of(self, cells: Xy) -> Xy {
        cells * self.size / self.divisions
    }
}

/// Halves go up.
fn nearest_whole(xy: Xy) -> Xy {
    let round = |value: f64| value.floor() + f64::from(value - value.floor() >= 0.5);
    Xy {
        x: round(xy.x),
        y: round(xy.y),
    }
}

impl Strands {
    /// Leads each segment through the centre of every cell on its way that holds a vertex or a
    /// crossing. The result is measured in cells, where tests for straightness are exact.
    pub fn snap(mut self, grid: Grid) -> Result<Self> {
        self.vertices
            .iter_mut()
            .for_each(|xy| *xy = grid.in_cells(*xy));
        let centers = self.occupied_cells()?;
        let cell = |center: Xy| {
            Rect::new(
                center.x - 0.5,
                center.y - 0.5,
                center.x + 0.5,
                center.y + 0.5,
            )
        };
        let tree = BoxTree::sorted(&centers.iter().copied().map(cell).collect::<Vec<_>>());

        let (mut snapped, mut passed) = (Self::default(), Vec::new());
        for strand in &self.strands {
            let start = snapped.vertices.len();
            snapped
                .vertices
                .push(nearest_whole(self.vertices[strand.vertices.start]));
            for index in strand.vertices.start..strand.vertices.end - 1 {
                let segment = segment_at(&self.vertices, index);
                let _ = tree.descend::<()>(
                    |bounds| enters(segment, bounds),
                    |cell, _| {
                        passed.push(centers[cell]);
                        Continue(())
                    },
                );
                passed.sort_unstable_by(|a, b| compare_along(segment, *a, *b));
                // The first is the cell of the segment's start, which is there already.
                snapped.vertices.extend(passed.drain(..).skip(1));
                check_result_size(snapped.vertices.len() as f64, "vertices")?;
            }
            snapped.finish(start, strand.label, strand.polygon);
        }
        Ok(snapped)
    }

    fn occupied_cells(&self) -> Result<Vec<Xy>> {
        let mut centers: Vec<_> = self.vertices.iter().copied().map(nearest_whole).collect();
        let add_crossing = |pair: [usize; 2], _| {
            let [a, b] = pair.map(|index| segment_at(&self.vertices, index));
            if a.contact(b) == Some(Contact::Cross) {
                centers.push(nearest_whole(crossing_point(a, b)));
            }
            check_result_size(centers.len() as f64, "vertices")
        };
        Runs::new(self).for_each_close_pair(self, |_| true, add_crossing)?;
        centers.sort_unstable_by(|a, b| compare_points(*a, *b));
        centers.dedup();
        Ok(centers)
    }
}

/// Whether a segment meets a box that lacks its top and right sides.
fn enters(segment: Segment, cell: &Rect) -> bool {
    let bounds = segment.bounds();
    if !bounds.intersects(cell) || bounds.min.x == cell.max.x || bounds.min.y == cell.max.y {
        return false;
    }
    let (min, max) = (cell.min, cell.max);
    let corners = [min, Xy { x: max.x, ..min }, max, Xy { x: min.x, ..max }];
    let sides = corners.map(|corner| segment.side(corner));
    sides[0].is_eq() || sides.contains(&sides[0].reverse())
}
