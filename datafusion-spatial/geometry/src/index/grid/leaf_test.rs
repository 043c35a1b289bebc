//! Exact answers inside one boundary cell.

use std::hint::black_box;

use super::crossing;
use super::frame::{Frame, Position};
use super::node::{Leaf, Node, Slot};
use crate::Xy;
use crate::index::{Condition, Matches, Shapes};

/// More edges than this seldom lie along one line.
const MAX_STRIP_WEIGHT: u32 = 64;

/// Under a distance, the answer changes far from any edge.
#[inline]
pub(crate) fn has_strips(shapes: &Shapes) -> bool {
    shapes.condition.predicate().is_some()
}

/// Gives the leaf at `position` a strip. A side that matches several shapes is left to the leaf.
#[cold]
pub(crate) fn fit_strip(
    shapes: &Shapes,
    frame: &Frame,
    node: &Node,
    slot: Slot,
    position: Position,
) {
    let leaf = node.leaf(slot);
    if leaf.weight > MAX_STRIP_WEIGHT || leaf.has_covering() || !has_strips(shapes) {
        return;
    }
    let edges = node.runs(leaf).iter().flat_map(|run| {
        let vertices = shapes.prepared[run.shape as usize].vertices();
        let ends = move |from: u32| [from, run.last.min(from + 1)];
        (run.first..run.last.max(run.first + 1))
            .map(move |from| ends(from).map(|end| vertices[end as usize]))
    });
    let mut matches = Matches::default();
    let answer_at = |point| {
        matches.clear();
        test(shapes, frame, node, leaf, point, 0, &mut matches);
        match matches.shapes[..] {
            [] => Slot::EMPTY,
            [shape] => Slot(shape + 1),
            _ => slot,
        }
    };
    node.strip(slot)
        .learn(frame, position, node.shift, edges, answer_at);
}

/// Reads what a test in a leaf starts with. A test's branches would make each miss wait its turn.
#[inline]
pub(crate) fn warm_cache(shapes: &Shapes, node: &Node, slot: Slot) {
    let leaf = node.leaf(slot);
    let runs = node.runs(leaf);
    black_box(node.covering(leaf).first().copied());
    if let (Some(first), Some(last)) = (runs.first(), runs.last()) {
        for run in [first, last] {
            let shape = &shapes.prepared[run.shape as usize];
            black_box(match shape.small() {
                Some(small) if !has_strips(shapes) => small.vertex(0).x,
                _ => shape.vertices()[run.first as usize].x,
            });
        }
    }
}

/// Tests a point against the shapes that match only some of its cell.
#[inline(never)]
pub(crate) fn test(
    shapes: &Shapes,
    frame: &Frame,
    node: &Node,
    leaf: &Leaf,
    point: Xy,
    probe: u32,
    matches: &mut Matches,
) {
    let runs = node.runs(leaf);
    if leaf.is_crowded() {
        let is_listed = |shape| runs.binary_search_by_key(&shape, |run| run.shape).is_ok();
        return shapes.search_point(point, probe, is_listed, matches);
    }
    let cell = frame
        .position(point)
        .map(|units| units >> node.shift << node.shift);
    let floor = frame.corner(cell).y;
    for runs in runs.chunk_by(|a, b| a.shape == b.shape) {
        let shape = &shapes.prepared[runs[0].shape as usize];
        let inside = match shapes.condition {
            Condition::Distance(_) => None,
            _ => crossing::is_inside(shape.vertices(), runs, point, floor),
        };
        let holds = match inside {
            Some(inside) => inside & shapes.condition.holds_inside(),
            None => shapes.condition.holds_at(shape, point),
        };
        matches.record_test(probe, runs[0].shape, holds);
    }
}
