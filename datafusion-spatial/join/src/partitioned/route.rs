//! The second pass: copying each stored row to the partitions that its box meets.

use std::sync::{Arc, Mutex, PoisonError};

use datafusion::arrow::array::{ArrayRef, AsArray, Float64Array, RecordBatch, UInt64Array};
use datafusion::arrow::compute::interleave_record_batch;
use datafusion::arrow::datatypes::{DataType, Field, Float64Type, Schema, SchemaRef, UInt64Type};
use datafusion::common::Result;
use datafusion::common::utils::memory::RecordBatchMemoryCounter;
use datafusion::execution::memory_pool::MemoryReservation;
use datafusion_spatial_geometry::Xy;
use datafusion_spatial_geometry::index::partitioning::Partitioning;
use futures::TryStreamExt;
use futures::stream::BoxStream;

use super::SIDES;
use crate::exec::sink::Pace;
use crate::plan::JoinPlan;
use datafusion_spatial_common::spill::{SpillBuffer, SpillSpace, Spilled};

/// The columns that follow the working ones in a partition.
#[derive(Clone, Copy)]
pub(super) struct Labels<'a> {
    /// A row's position in its input.
    pub numbers: &'a [u64],
    xs: &'a [f64],
    ys: &'a [f64],
}

impl<'a> Labels<'a> {
    pub fn of(columns: &'a [ArrayRef]) -> Self {
        let from_end = |place: usize| &columns[columns.len() - place];
        Self {
            numbers: from_end(3).as_primitive::<UInt64Type>().values(),
            xs: from_end(2).as_primitive::<Float64Type>().values(),
            ys: from_end(1).as_primitive::<Float64Type>().values(),
        }
    }

    /// The lower left corner of a row's box.
    #[inline]
    pub fn corner(&self, row: u32) -> Xy {
        Xy {
            x: self.xs[row as usize],
            y: self.ys[row as usize],
        }
    }
}

/// Routes one side. Several tasks may share it.
pub(super) struct Router {
    plan: Arc<JoinPlan>,
    scheme: Arc<Partitioning>,
    side: usize,
    schema: SchemaRef,
    batch_size: usize,
    writers: Vec<Mutex<SpillBuffer>>,
}

/// Rows wait here so that each partition gets batches of a fair size.
struct Waiting {
    batches: Vec<RecordBatch>,
    /// The batch and the row, for each partition.
    rows: Vec<Vec<(usize, usize)>>,
    counter: RecordBatchMemoryCounter,
}

impl Router {
    pub fn new(
        plan: &Arc<JoinPlan>,
        scheme: &Arc<Partitioning>,
        side: usize,
        storage: &SpillSpace,
        batch_size: usize,
    ) -> Self {
        let labels = [
            ("number", DataType::UInt64),
            ("x", DataType::Float64),
            ("y", DataType::Float64),
        ];
        let mut fields = plan.layouts[side].schema.fields().to_vec();
        fields.extend(labels.map(|(name, data_type)| Arc::new(Field::new(name, data_type, false))));
        Self {
            plan: Arc::clone(plan),
            scheme: Arc::clone(scheme),
            side,
            schema: Arc::new(Schema::new(fields)),
            batch_size,
            writers: (0..scheme.count())
                .map(|_| Mutex::new(storage.buffer()))
                .collect(),
        }
    }

    /// Routes rows numbered from `first`, holding no more than about `max_bytes` of them.
    pub async fn route(
        &self,
        mut input: BoxStream<'static, Result<RecordBatch>>,
        mut first: u64,
        reservation: MemoryReservation,
        max_bytes: usize,
    ) -> Result<()> {
        let mut waiting = Waiting {
            batches: Vec::new(),
            rows: vec![Vec::new(); self.writers.len()],
            counter: RecordBatchMemoryCounter::new(),
        };
        let mut pace = Pace::start();
        while let Some(rows) = input.try_next().await? {
            let bytes = self.add(&rows, first, &mut waiting)?;
            first += rows.num_rows() as u64;
            if reservation.try_grow(bytes).is_err() || reservation.size() > max_bytes {
                self.write(&mut waiting, &mut pace).await?;
                reservation.free();
            }
            pace.keep().await;
        }
        self.write(&mut waiting, &mut pace).await
    }

    /// Gives the bytes that the rows take while they wait.
    fn add(&self, rows: &RecordBatch, first: u64, waiting: &mut Waiting) -> Result<usize> {
        let (values, len) = (self.plan.values(self.side, rows)?, rows.num_rows());
        let (mut xs, mut ys) = (Vec::with_capacity(len), Vec::with_capacity(len));
        let (mut partitions, mut copies) = (Vec::new(), 0);
        for (row, number) in (0..len).zip(first..) {
            let envelope = values.envelope(&self.plan.condition.terms, row)?;
            self.scheme
                .route(SIDES[self.side], &envelope, number, &mut partitions);
            for &partition in &partitions {
                waiting.rows[partition].push((waiting.batches.len(), row));
            }
            copies += partitions.len();
            xs.push(envelope.min.x);
            ys.push(envelope.min.y);
        }
        let mut columns = rows.columns().to_vec();
        columns.push(Arc::new(UInt64Array::from_iter_values(
            first..first + len as u64,
        )));
        columns.extend([xs, ys].map(|values| Arc::new(Float64Array::from(values)) as ArrayRef));
        let labelled = RecordBatch::try_new(Arc::clone(&self.schema), columns)?;
        let bytes = waiting.counter.count_batch(&labelled) + copies * size_of::<(usize, usize)>();
        waiting.batches.push(labelled);
        Ok(bytes)
    }

    async fn write(&self, waiting: &mut Waiting, pace: &mut Pace) -> Result<()> {
        let batches: Vec<_> = waiting.batches.iter().collect();
        for (rows, writer) in waiting.rows.iter_mut().zip(&self.writers) {
            for rows in std::mem::take(rows).chunks(self.batch_size) {
                // The rows are in order, so they span only some of the batches.
                let (low, high) = (rows[0].0, rows[rows.len() - 1].0);
                let rows: Vec<_> = rows
                    .iter()
                    .map(|&(batch, row)| (batch - low, row))
                    .collect();
                let batch = interleave_record_batch(&batches[low..=high], &rows)?;
                writer
                    .lock()
                    .unwrap_or_else(PoisonError::into_inner)
                    .push(batch)?;
                pace.keep().await;
            }
        }
        waiting.batches.clear();
        waiting.counter = RecordBatchMemoryCounter::new();
        Ok(())
    }

    /// The rows of each partition.
    pub fn finish(&self, storage: &SpillSpace) -> Result<Vec<Spilled>> {
        let finish = |writer: &Mutex<SpillBuffer>| {
            let mut writer = writer.lock().unwrap_or_else(PoisonError::into_inner);
            std::mem::replace(&mut *writer, storage.buffer()).finish()
        };
        self.writers.iter().map(finish).collect()
    }
}
