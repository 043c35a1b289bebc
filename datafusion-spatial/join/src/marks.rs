//! Which rows have found a match.

use std::sync::atomic::{AtomicU64, Ordering};

use datafusion::arrow::buffer::BooleanBuffer;

/// A bit for each row, which any thread may set.
pub(crate) struct Marks(Vec<AtomicU64>);

impl Marks {
    pub fn new(rows: usize) -> Self {
        Self((0..rows.div_ceil(64)).map(|_| AtomicU64::new(0)).collect())
    }

    #[inline]
    pub fn get(&self, row: usize) -> bool {
        self.0[row / 64].load(Ordering::Relaxed) >> (row % 64) & 1 == 1
    }

    #[inline]
    pub fn set(&self, row: usize) {
        // Reading first lets the cores share the cache line.
        if !self.get(row) {
            self.0[row / 64].fetch_or(1 << (row % 64), Ordering::Relaxed);
        }
    }

    pub fn slice(&self, start: usize, len: usize) -> BooleanBuffer {
        BooleanBuffer::collect_bool(len, |row| self.get(start + row))
    }
}
