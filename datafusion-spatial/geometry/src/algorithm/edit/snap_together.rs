//! Snaps lines and rings to each other, so that borders that nearly match come to share their vertices.

use std::collections::HashMap;
use std::ops::ControlFlow::Continue;

use foldhash::fast::RandomState;

use crate::algorithm::distance::approach;
use crate::algorithm::segment::{Segment, compare, sort_key};
use crate::{BoxTree, Coord, Geometry, Rect, Xy, point_distance};

/// A vertex moves to the nearest earlier one that is within `distance` and has stayed. Then each
/// vertex is put into the edges that pass nearer than that. A path may collapse.
pub(crate) fn snap_together(values: &mut [Geometry], distance: f64) {
    let (mut numbers, mut distinct) = (HashMap::<_, _, RandomState>::default(), Vec::new());
    for vertex in values.iter().flat_map(|value| value.shape.vertices()) {
        numbers.entry(sort_key(vertex.xy())).or_insert_with(|| {
            distinct.push(vertex);
            distinct.len() - 1
        });
    }
    let boxes = Vec::from_iter(distinct.iter().map(|vertex| Rect::around([vertex.xy()])));
    let mut tree = BoxTree::sorted(&boxes);
    let margin = Xy::from([distance; 2]);
    let widened = |bounds: Rect| Rect::around([bounds.min - margin, bounds.max + margin]);

    let mut targets = Vec::from_iter((0..distinct.len()).map(|own| (f64::INFINITY, own)));
    for own in 0..distinct.len() {
        if targets[own].1 == own {
            let _ = tree.search::<()>(&widened(boxes[own]), |other| {
                let gap = point_distance(distinct[own].xy(), distinct[other].xy());
                if other > own && gap <= distance && gap < targets[other].0 {
                    targets[other] = (gap, own);
                }
                Continue(())
            });
        }
    }
    let has_stayed = |own: usize| targets[own].1 == own;
    if !(0..distinct.len()).all(has_stayed) {
        let stayed = (0..boxes.len()).map(|own| match has_stayed(own) {
            true => boxes[own],
            false => Rect::EMPTY,
        });
        tree = BoxTree::sorted(&Vec::from_iter(stayed));
    }

    let mut passed = Vec::new();
    let moved = |&vertex: &Coord| {
        let Coord { x, y, .. } = distinct[targets[numbers[&sort_key(vertex.xy())]].1];
        Coord { x, y, ..vertex }
    };
    let mut snap = |_, path: &mut Vec<Coord>| {
        let mut corners = Vec::from_iter(path.iter().map(moved));
        corners.dedup_by_key(|vertex| vertex.xy());
        *path = vec![corners[0]];
        for &[from, to] in corners.array_windows() {
            let edge = Segment::new(from.xy(), to.xy());
            let _ = tree.search::<()>(&widened(edge.bounds()), |other| {
                let point = distinct[other].xy();
                if point != edge.from && point != edge.to {
                    let (gap, foot) = approach(point, edge);
                    let along = point_distance(edge.from, foot);
                    passed.extend((gap < distance).then_some((along, other)));
                }
                Continue(())
            });
            passed.sort_unstable_by(|a, b| compare(a.0, b.0).then(a.1.cmp(&b.1)));
            let inserted = passed.drain(..).map(|(_, other)| distinct[other]);
            path.extend(inserted.chain([to]));
        }
    };
    for value in values {
        value.shape.for_each_path_mut(&mut snap);
    }
}
