//! Finding the boxes that meet a window, or pass any other test.

use std::ops::ControlFlow;

use wide::{CmpLe, f64x2};

use super::{BoxTree, FANOUT, Node};
use crate::Rect;
use crate::cancel::checkpoint;

/// What [`BoxTree::search_all`] found. Using it again saves allocations.
#[derive(Debug, Default)]
pub struct Meetings {
    /// The number of a window, and a place on the level at hand.
    pairs: Vec<[u32; 2]>,
    len: usize,
    next: Vec<[u32; 2]>,
}

/// For each set of slots, their numbers and how many they are.
static SLOTS: [([u8; FANOUT], u8); 1 << FANOUT] = {
    let mut table = [([0; FANOUT], 0); 1 << FANOUT];
    let mut at = 0;
    while at < FANOUT << FANOUT {
        let (set, slot) = (at / FANOUT, at % FANOUT);
        if set >> slot & 1 == 1 {
            table[set].0[table[set].1 as usize] = slot as u8;
            table[set].1 += 1;
        }
        at += 1;
    }
    table
};

impl Meetings {
    /// The number of a window and an item whose box meets it, in the order of the windows.
    pub fn pairs(&mut self) -> &mut [[u32; 2]] {
        &mut self.pairs[..self.len]
    }

    /// Sorts the items of each window, and keeps one of each.
    pub fn remove_repeats(&mut self) {
        self.pairs.truncate(self.len);
        for own in self.pairs.chunk_by_mut(|a, b| a[0] == b[0]) {
            own.sort_unstable_by_key(|&[_, item]| item);
        }
        self.pairs.dedup();
        self.len = self.pairs.len();
    }
}

impl BoxTree {
    /// Visits each item whose box meets `window`, until `visit` breaks.
    #[inline]
    pub fn search<B>(
        &self,
        window: &Rect,
        mut visit: impl FnMut(usize) -> ControlFlow<B>,
    ) -> ControlFlow<B> {
        self.search_boxes(window, |item, _| visit(item))
    }

    /// As [`Self::search`], with each item's box.
    #[inline]
    pub fn search_boxes<B>(
        &self,
        window: &Rect,
        visit: impl FnMut(usize, &Rect) -> ControlFlow<B>,
    ) -> ControlFlow<B> {
        self.walk(|node, _, _| node.meeting(window), visit)
    }

    /// Visits each item whose box passes `test`, as do the boxes of all the nodes above it.
    #[inline]
    pub fn descend<B>(
        &self,
        mut test: impl FnMut(&Rect) -> bool,
        visit: impl FnMut(usize, &Rect) -> ControlFlow<B>,
    ) -> ControlFlow<B> {
        if self.is_empty() || !test(&self.bounds()) {
            return ControlFlow::Continue(());
        }
        // Testing all the siblings first leaves no branch to mispredict for each of them.
        let passing = |node: &Node<2>, level, place| {
            (0..self.child_count(level, place)).fold(0, |set, slot| {
                set | u8::from(test(&node.child(slot).into())) << slot
            })
        };
        self.walk(passing, visit)
    }

    /// Goes depth first into the slots that `choose` gives for a node, its level and its place.
    #[inline]
    fn walk<B>(
        &self,
        mut choose: impl FnMut(&Node<2>, usize, usize) -> u8,
        mut visit: impl FnMut(usize, &Rect) -> ControlFlow<B>,
    ) -> ControlFlow<B> {
        checkpoint();
        if self.is_empty() {
            return ControlFlow::Continue(());
        }
        // The slots that are still to be visited: a byte for each level from this one up.
        let mut waiting = 0_u128;
        let (mut level, mut place) = (self.top, 0);
        loop {
            let node = self.node(level, place);
            let mut chosen = choose(node, level, place);
            while level == 0 && chosen != 0 {
                let slot = chosen.trailing_zeros() as usize;
                chosen &= chosen - 1;
                let item = self.items[place * FANOUT + slot];
                visit(item as usize, &node.child(slot).into())?;
            }
            waiting |= u128::from(chosen) << (FANOUT * level);
            if waiting == 0 {
                return ControlFlow::Continue(());
            }
            let next = waiting.trailing_zeros() as usize;
            waiting &= waiting - 1;
            let parent = place >> (FANOUT.ilog2() as usize * (next / FANOUT - level));
            (level, place) = (next / FANOUT - 1, parent * FANOUT + next % FANOUT);
        }
    }

    /// Searches for many windows at once. Gives up, and returns false, past `max_pairs` on a level.
    ///
    /// All windows go down a level before any goes further. So no branch depends on a node, and the
    /// processor fetches the nodes of several windows at a time.
    pub fn search_all(&self, windows: &[Rect], max_pairs: usize, found: &mut Meetings) -> bool {
        checkpoint();
        found.len = if self.is_empty() { 0 } else { windows.len() };
        found.pairs.resize(found.pairs.len().max(found.len), [0; 2]);
        for (window, pair) in (0..).zip(&mut found.pairs[..found.len]) {
            *pair = [window, 0];
        }
        for level in (0..=self.top).rev() {
            let (nodes, mut len) = (&self.nodes[self.starts[level] as usize..], 0);
            for &[window, place] in &found.pairs[..found.len] {
                if len + FANOUT > found.next.len() {
                    if len > max_pairs {
                        return false;
                    }
                    found.next.resize(2 * len + FANOUT, [0; 2]);
                }
                let meeting = nodes[place as usize].meeting(&windows[window as usize]);
                let (slots, count) = SLOTS[usize::from(meeting)];
                let children = slots.map(|slot| [window, place * FANOUT as u32 + u32::from(slot)]);
                found.next[len..len + FANOUT].copy_from_slice(&children);
                len += usize::from(count);
            }
            std::mem::swap(&mut found.pairs, &mut found.next);
            found.len = len;
        }
        for [_, place] in found.pairs() {
            *place = self.items[*place as usize];
        }
        found.len <= max_pairs
    }
}

impl Node<2> {
    /// A bit for each slot whose box meets `window`.
    #[inline]
    fn meeting(&self, window: &Rect) -> u8 {
        let slots =
            |ordinates: &[f64; FANOUT], at: usize| f64x2::new([ordinates[at], ordinates[at + 1]]);
        let meets = |axis: usize, at, low: f64, high: f64| {
            slots(&self.min[axis], at).simd_le(f64x2::splat(high))
                & f64x2::splat(low).simd_le(slots(&self.max[axis], at))
        };
        let Rect { min, max } = *window;
        [0, 2, 4, 6].into_iter().fold(0, |set, at| {
            let two = meets(0, at, min.x, max.x) & meets(1, at, min.y, max.y);
            set | two.to_bitmask() << at
        }) as u8
    }
}
