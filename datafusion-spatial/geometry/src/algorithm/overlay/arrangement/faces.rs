//! Finds the face on each side of each edge.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};
use std::iter::successors;

use super::runs::Runs;
use super::sets::Sets;
use super::{Arrangement, Edge};
use crate::Xy;
use crate::algorithm::segment::{compare_points, orientation};

/// The face that reaches to infinity.
pub(in crate::algorithm::overlay) const OUTSIDE: usize = 0;

impl Arrangement {
    /// A face is bounded by one cycle of halves, and by one more for each island of edges in it.
    pub(super) fn find_faces(&mut self, runs: &Runs) {
        let halves: Vec<_> = self.distinct_halves().collect();
        self.face_limit = OUTSIDE + 1;
        for &start in &halves {
            let (mut half, is_new) = (start, self.halves[start].face == OUTSIDE);
            while self.halves[half].face == OUTSIDE {
                self.halves[half].face = self.face_limit;
                half = self.halves[half ^ 1].clockwise;
            }
            self.face_limit += usize::from(is_new);
        }
        let mut faces = Sets::new(self.face_limit);
        for (lowest, shore) in self.islands() {
            let facing = runs.first_to_the_west(&self.strands, lowest);
            let around = facing.map_or(OUTSIDE, |segment| self.face_east_of(segment));
            faces.join(self.halves[shore].face, around);
        }
        for half in halves {
            self.halves[half].face = faces.find(self.halves[half].face);
        }
    }

    /// For each set of connected edges, its lowest vertex and a half that has its outside on the left.
    fn islands(&self) -> Vec<(Xy, usize)> {
        let mut islands = Sets::new(self.nodes.len());
        for edge in self.edges() {
            islands.join(self.halves[2 * edge].node, self.halves[2 * edge + 1].node);
        }
        // Nodes are numbered from the lowest up, so an island is known by its lowest node.
        let mut lowest: Vec<_> = (self.nodes.iter())
            .map(|&half| (self.first_segment(half).from, half))
            .collect();
        for edge in self.edges() {
            let Edge { first, last, .. } = self.edges[edge];
            let lowest = &mut lowest[islands.find(self.halves[2 * edge].node)];
            let mut corner = None;
            for vertex in first + 1..last {
                if compare_points(self.strands.vertices[vertex], lowest.0).is_lt() {
                    (lowest.0, corner) = (self.strands.vertices[vertex], Some(vertex));
                }
            }
            if let Some(corner) = corner {
                let turn = orientation(
                    self.strands.vertices[corner - 1],
                    lowest.0,
                    self.strands.vertices[corner + 1],
                );
                lowest.1 = 2 * edge + usize::from(turn.is_gt());
            }
        }
        (0..self.nodes.len())
            .filter(|&node| islands.find(node) == node)
            .map(|node| lowest[node])
            .collect()
    }

    fn face_east_of(&self, segment: usize) -> usize {
        let edge = &self.edges[self.edges.partition_point(|edge| edge.last <= segment)];
        let rises = self.strands.vertices[segment].y < self.strands.vertices[segment + 1].y;
        self.halves[edge.stand_in ^ usize::from(rises)].face
    }

    /// How many polygons of each operand cover each face.
    pub fn windings(&self) -> Vec<[i32; 2]> {
        let (mut first_half, next_half) = self.halves_by_face();
        let mut windings = vec![[0; 2]; self.face_limit];
        // A face gives up its list of halves when it is reached.
        let mut queue = VecDeque::from_iter(first_half[OUTSIDE].take());
        while let Some(first) = queue.pop_front() {
            let left = windings[self.halves[first].face];
            for half in successors(Some(first), |&half| next_half[half]) {
                let beyond = self.halves[half ^ 1].face;
                if let Some(first) = first_half[beyond].take() {
                    let sign = if half % 2 == 0 { 1 } else { -1 };
                    let step = self.edges[half / 2].label.winding;
                    windings[beyond] = [left[0] - sign * step[0], left[1] - sign * step[1]];
                    queue.push_back(first);
                }
            }
        }
        windings
    }

    /// The fewest strands to cross on the way to each face from the outside.
    ///
    /// Strands that rounding has laid on each other all count, as they did before it.
    pub fn depths(&self) -> Vec<usize> {
        let mut strands = vec![0; self.edges.len()];
        for edge in &self.edges {
            strands[edge.stand_in / 2] += 1;
        }
        let (mut first_half, next_half) = self.halves_by_face();
        let mut depths = vec![0; self.face_limit];
        let mut queue = BinaryHeap::from([Reverse((0, OUTSIDE))]);
        while let Some(Reverse((depth, face))) = queue.pop() {
            for half in successors(first_half[face].take(), |&half| next_half[half]) {
                depths[face] = depth;
                let beyond = self.halves[half ^ 1].face;
                if first_half[beyond].is_some() {
                    queue.push(Reverse((depth + strands[half / 2], beyond)));
                }
            }
        }
        depths
    }

    /// A linked list for each face: its first half, and each half's next.
    fn halves_by_face(&self) -> (Vec<Option<usize>>, Vec<Option<usize>>) {
        let mut first_half = vec![None; self.face_limit];
        let mut next_half = vec![None; self.halves.len()];
        for half in self.distinct_halves() {
            next_half[half] = first_half[self.halves[half].face].replace(half);
        }
        (first_half, next_half)
    }
}
