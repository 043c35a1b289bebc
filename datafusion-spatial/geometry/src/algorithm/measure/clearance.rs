//! The
//! [minimum clearance](https://locationtech.github.io/jts/javadoc/org/locationtech/jts/precision/MinimumClearance.html):
//! how far a vertex can move before a shape may become invalid.

use std::cell::Cell;
use std::ops::ControlFlow::{Break, Continue};

use geo::{Distance, Euclidean, Line};

use crate::algorithm::convex_hull::sort_distinct;
use crate::limits::{Comparisons, check_positions};
use crate::{BoxTree, Coord, Rect, Result, Shape, box_distance, point_distance};

/// What measuring to an edge costs, in comparisons of two vertices.
pub(super) const EDGE_COST: usize = 8;

/// The least distance from a vertex to another, or to an edge that does not end at it.
///
/// Infinite if there are not two different vertices.
pub fn minimum_clearance(shape: &Shape) -> Result<f64> {
    check_positions(shape)?;
    let edges = edges(shape);
    let tree = edge_tree(&edges);
    let mut vertices = shape.vertices();
    sort_distinct(&mut vertices);
    let least = Cell::new(f64::INFINITY);
    let mut work = Comparisons::default();
    for vertex in vertices.into_iter().map(Coord::xy) {
        let here = Rect::around([vertex]);
        let is_near = |bounds: &Rect| box_distance(bounds, &here) < least.get();
        let search = tree.descend(is_near, |edge, _| {
            let gap = match edges[edge].map(Coord::xy) {
                [from, to] if from == vertex && to == vertex => f64::INFINITY,
                [from, to] if from == vertex || to == vertex => point_distance(from, to),
                [from, to] => Euclidean.distance(vertex, &Line::new(from, to)),
            };
            least.set(least.get().min(gap));
            work.spend(EDGE_COST).map_or_else(Break, Continue)
        });
        if let Break(refusal) = search {
            return Err(refusal);
        }
    }
    Ok(least.get())
}

/// The ends of every edge. A point is an edge of no length.
pub(super) fn edges(shape: &Shape) -> Vec<[Coord; 2]> {
    let mut edges = Vec::new();
    shape.for_each_path(&mut |_, path| match path {
        &[point] => edges.push([point; 2]),
        _ => edges.extend(path.array_windows::<2>()),
    });
    edges
}

pub(super) fn edge_tree(edges: &[[Coord; 2]]) -> BoxTree {
    let bounds = |ends: &[Coord; 2]| Rect::around(ends.map(Coord::xy));
    BoxTree::sorted(&edges.iter().map(bounds).collect::<Vec<_>>())
}
