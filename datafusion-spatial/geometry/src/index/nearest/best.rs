//! The k best of the rows offered so far.
//!
//! Rows arrive in nearly the right order, so no heap is kept: they are appended, and the worse half
//! is dropped whenever there are twice as many as wanted.

use std::cmp::Ordering;

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Neighbour {
    pub distance: f64,
    pub row: u32,
}

#[derive(Default)]
pub(super) struct Best {
    found: Vec<Neighbour>,
    count: usize,
    reach: f64,
}

impl Best {
    /// `count` is not 0.
    #[inline]
    pub fn start(&mut self, count: usize, reach: f64) {
        self.found.clear();
        (self.count, self.reach) = (count, reach);
    }

    /// No row that is farther can be among the best.
    #[inline]
    pub fn reach(&self) -> f64 {
        self.reach
    }

    /// `rows` are in the order of `ties`.
    #[inline]
    pub fn offer(&mut self, distance: f64, rows: &[u32], ties: &impl Fn(u32, u32) -> Ordering) {
        if distance > self.reach {
            return;
        }
        let was_short = self.found.len() < self.count;
        for &row in rows.iter().take(self.count) {
            self.found.push(Neighbour { distance, row });
        }
        if self.found.len() / 2 >= self.count {
            self.found
                .select_nth_unstable_by(self.count - 1, order(ties));
            self.found.truncate(self.count);
        } else if !was_short || self.found.len() < self.count {
            return;
        }
        let distances = self.found.iter().map(|neighbour| neighbour.distance);
        self.reach = distances.fold(0.0, f64::max);
    }

    #[inline]
    pub fn finish(&mut self, ties: &impl Fn(u32, u32) -> Ordering) -> &[Neighbour] {
        self.found.sort_unstable_by(order(ties));
        self.found.truncate(self.count);
        &self.found
    }
}

#[inline]
fn order(ties: &impl Fn(u32, u32) -> Ordering) -> impl Fn(&Neighbour, &Neighbour) -> Ordering {
    |a, b| (a.distance.total_cmp(&b.distance)).then_with(|| ties(a.row, b.row))
}
