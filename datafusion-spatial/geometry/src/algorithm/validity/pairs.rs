//! Finds the boxes that meet, in a fixed order.

use std::ops::ControlFlow::{self, Continue};

use crate::algorithm::edge_pairs::Edge;
use crate::algorithm::segment::Segment;
use crate::cancel::checkpoint;
use crate::{BoxTree, Rect, Xy};

const GROUP: usize = 8;

/// Up to this many groups, comparing them all is quicker than building a tree.
const MAX_GROUPS: usize = 32;

/// Visits each pair of positions `i < j` whose boxes meet, until `visit` breaks.
#[inline]
pub(crate) fn for_each_meeting_pair<B>(
    boxes: &[Rect],
    mut visit: impl FnMut(usize, usize) -> ControlFlow<B>,
) -> ControlFlow<B> {
    checkpoint();
    if boxes.len() > GROUP * MAX_GROUPS {
        let groups: Vec<_> = boxes.chunks(GROUP).map(union).collect();
        let tree = BoxTree::sorted(&groups);
        return groups.iter().enumerate().try_for_each(|(first, bounds)| {
            tree.search(bounds, |second| match second >= first {
                true => compare_groups(boxes, first, second, &groups[second], &mut visit),
                false => Continue(()),
            })
        });
    }
    let mut groups = [Rect::EMPTY; MAX_GROUPS];
    for (second, members) in boxes.chunks(GROUP).enumerate() {
        groups[second] = union(members);
        for first in 0..=second {
            if groups[first].intersects(&groups[second]) {
                compare_groups(boxes, first, second, &groups[second], &mut visit)?;
            }
        }
    }
    Continue(())
}

fn union(boxes: &[Rect]) -> Rect {
    boxes.iter().fold(Rect::EMPTY, |all, one| all.union(one))
}

#[inline]
fn compare_groups<B>(
    boxes: &[Rect],
    first: usize,
    second: usize,
    second_bounds: &Rect,
    visit: &mut impl FnMut(usize, usize) -> ControlFlow<B>,
) -> ControlFlow<B> {
    let end_of = |group: usize| boxes.len().min((group + 1) * GROUP);
    for i in meeting(boxes, first * GROUP, end_of(first), second_bounds) {
        for j in meeting(
            boxes,
            (second * GROUP).max(i + 1),
            end_of(second),
            &boxes[i],
        ) {
            visit(i, j)?;
        }
    }
    Continue(())
}

/// Testing the whole range first leaves no branch to mispredict for each box.
#[inline]
fn meeting(boxes: &[Rect], start: usize, end: usize, window: &Rect) -> impl Iterator<Item = usize> {
    let mut passed = 0_u32;
    for (bit, rect) in boxes[start..end].iter().enumerate() {
        passed |= u32::from(rect.intersects(window)) << bit;
    }
    std::iter::from_fn(move || {
        let bit = (passed != 0).then(|| passed.trailing_zeros())?;
        passed &= passed - 1;
        Some(start + bit as usize)
    })
}

/// Visits each pair of edges whose boxes meet, the earlier first.
///
/// This is the slow twin of `for_each_edge_pair`. Its order decides which of several flaws is named.
pub(super) fn for_each_close_edge_pair<B>(
    paths: &[Vec<Xy>],
    mut visit: impl FnMut(Edge, Edge) -> ControlFlow<B>,
) -> ControlFlow<B> {
    let mut edges = Vec::with_capacity(paths.iter().map(Vec::len).sum());
    for (path, vertices) in paths.iter().enumerate() {
        edges.extend(
            vertices
                .array_windows()
                .enumerate()
                .map(|(index, &[from, to])| Edge {
                    path,
                    index,
                    segment: Segment::new(from, to),
                }),
        );
    }
    let boxes: Vec<_> = edges.iter().map(|edge| edge.segment.bounds()).collect();
    for_each_meeting_pair(&boxes, |i, j| visit(edges[i], edges[j]))
}
