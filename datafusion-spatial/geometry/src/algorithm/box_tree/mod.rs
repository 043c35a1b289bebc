//! A static, packed R-tree.

#[cfg(test)]
mod tests;

use std::cmp::Ordering;
use std::collections::BinaryHeap;
use std::ops::{ControlFlow, Range};

use crate::cancel::checkpoint;
use crate::{Rect, Xy};

const FANOUT: usize = 8;

/// An R-tree over at most `u32::MAX` boxes that never change.
///
/// An item is known by its position in the constructor's input. Empty boxes are never found.
#[derive(Debug, Clone, Default)]
pub struct BoxTree {
    /// The leaves, then each level above them. The root is last.
    boxes: Vec<Rect>,
    /// Where each level lies in `boxes`, leaves first.
    levels: Vec<Range<usize>>,
    /// The item of each leaf.
    items: Vec<u32>,
}

impl BoxTree {
    /// Groups the boxes as they come, which suits boxes that follow a path.
    pub fn in_order(boxes: &[Rect]) -> Self {
        Self::pack(boxes, non_empty(boxes).collect())
    }

    /// Groups nearby boxes. Splits are at medians, so stray boxes do not spoil the others' nodes.
    pub fn sorted(boxes: &[Rect]) -> Self {
        let mut centers: Vec<_> = non_empty(boxes)
            .map(|item| (boxes[item as usize].center(), item))
            .collect();
        arrange(&mut centers);
        Self::pack(boxes, centers.iter().map(|&(_, item)| item).collect())
    }

    fn pack(input: &[Rect], items: Vec<u32>) -> Self {
        let mut boxes = Vec::with_capacity(node_count(items.len()));
        boxes.extend(items.iter().map(|&item| input[item as usize]));
        let mut levels = Vec::new();
        let mut level = 0..boxes.len();
        while level.len() > 1 {
            for first in level.clone().step_by(FANOUT) {
                let children = &boxes[first..level.end.min(first + FANOUT)];
                let parent = children.iter().fold(Rect::EMPTY, |all, one| all.union(one));
                boxes.push(parent);
            }
            levels.push(level.clone());
            level = level.end..boxes.len();
        }
        levels.push(level);
        Self {
            boxes,
            levels,
            items,
        }
    }

    /// The number of boxes that are not empty.
    pub fn len(&self) -> usize {
        self.items.len()
    }

    pub fn is_empty(&self) -> bool {
        self.items.is_empty()
    }

    pub fn bounds(&self) -> Rect {
        self.boxes.last().copied().unwrap_or(Rect::EMPTY)
    }

    /// Bytes on the heap.
    pub fn memory_size(&self) -> usize {
        Self::memory_size_for(self.len())
    }

    /// Bytes on the heap of a tree of `len` boxes.
    pub fn memory_size_for(len: usize) -> usize {
        node_count(len) * size_of::<Rect>()
            + len * size_of::<u32>()
            + 2 * level_lengths(len).count() * size_of::<Range<usize>>()
    }

    /// Visits each item whose box meets `window`, until `visit` breaks.
    #[inline]
    pub fn search<B>(
        &self,
        window: &Rect,
        mut visit: impl FnMut(usize) -> ControlFlow<B>,
    ) -> ControlFlow<B> {
        self.descend(|rect| rect.intersects(window), |item, _| visit(item))
    }

    /// Visits each item whose box passes `test`, as do the boxes of all the nodes above it.
    #[inline]
    pub fn descend<B>(
        &self,
        mut test: impl FnMut(&Rect) -> bool,
        mut visit: impl FnMut(usize, &Rect) -> ControlFlow<B>,
    ) -> ControlFlow<B> {
        checkpoint();
        if self.is_empty() {
            return ControlFlow::Continue(());
        }
        let top = self.levels.len() - 1;
        self.descend_into(top, self.levels[top].clone(), &mut test, &mut visit)
    }

    fn descend_into<B>(
        &self,
        level: usize,
        nodes: Range<usize>,
        test: &mut impl FnMut(&Rect) -> bool,
        visit: &mut impl FnMut(usize, &Rect) -> ControlFlow<B>,
    ) -> ControlFlow<B> {
        // Testing all the siblings first leaves no branch to mispredict for each of them.
        let mut passed = 0_u32;
        for (bit, rect) in self.boxes[nodes.clone()].iter().enumerate() {
            passed |= u32::from(test(rect)) << bit;
        }
        while passed != 0 {
            let node = nodes.start + passed.trailing_zeros() as usize;
            passed &= passed - 1;
            if level == 0 {
                visit(self.items[node] as usize, &self.boxes[node])?;
            } else {
                self.descend_into(level - 1, self.children(level, node), test, visit)?;
            }
        }
        ControlFlow::Continue(())
    }

    /// Yields each item with the `lower_bound` of its box, smallest first.
    ///
    /// A box's bound must not exceed that of any box inside it.
    pub fn nearest(
        &self,
        mut lower_bound: impl FnMut(&Rect) -> f64,
    ) -> impl Iterator<Item = (usize, f64)> {
        let mut queue = BinaryHeap::with_capacity(FANOUT * self.levels.len());
        if let Some(root) = self.boxes.last() {
            queue.push(Queued {
                bound: lower_bound(root),
                level: self.levels.len() - 1,
                node: self.boxes.len() - 1,
            });
        }
        std::iter::from_fn(move || {
            checkpoint();
            loop {
                let Queued { bound, level, node } = queue.pop()?;
                if level == 0 {
                    return Some((self.items[node] as usize, bound));
                }
                for node in self.children(level, node) {
                    queue.push(Queued {
                        bound: lower_bound(&self.boxes[node]),
                        level: level - 1,
                        node,
                    });
                }
            }
        })
    }

    #[inline]
    fn children(&self, level: usize, node: usize) -> Range<usize> {
        let below = &self.levels[level - 1];
        let first = below.start + (node - below.end) * FANOUT;
        first..below.end.min(first + FANOUT)
    }
}

fn non_empty(boxes: &[Rect]) -> impl Iterator<Item = u32> {
    let len = u32::try_from(boxes.len()).expect("a tree holds at most u32::MAX boxes");
    (0..len).filter(|&item| !boxes[item as usize].is_empty())
}

fn level_lengths(leaves: usize) -> impl Iterator<Item = usize> {
    std::iter::successors(Some(leaves), |&len| (len > 1).then(|| len.div_ceil(FANOUT)))
}

fn node_count(leaves: usize) -> usize {
    level_lengths(leaves).sum()
}

/// Halves the items along their longer side, again and again, never through the middle of a node.
fn arrange(centers: &mut [(Xy, u32)]) {
    if centers.len() <= FANOUT {
        return;
    }
    checkpoint();
    let per_child = FANOUT.pow((centers.len() - 1).ilog(FANOUT));
    let middle = centers.len().div_ceil(per_child) / 2 * per_child;
    let extent = Rect::around(centers.iter().map(|&(center, _)| center));
    if extent.width() > extent.height() {
        centers.select_nth_unstable_by(middle, |a, b| a.0.x.total_cmp(&b.0.x));
    } else {
        centers.select_nth_unstable_by(middle, |a, b| a.0.y.total_cmp(&b.0.y));
    }
    let (low, high) = centers.split_at_mut(middle);
    arrange(low);
    arrange(high);
}

/// A node that waits its turn. The greatest has the least bound and, among equals, is lowest.
struct Queued {
    bound: f64,
    level: usize,
    node: usize,
}

impl Ord for Queued {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        (other.bound.total_cmp(&self.bound)).then(other.level.cmp(&self.level))
    }
}

impl PartialOrd for Queued {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Queued {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Queued {}
