//! A packed tree of boxes in two or three dimensions, laid out for visiting them nearest first.
//!
//! A node holds its children's boxes axis by axis, so their gaps are computed side by side. The
//! queue has one entry for each opened node, that of its nearest child, and so stays short.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

const FANOUT: usize = 8;

#[derive(Debug, Clone, Copy)]
pub(super) struct Extent {
    pub min: [f64; 3],
    pub max: [f64; 3],
}

pub(super) struct WideTree {
    axes: usize,
    /// The lowest level, then each level above it. The root is last.
    nodes: Vec<Node>,
    /// How many nodes have items for children.
    lowest: usize,
    /// `axes` for each node.
    slabs: Vec<Slab>,
}

struct Node {
    children: [u32; FANOUT],
    len: usize,
}

/// The ranges of a node's children along one axis.
#[repr(align(64))]
struct Slab {
    min: [f64; FANOUT],
    max: [f64; FANOUT],
}

/// The bits of a squared gap, which order as the number does, with a child's slot in the lowest.
type Key = u64;
const SLOT: Key = FANOUT as Key - 1;
const SPENT: Key = Key::MAX;

#[derive(Default)]
pub(super) struct Frontier {
    /// Each node that was opened, with the keys of its children.
    opened: Vec<(usize, [Key; FANOUT])>,
    /// A key in the high half, and a position in `opened` in the low.
    queue: BinaryHeap<Reverse<u128>>,
}

impl WideTree {
    /// Each box is finite, and comes with the number of its item.
    pub fn new(axes: usize, mut entries: Vec<(Extent, u32)>) -> Self {
        arrange(&mut entries);
        let lowest = entries.len().div_ceil(FANOUT);
        let above = |&nodes: &usize| (nodes > 1).then(|| nodes.div_ceil(FANOUT));
        let capacity = std::iter::successors(Some(lowest), above).sum();
        let mut tree = Self {
            axes,
            nodes: Vec::with_capacity(capacity),
            lowest,
            slabs: Vec::with_capacity(capacity * axes),
        };
        loop {
            entries = (entries.chunks(FANOUT).map(|group| tree.add_node(group))).collect();
            if entries.len() <= 1 {
                return tree;
            }
        }
    }

    fn add_node(&mut self, group: &[(Extent, u32)]) -> (Extent, u32) {
        // Spare slots repeat the last child, and are never visited.
        let slots: [_; FANOUT] = std::array::from_fn(|slot| &group[slot.min(group.len() - 1)]);
        self.slabs.extend((0..self.axes).map(|axis| Slab {
            min: slots.map(|(extent, _)| extent.min[axis]),
            max: slots.map(|(extent, _)| extent.max[axis]),
        }));
        self.nodes.push(Node {
            children: slots.map(|&(_, child)| child),
            len: group.len(),
        });
        let extents = group.iter().map(|&(extent, _)| extent);
        (union(extents), self.nodes.len() as u32 - 1)
    }

    pub fn memory_size(&self) -> usize {
        self.nodes.capacity() * size_of::<Node>() + self.slabs.capacity() * size_of::<Slab>()
    }

    /// Visits the items whose squared gap to `query` is at most `limit`, about nearest first.
    /// `visit` returns the limit from then on.
    #[inline]
    pub fn visit_nearest(
        &self,
        query: &Extent,
        mut limit: f64,
        frontier: &mut Frontier,
        mut visit: impl FnMut(usize) -> f64,
    ) {
        frontier.opened.clear();
        frontier.queue.clear();
        let Some(root) = self.nodes.len().checked_sub(1) else {
            return;
        };
        frontier.open(root, self.keys(root, query));
        while let Some((node, slot)) = frontier.take_nearest(limit) {
            let child = self.nodes[node].children[slot] as usize;
            if node < self.lowest {
                limit = visit(child);
            } else {
                frontier.open(child, self.keys(child, query));
            }
        }
    }

    #[inline]
    fn keys(&self, node: usize, query: &Extent) -> [Key; FANOUT] {
        // One instruction, which `f64::max` is not.
        let larger = |a: f64, b: f64| if a > b { a } else { b };
        let mut squares = [0.0; FANOUT];
        let slabs = &self.slabs[node * self.axes..][..self.axes];
        for ((slab, low), high) in slabs.iter().zip(query.min).zip(query.max) {
            for (slot, square) in squares.iter_mut().enumerate() {
                let gap = larger(larger(slab.min[slot] - high, low - slab.max[slot]), 0.0);
                *square += gap * gap;
            }
        }
        let mut keys = std::array::from_fn(|slot| squares[slot].to_bits() & !SLOT | slot as Key);
        if self.nodes[node].len < FANOUT {
            keys[self.nodes[node].len..].fill(SPENT);
        }
        keys
    }
}

impl Frontier {
    #[inline]
    fn open(&mut self, node: usize, keys: [Key; FANOUT]) {
        self.queue.push(entry(&keys, self.opened.len()));
        self.opened.push((node, keys));
    }

    /// The node and slot of the nearest child that is not yet taken, if it is within `limit`.
    #[inline]
    fn take_nearest(&mut self, limit: f64) -> Option<(usize, usize)> {
        let mut top = self.queue.peek_mut()?;
        let (key, position) = ((top.0 >> 64) as Key, top.0 as usize);
        if key & !SLOT > limit.to_bits() {
            return None;
        }
        let (node, keys) = &mut self.opened[position];
        let slot = (key & SLOT) as usize;
        keys[slot] = SPENT;
        *top = entry(keys, position);
        Some((*node, slot))
    }
}

#[inline]
fn entry(keys: &[Key; FANOUT], position: usize) -> Reverse<u128> {
    let nearest = keys.iter().fold(SPENT, |least, &key| least.min(key));
    Reverse(u128::from(nearest) << 64 | position as u128)
}

fn union(extents: impl Iterator<Item = Extent>) -> Extent {
    let nothing = Extent {
        min: [f64::INFINITY; 3],
        max: [f64::NEG_INFINITY; 3],
    };
    extents.fold(nothing, |all, one| Extent {
        min: std::array::from_fn(|axis| all.min[axis].min(one.min[axis])),
        max: std::array::from_fn(|axis| all.max[axis].max(one.max[axis])),
    })
}

/// Halves the entries along their widest axis, again and again, never through the middle of a node.
fn arrange(entries: &mut [(Extent, u32)]) {
    if entries.len() <= FANOUT {
        return;
    }
    let center = |extent: &Extent, axis: usize| extent.min[axis] / 2.0 + extent.max[axis] / 2.0;
    let spread = union(entries.iter().map(|(extent, _)| {
        let min = std::array::from_fn(|axis| center(extent, axis));
        Extent { min, max: min }
    }));
    let width = |axis: usize| spread.max[axis] - spread.min[axis];
    let axis = (1..3).fold(0, |a, b| if width(b) > width(a) { b } else { a });
    let per_child = FANOUT.pow((entries.len() - 1).ilog(FANOUT));
    let middle = entries.len().div_ceil(per_child) / 2 * per_child;
    entries.select_nth_unstable_by(middle, |a, b| {
        center(&a.0, axis).total_cmp(&center(&b.0, axis))
    });
    let (low, high) = entries.split_at_mut(middle);
    arrange(low);
    arrange(high);
}
