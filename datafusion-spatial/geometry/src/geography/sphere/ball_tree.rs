//! A [ball tree](https://en.wikipedia.org/wiki/Ball_tree) around edges. In three dimensions no meridian
//! or pole is special.

use super::edge::{Edge, Gap, TOUCHING};
use super::vector::Vector;
use crate::cancel::checkpoint;

#[derive(Debug, Clone, Copy)]
pub(crate) struct Ball {
    pub center: Vector,
    pub radius: f64,
}

impl Ball {
    /// An arc of less than half a turn lies in the ball that has its chord for a diameter.
    pub fn around_edge(edge: &Edge) -> Self {
        Self {
            center: (edge.from + edge.to) * 0.5,
            radius: edge.from.chord_to(edge.to) / 2.0 + TOUCHING,
        }
    }

    /// A ball that holds all of `balls`, and the axis along which they are most spread out.
    pub fn around_all(balls: impl Iterator<Item = Self> + Clone) -> (Self, usize) {
        let (mut low, mut high) = (Vector([f64::INFINITY; 3]), Vector([f64::NEG_INFINITY; 3]));
        for ball in balls.clone() {
            for axis in 0..3 {
                low.0[axis] = low.0[axis].min(ball.center.0[axis]);
                high.0[axis] = high.0[axis].max(ball.center.0[axis]);
            }
        }
        let (center, extent) = ((low + high) * 0.5, (high - low).0);
        let radius = balls
            .map(|ball| center.chord_to(ball.center) + ball.radius)
            .fold(0.0, f64::max);
        let widest = (1..3).fold(0, |best, axis| {
            if extent[axis] > extent[best] {
                axis
            } else {
                best
            }
        });
        (Self { center, radius }, widest)
    }

    /// No chord from one ball to the other is shorter.
    pub fn clearance(&self, other: &Self) -> f64 {
        self.center.chord_to(other.center) - self.radius - other.radius
    }

    pub fn meets(&self, other: &Self) -> bool {
        self.clearance(other) <= TOUCHING
    }
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Node {
    ball: Ball,
    /// The position of a leaf's edge.
    edge: usize,
}

impl Node {
    pub fn leaf(position: usize, edge: &Edge) -> Self {
        Self {
            ball: Ball::around_edge(edge),
            edge: position,
        }
    }
}

/// The nodes over at least one edge: each is followed by its first half, then by its second.
pub(crate) fn build(edges: &[Edge]) -> Vec<Node> {
    fn append(leaves: &mut [Node], nodes: &mut Vec<Node>) {
        if let [leaf] = leaves {
            return nodes.push(*leaf);
        }
        let (ball, axis) = Ball::around_all(leaves.iter().map(|leaf| leaf.ball));
        nodes.push(Node { ball, edge: 0 });
        let middle = leaves.len() / 2;
        leaves.select_nth_unstable_by(middle, |a, b| {
            a.ball.center.0[axis].total_cmp(&b.ball.center.0[axis])
        });
        let (first, second) = leaves.split_at_mut(middle);
        append(first, nodes);
        append(second, nodes);
    }
    let mut leaves: Vec<_> = edges
        .iter()
        .enumerate()
        .map(|(position, edge)| Node::leaf(position, edge))
        .collect();
    let mut nodes = Vec::with_capacity(2 * edges.len());
    append(&mut leaves, &mut nodes);
    nodes
}

/// A subtree, and all the edges of its shape.
#[derive(Debug, Clone, Copy)]
pub(crate) struct BallTree<'a> {
    pub nodes: &'a [Node],
    pub edges: &'a [Edge],
}

impl BallTree<'_> {
    fn ball(&self) -> &Ball {
        &self.nodes[0].ball
    }

    fn halves(self) -> Option<[Self; 2]> {
        let leaves = self.nodes.len().div_ceil(2);
        (leaves > 1).then(|| {
            let (first, second) = self.nodes[1..].split_at(leaves / 2 * 2 - 1);
            [first, second].map(|nodes| Self { nodes, ..self })
        })
    }

    /// Visits each edge, with its position, whose ball passes `test` as do all those above it.
    pub fn search(self, test: &impl Fn(&Ball) -> bool, visit: &mut impl FnMut(usize, &Edge)) {
        checkpoint();
        if !test(self.ball()) {
            return;
        }
        match self.halves() {
            Some(halves) => halves.iter().for_each(|half| half.search(test, visit)),
            None => visit(self.nodes[0].edge, &self.edges[self.nodes[0].edge]),
        }
    }

    /// The shortest gap to `other` below `limit`, or the first found that is at most `enough`.
    pub fn shortest_gap(self, other: Self, enough: f64, limit: f64) -> Option<Gap> {
        let mut search = GapSearch {
            enough,
            limit,
            best: None,
        };
        search.descend(self, other, self.ball().clearance(other.ball()));
        search.best
    }
}

struct GapSearch {
    enough: f64,
    limit: f64,
    best: Option<Gap>,
}

impl GapSearch {
    fn descend(&mut self, a: BallTree, b: BallTree, clearance: f64) {
        if clearance > self.limit || self.best.is_some_and(|gap| gap.chord <= self.enough) {
            return;
        }
        let pairs = match (a.halves(), b.halves()) {
            (Some(halves), None) => halves.map(|half| (half, b)),
            (Some(halves), _) if a.ball().radius >= b.ball().radius => halves.map(|half| (half, b)),
            (_, Some(halves)) => halves.map(|half| (a, half)),
            (None, None) => {
                checkpoint();
                let gap = a.edges[a.nodes[0].edge].gap_to(&b.edges[b.nodes[0].edge]);
                if gap.chord < self.limit {
                    (self.limit, self.best) = (gap.chord, Some(gap));
                }
                return;
            }
        };
        let mut pairs = pairs.map(|(a, b)| (a, b, a.ball().clearance(b.ball())));
        if pairs[1].2 < pairs[0].2 {
            pairs.reverse();
        }
        for (a, b, clearance) in pairs {
            self.descend(a, b, clearance);
        }
    }
}
