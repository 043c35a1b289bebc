//! Sorting by ordinary columns, in the same room as along a curve.

use std::sync::{Arc, Mutex};

use datafusion::common::Result;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion_spatial_common::spill::memory_limit;
use futures::{StreamExt, TryStreamExt, future, stream};

use super::compact;
use super::spilling::{BATCHES_IN_POOL, Keyed};

/// Ascending, with NULLs last.
pub async fn sort_by_columns(
    input: SendableRecordBatchStream,
    columns: &[usize],
    context: &Arc<TaskContext>,
) -> Result<SendableRecordBatchStream> {
    let schema = input.schema();
    let mut batch_rows = context.session_config().batch_size();
    let mut batches = (input.try_filter(|batch| future::ready(batch.num_rows() > 0))).boxed();
    if let Some(bytes) = memory_limit(context).map(|limit| limit / BATCHES_IN_POOL) {
        let first = batches.try_next().await?;
        if let Some(first) = &first {
            batch_rows = batch_rows.min(compact::rows_within(first, bytes)?);
        }
        let pieces = stream::iter(first.map(Ok))
            .chain(batches)
            .map(move |batch| {
                let batch = batch?;
                let pieces = compact::pieces(&batch, compact::rows_within(&batch, bytes)?);
                Ok(stream::iter(pieces.collect::<Vec<_>>())) as Result<_>
            });
        batches = pieces.try_flatten().boxed();
    }
    let batches = Mutex::new(Some(batches));
    Keyed { schema, batches }.sorted(columns, context, batch_rows)
}
