//! The outline of a set of cells, traced along the grid so that no rounding leaves a sliver.

use std::collections::HashSet;

use h3o::{CellIndex, DirectedEdgeIndex};

use super::{Cell, degrees};
use crate::algorithm::measure::signed_ring_area;
use crate::cancel::checkpoint;
use crate::{Ring, Shape};

/// A MULTIPOLYGON with a member for each connected group. `None` if the resolutions differ.
pub fn dissolve(cells: &[Cell]) -> Option<Shape> {
    if cells
        .iter()
        .any(|cell| cell.resolution() != cells[0].resolution())
    {
        return None;
    }
    let all: HashSet<_> = cells.iter().map(|cell| cell.0).collect();
    let (mut seen, mut traced, mut polygons) = (HashSet::new(), HashSet::new(), Vec::new());
    for cell in cells {
        let (mut pending, mut rings) = (
            Vec::from_iter(seen.insert(cell.0).then_some(cell.0)),
            Vec::new(),
        );
        while let Some(cell) = pending.pop() {
            checkpoint();
            for edge in cell.edges() {
                let neighbour = edge.destination();
                if all.contains(&neighbour) {
                    pending.extend(seen.insert(neighbour).then_some(neighbour));
                } else if !traced.contains(&edge) {
                    rings.push(trace(edge, &all, &mut traced)?);
                }
            }
        }
        // Only the shell runs counter-clockwise.
        rings.sort_by_cached_key(|ring| !is_counter_clockwise(ring));
        polygons.extend((!rings.is_empty()).then_some(rings));
    }
    Some(Shape::MultiPolygon(polygons))
}

fn trace(
    mut edge: DirectedEdgeIndex,
    all: &HashSet<CellIndex>,
    traced: &mut HashSet<DirectedEdgeIndex>,
) -> Option<Ring> {
    let mut ring = Ring::new();
    while traced.insert(edge) {
        checkpoint();
        let corners = edge.boundary();
        let (&end, before) = corners.split_last()?;
        ring.extend(
            before
                .iter()
                .map(|&corner| crate::Coord::from(degrees(corner))),
        );
        // Three cells meet at the end: the two of this edge, and the one ahead.
        let gap = |own: &DirectedEdgeIndex| own.boundary()[0].distance_rads(end);
        let next = edge
            .origin()
            .edges()
            .min_by(|a, b| gap(a).total_cmp(&gap(b)))?;
        edge = match next.destination() {
            ahead if all.contains(&ahead) => ahead.edge(edge.destination())?,
            _ => next,
        };
    }
    ring.push(*ring.first()?);
    Some(ring)
}

fn is_counter_clockwise(ring: &Ring) -> bool {
    let mut last = ring[0].x;
    let unwrapped = ring.iter().map(|vertex| {
        last = vertex.x + 360.0 * ((last - vertex.x) / 360.0).round();
        (last, vertex.y).into()
    });
    signed_ring_area(unwrapped) > 0.0
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::algorithm::measure::area;
    use crate::{Geometry, Wkb};

    #[test]
    fn the_outline_has_the_area_of_its_cells() {
        let size = |shape| area(Wkb::new(&Geometry::flat(shape).to_wkb())).unwrap();
        let mut random = fastrand::Rng::with_seed(2);
        let pentagon = Cell::pentagons(5).unwrap()[3];
        for centre in [pentagon, Cell::around((10.0, 50.0).into(), 8).unwrap()].repeat(5) {
            let mut cells = centre.disk(4).unwrap();
            cells.retain(|_| random.u8(..4) > 0);
            let sum: f64 = cells.iter().map(|cell| size(cell.boundary())).sum();
            assert!((size(dissolve(&cells).unwrap()) / sum - 1.0).abs() < 1e-9);
        }
    }
}
