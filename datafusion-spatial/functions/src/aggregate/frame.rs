//! Aggregates over a moving window frame, which rows enter at one end and leave at the other.

use std::collections::VecDeque;

use datafusion::arrow::array::{ArrayRef, AsArray};
use datafusion::common::{Result, ScalarValue, internal_err};
use datafusion::logical_expr::Accumulator;
use datafusion_spatial_types::nested::only_value;

use super::accumulator::ShapeAccumulator;
use super::gathered::Record;

/// Up to this many rows, combining them all is as quick as combining partial results.
const FEW_ROWS: usize = 8;

/// The rows of a frame, whose total takes about three combinations a row however long the frame is:
/// the [queue of two stacks](https://doi.org/10.1145/3093742.3093925).
#[derive(Debug, Default)]
pub(super) struct Queue<T> {
    rows: VecDeque<T>,
    /// For each of the oldest rows, the total from it to the last of them. The oldest is on top.
    front: Vec<T>,
    /// The total of so many of the rows after those.
    back: (T, usize),
}

impl<T: Default> Queue<T> {
    pub fn push(&mut self, row: T) {
        self.rows.push_back(row);
    }

    pub fn drop_oldest(&mut self, count: usize) {
        self.rows.drain(..count.min(self.rows.len()));
        match self.front.len().checked_sub(count) {
            Some(left) => self.front.truncate(left),
            None => (self.front, self.back) = Default::default(),
        }
    }

    /// A result of `combine` must be able to stand in for its inputs, and the default for none.
    pub fn total(&mut self, combine: impl Fn(&[&T]) -> Result<T>) -> Result<T> {
        if self.front.is_empty() {
            self.back = Default::default();
            for row in self.rows.iter().rev() {
                let total = combine(&Vec::from_iter([row].into_iter().chain(self.front.last())))?;
                self.front.push(total);
            }
        }
        let new = self.rows.range(self.front.len() + self.back.1..);
        if new.len() > 0 {
            let total = combine(&Vec::from_iter([&self.back.0].into_iter().chain(new)))?;
            self.back = (total, self.rows.len() - self.front.len());
        }
        let halves = self.front.last().into_iter().chain([&self.back.0]);
        combine(&Vec::from_iter(halves))
    }

    /// The rows and the partial results.
    pub fn held(&self) -> impl Iterator<Item = &T> {
        self.rows.iter().chain(&self.front).chain([&self.back.0])
    }
}

/// The two parts of a [`Record`], or `None` for a row that does not count.
type Row = Option<(Vec<u8>, Vec<u8>)>;

#[derive(Debug)]
pub(super) struct ShapeFrame {
    /// It holds no rows, and only combines them.
    combiner: ShapeAccumulator,
    queue: Queue<Row>,
}

impl ShapeFrame {
    pub fn new(combiner: ShapeAccumulator) -> Self {
        let queue = Queue::default();
        Self { combiner, queue }
    }
}

fn result_of<'a>(
    combiner: &ShapeAccumulator,
    rows: impl Iterator<Item = &'a Row>,
) -> Result<ArrayRef> {
    let records = rows.flatten().map(|(key, wkb)| Record { key, wkb });
    combiner.results_of(std::iter::once(records))
}

impl Accumulator for ShapeFrame {
    fn update_batch(&mut self, columns: &[ArrayRef]) -> Result<()> {
        self.combiner.check_size(&columns[0])?;
        let mut rows = vec![None; columns[0].len()];
        (self.combiner).for_each_record(columns, None, |row, Record { key, wkb }| {
            rows[row] = Some((key.to_vec(), wkb.to_vec()));
        })?;
        rows.into_iter().for_each(|row| self.queue.push(row));
        Ok(())
    }

    fn retract_batch(&mut self, columns: &[ArrayRef]) -> Result<()> {
        self.queue.drop_oldest(columns[0].len());
        Ok(())
    }

    fn supports_retract_batch(&self) -> bool {
        true
    }

    fn evaluate(&mut self) -> Result<ScalarValue> {
        if !self.combiner.is_reducible || self.queue.rows.len() <= FEW_ROWS {
            return only_value(&result_of(&self.combiner, self.queue.rows.iter())?);
        }
        let total = self.queue.total(|rows| {
            let result = result_of(&self.combiner, rows.iter().copied())?;
            let wkb = result.as_binary_view().iter().flatten().next();
            Ok(wkb.map(|wkb| (Vec::new(), wkb.to_vec())))
        })?;
        Ok(ScalarValue::BinaryView(total.map(|(_, wkb)| wkb)))
    }

    fn state(&mut self) -> Result<Vec<ScalarValue>> {
        internal_err!("a window frame has no partial state")
    }

    fn merge_batch(&mut self, _: &[ArrayRef]) -> Result<()> {
        internal_err!("a window frame has no partial state")
    }

    fn size(&self) -> usize {
        let bytes = |row: &Row| row.as_ref().map_or(0, |(key, wkb)| key.len() + wkb.len());
        let rows = self.queue.held().map(|row| size_of::<Row>() + bytes(row));
        size_of::<Self>() + rows.sum::<usize>()
    }
}
