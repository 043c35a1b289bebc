//! A static, packed [R-tree](https://en.wikipedia.org/wiki/R-tree), in the plane or in space.
//!
//! A node holds the boxes of its eight children axis by axis, so that they are tested side by side.
//! It needs no pointers: the children of the node at place `n` of a level are at the places from
//! `8 * n` of the level below.

mod arrange;
mod nearest;
mod search;
#[cfg(test)]
mod tests;

pub use nearest::Frontier;
pub(crate) use nearest::Ranks;
pub use search::Meetings;

use crate::Rect;

const FANOUT: usize = 8;

/// Enough for `u32::MAX` items.
const MAX_LEVELS: usize = 11;

/// An R-tree over at most `u32::MAX` boxes that never change.
///
/// An item is known by its position in the constructor's input. Empty boxes are never found.
#[derive(Debug, Clone)]
pub struct BoxTree<const AXES: usize = 2> {
    bounds: Extent<AXES>,
    /// The nodes of level 0, whose children are items, then each level above. The root is last.
    nodes: Vec<Node<AXES>>,
    /// Where each level starts in `nodes`.
    starts: [u32; MAX_LEVELS],
    /// The level of the root.
    top: usize,
    /// The item in each slot of level 0.
    items: Vec<u32>,
}

/// A box with any number of axes.
#[derive(Debug, Clone, Copy)]
pub struct Extent<const AXES: usize> {
    pub min: [f64; AXES],
    pub max: [f64; AXES],
}

/// Spare slots hold NaN, which meets nothing.
#[derive(Debug, Clone)]
#[repr(align(16))]
struct Node<const AXES: usize> {
    min: [[f64; FANOUT]; AXES],
    max: [[f64; FANOUT]; AXES],
}

impl BoxTree {
    /// Groups the boxes as they come, which suits boxes that follow a path.
    pub fn in_order(boxes: &[Rect]) -> Self {
        Self::pack(boxes, non_empty(boxes).collect())
    }

    /// Groups nearby boxes.
    pub fn sorted(boxes: &[Rect]) -> Self {
        Self::sorted_on(1, boxes)
    }

    pub fn bounds(&self) -> Rect {
        self.bounds.into()
    }

    /// Bytes on the heap of a tree of `len` boxes.
    pub fn memory_size_for(len: usize) -> usize {
        node_count(len) * size_of::<Node<2>>() + len * size_of::<u32>()
    }
}

impl<const AXES: usize> BoxTree<AXES> {
    /// Groups nearby boxes, on up to so many `threads` if there are many boxes.
    pub fn sorted_on(threads: usize, boxes: &[impl Into<Extent<AXES>> + Copy]) -> Self {
        Self::pack(boxes, arrange::order(boxes, threads))
    }

    fn pack(boxes: &[impl Into<Extent<AXES>> + Copy], items: Vec<u32>) -> Self {
        let mut nodes = Vec::with_capacity(node_count(items.len()));
        nodes.extend(
            items
                .chunks(FANOUT)
                .map(|group| Node::new(group.iter().map(|&item| boxes[item as usize].into()))),
        );
        let (mut starts, mut top) = ([0; MAX_LEVELS], 0);
        while nodes.len() - starts[top] as usize > 1 {
            let level = starts[top] as usize..nodes.len();
            for first in level.clone().step_by(FANOUT) {
                let children = &nodes[first..level.end.min(first + FANOUT)];
                nodes.push(Node::new(children.iter().map(Node::bounds)));
            }
            top += 1;
            starts[top] = level.end as u32;
        }
        Self {
            bounds: nodes.last().map_or(Extent::EMPTY, Node::bounds),
            nodes,
            starts,
            top,
            items,
        }
    }

    /// Gives each item another number, which need not be its alone.
    pub fn renumber(&mut self, numbers: &[u32]) {
        for item in &mut self.items {
            *item = numbers[*item as usize];
        }
    }

    /// The number of boxes that are not empty.
    pub fn len(&self) -> usize {
        self.items.len()
    }

    pub fn is_empty(&self) -> bool {
        self.items.is_empty()
    }

    /// Bytes on the heap.
    pub fn memory_size(&self) -> usize {
        node_count(self.len()) * size_of::<Node<AXES>>() + size_of_val(&*self.items)
    }

    #[inline]
    fn node(&self, level: usize, place: usize) -> &Node<AXES> {
        &self.nodes[self.starts[level] as usize + place]
    }

    /// How many slots of a node are in use.
    #[inline]
    fn child_count(&self, level: usize, place: usize) -> usize {
        let last_below = (self.len() - 1) >> (FANOUT.ilog2() as usize * level);
        (last_below + 1 - place * FANOUT).min(FANOUT)
    }
}

impl Default for BoxTree {
    fn default() -> Self {
        Self::in_order(&[])
    }
}

impl<const AXES: usize> Node<AXES> {
    #[inline]
    fn new(children: impl Iterator<Item = Extent<AXES>>) -> Self {
        let spare = [[f64::NAN; FANOUT]; AXES];
        let (mut min, mut max) = (spare, spare);
        for (slot, child) in (0..FANOUT).zip(children) {
            for axis in 0..AXES {
                (min[axis][slot], max[axis][slot]) = (child.min[axis], child.max[axis]);
            }
        }
        Self { min, max }
    }

    #[inline]
    fn child(&self, slot: usize) -> Extent<AXES> {
        Extent {
            min: std::array::from_fn(|axis| self.min[axis][slot]),
            max: std::array::from_fn(|axis| self.max[axis][slot]),
        }
    }

    #[inline]
    fn bounds(&self) -> Extent<AXES> {
        Extent::around((0..FANOUT).map(|slot| self.child(slot)))
    }
}

impl<const AXES: usize> Extent<AXES> {
    pub const EMPTY: Self = Self {
        min: [f64::INFINITY; AXES],
        max: [f64::NEG_INFINITY; AXES],
    };

    #[inline]
    fn is_empty(&self) -> bool {
        !(0..AXES).all(|axis| self.min[axis] <= self.max[axis])
    }

    /// NaN never widens it.
    #[inline]
    fn around(extents: impl Iterator<Item = Self>) -> Self {
        // One instruction each, which `f64::min` is not.
        let lower = |own: f64, new: f64| if new < own { new } else { own };
        let higher = |own: f64, new: f64| if new > own { new } else { own };
        extents.fold(Self::EMPTY, |all, one| Self {
            min: std::array::from_fn(|axis| lower(all.min[axis], one.min[axis])),
            max: std::array::from_fn(|axis| higher(all.max[axis], one.max[axis])),
        })
    }
}

impl From<Rect> for Extent<2> {
    #[inline]
    fn from(Rect { min, max }: Rect) -> Self {
        Self {
            min: [min.x, min.y],
            max: [max.x, max.y],
        }
    }
}

impl From<Extent<2>> for Rect {
    #[inline]
    fn from(Extent { min, max }: Extent<2>) -> Self {
        Self::new(min[0], min[1], max[0], max[1])
    }
}

fn non_empty<const AXES: usize>(
    boxes: &[impl Into<Extent<AXES>> + Copy],
) -> impl Iterator<Item = u32> {
    let len = u32::try_from(boxes.len()).expect("a tree holds at most u32::MAX boxes");
    (0..len).filter(|&item| !boxes[item as usize].into().is_empty())
}

fn node_count(items: usize) -> usize {
    let above = |&nodes: &usize| (nodes > 1).then(|| nodes.div_ceil(FANOUT));
    std::iter::successors(Some(items.div_ceil(FANOUT)), above).sum()
}
