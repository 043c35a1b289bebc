//! Cells for "within a distance": which parts are surely near, and which may be.

use super::node::{NodeBuilder, Run, TooLarge};
use crate::index::reach::{reach, widen};
use crate::{Prepared, Rect, Xy, point_distance};

/// Whether cells of this `width` are still coarse beside one of the parts. Cells know only a
/// part's box and one of its vertices, so finer ones would decide little more.
pub(super) fn is_worth_dividing(parts: &[Rect], runs: &[Run], distance: f64, width: f64) -> bool {
    runs.iter().any(|run| {
        let bounds = parts[run.part as usize];
        width * 8.0 > bounds.width().min(bounds.height()) + distance / 8.0
    })
}

/// Hands each of a cell's parts, given as one run each, to the finer cells within `distance`.
pub(super) fn divide(
    node: &mut NodeBuilder,
    shapes: &[Prepared],
    parts: &[Rect],
    runs: &[Run],
    distance: f64,
) -> Result<(), TooLarge> {
    let lattice = node.lattice;
    for run in runs {
        let bounds = parts[run.part as usize];
        let vertex = shapes[run.shape as usize].vertices()[run.first as usize];
        let beyond = reach(bounds, distance);
        let within = distance - (beyond - distance);
        let Rect { min, max } = widen(bounds, distance);
        let columns =
            lattice.column(min.x).max(0)..(lattice.column(max.x) + 1).min(lattice.columns);
        for row in lattice.row(min.y).max(0)..(lattice.row(max.y) + 1).min(lattice.rows) {
            for column in columns.clone() {
                let (low, high) = (
                    lattice.corner(column, row),
                    lattice.corner(column + 1, row + 1),
                );
                let nearest = length(bounds.min - high, low - bounds.max);
                let farthest = length(vertex - low, high - vertex);
                if farthest < within {
                    node.add_covering(lattice.cell(column, row), run.shape)?;
                } else if nearest <= beyond {
                    node.add_run(lattice.cell(column, row), *run)?;
                }
            }
        }
    }
    Ok(())
}

/// The length of the vector that has the larger of `a`, `b` and 0 on each axis.
fn length(a: Xy, b: Xy) -> f64 {
    let (x, y) = (a.x.max(b.x).max(0.0), a.y.max(b.y).max(0.0));
    point_distance(Xy { x, y }, Xy::zero())
}
