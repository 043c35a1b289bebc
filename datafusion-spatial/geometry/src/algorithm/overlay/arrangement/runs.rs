//! An index of the segments of some strands. A segment is known by its first vertex.

use std::ops::ControlFlow::{Break, Continue};
use std::ops::Range;

use super::strands::Strands;
use crate::algorithm::edge_pairs::{Block, Blocks};
use crate::algorithm::segment::Segment;
use crate::{Rect, Result, Xy};

pub(super) struct Runs(Blocks);

#[inline]
pub(super) fn segment_at(vertices: &[Xy], index: usize) -> Segment {
    Segment::new(vertices[index], vertices[index + 1])
}

fn segments_of(block: &Block, input: &Strands) -> Range<usize> {
    let start = input.strands[block.path].vertices.start;
    start + block.edges.start..start + block.edges.end
}

impl Runs {
    pub fn new(input: &Strands) -> Self {
        Self(Blocks::new(input.strands.len(), |strand| {
            input.path(strand)
        }))
    }

    /// Visits once each pair of segments that meet, if either is in a run that `is_wanted`, as
    /// [`Blocks::for_each_pair`] does. Each comes with its strand.
    pub fn for_each_close_pair(
        &self,
        input: &Strands,
        is_wanted: impl Fn(Range<usize>) -> bool,
        mut visit: impl FnMut([usize; 2], [usize; 2]) -> Result<()>,
    ) -> Result<()> {
        let outcome = self.0.for_each_pair(
            |strand| input.path(strand),
            |block| is_wanted(segments_of(block, input)),
            |a, b| {
                let segments =
                    [a, b].map(|edge| input.strands[edge.path].vertices.start + edge.index);
                visit(segments, [a.path, b.path]).map_or_else(Break, Continue)
            },
        );
        outcome.break_value().map_or(Ok(()), Err)
    }

    /// The first segment that a ray meets, going west from just below `origin`.
    ///
    /// No segments may cross, and none that reaches below `origin` may touch it.
    pub fn first_to_the_west(&self, input: &Strands, origin: Xy) -> Option<usize> {
        let is_in_the_way = |bounds: &Rect| {
            bounds.min.y < origin.y && origin.y <= bounds.max.y && bounds.min.x <= origin.x
        };
        let westness = |bounds: &Rect| match is_in_the_way(bounds) {
            true => -bounds.max.x,
            false => f64::INFINITY,
        };
        let mut first: Option<(usize, Segment)> = None;
        for (block, westness) in self.0.nearest(westness) {
            if -westness < first.map_or(f64::MIN, |(_, hit)| hit.bounds().min.x) {
                break;
            }
            for index in segments_of(block, input) {
                let segment = segment_at(&input.vertices, index);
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

/// For two rising segments that share a range of Y and do not cross.
fn is_east_of(a: Segment, b: Segment) -> bool {
    if a.from.y >= b.from.y {
        b.side(a.from).then_with(|| b.side(a.to)).is_lt()
    } else {
        a.side(b.from).is_gt()
    }
}
