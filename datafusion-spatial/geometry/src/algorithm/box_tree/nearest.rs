//! Visiting boxes nearest first, by the best-first search of Hjaltason and Samet,
//! [Distance browsing in spatial databases](https://doi.org/10.1145/320248.320255).

use std::cmp::{Ordering, Reverse};
use std::collections::BinaryHeap;

use super::{BoxTree, Extent, FANOUT, Node};
use crate::Rect;
use crate::cancel::checkpoint;

/// What orders a child, with its slot in the lowest bits.
type Key = u64;
const SLOT: Key = FANOUT as Key - 1;
const SPENT: Key = Key::MAX;

/// The working memory of a search. Using it again saves allocations.
///
/// The queue has one entry for each opened node, that of its best child, and so stays short.
#[derive(Default)]
pub struct Frontier {
    /// The level and place of each node that was opened, with the keys of its children.
    opened: Vec<(usize, usize, [Key; FANOUT])>,
    /// A key in the high half, and a position in `opened` in the low.
    queue: BinaryHeap<Reverse<u128>>,
}

/// For each slot of each node of a tree, the least rank of the items under it.
pub(crate) struct Ranks(Vec<[u32; FANOUT]>);

impl<const AXES: usize> BoxTree<AXES> {
    /// Visits the items whose squared gap to `query` is at most `limit`, nearest first but for the
    /// last bits. `visit` gets that square too, and returns the limit from then on, or `None` to stop.
    /// Boxes must be finite.
    #[inline]
    pub fn visit_nearest(
        &self,
        query: &Extent<AXES>,
        limit: f64,
        frontier: &mut Frontier,
        mut visit: impl FnMut(usize, f64) -> Option<f64>,
    ) {
        // The bits of a square order as the number does.
        let keys = |level, place| {
            self.node(level, place)
                .squared_gaps(query)
                .map(f64::to_bits)
        };
        self.visit_best(keys, limit.to_bits(), frontier, |item, key| {
            visit(item, f64::from_bits(key)).map(f64::to_bits)
        });
    }

    /// `rank_of` has a number for each item.
    pub(crate) fn ranks(&self, rank_of: &[u32]) -> Ranks {
        let mut ranks = vec![[u32::MAX; FANOUT]; self.nodes.len()];
        for (mut place, &item) in self.items.iter().enumerate() {
            for start in &self.starts[..=self.top] {
                let least = &mut ranks[*start as usize + place / FANOUT][place % FANOUT];
                *least = rank_of[item as usize].min(*least);
                place /= FANOUT;
            }
        }
        Ranks(ranks)
    }

    /// Visits the items for which [`Self::visit_nearest`] gives a gap of 0, by rising rank, for as
    /// long as `visit` returns true.
    pub(crate) fn visit_by_rank(
        &self,
        query: &Extent<AXES>,
        ranks: &Ranks,
        frontier: &mut Frontier,
        mut visit: impl FnMut(usize) -> bool,
    ) {
        let key = |rank: u32| Key::from(rank) * FANOUT as Key;
        let keys = |level: usize, place| {
            let gaps = self.node(level, place).squared_gaps(query);
            let ranks = &ranks.0[self.starts[level] as usize + place];
            std::array::from_fn(|slot| match gaps[slot].to_bits() <= SLOT {
                true => key(ranks[slot]),
                false => SPENT,
            })
        };
        let any = key(u32::MAX);
        self.visit_best(keys, any, frontier, |item, _| visit(item).then_some(any));
    }

    #[inline]
    fn visit_best(
        &self,
        keys_of: impl Fn(usize, usize) -> [Key; FANOUT],
        mut limit: Key,
        frontier: &mut Frontier,
        mut visit: impl FnMut(usize, Key) -> Option<Key>,
    ) -> Option<()> {
        frontier.opened.clear();
        frontier.queue.clear();
        let mut next = (!self.is_empty()).then_some((self.top, 0))?;
        loop {
            let (level, place) = next;
            let keys = keys_of(level, place);
            let mut keys = std::array::from_fn(|slot| keys[slot] & !SLOT | slot as Key);
            if self.child_count(level, place) < FANOUT {
                keys[self.child_count(level, place)..].fill(SPENT);
            }
            frontier.queue.push(entry(&keys, frontier.opened.len()));
            frontier.opened.push((level, place, keys));
            next = loop {
                match frontier.take_best(limit)? {
                    (0, child, key) => limit = visit(self.items[child] as usize, key)?,
                    (level, child, _) => break (level - 1, child),
                }
            };
        }
    }
}

impl BoxTree {
    /// Yields each item with the `lower_bound` of its box, smallest first.
    ///
    /// A box's bound must not exceed that of any box inside it.
    pub fn nearest(
        &self,
        mut lower_bound: impl FnMut(&Rect) -> f64,
    ) -> impl Iterator<Item = (usize, f64)> {
        let mut queue = BinaryHeap::with_capacity(FANOUT * (self.top + 2));
        if !self.is_empty() {
            queue.push(Queued {
                bound: lower_bound(&self.bounds()),
                height: self.top + 1,
                place: 0,
            });
        }
        std::iter::from_fn(move || {
            checkpoint();
            loop {
                let Queued {
                    bound,
                    height,
                    place,
                } = queue.pop()?;
                let Some(level) = height.checked_sub(1) else {
                    return Some((self.items[place] as usize, bound));
                };
                let node = self.node(level, place);
                for slot in 0..self.child_count(level, place) {
                    queue.push(Queued {
                        bound: lower_bound(&node.child(slot).into()),
                        height: level,
                        place: place * FANOUT + slot,
                    });
                }
            }
        })
    }
}

impl<const AXES: usize> Node<AXES> {
    #[inline]
    fn squared_gaps(&self, query: &Extent<AXES>) -> [f64; FANOUT] {
        // One instruction, which `f64::max` is not.
        let larger = |a: f64, b: f64| if a > b { a } else { b };
        let mut squares = [0.0; FANOUT];
        for axis in 0..AXES {
            for (slot, square) in squares.iter_mut().enumerate() {
                let after = self.min[axis][slot] - query.max[axis];
                let gap = larger(larger(after, query.min[axis] - self.max[axis][slot]), 0.0);
                *square += gap * gap;
            }
        }
        squares
    }
}

impl Frontier {
    /// The best child that is not yet taken, if it is within `limit`: its parent's level, its own
    /// place, and its key without the slot.
    #[inline]
    fn take_best(&mut self, limit: Key) -> Option<(usize, usize, Key)> {
        let mut top = self.queue.peek_mut()?;
        let (key, position) = ((top.0 >> 64) as Key, top.0 as usize);
        if key & !SLOT > limit {
            return None;
        }
        let (level, place, keys) = &mut self.opened[position];
        let slot = (key & SLOT) as usize;
        keys[slot] = SPENT;
        *top = entry(keys, position);
        Some((*level, *place * FANOUT + slot, key & !SLOT))
    }
}

#[inline]
fn entry(keys: &[Key; FANOUT], position: usize) -> Reverse<u128> {
    let best = keys.iter().fold(SPENT, |least, &key| least.min(key));
    Reverse(u128::from(best) << 64 | position as u128)
}

/// A box that waits its turn. The greatest has the least bound and, among equals, is lowest.
struct Queued {
    bound: f64,
    /// 0 for an item, and otherwise one more than the level of the node.
    height: usize,
    place: usize,
}

impl Ord for Queued {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        (other.bound.total_cmp(&self.bound)).then(other.height.cmp(&self.height))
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
