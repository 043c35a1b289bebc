//! Visvalingam-Whyatt that cuts off a corner only if no vertex lies in its triangle. Paths that did
//! not cross then still do not.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::ControlFlow::{Break, Continue};
use std::ops::Range;

use crate::algorithm::segment::{orientation, rounded_area};
use crate::cancel::checkpoint;
use crate::{BoxTree, Coord, Rect, Xy};

const RUN_LENGTH: usize = 8;

/// Paths whose vertices are numbered end to end.
#[derive(Default)]
pub(crate) struct Corners {
    vertices: Vec<Coord>,
    /// The neighbours of each vertex that is still there. An end is its own neighbour.
    links: Vec<Option<[usize; 2]>>,
    paths: Vec<Range<usize>>,
    /// A few vertices in a row.
    runs: Vec<Range<usize>>,
    /// The boxes of the runs, built on first use.
    tree: Option<BoxTree>,
    /// How often a search has come to a run with nothing left in it.
    idle_visits: usize,
}

/// What may be cut from one path.
pub(crate) trait Cutting {
    /// Whether to cut the corner at the second of three vertices, which enclose `area`.
    fn wants(&self, corner: [Xy; 3], area: f64) -> bool;

    /// Whether a vertex that lies in the triangle keeps the corner.
    fn is_obstacle(&self, corner: [Xy; 3], vertex: Xy) -> bool;
}

impl Corners {
    /// A ring comes without its closing vertex. Any vertex of it may go, but no end of a line.
    pub fn add(&mut self, path: &[Coord], is_ring: bool) {
        let (first, end) = (self.vertices.len(), self.vertices.len() + path.len());
        self.vertices.extend_from_slice(path);
        self.links.extend((first..end).map(|own| {
            let [before_first, after_last] = match is_ring {
                true => [end - 1, first],
                false => [own; 2],
            };
            let before = if own > first { own - 1 } else { before_first };
            Some([before, if own + 1 < end { own + 1 } else { after_last }])
        }));
        let starts = (first..end).step_by(RUN_LENGTH);
        (self.runs).extend(starts.map(|start| start..end.min(start + RUN_LENGTH)));
        self.paths.push(first..end);
    }

    /// What is left of a path, as it was added.
    pub fn path(&self, path: usize) -> impl Iterator<Item = Coord> {
        self.left_in(self.paths[path].clone())
            .map(|vertex| self.vertices[vertex])
    }

    fn left_in(&self, range: Range<usize>) -> impl Iterator<Item = usize> {
        range.filter(|&vertex| self.links[vertex].is_some())
    }

    /// Cuts the smallest corner again and again, while more than `fewest` vertices are left.
    pub fn cut(&mut self, path: usize, fewest: usize, cutting: &impl Cutting) {
        let range = self.paths[path].clone();
        let mut left = range.len();
        let candidates = range.filter_map(|vertex| self.candidate(vertex, cutting));
        let mut queue = BinaryHeap::from_iter(candidates);
        while left > fewest
            && let Some(Reverse((_, vertex, link))) = queue.pop()
        {
            checkpoint();
            if self.links[vertex] != Some(link)
                || self.is_blocked([link[0], vertex, link[1]], cutting)
            {
                continue;
            }
            self.links[vertex] = None;
            left -= 1;
            for (neighbour, side) in [(link[0], 1), (link[1], 0)] {
                if let Some(theirs) = &mut self.links[neighbour] {
                    theirs[side] = link[side];
                }
                queue.extend(self.candidate(neighbour, cutting));
            }
        }
    }

    /// The bits of an area sort as it does.
    fn candidate(
        &self,
        vertex: usize,
        cutting: &impl Cutting,
    ) -> Option<Reverse<(u64, usize, [usize; 2])>> {
        let link = self.links[vertex].filter(|link| !link.contains(&vertex))?;
        let corner = [link[0], vertex, link[1]].map(|own| self.vertices[own].xy());
        let area = rounded_area(corner[1], corner[2], corner[0]).0.abs() / 2.0;
        (cutting.wants(corner, area)).then_some(Reverse((area.to_bits(), vertex, link)))
    }

    fn is_blocked(&mut self, own: [usize; 3], cutting: &impl Cutting) -> bool {
        // Along a straight line, each triangle spans all the runs that went before it.
        let kept = (self.tree.take()).filter(|_| self.idle_visits < 16 * self.runs.len());
        let tree = kept.unwrap_or_else(|| self.new_tree());
        let corner @ [a, b, c] = own.map(|vertex| self.vertices[vertex].xy());
        let bounds = Rect::around(corner);
        let is_inside = |point: Xy| {
            let sides = [(a, b), (b, c), (c, a)].map(|(from, to)| orientation(from, to, point));
            sides.iter().all(|side| side.is_le()) || sides.iter().all(|side| side.is_ge())
        };
        let mut idle_visits = 0;
        let search = tree.search(&bounds, |run| {
            let range = self.runs[run].clone();
            idle_visits += usize::from(self.left_in(range.clone()).next().is_none());
            let is_in_the_way = |vertex: usize| {
                let point = self.vertices[vertex].xy();
                bounds.covers_point(point)
                    && !own.contains(&vertex)
                    && cutting.is_obstacle(corner, point)
                    && is_inside(point)
            };
            match self.left_in(range).any(is_in_the_way) {
                true => Break(()),
                false => Continue(()),
            }
        });
        self.idle_visits += idle_visits;
        self.tree = Some(tree);
        search.is_break()
    }

    fn new_tree(&mut self) -> BoxTree {
        self.idle_visits = 0;
        let bounds = |run: &Range<usize>| {
            Rect::around((self.left_in(run.clone())).map(|vertex| self.vertices[vertex].xy()))
        };
        BoxTree::sorted(&Vec::from_iter(self.runs.iter().map(bounds)))
    }
}
