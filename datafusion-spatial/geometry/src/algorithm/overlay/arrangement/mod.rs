//! The nodes, edges and faces into which some lines and rings divide the plane, as a
//! [doubly connected edge list](https://en.wikipedia.org/wiki/Doubly_connected_edge_list).
//!
//! [`Strands`] are cut where they meet, which is the only step that rounds. All that follows is
//! decided by exact tests on the rounded vertices, so whatever is read off the result is valid.
//!
//! Edge `e` has two halves: `2e` runs the way of its strand, and `2e + 1` runs back.

mod crossing;
mod faces;
mod grid;
mod noding;
mod rings;
mod runs;
mod sets;
mod strands;

use crate::algorithm::prepared::compare_directions;
use crate::algorithm::segment::{Segment, sort_key};
use crate::{Coord, Xy};

pub(super) use faces::OUTSIDE;
pub(super) use grid::Grid;
pub(super) use noding::Noded;
pub(super) use strands::{Label, Strands};

/// A stretch of a strand from one node to the next.
struct Edge {
    first: usize,
    last: usize,
    label: Label,
    /// The half that stands for this edge's forward half: its own, unless an earlier edge is the same.
    stand_in: usize,
}

#[derive(Clone, Copy, Default)]
struct Half {
    /// Where it starts.
    node: usize,
    /// The next half clockwise around that node.
    clockwise: usize,
    /// The face on its left.
    face: usize,
}

pub(super) struct Arrangement {
    strands: Strands,
    /// The unit of the vertices, if they were snapped.
    grid: Option<Grid>,
    edges: Vec<Edge>,
    halves: Vec<Half>,
    /// For each node, the last half counter-clockwise from east that starts there.
    nodes: Vec<usize>,
    /// Faces are numbered below this, with gaps.
    face_limit: usize,
}

impl Arrangement {
    pub fn new(noded: Noded, grid: Option<Grid>) -> Self {
        let mut edges = Vec::new();
        for strand in &noded.strands.strands {
            let (mut first, end) = (strand.vertices.start, strand.vertices.end);
            for last in (first + 1..end).filter(|&last| noded.is_node[last] || last + 1 == end) {
                edges.push(Edge {
                    first,
                    last,
                    label: strand.label,
                    stand_in: 2 * edges.len(),
                });
                first = last;
            }
        }
        let mut arrangement = Self {
            strands: noded.strands,
            grid,
            halves: vec![Half::default(); 2 * edges.len()],
            edges,
            nodes: Vec::new(),
            face_limit: 0,
        };
        arrangement.link_halves();
        arrangement.find_faces(&noded.runs);
        arrangement
    }

    /// Sorts the halves around their nodes, and merges the edges that are the same.
    fn link_halves(&mut self) {
        // Whole numbers sort far more quickly, so only the halves at one node are compared in full.
        let start = |half: usize| (sort_key(self.first_segment(half).from), half);
        let mut starts = Vec::from_iter((0..self.halves.len()).map(start));
        starts.sort_unstable_by_key(|&(key, _)| key);
        let mut spokes = Vec::from_iter(
            starts
                .into_iter()
                .map(|(_, half)| (self.first_segment(half), half)),
        );
        for star in spokes.chunk_by_mut(|a, b| a.0.from == b.0.from) {
            star.sort_unstable_by(|a, b| compare_directions(a.0, b.0).then(a.1.cmp(&b.1)));
        }
        spokes.dedup_by(|&mut (segment, half), &mut (kept_segment, kept)| {
            if segment == kept_segment && half % 2 == 0 {
                let label = self.edges[half / 2].label;
                self.edges[kept / 2].label.absorb(label, kept % 2 == 0);
                self.edges[half / 2].stand_in = kept;
            }
            segment == kept_segment
        });
        for star in spokes.chunk_by(|a, b| a.0.from == b.0.from) {
            let mut previous = star[star.len() - 1].1;
            for &(_, half) in star {
                self.halves[half].node = self.nodes.len();
                self.halves[half].clockwise = previous;
                previous = half;
            }
            self.nodes.push(previous);
        }
    }

    fn first_segment(&self, half: usize) -> Segment {
        let Edge { first, last, .. } = self.edges[half / 2];
        match half % 2 {
            0 => Segment::new(
                self.strands.vertices[first],
                self.strands.vertices[first + 1],
            ),
            _ => Segment::new(self.strands.vertices[last], self.strands.vertices[last - 1]),
        }
    }

    /// The distinct edges, in the order of their strands.
    pub fn edges(&self) -> impl Iterator<Item = usize> {
        (0..self.edges.len()).filter(|&edge| self.edges[edge].stand_in == 2 * edge)
    }

    fn distinct_halves(&self) -> impl Iterator<Item = usize> {
        self.edges().flat_map(|edge| [2 * edge, 2 * edge + 1])
    }

    pub fn label(&self, edge: usize) -> Label {
        self.edges[edge].label
    }

    /// The faces to the left and to the right.
    pub fn sides(&self, edge: usize) -> [usize; 2] {
        [2 * edge, 2 * edge + 1].map(|half| self.halves[half].face)
    }

    pub fn line(&self, edge: usize) -> Vec<Coord> {
        let Edge { first, last, .. } = self.edges[edge];
        let vertices = self.strands.vertices[first..=last].iter();
        vertices.map(|&xy| self.to_coord(xy)).collect()
    }

    /// Each node's position, and the edges that end there.
    pub fn nodes(&self) -> impl Iterator<Item = (Coord, impl Iterator<Item = usize> + Clone)> {
        self.nodes.iter().map(move |&start| {
            let next = move |&half: &usize| {
                Some(self.halves[half].clockwise).filter(|&next| next != start)
            };
            let edges = std::iter::successors(Some(start), next).map(|half| half / 2);
            (self.to_coord(self.first_segment(start).from), edges)
        })
    }

    #[inline]
    fn to_coord(&self, xy: Xy) -> Coord {
        self.grid.map_or(xy, |grid| grid.position_of(xy)).into()
    }
}
