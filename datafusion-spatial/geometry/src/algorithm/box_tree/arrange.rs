//! The order in which boxes are packed: that of the leaves of a
//! [k-d tree](https://en.wikipedia.org/wiki/K-d_tree) over their centres.
//!
//! Splits are at medians, so stray boxes do not spoil the others' nodes, as they would on a curve
//! that is stretched over them all.

use super::{Extent, FANOUT, non_empty};
use crate::cancel::checkpoint;

/// Fewer boxes than this are arranged sooner than a thread starts to pay.
const MIN_BOXES_PER_THREAD: usize = 8192;

/// The longer side of a large group is judged from about this many of its boxes.
const SAMPLE: usize = 256;

/// A box's centre, as numbers that compare in one instruction, and its item.
type Entry<const AXES: usize> = ([i64; AXES], u32);

/// The items whose boxes are not empty, with nearby ones together.
pub(super) fn order<const AXES: usize>(
    boxes: &[impl Into<Extent<AXES>> + Copy],
    threads: usize,
) -> Vec<u32> {
    if boxes.len() <= FANOUT {
        return non_empty(boxes).collect();
    }
    let mut entries = Vec::with_capacity(boxes.len());
    entries.extend(non_empty(boxes).map(|item| {
        let Extent { min, max } = boxes[item as usize].into();
        let center = |axis: usize| min[axis] / 2.0 + max[axis] / 2.0;
        let key = |axis| flip_negative(center(axis).to_bits().cast_signed());
        (std::array::from_fn(key), item)
    }));
    halve::<AXES>(&mut entries, threads);
    entries.iter().map(|&(_, item)| item).collect()
}

/// Makes the bits of floats order as the floats do. It is its own inverse.
#[inline]
fn flip_negative(bits: i64) -> i64 {
    bits ^ ((bits >> 63) & i64::MAX)
}

/// Halves the entries along their longest side, again and again, never through the middle of a node.
fn halve<const AXES: usize>(entries: &mut [Entry<AXES>], threads: usize) {
    let len = entries.len();
    if len <= FANOUT {
        return;
    }
    checkpoint();
    let per_child = FANOUT.pow((len - 1).ilog(FANOUT));
    let middle = len.div_ceil(per_child) / 2 * per_child;
    let axis = longest_axis(entries);
    entries.select_nth_unstable_by_key(middle, |(center, _)| center[axis]);
    let (low, high) = entries.split_at_mut(middle);
    if threads < 2 || high.len() < MIN_BOXES_PER_THREAD {
        halve(low, threads);
        return halve(high, threads);
    }
    std::thread::scope(|scope| {
        scope.spawn(|| halve(low, threads / 2));
        halve(high, threads - threads / 2);
    });
}

fn longest_axis<const AXES: usize>(entries: &[Entry<AXES>]) -> usize {
    let (mut min, mut max) = ([i64::MAX; AXES], [i64::MIN; AXES]);
    for (center, _) in entries.iter().step_by((entries.len() / SAMPLE).max(1)) {
        for axis in 0..AXES {
            (min[axis], max[axis]) = (min[axis].min(center[axis]), max[axis].max(center[axis]));
        }
    }
    let number = |key: i64| f64::from_bits(flip_negative(key).cast_unsigned());
    let length = |axis: usize| number(max[axis]) - number(min[axis]);
    (1..AXES).fold(0, |a, b| if length(a) > length(b) { a } else { b })
}
