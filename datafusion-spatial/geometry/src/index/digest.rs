//! A small child node in half a cache line.
//!
//! Lookups are bound by cache misses. Most cells of a child are one of two or three answers, so
//! two bits a cell spare most points the trip to the leaf, the child and its slots.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use super::frame::Position;
use super::node::Slot;

const SIDE_BITS: u32 = 3;
pub(super) const CELLS: usize = 1 << (2 * SIDE_BITS);
const CELLS_PER_WORD: usize = 16;

#[derive(Debug)]
#[repr(align(32))]
pub(super) struct Digest {
    /// For each cell, its place in `palette`.
    codes: [AtomicU32; CELLS / CELLS_PER_WORD],
    /// The leaf's own slot, which means "ask the leaf", then the answers.
    palette: [AtomicU32; 4],
}

impl Digest {
    /// Knows nothing yet.
    pub fn new(leaf: Slot) -> Self {
        Self {
            codes: Default::default(),
            palette: [leaf.0; 4].map(AtomicU32::new),
        }
    }

    /// The answer at `position` in a leaf that is `1 << shift` units wide, or else the leaf's slot.
    #[inline]
    pub fn slot(&self, position: Position, shift: u32) -> Slot {
        let [column, row] =
            position.map(|units| (units >> (shift - SIDE_BITS)) as usize % (1 << SIDE_BITS));
        let cell = row << SIDE_BITS | column;
        let word = self.codes[cell / CELLS_PER_WORD].load(Acquire);
        let code = word >> (2 * (cell % CELLS_PER_WORD)) & 3;
        Slot(self.palette[code as usize].load(Relaxed))
    }

    /// Takes in the first three answers among a child's slots. It is called at most once.
    pub fn learn(&self, slots: &[Slot; CELLS]) {
        let mut answers = Vec::with_capacity(3);
        for (word, slots) in self.codes.iter().zip(slots.chunks(CELLS_PER_WORD)) {
            let mut codes = 0;
            for (cell, slot) in slots.iter().enumerate().filter(|(_, slot)| !slot.is_leaf()) {
                if answers.len() < 3 && !answers.contains(slot) {
                    answers.push(*slot);
                    self.palette[answers.len()].store(slot.0, Relaxed);
                }
                let code = answers
                    .iter()
                    .position(|answer| answer == slot)
                    .map_or(0, |place| place + 1);
                codes |= (code as u32) << (2 * cell);
            }
            word.store(codes, Release);
        }
    }
}
