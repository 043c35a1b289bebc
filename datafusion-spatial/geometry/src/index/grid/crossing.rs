//! Point in polygon from the edges in one cell alone: a variant of the grid method of Haines,
//! [Point in polygon strategies](https://erich.realtimerendering.com/ptinpoly/).
//!
//! A point is inside a polygon if an odd number of its edges cross the ray to the point's left.
//! The edges that miss a cell cross that ray in the same way all over the cell, except that their
//! count changes at the height of a vertex where one of them hands over to an edge that the cell
//! lists: at the end of a [`Run`]. So a cell needs its runs, and the parity of the other edges just
//! below its lower side. A cell may list an edge too many, never one too few, so dividing a cell
//! needs no exact arithmetic.

use super::node::{NodeBuilder, Run, TooLarge};
use crate::algorithm::segment::orientation;
use crate::{Prepared, Xy};

/// Whether `point` is inside one of the polygons of a shape, given the shape's `runs` in a cell
/// whose lower side is at `floor`. `None` if the point lies on one of the runs.
#[inline]
pub(crate) fn is_inside(vertices: &[Xy], runs: &[Run], point: Xy, floor: f64) -> Option<bool> {
    let hands_over = |end: Xy| (end.x < point.x) & (floor <= end.y) & (end.y <= point.y);
    let (mut inside, mut odd, mut part) = (false, false, u32::MAX);
    for run in runs {
        if run.part != part {
            (inside, odd, part) = (inside | odd, false, run.part);
        }
        let path = &vertices[run.first as usize..=run.last as usize];
        let mut a = path[0];
        if a == point {
            return None;
        }
        let mut flips = run.flips ^ hands_over(a);
        for &b in &path[1..] {
            let straddles = (a.y > point.y) != (b.y > point.y);
            let is_left = (a.x < point.x) & (b.x < point.x);
            let is_right = (a.x > point.x) & (b.x > point.x);
            let is_level = straddles | (a.y == point.y) | (b.y == point.y);
            if is_level & !is_left & !is_right {
                let turn = orientation(a, b, point);
                if turn.is_eq() {
                    return None;
                }
                flips ^= straddles & (turn.is_lt() == (b.y > a.y));
            }
            flips ^= straddles & is_left;
            a = b;
        }
        odd ^= (flips ^ hands_over(a)) & run.is_area;
    }
    Some(inside | odd)
}

/// Hands a cell's `runs` to the finer cells that they meet, and notes which of those lie wholly
/// inside a polygon. With `fill` off the inside of a polygon counts as nothing.
pub(crate) fn divide(
    node: &mut NodeBuilder,
    shapes: &[Prepared],
    runs: &[Run],
    fill: bool,
) -> Result<(), TooLarge> {
    let mut scan = Scan {
        node,
        flips: Vec::new(),
    };
    for part in runs.chunk_by(|a, b| a.part == b.part) {
        let vertices = shapes[part[0].shape as usize].vertices();
        for run in part {
            scan.add_edges(vertices, *run)?;
        }
        if fill && part[0].is_area {
            scan.inherit_flips(vertices, part)?;
            scan.fill(part[0])?;
        }
        scan.flips.clear();
    }
    Ok(())
}

#[derive(Clone, Copy)]
struct Vertex {
    at: Xy,
    column: i32,
    row: i32,
}

/// A [scan conversion](https://en.wikipedia.org/wiki/Scanline_rendering) of one part at a time.
struct Scan<'a> {
    node: &'a mut NodeBuilder,
    /// The row, and the column from which on its cells have one more unlisted edge to their left.
    flips: Vec<(i32, i32)>,
}

impl Scan<'_> {
    #[inline]
    fn place(&self, at: Xy) -> Vertex {
        let (column, row) = (self.node.lattice.column(at.x), self.node.lattice.row(at.y));
        Vertex { at, column, row }
    }

    fn add_edges(&mut self, vertices: &[Xy], run: Run) -> Result<(), TooLarge> {
        let piece = |first, last| Run { first, last, ..run };
        let mut from = self.place(vertices[run.first as usize]);
        // The edges from `entered` on have stayed in one cell.
        let mut entered = run.first;
        for index in run.first..run.last {
            let to = self.place(vertices[index as usize + 1]);
            if (to.column, to.row) != (from.column, from.row) {
                if entered < index {
                    self.add_span(from, from, piece(entered, index))?;
                }
                self.add_span(from, to, piece(index, index + 1))?;
                entered = index + 1;
            }
            from = to;
        }
        if entered < run.last || run.first == run.last {
            self.add_span(from, from, piece(entered, run.last))?;
        }
        Ok(())
    }

    /// Lists `run` in every cell that the segment from `a` to `b` may meet.
    fn add_span(&mut self, a: Vertex, b: Vertex, run: Run) -> Result<(), TooLarge> {
        let lattice = self.node.lattice;
        let (low, high) = if a.row <= b.row { (a, b) } else { (b, a) };
        let (leftmost, rightmost) = (a.column.min(b.column), a.column.max(b.column));
        let is_slanted = low.row != high.row && leftmost != rightmost;
        // Several times the rounding error of `x_at`.
        let margin = 16.0 * f64::EPSILON * (a.at.x.abs() + b.at.x.abs());
        let x_at = |row| {
            let share = (lattice.corner(0, row).y - low.at.y) / (high.at.y - low.at.y);
            low.at.x + share.clamp(0.0, 1.0) * (high.at.x - low.at.x)
        };
        for row in low.row.max(0)..=high.row.min(lattice.rows - 1) {
            let (mut left, mut right) = (leftmost, rightmost);
            if is_slanted {
                let (bottom, top) = (x_at(row), x_at(row + 1));
                left = left.max(lattice.column(bottom.min(top) - margin));
                right = right.min(lattice.column(bottom.max(top) + margin));
            }
            for column in left.max(0)..=right.min(lattice.columns - 1) {
                self.node.add_run(lattice.cell(column, row), run)?;
            }
            if row > low.row && right + 1 < lattice.columns {
                self.flip(row, right + 1)?;
            }
        }
        Ok(())
    }

    fn flip(&mut self, row: i32, column: i32) -> Result<(), TooLarge> {
        self.flips.push((row, column));
        self.node.spend()
    }

    /// Accounts, in each row, for the edges that the parent cell did not list.
    fn inherit_flips(&mut self, vertices: &[Xy], part: &[Run]) -> Result<(), TooLarge> {
        let mut changes = Vec::new();
        for run in part {
            if run.flips {
                changes.push(0);
            }
            let ends = [run.first, run.last].map(|end| self.place(vertices[end as usize]));
            let to_the_left = ends.iter().filter(|end| end.column < 0 && end.row >= 0);
            changes.extend(to_the_left.map(|end| end.row + 1));
        }
        changes.sort_unstable();
        let rows = self.node.lattice.rows;
        for odd_rows in changes.chunks(2) {
            for row in odd_rows[0]..odd_rows.get(1).map_or(rows, |&end| end.min(rows)) {
                self.flip(row, 0)?;
            }
        }
        Ok(())
    }

    /// Marks the cells that have an odd number of the polygon's unlisted edges to their left.
    fn fill(&mut self, polygon: Run) -> Result<(), TooLarge> {
        let lattice = self.node.lattice;
        self.flips.sort_unstable();
        let rows = self.flips.chunk_by(|a, b| a.0 == b.0);
        for span in rows.flat_map(|row| row.chunks(2)) {
            let (row, start) = span[0];
            for column in start..span.get(1).map_or(lattice.columns, |end| end.1) {
                let cell = lattice.cell(column, row);
                match self.node.latest_run(cell, polygon.part) {
                    Some(run) => run.flips = true,
                    None => self.node.add_covering(cell, polygon.shape)?,
                }
            }
        }
        Ok(())
    }
}
