//! Turns faces into valid polygons. Shells run clockwise, as PostGIS's do.

use super::sets::Sets;
use super::{Arrangement, Edge, OUTSIDE};
use crate::Ring;
use crate::algorithm::overlay::pieces::path_bounds;
use crate::cancel::checkpoint;

impl Arrangement {
    /// The union of the chosen faces.
    pub fn area(&self, is_chosen: impl Fn(usize) -> bool) -> Vec<Vec<Ring>> {
        let mut regions = Sets::new(self.face_limit);
        for [left, right] in self.edges().map(|edge| self.sides(edge)) {
            if is_chosen(left) && is_chosen(right) {
                regions.join(left, right);
            }
        }
        self.outline(|face| {
            if is_chosen(face) {
                regions.find(face)
            } else {
                OUTSIDE
            }
        })
    }

    /// A polygon for each chosen face.
    pub fn tiles(&self, is_chosen: impl Fn(usize) -> bool) -> Vec<Vec<Ring>> {
        self.outline(|face| if is_chosen(face) { face } else { OUTSIDE })
    }

    /// A polygon for each region but the outside. The faces of a region must be joined by edges.
    fn outline(&self, region_of_face: impl FnMut(usize) -> usize) -> Vec<Vec<Ring>> {
        let regions: Vec<_> = (0..self.face_limit).map(region_of_face).collect();
        let region = |half: usize| regions[self.halves[half].face];
        let mut polygons: Vec<Vec<Ring>> = vec![Vec::new(); self.face_limit];
        let mut is_walked = vec![false; self.halves.len()];
        let mut place_on_trail = vec![None; self.nodes.len()];
        let mut trail = Vec::new();
        for mut half in self.distinct_halves() {
            checkpoint();
            if region(half) == OUTSIDE || region(half) == region(half ^ 1) {
                continue;
            }
            while !std::mem::replace(&mut is_walked[half], true) {
                place_on_trail[self.halves[half].node] = Some(trail.len());
                trail.push(half);
                // A boundary that comes back to a node is two rings that touch there.
                if let Some(start) = place_on_trail[self.halves[half ^ 1].node] {
                    polygons[region(half)].push(self.ring(&trail[start..]));
                    for half in trail.drain(start..) {
                        place_on_trail[self.halves[half].node] = None;
                    }
                }
                half = self.halves[half ^ 1].clockwise;
                while region(half) == region(half ^ 1) {
                    half = self.halves[half].clockwise;
                }
            }
        }
        polygons.retain(|rings| !rings.is_empty());
        polygons.iter_mut().for_each(|rings| put_shell_first(rings));
        polygons
    }

    /// The vertices along a cycle of halves, backwards.
    fn ring(&self, halves: &[usize]) -> Ring {
        let length = |half: &usize| self.edges[half / 2].last - self.edges[half / 2].first;
        let mut ring = Vec::with_capacity(halves.iter().map(length).sum::<usize>() + 1);
        for &half in halves.iter().rev() {
            let Edge { first, last, .. } = self.edges[half / 2];
            let to_coord = |&xy| self.to_coord(xy);
            match half % 2 {
                0 => ring.extend(
                    self.strands.vertices[first + 1..=last]
                        .iter()
                        .rev()
                        .map(to_coord),
                ),
                _ => ring.extend(self.strands.vertices[first..last].iter().map(to_coord)),
            }
        }
        ring.push(ring[0]);
        ring
    }
}

/// A hole touches its shell at most once, so its box cannot cover the shell's.
fn put_shell_first(rings: &mut [Ring]) {
    if rings.len() > 1 {
        let boxes = rings.iter().map(|ring| path_bounds(ring));
        let widest = boxes
            .enumerate()
            .reduce(|a, b| if a.1.covers(&b.1) { a } else { b });
        rings.swap(0, widest.map_or(0, |(shell, _)| shell));
    }
}
