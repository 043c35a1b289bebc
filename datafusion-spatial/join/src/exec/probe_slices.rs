//! Sharing out a probe side of few rows.
//!
//! DataFusion deals whole batches to partitions. A few thousand detailed polygons are one batch,
//! yet may be seconds of work, for the join and for whatever is computed from its pairs.

use std::sync::Arc;

use datafusion::arrow::array::RecordBatch;
use datafusion::common::Result;
use datafusion::execution::TaskContext;
use datafusion::physical_plan::{ExecutionPlan, execute_stream};
use futures::lock::Mutex;
use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};

/// Fewer rows than this are not worth a task of their own.
pub(crate) const MIN_SLICE_ROWS: usize = 16;

/// Slices differ in cost, so each thread should get several.
const SLICES_PER_THREAD: usize = 8;

/// All the rows of an input, in slices that go to whichever thread asks next.
pub(crate) struct SharedInput(Mutex<BoxStream<'static, Result<RecordBatch>>>);

impl SharedInput {
    /// The input starts when it is first read.
    pub fn new(input: Arc<dyn ExecutionPlan>, context: Arc<TaskContext>, threads: usize) -> Self {
        let batches = stream::once(async move { execute_stream(input, context) }).try_flatten();
        let slices = batches.map_ok(move |batch| stream::iter(slices_for(batch, threads)).map(Ok));
        Self(Mutex::new(slices.try_flatten().fuse().boxed()))
    }

    pub fn reader(&self) -> BoxStream<'_, Result<RecordBatch>> {
        let next = move |()| async move { Some((self.0.lock().await.next().await?, ())) };
        stream::unfold((), next).boxed()
    }
}

/// A batch, cut up to keep `threads` busy.
pub(crate) fn slices_for(batch: RecordBatch, threads: usize) -> impl Iterator<Item = RecordBatch> {
    let step = batch.num_rows().div_ceil(SLICES_PER_THREAD * threads);
    slices(batch, step.max(MIN_SLICE_ROWS))
}

/// Consecutive slices of at most `step` rows.
pub(crate) fn slices(batch: RecordBatch, step: usize) -> impl Iterator<Item = RecordBatch> {
    let rows = batch.num_rows();
    (0..rows)
        .step_by(step)
        .map(move |start| batch.slice(start, step.min(rows - start)))
}
