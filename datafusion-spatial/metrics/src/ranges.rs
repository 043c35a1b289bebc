//! The overlap of closed ranges, in O(n log n).
//!
//! The ends of the ranges cut the axis into pieces: piece `2r` is the value of rank `r`, and piece
//! `2r + 1` is all that lies between that value and the next.

use super::{Depth, Load, Overlap, Span, average_depth};

/// Each file has the ranks of its least and greatest value, and its size in bytes.
pub(crate) fn overlap(spans: &[Span<[usize; 2]>], sizes: &[u64]) -> Overlap {
    let known_ends = spans.iter().filter_map(|span| match span {
        Span::Known([_, high]) => Some(*high),
        _ => None,
    });
    let top = known_ends.max().unwrap_or(0).max(1);
    let ranges: Vec<_> = (spans.iter().enumerate())
        .filter_map(|(file, span)| match *span {
            Span::Nothing => None,
            Span::Unknown => Some((file, 0, top)),
            Span::Known([low, high]) => Some((file, low, high)),
        })
        .collect();

    let mut pieces = vec![Load::default(); 2 * top + 2];
    for &(file, low, high) in &ranges {
        let own = Load::of_file(sizes[file], low == high);
        pieces[2 * low].add(&own, 1.0);
        pieces[2 * high + 1].add(&own, -1.0);
    }
    accumulate(&mut pieces);
    let gaps = pieces.iter().skip(1).step_by(2).copied();
    let mut gaps_before: Vec<_> = [Load::default()].into_iter().chain(gaps).collect();
    accumulate(&mut gaps_before);

    let mut depths: Vec<_> = pieces.iter().map(|piece| piece.files as usize).collect();
    let greatest = RangeMax::new(&depths);
    let mut lows: Vec<_> = ranges.iter().map(|range| range.1).collect();
    let mut highs: Vec<_> = ranges.iter().map(|range| range.2).collect();
    lows.sort_unstable();
    highs.sort_unstable();

    let files = ranges.iter().map(|&(file, low, high)| {
        let mut typical = Load::default();
        if low == high {
            typical = pieces[2 * low];
        } else {
            let mut sum = gaps_before[high];
            sum.add(&gaps_before[low], -1.0);
            typical.add(&sum, 1.0 / (high - low) as f64);
        }
        let begun = lows.partition_point(|&other| other <= high);
        let ended = highs.partition_point(|&other| other < low);
        Depth {
            file,
            is_uniform: low == high,
            neighbours: begun - ended - 1,
            greatest: greatest.within(2 * low, 2 * high + 1),
            typical,
        }
    });
    depths.dedup();
    Overlap {
        files: files.collect(),
        average_depth: average_depth(depths.iter().map(|&depth| depth as f64)),
    }
}

fn accumulate(loads: &mut [Load]) {
    let mut sum = Load::default();
    for load in loads {
        sum.add(load, 1.0);
        *load = sum;
    }
}

/// A segment tree: the second half holds the values, and node `n` the greater of `2n` and `2n + 1`.
struct RangeMax(Vec<usize>);

impl RangeMax {
    fn new(values: &[usize]) -> Self {
        let mut nodes = [values, values].concat();
        for node in (1..values.len()).rev() {
            nodes[node] = nodes[2 * node].max(nodes[2 * node + 1]);
        }
        Self(nodes)
    }

    fn within(&self, start: usize, end: usize) -> usize {
        let leaves = self.0.len() / 2;
        let (mut start, mut end, mut greatest) = (start + leaves, end + leaves, 0);
        while start < end {
            greatest = greatest.max(self.0[start]).max(self.0[end - 1]);
            (start, end) = (start.div_ceil(2), end / 2);
        }
        greatest
    }
}
