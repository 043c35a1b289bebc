//! An order of probes in which each finds in the cache what the one before has read of an index.
//!
//! It is a [counting sort](https://en.wikipedia.org/wiki/Counting_sort) into cells that follow a
//! [Z-order curve](https://en.wikipedia.org/wiki/Z-order_curve). Columns and rows end at quantiles,
//! so cells are small where places crowd, and strays do no harm.

use std::hint::select_unpredictable;

use crate::Xy;

/// The most columns, and rows, is 2 to this power.
const MAX_BITS: u32 = 8;

/// The positions of `places`, with nearby ones together. Any number will do for an ordinate.
pub fn visiting_order(places: &[Xy]) -> Vec<u32> {
    if places.is_empty() {
        return Vec::new();
    }
    // About one cell for each place.
    let bits = (places.len().ilog2() / 2).min(MAX_BITS);
    let (columns, rows) = (
        quantiles(places, bits, |at| at.x),
        quantiles(places, bits, |at| at.y),
    );
    let cells = columns.into_iter().zip(rows);
    let cells: Vec<_> = cells
        .map(|(column, row)| spread(column) | spread(row) << 1)
        .collect();
    let mut starts = vec![0_u32; 1 << (2 * bits)];
    for &cell in &cells {
        starts[usize::from(cell)] += 1;
    }
    let mut total = 0;
    for start in &mut starts {
        total += std::mem::replace(start, total);
    }
    let mut order = vec![0; places.len()];
    for (position, cell) in (0..).zip(cells) {
        let start = &mut starts[usize::from(cell)];
        order[*start as usize] = position;
        *start += 1;
    }
    order
}

/// For each place, which of `1 << bits` ranges with about as many places its ordinate is in.
#[inline]
fn quantiles(places: &[Xy], bits: u32, ordinate: impl Fn(&Xy) -> f64) -> Vec<u8> {
    let mut starts = [0.0; 1 << MAX_BITS];
    for (step, start) in starts[..1 << bits].iter_mut().enumerate() {
        *start = ordinate(&places[(step * places.len()) >> bits]);
    }
    starts[..1 << bits].sort_unstable_by(f64::total_cmp);
    let mut ranges = vec![0_u8; places.len()];
    // Binary searches, many at a time, so that no step waits for the one before it.
    for (ranges, places) in ranges.chunks_mut(256).zip(places.chunks(256)) {
        for step in (0..bits).rev().map(|bit| 1_u8 << bit) {
            for (range, place) in ranges.iter_mut().zip(places) {
                let is_later = starts[usize::from(*range | step)] <= ordinate(place);
                *range = select_unpredictable(is_later, *range | step, *range);
            }
        }
    }
    ranges
}

/// Puts a zero before each of the bits.
#[inline]
fn spread(bits: u8) -> u16 {
    let bits = u16::from(bits);
    let bits = (bits | bits << 4) & 0x0f0f;
    let bits = (bits | bits << 2) & 0x3333;
    (bits | bits << 1) & 0x5555
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::point_distance;

    #[test]
    fn every_place_is_visited_once_and_by_short_steps_whatever_the_strays() {
        let mut rng = fastrand::Rng::with_seed(1);
        for len in [0, 1, 5, 20_000] {
            let mut places: Vec<_> = (0..len).map(|_| Xy::from([rng.f64(), rng.f64()])).collect();
            places.extend([f64::NAN, 1e300, f64::NEG_INFINITY].map(|odd| Xy::from([odd, odd])));
            let mut order = visiting_order(&places);
            let usual = order.iter().filter(|&&position| position < len);
            let path: Vec<_> = usual.map(|&position| places[position as usize]).collect();
            let length: f64 = path
                .windows(2)
                .map(|ends| point_distance(ends[0], ends[1]))
                .sum();
            assert!(length < 600.0, "{length}");
            order.sort_unstable();
            assert!(order.into_iter().eq(0..len + 3));
        }
        assert!(visiting_order(&[]).is_empty());
    }
}
