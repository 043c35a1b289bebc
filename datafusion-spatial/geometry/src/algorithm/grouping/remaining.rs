//! A [k-d tree](https://en.wikipedia.org/wiki/K-d_tree) of boxes that counts them and gives them up.
//!
//! A node knows how many boxes are left in it, and shrinks around those. So a crowd is counted at
//! once, and is not searched again after it has been taken.

use std::ops::Range;

use crate::cancel::checkpoint;
use crate::{Rect, Xy, box_distance, point_distance};

const LEAF_SIZE: usize = 16;

pub(super) struct Remaining {
    /// Each box with its position in the input. A leaf keeps what is left at the front of its range.
    items: Vec<(Rect, usize)>,
    /// The children of node `n` are `2n + 1` and `2n + 2`, and each has half of its range.
    nodes: Vec<Node>,
}

#[derive(Clone, Copy)]
struct Node {
    bounds: Rect,
    count: usize,
}

/// The items within `distance` of a shape.
pub(super) struct Neighbourhood<F> {
    pub bounds: Rect,
    pub distance: f64,
    /// Decides for an item whose box leaves it in doubt.
    pub holds: F,
}

impl<F: Fn(usize) -> bool> Neighbourhood<F> {
    #[inline]
    fn may_meet(&self, bounds: &Rect) -> bool {
        box_distance(bounds, &self.bounds) <= self.distance
    }

    /// Whether it holds whatever lies in `bounds`, by more than a rounding error.
    #[inline]
    fn covers(&self, bounds: &Rect) -> bool {
        let (ahead, behind) = (bounds.max - self.bounds.min, self.bounds.max - bounds.min);
        let farthest = Xy {
            x: ahead.x.max(behind.x),
            y: ahead.y.max(behind.y),
        };
        point_distance(farthest, Xy::zero()) * (1.0 + 1e-9) <= self.distance
    }
}

impl Remaining {
    /// Leaves out the empty boxes.
    pub fn new(boxes: impl Iterator<Item = Rect>) -> Self {
        let items = Vec::from_iter(boxes.zip(0..).filter(|(bounds, _)| !bounds.is_empty()));
        let leaves = items.len().div_ceil(LEAF_SIZE).next_power_of_two();
        let empty = Node {
            bounds: Rect::EMPTY,
            count: 0,
        };
        let mut tree = Self {
            nodes: vec![empty; 2 * leaves - 1],
            items,
        };
        tree.arrange(0, 0..tree.items.len());
        tree
    }

    fn arrange(&mut self, node: usize, range: Range<usize>) {
        checkpoint();
        let items = &mut self.items[range.clone()];
        let Node { bounds, .. } = *self.nodes[node].set_around(items);
        if let Some(children) = children(node, range) {
            let middle = children[0].1.len();
            if bounds.width() > bounds.height() {
                items.select_nth_unstable_by(middle, |a, b| {
                    a.0.center().x.total_cmp(&b.0.center().x)
                });
            } else {
                items.select_nth_unstable_by(middle, |a, b| {
                    a.0.center().y.total_cmp(&b.0.center().y)
                });
            }
            for (child, range) in children {
                self.arrange(child, range);
            }
        }
    }

    /// The items, near ones together, before any is taken.
    pub fn items(&self) -> impl Iterator<Item = usize> {
        self.items.iter().map(|&(_, item)| item)
    }

    pub fn has_at_least(&self, count: usize, near: &Neighbourhood<impl Fn(usize) -> bool>) -> bool {
        checkpoint();
        self.shortfall(0, 0..self.items.len(), count, near) == 0
    }

    /// How many of the `wanted` items this node does not have.
    fn shortfall(
        &self,
        node: usize,
        range: Range<usize>,
        mut wanted: usize,
        near: &Neighbourhood<impl Fn(usize) -> bool>,
    ) -> usize {
        let Node { bounds, count } = self.nodes[node];
        if wanted == 0 || count == 0 || !near.may_meet(&bounds) {
            return wanted;
        }
        if near.covers(&bounds) {
            return wanted.saturating_sub(count);
        }
        let Some(mut children) = children(node, range.clone()) else {
            let items = self.items[range][..count].iter();
            let held = items.filter(|(bounds, item)| near.may_meet(bounds) && (near.holds)(*item));
            return wanted - held.take(wanted).count();
        };
        if self.nodes[children[1].0].bounds.intersects(&near.bounds) {
            children.reverse();
        }
        for (child, range) in children {
            wanted = self.shortfall(child, range, wanted, near);
        }
        wanted
    }

    /// Removes the items of the neighbourhood, and hands each to `receive`.
    pub fn take(
        &mut self,
        near: &Neighbourhood<impl Fn(usize) -> bool>,
        mut receive: impl FnMut(usize),
    ) {
        checkpoint();
        self.take_from(0, 0..self.items.len(), near, &mut receive);
    }

    /// Returns whether it took any.
    fn take_from(
        &mut self,
        node: usize,
        range: Range<usize>,
        near: &Neighbourhood<impl Fn(usize) -> bool>,
        receive: &mut impl FnMut(usize),
    ) -> bool {
        let Node { bounds, count } = self.nodes[node];
        if count == 0 || !near.may_meet(&bounds) {
            return false;
        }
        if let Some(children) = children(node, range.clone()) {
            let took = children.map(|(child, range)| self.take_from(child, range, near, receive));
            if took.contains(&true) {
                let [low, high] = [1, 2].map(|child| self.nodes[2 * node + child]);
                self.nodes[node] = Node {
                    bounds: low.bounds.union(&high.bounds),
                    count: low.count + high.count,
                };
            }
        } else {
            let (items, mut left) = (&mut self.items[range], count);
            for place in (0..count).rev() {
                let (bounds, item) = items[place];
                if near.may_meet(&bounds) && (near.holds)(item) {
                    receive(item);
                    left -= 1;
                    items.swap(place, left);
                }
            }
            if left < count {
                self.nodes[node].set_around(&items[..left]);
            }
        }
        self.nodes[node].count < count
    }
}

impl Node {
    fn set_around(&mut self, items: &[(Rect, usize)]) -> &Self {
        self.bounds = items
            .iter()
            .fold(Rect::EMPTY, |all, (one, _)| all.union(one));
        self.count = items.len();
        self
    }
}

#[inline]
fn children(node: usize, range: Range<usize>) -> Option<[(usize, Range<usize>); 2]> {
    let middle = range.start + range.len() / 2;
    (range.len() > LEAF_SIZE).then_some([
        (2 * node + 1, range.start..middle),
        (2 * node + 2, middle..range.end),
    ])
}
