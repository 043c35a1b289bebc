//! Snapping a shape to the vertices of another.
//!
//! The targets take turns, and each sees the path as the ones before left it. First each draws the
//! nearest vertex to itself. Then each that is still no vertex is put into the nearest edge.

mod chain;
mod turns;

#[cfg(test)]
mod tests;

use std::collections::HashSet;

use foldhash::fast::RandomState;
use rstar::RTree;
use rstar::primitives::GeomWithData;

use self::chain::Chain;
use self::turns::Turns;
use crate::algorithm::distance::approach;
use crate::algorithm::segment::Segment;
use crate::limits::check_positions;
use crate::{
    BoxTree, Coord, Dims, Geometry, Rect, Result, Shape, Xy, box_distance, point_distance,
};

/// Only what is nearer than `tolerance` moves. The structure and the dimensions stay.
pub fn snap(mut geometry: Geometry, reference: &Geometry, tolerance: f64) -> Result<Geometry> {
    check_positions(&geometry.shape)?;
    check_positions(&reference.shape)?;
    let mut vertices = reference.shape.vertices();
    let mut seen = HashSet::with_capacity_and_hasher(vertices.len(), RandomState::default());
    vertices
        .retain(|vertex| seen.insert([vertex.x, vertex.y].map(|value| (value + 0.0).to_bits())));
    let boxes: Vec<Rect> = vertices
        .iter()
        .map(|vertex| Rect::around([vertex.xy()]))
        .collect();
    let targets = Targets {
        vertices,
        tree: BoxTree::sorted(&boxes),
        tolerance,
        shared: Dims {
            z: geometry.dims.z && reference.dims.z,
            m: geometry.dims.m && reference.dims.m,
        },
    };
    targets.snap_points(&mut geometry.shape);
    geometry.shape.for_each_path_mut(&mut |_, path| {
        if !targets.plainly_miss(path) {
            targets.snap_path(path);
        }
    });
    Ok(geometry)
}

struct Targets {
    vertices: Vec<Coord>,
    tree: BoxTree,
    tolerance: f64,
    /// The ordinates that a snapped vertex takes from its target.
    shared: Dims,
}

impl Targets {
    fn snap_points(&self, shape: &mut Shape) {
        match shape {
            Shape::Point(_) | Shape::MultiPoint(_) => shape.for_each_coord_mut(&mut |point| {
                let mut turns = Turns::new(self, &[*point]);
                while let Some(target) = turns.take() {
                    if point_distance(point.xy(), target.xy()) < self.tolerance {
                        *point = self.moved(*point, target);
                        turns.reach_from(&[target]);
                    }
                }
            }),
            Shape::Collection(members) => members
                .iter_mut()
                .for_each(|member| self.snap_points(member)),
            _ => {}
        }
    }

    /// Whether a path is small and no target is near it, which is quicker to see than to index it.
    fn plainly_miss(&self, path: &[Coord]) -> bool {
        const FEW_PAIRS: usize = 2000;
        let is_far = |target: Xy, edge: Segment| {
            box_distance(&Rect::around([target]), &edge.bounds()) >= self.tolerance
                || approach(target, edge).0 >= 2.0 * self.tolerance
        };
        path.len() > 1
            && path.len() * self.vertices.len() <= FEW_PAIRS
            && path.array_windows().all(|[from, to]| {
                let edge = Segment::new(from.xy(), to.xy());
                self.vertices.iter().all(|target| is_far(target.xy(), edge))
            })
    }

    fn snap_path(&self, path: &mut Vec<Coord>) {
        let mut turns = Turns::new(self, path);
        if turns.is_empty() {
            return;
        }
        let is_closed = path.len() > 2 && path[0].xy() == path[path.len() - 1].xy();
        let closing = path.pop_if(|_| is_closed);
        self.move_vertices(path, &mut turns);
        let mut chain = Chain::new(path, is_closed);
        while let Some(target) = turns.take() {
            if let Some(edge) = self.edge_to_bend(&chain, target.xy()) {
                self.bend(&mut chain, edge, target);
                turns.reach_from(&[target]);
            }
        }
        *path = chain.into_vertices();
        // The two ends of a closed line may differ in Z and M.
        path.extend(closing.map(|end| {
            if end.xy() == path[0].xy() {
                end
            } else {
                path[0]
            }
        }));
    }

    fn moved(&self, vertex: Coord, target: Coord) -> Coord {
        Coord {
            z: if self.shared.z { target.z } else { vertex.z },
            m: if self.shared.m { target.m } else { vertex.m },
            ..target
        }
    }

    fn move_vertices(&self, path: &mut [Coord], turns: &mut Turns) {
        let entry = |index, vertex: Coord| GeomWithData::new(vertex.xy(), index);
        let entries = path
            .iter()
            .enumerate()
            .map(|(index, &vertex)| entry(index, vertex));
        let mut tree = RTree::bulk_load(entries.collect());
        while let Some(target) = turns.take() {
            let nearest = tree.nearest_neighbors(&target.xy());
            if let Some(index) = nearest.iter().map(|entry| entry.data).min()
                && point_distance(path[index].xy(), target.xy()) < self.tolerance
            {
                tree.remove(&entry(index, path[index]));
                path[index] = self.moved(path[index], target);
                tree.insert(entry(index, path[index]));
                turns.reach_from(&[target]);
            }
        }
    }

    fn edge_to_bend(&self, chain: &Chain, target: Xy) -> Option<(usize, usize)> {
        let (from, to) = chain.nearest_edge(target)?;
        let (distance, _) = approach(target, chain.edge(from)?);
        (distance < self.tolerance && !chain.has_vertex(target)).then_some((from, to))
    }

    fn bend(&self, chain: &mut Chain, (from, to): (usize, usize), target: Coord) {
        let (start, end) = (chain.vertex(from), chain.vertex(to));
        let (_, foot) = approach(target.xy(), Segment::new(start.xy(), end.xy()));
        let Some(corner) = [to, from]
            .into_iter()
            .find(|&link| chain.vertex(link).xy() == foot)
        else {
            let fraction = point_distance(start.xy(), foot) / point_distance(start.xy(), end.xy());
            return chain.insert_after(from, self.moved(start.towards(end, fraction), target));
        };
        // The target lies beyond the edge. It takes the place of the corner, which goes into the
        // nearer of the edges that meet there, so that the path does not double back.
        let displaced = chain.vertex(corner);
        chain.replace(corner, self.moved(displaced, target));
        let gap = |link: Option<usize>| {
            let edge = link.and_then(|link| chain.edge(link));
            edge.map_or(f64::INFINITY, |edge| approach(displaced.xy(), edge).0)
        };
        let other = if corner == to {
            Some(to)
        } else {
            chain.previous(from)
        };
        let nearer = other.filter(|_| gap(other) < gap(Some(from)));
        chain.insert_after(nearer.unwrap_or(from), displaced);
    }
}
