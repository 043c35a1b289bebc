//! Dividing the two sides of a join into partitions that can be joined apart.
//!
//! Space is halved, in x and y by turns, until no cell holds much of a sample. For longitude and
//! latitude these are the cells of geohashes; for other data the halving starts from the sampled
//! extent. Outer cells reach to infinity. Runs of cells of about equal load make the partitions.
//!
//! A row goes to every partition that its box meets. A pair may thus meet in several, and belongs
//! to the one with its *reference point*: the lower left corner of the overlap of its boxes.
//! These are the [partition based spatial-merge join](https://doi.org/10.1145/235968.233338) of
//! Patel and DeWitt, and the [reference point method](https://doi.org/10.1109/ICDE.2000.839452) of
//! Dittrich and Seeger.
//!
//! A heavy cell that halving does not relieve has several partitions to itself. The rows of its
//! heavier side are dealt among them, and those of the other side go to all.

#[cfg(test)]
mod tests;

use std::ops::Range;

use crate::{Rect, Xy};

/// The halvings of a geohash of twelve characters.
const MAX_DEPTH: usize = 60;

/// A cell is halved while it has more than this share of a partition's load.
const CELL_SHARE: f64 = 0.125;

/// Boxes that cross a cut count on both sides of it, so this bounds their copies.
const MAX_CELLS_PER_PARTITION: usize = 64;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Side {
    Left,
    Right,
}

/// The box of a row that stands for `weight` rows.
#[derive(Debug, Clone, Copy)]
pub struct Sample {
    pub side: Side,
    pub rect: Rect,
    pub weight: f64,
}

/// A plain value: whoever holds a copy routes rows alike.
#[derive(Debug, Clone, PartialEq)]
pub struct Partitioning {
    /// A cut is followed by its lower half.
    nodes: Vec<Node>,
    count: usize,
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Node {
    /// A position at the cut belongs to the upper half.
    Cut { on_y: bool, at: f64, upper: usize },
    /// It has `count` partitions from `first` on, among which the rows of `dealt` are spread.
    Cell {
        first: usize,
        count: usize,
        dealt: Side,
    },
}

impl Partitioning {
    /// Makes `wanted` partitions, or a few more if several cells cannot be halved.
    pub fn new(mut samples: Vec<Sample>, wanted: usize) -> Self {
        samples.retain(|sample| !sample.rect.is_empty());
        let wanted = wanted.max(1);
        let mut tree = Tree {
            nodes: Vec::new(),
            cells: Vec::new(),
            max_load: CELL_SHARE * load(&samples, |_| true) / wanted as f64,
            max_cells: MAX_CELLS_PER_PARTITION * wanted,
        };
        tree.halve(extent(&samples), samples, 0);
        tree.assign(wanted)
    }

    /// The number of partitions.
    pub fn count(&self) -> usize {
        self.count
    }

    /// Sets `partitions` to those that need a row. Its `number` tells it from the others of its side.
    #[inline]
    pub fn route(&self, side: Side, rect: &Rect, number: u64, partitions: &mut Vec<usize>) {
        partitions.clear();
        if !rect.is_empty() {
            self.route_from(0, Some(side), rect, number, partitions);
        }
        if partitions.len() > 1 {
            partitions.sort_unstable();
            partitions.dedup();
        }
    }

    fn route_from(
        &self,
        mut node: usize,
        side: Option<Side>,
        rect: &Rect,
        number: u64,
        found: &mut Vec<usize>,
    ) {
        loop {
            match self.nodes[node] {
                Node::Cut { on_y, at, upper } => {
                    let is_below = along(rect.min, on_y) < at;
                    if is_below && along(rect.max, on_y) >= at {
                        self.route_from(upper, side, rect, number, found);
                    }
                    node = if is_below { node + 1 } else { upper };
                }
                Node::Cell {
                    first,
                    count,
                    dealt,
                } if Some(dealt) == side => return found.push(first + deal(number, count)),
                Node::Cell { first, count, .. } => return found.extend(first..first + count),
            }
        }
    }

    /// Whether `partition` reports two of its rows, whose boxes meet and have these lower left corners.
    #[inline]
    pub fn reports(&self, partition: usize, left: Xy, right: Xy) -> bool {
        let reference = Xy {
            x: left.x.max(right.x),
            y: left.y.max(right.y),
        };
        self.cell_of(reference).1.contains(&partition)
    }

    /// For a join that gives each row of one side to a single partition: that partition, and the
    /// number of the cell that chose it.
    #[inline]
    pub fn home(&self, point: Xy, number: u64) -> (usize, usize) {
        let (cell, partitions) = self.cell_of(point);
        (partitions.start + deal(number, partitions.len()), cell)
    }

    /// The partitions that a cell of [`Self::home`] deals its rows to. Any other number has none.
    pub fn partitions_of(&self, cell: usize) -> Range<usize> {
        match self.nodes.get(cell) {
            Some(&Node::Cell { first, count, .. }) => first..first + count,
            _ => 0..0,
        }
    }

    /// Adds each partition that is the [home](Self::home) of some point of a box, maybe twice.
    pub fn homes_within(&self, rect: &Rect, partitions: &mut Vec<usize>) {
        if !rect.is_empty() {
            self.route_from(0, None, rect, 0, partitions);
        }
    }

    #[inline]
    fn cell_of(&self, point: Xy) -> (usize, Range<usize>) {
        let mut node = 0;
        loop {
            node = match self.nodes[node] {
                Node::Cut { on_y, at, .. } if along(point, on_y) < at => node + 1,
                Node::Cut { upper, .. } => upper,
                Node::Cell { first, count, .. } => return (node, first..first + count),
            };
        }
    }

    /// The form in which it travels between processes.
    pub fn to_words(&self) -> Vec<u64> {
        let words = self.nodes.iter().flat_map(|node| match *node {
            Node::Cut { on_y, at, upper } => [u64::from(on_y), at.to_bits(), upper as u64],
            Node::Cell {
                first,
                count,
                dealt,
            } => [2 + dealt as u64, first as u64, count as u64],
        });
        words.chain([self.count as u64]).collect()
    }

    pub fn from_words(words: &[u64]) -> Option<Self> {
        let (nodes @ [_, ..], &[count]) = words.as_chunks::<3>() else {
            return None;
        };
        let node = |(position, &[tag, a, b]): (usize, &[u64; 3])| match tag {
            0 | 1 => (position + 1..nodes.len())
                .contains(&(b as usize))
                .then(|| Node::Cut {
                    on_y: tag == 1,
                    at: f64::from_bits(a),
                    upper: b as usize,
                }),
            _ => Some(Node::Cell {
                first: a as usize,
                count: b as usize,
                dealt: if tag == 2 { Side::Left } else { Side::Right },
            }),
        };
        Some(Self {
            nodes: nodes.iter().enumerate().map(node).collect::<Option<_>>()?,
            count: count as usize,
        })
    }
}

/// One of `count` places. Steps of the golden ratio follow no period in the data.
#[inline]
fn deal(number: u64, count: usize) -> usize {
    let fraction = number.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 32;
    ((fraction * count as u64) >> 32) as usize
}

#[inline]
fn along(point: Xy, on_y: bool) -> f64 {
    if on_y { point.y } else { point.x }
}

fn load(samples: &[Sample], counts: impl Fn(&Sample) -> bool) -> f64 {
    let counted = samples.iter().filter(|sample| counts(sample));
    counted.map(|sample| sample.weight).sum()
}

/// The globe, or else the box of all but the farthest strays.
fn extent(samples: &[Sample]) -> Rect {
    let [(xmin, xmax), (ymin, ymax)] = [false, true].map(|on_y| {
        let centers = samples
            .iter()
            .map(|sample| along(sample.rect.center(), on_y));
        let mut centers: Vec<_> = centers.filter(|center| center.is_finite()).collect();
        centers.sort_unstable_by(f64::total_cmp);
        let strays = centers.len() / 200;
        match centers[strays..centers.len() - strays] {
            [low, .., high] => (low, high),
            _ => (0.0, 0.0),
        }
    });
    let extent = Rect::new(xmin, ymin, xmax, ymax);
    if Rect::WORLD.covers(&extent) {
        Rect::WORLD
    } else {
        extent
    }
}

struct Tree {
    nodes: Vec<Node>,
    /// The node and the load of each cell, in the order of their geohashes.
    cells: Vec<(usize, f64)>,
    max_load: f64,
    max_cells: usize,
}

impl Tree {
    fn halve(&mut self, mut bounds: Rect, samples: Vec<Sample>, first_depth: usize) {
        let total = load(&samples, |_| true);
        let may_halve = total > self.max_load && self.cells.len() < self.max_cells;
        for depth in (first_depth..MAX_DEPTH).filter(|_| may_halve) {
            let on_y = depth % 2 == 1;
            let at = along(bounds.center(), on_y);
            let (mut lower, mut upper) = (bounds, bounds);
            if on_y {
                (lower.max.y, upper.min.y) = (at, at);
            } else {
                (lower.max.x, upper.min.x) = (at, at);
            }
            let is_below = |sample: &Sample| along(sample.rect.max, on_y) < at;
            let is_above = |sample: &Sample| along(sample.rect.min, on_y) >= at;
            let (below, above) = (load(&samples, is_below), load(&samples, is_above));
            if below + above < total * 2.0 / 3.0 {
                // The cut would copy more than it parts.
            } else if below == 0.0 {
                bounds = upper;
            } else if above == 0.0 {
                bounds = lower;
            } else {
                let cut = self.nodes.len();
                self.nodes.push(Node::Cut { on_y, at, upper: 0 });
                let low = samples
                    .iter()
                    .filter(|sample| !is_above(sample))
                    .copied()
                    .collect();
                let high = samples
                    .iter()
                    .filter(|sample| !is_below(sample))
                    .copied()
                    .collect();
                drop(samples);
                self.halve(lower, low, depth + 1);
                self.nodes[cut] = Node::Cut {
                    on_y,
                    at,
                    upper: self.nodes.len(),
                };
                return self.halve(upper, high, depth + 1);
            }
        }
        let left = load(&samples, |sample| sample.side == Side::Left);
        let dealt = if 2.0 * left > total {
            Side::Left
        } else {
            Side::Right
        };
        self.cells.push((self.nodes.len(), total));
        self.nodes.push(Node::Cell {
            first: 0,
            count: 1,
            dealt,
        });
    }

    fn assign(mut self, wanted: usize) -> Partitioning {
        let total: f64 = self.cells.iter().map(|&(_, load)| load).sum();
        let mean = total / wanted as f64;
        let (heavy, light): (Vec<_>, Vec<_>) =
            (self.cells.iter()).partition(|&&(_, load)| wanted > 1 && load > 0.75 * mean);
        let mut place = |node: usize, start, length| {
            if let Node::Cell { first, count, .. } = &mut self.nodes[node] {
                (*first, *count) = (start, length);
            }
        };
        let light_total: f64 = light.iter().map(|&(_, load)| load).sum();
        // Light cells keep their share of the partitions, and at least one.
        let least = ((light_total / mean) as usize).max(usize::from(!light.is_empty()));
        let mut taken = 0;
        for (node, load) in heavy {
            let free = wanted.saturating_sub(taken + least);
            let count = ((load / mean).round() as usize).min(free);
            let count = count.max((load / mean / 1.5).ceil() as usize);
            place(node, taken, count);
            taken += count;
        }
        let shared = wanted.saturating_sub(taken).max(least);
        let mut before = 0.0;
        for (node, load) in light {
            let position = (before + load / 2.0) / light_total * shared as f64;
            place(node, taken + (position as usize).min(shared - 1), 1);
            before += load;
        }
        Partitioning {
            nodes: self.nodes,
            count: taken + shared,
        }
    }
}
