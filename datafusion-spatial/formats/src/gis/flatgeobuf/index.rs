//! The packed R-tree of a FlatGeobuf file, read only where a window reaches.
//!
//! The levels are stored from the root down. Each node is a box and an offset, and the leaves are
//! the features in the order of the file.

use std::ops::Range;

use flatgeobuf::Header;
use flatgeobuf::packed_r_tree::NodeItem;

use crate::cause::{Outcome, fail};
use crate::read::file::{CUT_SHORT, File, reserve};
use crate::read::output::Window;

const NODE_BYTES: u64 = size_of::<NodeItem>() as u64;

/// Reading through a gap of this size is cheaper than another request.
const GAP_BYTES: u64 = 16 << 10;

pub struct Index<'a> {
    file: &'a File,
    start: u64,
    fan_out: u64,
    /// The number of nodes in each level, from the root down. Empty if the file has no index.
    levels: Vec<u64>,
}

impl<'a> Index<'a> {
    pub fn new(file: &'a File, start: u64, header: &Header) -> Outcome<Self> {
        let (mut count, fan_out) = (header.features_count(), header.index_node_size().into());
        let mut levels = Vec::new();
        if count > 0 && fan_out > 0 {
            if fan_out == 1 || count > file.size() / NODE_BYTES {
                fail!("its index of {count} features, {fan_out} to a node, does not fit in it");
            }
            levels.push(count);
            // Even one leaf has a root above it.
            while levels.len() == 1 || count > 1 {
                count = count.div_ceil(fan_out);
                levels.insert(0, count);
            }
        }
        let index = Self {
            file,
            start,
            fan_out,
            levels,
        };
        if index.end() > file.size() {
            fail!("{CUT_SHORT}");
        }
        Ok(index)
    }

    /// Where the features start.
    pub fn end(&self) -> u64 {
        self.level_start(self.levels.len())
    }

    fn level_start(&self, level: usize) -> u64 {
        self.start + self.levels[..level].iter().sum::<u64>() * NODE_BYTES
    }

    /// Ranges of the file that hold every feature that may matter, and some that do not.
    ///
    /// Gives `None` if there is no index, or the features are not in its order.
    pub fn search(&self, mut window: Window) -> Outcome<Option<Vec<Range<u64>>>> {
        let Some((&leaves, branches)) = self.levels.split_last() else {
            return Ok(None);
        };
        let mut admits = |node: &NodeItem, holds_many| {
            window.admits([node.min_x, node.min_y, node.max_x, node.max_y], holds_many)
        };
        let mut candidates = vec![Range { start: 0, end: 1 }];
        for level in 0..branches.len() {
            let mut children = Vec::new();
            for range in candidates {
                self.for_each_node(level, range, |position, node| {
                    if admits(&node, true) {
                        let first = position * self.fan_out;
                        let end = (first + self.fan_out).min(self.levels[level + 1]);
                        append(&mut children, first..end, GAP_BYTES / NODE_BYTES);
                    }
                })?;
            }
            candidates = children;
        }

        let (memory, features) = (self.file.reservation(), self.end());
        let (mut runs, mut previous, mut is_in_order) = (Vec::new(), None, true);
        for range in candidates {
            // A feature ends where the next one starts.
            let mut hit = None;
            let with_next = range.start..(range.end + 1).min(leaves);
            self.for_each_node(branches.len(), with_next, |position, node| {
                let start = features.saturating_add(node.offset);
                is_in_order &= previous.replace(start) < Some(start) && start < self.file.size();
                if let Some(hit) = hit.take() {
                    append(&mut runs, hit..start, GAP_BYTES);
                }
                hit = (position < range.end && admits(&node, false)).then_some(start);
            })?;
            if let Some(last) = hit {
                append(&mut runs, last..self.file.size(), GAP_BYTES);
            }
            reserve(&memory, size_of_val(runs.as_slice()))?;
        }
        Ok(is_in_order.then_some(runs))
    }

    fn for_each_node(
        &self,
        level: usize,
        positions: Range<u64>,
        mut visit: impl FnMut(u64, NodeItem),
    ) -> Outcome {
        let offset = |position| self.level_start(level) + position * NODE_BYTES;
        let mut input = (self.file).stream(offset(positions.start)..offset(positions.end))?;
        for position in positions {
            visit(position, NodeItem::from_reader(&mut input)?);
        }
        Ok(())
    }
}

/// Adds a range that comes after the others, and joins it to the last if they are near.
fn append(ranges: &mut Vec<Range<u64>>, next: Range<u64>, gap: u64) {
    match ranges.last_mut() {
        Some(last) if next.start <= last.end.saturating_add(gap) => last.end = next.end,
        _ => ranges.push(next),
    }
}
