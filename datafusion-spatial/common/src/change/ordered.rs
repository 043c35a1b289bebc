//! A statement's changes, in the order of their addresses, with the new rows last.

use std::sync::Arc;

use datafusion::arrow::array::{Array, AsArray, BooleanArray, Int64Array, RecordBatch};
use datafusion::arrow::compute::{concat_batches, filter_record_batch};
use datafusion::arrow::datatypes::{Int64Type, SchemaRef};
use datafusion::common::{Result, exec_err, internal_err};
use datafusion::execution::memory_pool::MemoryConsumer;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use futures::{StreamExt, TryStreamExt};

use super::{Change, Patch};
use crate::key_sort::{Held, hold};
use crate::sort::sort_by_columns;
use crate::spill::{Batches, memory_limit};

/// In the place of a new row's address.
const NEW: i64 = i64::MAX;

pub struct Changes {
    change: Arc<Change>,
    table: SchemaRef,
    sorted: Batches,
    /// The rest of the batch that came last.
    pending: RecordBatch,
    last_address: Option<i64>,
    count: u64,
}

pub(super) fn addresses_of(changes: &RecordBatch) -> &[i64] {
    changes.column(0).as_primitive::<Int64Type>().values()
}

fn with_every_address(rows: RecordBatch) -> Result<RecordBatch> {
    if rows.column(0).null_count() == 0 {
        return Ok(rows);
    }
    let (schema, mut columns, _) = rows.into_parts();
    let addresses = columns[0].as_primitive::<Int64Type>().iter();
    let addresses = Int64Array::from_iter_values(addresses.map(|own| own.unwrap_or(NEW)));
    columns[0] = Arc::new(addresses);
    Ok(RecordBatch::try_new(schema, columns)?)
}

impl Changes {
    pub(super) async fn in_order(
        rows: SendableRecordBatchStream,
        change: &Arc<Change>,
        table: &SchemaRef,
        context: &Arc<TaskContext>,
    ) -> Result<Self> {
        let schema = rows.schema();
        let rows = rows.map(|batch| with_every_address(batch?)).boxed();
        let for_writing = MemoryConsumer::new("ChangeRows").register(context.memory_pool());
        let sorted = match hold(rows, "ChangeRows", context).await? {
            Held::All(rows) => {
                let keys = |batch: &RecordBatch| {
                    Ok(addresses_of(batch).iter().map(|&own| own as u64).collect())
                };
                rows.sort(keys, context).await?
            }
            Held::TooMany(rows) => {
                // The sort takes all that it finds.
                for_writing
                    .try_grow(memory_limit(context).unwrap_or(0) / 3)
                    .ok();
                let rows = Box::pin(RecordBatchStreamAdapter::new(Arc::clone(&schema), rows));
                sort_by_columns(rows, &[0], 1, context).await?.boxed()
            }
        };
        let mut changes = Self {
            change: Arc::clone(change),
            table: Arc::clone(table),
            sorted: sorted.fuse().boxed(),
            pending: RecordBatch::new_empty(schema),
            last_address: None,
            count: 0,
        };
        changes.is_empty().await?;
        drop(for_writing);
        Ok(changes)
    }

    /// How many rows are changed, once all have been taken.
    pub(super) fn count(&self) -> u64 {
        self.count
    }

    pub(super) async fn is_empty(&mut self) -> Result<bool> {
        while self.pending.num_rows() == 0 {
            match self.sorted.try_next().await? {
                Some(batch) => self.pending = self.without_repeats(batch)?,
                None => return Ok(true),
            }
            self.count += self.pending.num_rows() as u64;
        }
        Ok(false)
    }

    fn without_repeats(&mut self, batch: RecordBatch) -> Result<RecordBatch> {
        let is_first = |&own: &i64| self.last_address.replace(own) != Some(own) || own == NEW;
        let firsts = BooleanArray::from(Vec::from_iter(addresses_of(&batch).iter().map(is_first)));
        match self.change.if_repeated {
            _ if firsts.false_count() == 0 => Ok(batch),
            Some(error) => exec_err!("{error}"),
            None => Ok(filter_record_batch(&batch, &firsts)?),
        }
    }

    /// Of the next row of the table that is changed.
    pub async fn next_address(&mut self) -> Result<Option<i64>> {
        self.is_empty().await?;
        let next = addresses_of(&self.pending).first();
        Ok(next.copied().filter(|&own| own != NEW))
    }

    /// Takes the changes of the rows before an address.
    pub async fn before(&mut self, end: i64) -> Result<Patch> {
        let mut taken = Vec::new();
        while self.next_address().await?.is_some_and(|next| next < end) {
            let count = addresses_of(&self.pending).partition_point(|&own| own < end);
            taken.push(self.take(count));
        }
        let rows = concat_batches(self.pending.schema_ref(), &taken)?;
        Ok(Patch::new(rows, &self.change, &self.table))
    }

    /// Some of the new rows, with the table's columns. All other changes must have been taken.
    pub async fn next_inserted(&mut self) -> Result<Option<RecordBatch>> {
        if self.next_address().await?.is_some() {
            return internal_err!("a change is of a row that the table does not have");
        }
        match self.pending.num_rows() {
            0 => Ok(None),
            count => Patch::new(self.take(count), &self.change, &self.table)
                .inserted()
                .map(Some),
        }
    }

    fn take(&mut self, count: usize) -> RecordBatch {
        let rest = self.pending.slice(count, self.pending.num_rows() - count);
        std::mem::replace(&mut self.pending, rest).slice(0, count)
    }
}
