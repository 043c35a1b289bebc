//! The
//! [minimum clearance](https://locationtech.github.io/jts/javadoc/org/locationtech/jts/precision/MinimumClearance.html):
//! how far a vertex can move before a shape may become invalid.

use std::cell::Cell;
use std::ops::ControlFlow::{Break, Continue};

use geo::{Distance, Euclidean, Line};

use crate::algorithm::convex_hull::sort_distinct;
use crate::algorithm::distance::approach;
use crate::algorithm::segment::Segment;
use crate::limits::{Comparisons, check_positions};
use crate::{BoxTree, Coord, Geometry, Rect, Result, Shape, Xy, box_distance, point_distance};

/// What measuring to an edge costs, in comparisons of two vertices.
pub(super) const EDGE_COST: usize = 8;

/// The least distance from a vertex to another, or to an edge that does not end at it.
///
/// Infinite if there are not two different vertices.
pub fn minimum_clearance(shape: &Shape) -> Result<f64> {
    Ok(narrowest(shape)?.map_or(f64::INFINITY, |(gap, ..)| gap))
}

/// The 2D line whose length is the [`minimum_clearance`], from the vertex to the edge, or from the
/// earlier of two vertices. It is empty if the clearance is infinite.
pub fn minimum_clearance_line(shape: &Shape) -> Result<Geometry> {
    let Some((_, vertex, edge)) = narrowest(shape)? else {
        return Ok(Geometry::flat(Shape::LineString(Vec::new())));
    };
    let other = match edge {
        Segment { from, to } if from == vertex => to,
        Segment { from, to } if to == vertex => from,
        _ => approach(vertex, edge).1,
    };
    let mut ends = [vertex, other];
    if other == edge.from || other == edge.to {
        let mut positions = shape.vertices().into_iter().map(Coord::xy);
        if positions.find(|own| ends.contains(own)) == Some(other) {
            ends.reverse();
        }
    }
    Ok(Geometry::flat(Shape::LineString(
        ends.map(Coord::from).into(),
    )))
}

/// The clearance, with the vertex and the edge that have it.
fn narrowest(shape: &Shape) -> Result<Option<(f64, Xy, Segment)>> {
    check_positions(shape)?;
    let edges = edges(shape);
    let tree = edge_tree(&edges);
    let mut vertices = shape.vertices();
    sort_distinct(&mut vertices);
    let least = Cell::new(f64::INFINITY);
    let mut found = None;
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
            if gap < least.get() {
                least.set(gap);
                let [from, to] = edges[edge].map(Coord::xy);
                found = Some((gap, vertex, Segment::new(from, to)));
            }
            work.spend(EDGE_COST).map_or_else(Break, Continue)
        });
        if let Break(refusal) = search {
            return Err(refusal);
        }
    }
    Ok(found)
}

/// The ends of every edge. A point is an edge of no length.
pub(crate) fn edges(shape: &Shape) -> Vec<[Coord; 2]> {
    let mut edges = Vec::new();
    shape.for_each_path(&mut |_, path| match path {
        &[point] => edges.push([point; 2]),
        _ => edges.extend(path.array_windows::<2>()),
    });
    edges
}

pub(crate) fn edge_tree(edges: &[[Coord; 2]]) -> BoxTree {
    let bounds = |ends: &[Coord; 2]| Rect::around(ends.map(Coord::xy));
    BoxTree::sorted(&edges.iter().map(bounds).collect::<Vec<_>>())
}
