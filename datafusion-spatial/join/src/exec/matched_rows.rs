//! Which rows have found a match.

use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};

use datafusion::arrow::buffer::BooleanBuffer;

/// A bit for each row, which any thread may set.
pub(crate) struct MatchedRows {
    words: Vec<AtomicU64>,
    rows: usize,
    /// All rows before this one are known to be set.
    first_unset: AtomicUsize,
}

impl MatchedRows {
    pub fn new(rows: usize) -> Self {
        Self {
            words: (0..rows.div_ceil(64)).map(|_| AtomicU64::new(0)).collect(),
            rows,
            first_unset: AtomicUsize::new(0),
        }
    }

    #[inline]
    pub fn get(&self, row: usize) -> bool {
        self.words[row / 64].load(Ordering::Relaxed) >> (row % 64) & 1 == 1
    }

    #[inline]
    pub fn set(&self, row: usize) {
        // Reading first lets the cores share the cache line.
        if !self.get(row) {
            self.words[row / 64].fetch_or(1 << (row % 64), Ordering::Relaxed);
        }
    }

    pub fn are_all_set(&self) -> bool {
        let start = self.first_unset.load(Ordering::Relaxed);
        let end = (start..self.rows)
            .find(|&row| !self.get(row))
            .unwrap_or(self.rows);
        if end > start {
            self.first_unset.fetch_max(end, Ordering::Relaxed);
        }
        end == self.rows
    }

    pub fn slice(&self, start: usize, len: usize) -> BooleanBuffer {
        BooleanBuffer::collect_bool(len, |row| self.get(start + row))
    }
}
