//! The stretches that two lines have in common, by the way that they run.

use super::intersection;
use crate::algorithm::distance::approach;
use crate::algorithm::measure::{edge_tree, edges};
use crate::algorithm::segment::Segment;
use crate::{BoxTree, Coord, Geometry, Part, Rect, Result, Shape, Xy, box_distance, refuse};

/// A collection of two MULTILINESTRINGs: where `a` and `b` run the same way, and where they run
/// against each other. All run as `a` does.
pub fn shared_paths(a: &Geometry, b: &Geometry) -> Result<Geometry> {
    for operand in [a, b] {
        if !matches!(
            operand.shape,
            Shape::LineString(_) | Shape::MultiLineString(_)
        ) {
            refuse!(
                "expected a LINESTRING or a MULTILINESTRING, but got a {}",
                operand.shape.geometry_type().name()
            );
        }
    }
    let shared = intersection(a, b)?;
    let courses = [a, b].map(|own| Course::new(&own.shape));
    let mut ways = [Vec::new(), Vec::new()];
    for part in shared.shape.parts() {
        if let Part::Line(line) = part {
            let start = Segment::new(line[0].xy(), line[1].xy());
            let [with_a, with_b] = courses.each_ref().map(|own| own.runs_with(start));
            ways[usize::from(with_a != with_b)].push(match with_a {
                true => line.to_vec(),
                false => line.iter().rev().copied().collect(),
            });
        }
    }
    let shape = Shape::Collection(ways.map(Shape::MultiLineString).into());
    Ok(match shape.is_empty() {
        true => Geometry::flat(shape),
        false => Geometry::new(shared.dims, shape),
    })
}

struct Course {
    edges: Vec<[Coord; 2]>,
    tree: BoxTree,
}

impl Course {
    fn new(lines: &Shape) -> Self {
        let edges = edges(lines);
        let tree = edge_tree(&edges);
        Self { edges, tree }
    }

    /// Whether the first edge along `piece` has its direction. An end of the piece may be a rounded
    /// crossing, so that edge is the nearest but for rounding.
    fn runs_with(&self, piece: Segment) -> bool {
        let (middle, step) = ((piece.from + piece.to) / 2.0, piece.to - piece.from);
        let here = Rect::around([middle]);
        let mut best = (f64::INFINITY, 0, Xy::zero());
        for (index, bound) in self.tree.nearest(|bounds| box_distance(bounds, &here)) {
            if bound > best.0 {
                break;
            }
            let [from, to] = self.edges[index].map(Coord::xy);
            let ordinates = [from.x, from.y, to.x, to.y].map(f64::abs);
            let rounding = 16.0 * f64::EPSILON * ordinates.into_iter().fold(0.0, f64::max);
            let gap = (approach(middle, Segment::new(from, to)).0 - rounding).max(0.0);
            let own = to - from;
            let is_along = (own.x * step.y - own.y * step.x).abs()
                < 1e-3 * (own.x * step.x + own.y * step.y).abs();
            if is_along && (gap, index) < (best.0, best.1) {
                best = (gap, index, own);
            }
        }
        best.2.x * step.x + best.2.y * step.y >= 0.0
    }
}
