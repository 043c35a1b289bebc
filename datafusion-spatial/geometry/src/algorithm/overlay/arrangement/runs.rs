//! An index of the segments of some strands. A segment is known by its first vertex.

use std::ops::ControlFlow::Continue;
use std::ops::{ControlFlow, Range};

use super::strands::Strands;
use crate::algorithm::segment::Segment;
use crate::cancel::checkpoint;
use crate::{BoxTree, Rect, Result, Xy};

const RUN_LENGTH: usize = 8;

/// A few segments in a row of one strand.
pub(super) struct Run {
    pub segments: Range<usize>,
    pub strand: usize,
}

pub(super) struct Runs {
    runs: Vec<Run>,
    boxes: Vec<Rect>,
    tree: BoxTree,
}

#[inline]
pub(super) fn segment_at(vertices: &[Xy], index: usize) -> Segment {
    Segment::new(vertices[index], vertices[index + 1])
}

impl Runs {
    pub fn new(input: &Strands) -> Self {
        let mut runs = Vec::with_capacity(input.vertices.len() / RUN_LENGTH + input.strands.len());
        for (strand, path) in input.strands.iter().enumerate() {
            let last = path.vertices.end - 1;
            let starts = (path.vertices.start..last).step_by(RUN_LENGTH);
            runs.extend(starts.map(|start| Run {
                segments: start..last.min(start + RUN_LENGTH),
                strand,
            }));
        }
        let vertices = |run: &Run| &input.vertices[run.segments.start..=run.segments.end];
        let boxes: Vec<_> = runs
            .iter()
            .map(|run| Rect::around(vertices(run).iter().copied()))
            .collect();
        let tree = BoxTree::sorted(&boxes);
        Self { runs, boxes, tree }
    }

    /// Visits once each pair of segments whose boxes meet, if either is in a run that `is_wanted`.
    /// The earlier segment comes first, and each comes with its strand.
    pub fn for_each_close_pair(
        &self,
        vertices: &[Xy],
        is_wanted: impl Fn(&Run) -> bool,
        mut visit: impl FnMut([usize; 2], [usize; 2]) -> Result<()>,
    ) -> Result<()> {
        for own in (0..self.runs.len()).filter(|&own| is_wanted(&self.runs[own])) {
            let outcome = self.tree.search(&self.boxes[own], |other| {
                if other < own && is_wanted(&self.runs[other]) {
                    return Continue(());
                }
                match self.compare(vertices, own.min(other), own.max(other), &mut visit) {
                    Ok(()) => Continue(()),
                    Err(error) => ControlFlow::Break(error),
                }
            });
            outcome.break_value().map_or(Ok(()), Err)?;
        }
        Ok(())
    }

    #[inline]
    fn compare(
        &self,
        vertices: &[Xy],
        first: usize,
        second: usize,
        visit: &mut impl FnMut([usize; 2], [usize; 2]) -> Result<()>,
    ) -> Result<()> {
        checkpoint();
        let (early, late) = (&self.runs[first], &self.runs[second]);
        if first == second && only_advances(&vertices[early.segments.start..=early.segments.end]) {
            return Ok(());
        }
        for i in early.segments.clone() {
            let bounds = segment_at(vertices, i).bounds();
            if !bounds.intersects(&self.boxes[second]) {
                continue;
            }
            for j in late.segments.start.max(i + 1)..late.segments.end {
                if bounds.intersects(&segment_at(vertices, j).bounds()) {
                    visit([i, j], [early.strand, late.strand])?;
                }
            }
        }
        Ok(())
    }

    /// The first segment that a ray meets, going west from just below `origin`.
    ///
    /// No segments may cross, and none that reaches below `origin` may touch it.
    pub fn first_to_the_west(&self, vertices: &[Xy], origin: Xy) -> Option<usize> {
        let is_in_the_way = |bounds: &Rect| {
            bounds.min.y < origin.y && origin.y <= bounds.max.y && bounds.min.x <= origin.x
        };
        let westness = |bounds: &Rect| match is_in_the_way(bounds) {
            true => -bounds.max.x,
            false => f64::INFINITY,
        };
        let mut first: Option<(usize, Segment)> = None;
        for (run, westness) in self.tree.nearest(westness) {
            if -westness < first.map_or(f64::MIN, |(_, hit)| hit.bounds().min.x) {
                break;
            }
            for index in self.runs[run].segments.clone() {
                let segment = segment_at(vertices, index);
                let rising = match segment.from.y < segment.to.y {
                    true => segment,
                    false => segment.reversed(),
                };
                if is_in_the_way(&rising.bounds())
                    && rising.side(origin).is_lt()
                    && first.is_none_or(|(_, hit)| is_east_of(rising, hit))
                {
                    first = Some((index, rising));
                }
            }
        }
        first.map(|(index, _)| index)
    }
}

/// Whether X or Y changes the same way at every step, so that the path cannot meet itself.
#[inline]
fn only_advances(path: &[Xy]) -> bool {
    let ways = path.array_windows().map(|[from, to]| {
        u8::from(from.x < to.x)
            | u8::from(from.x > to.x) << 1
            | u8::from(from.y < to.y) << 2
            | u8::from(from.y > to.y) << 3
    });
    ways.fold(u8::MAX, |all, one| all & one) != 0
}

/// For two rising segments that share a range of Y and do not cross.
fn is_east_of(a: Segment, b: Segment) -> bool {
    if a.from.y >= b.from.y {
        b.side(a.from).then_with(|| b.side(a.to)).is_lt()
    } else {
        a.side(b.from).is_gt()
    }
}
