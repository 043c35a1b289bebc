//! DataFusion's own sort, which spills, in batches that are small enough for the memory limit.

use std::sync::Arc;

use datafusion::arrow::compute::SortOptions;
use datafusion::arrow::datatypes::{Schema, SchemaRef};
use datafusion::common::Result;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::expressions::Column;
use datafusion::physical_expr::{LexOrdering, PhysicalSortExpr};
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::sorts::sort::SortExec;
use futures::{StreamExt, TryStreamExt, future, stream};

use crate::compact;
use crate::once_source::once_source;
use crate::pool_share::PoolShare;
use crate::spill::{Batches, memory_limit};

/// A merge holds several batches of each run, so the pool must have room for many.
pub const BATCHES_IN_POOL: usize = 128;

/// Ascending, with NULLs last. `None` without a column.
pub fn order_of(schema: &Schema, columns: &[usize]) -> Option<LexOrdering> {
    LexOrdering::new(columns.iter().map(|&index| {
        let column = Column::new(schema.field(index).name(), index);
        PhysicalSortExpr::new(Arc::new(column), SortOptions::new(false, false))
    }))
}

/// In the [`order_of`] the columns. `sorts` is how many run at once.
pub async fn sort_by_columns(
    input: SendableRecordBatchStream,
    columns: &[usize],
    sorts: usize,
    context: &Arc<TaskContext>,
) -> Result<SendableRecordBatchStream> {
    let schema = input.schema();
    let mut batch_rows = context.session_config().batch_size();
    let mut batches = (input.try_filter(|batch| future::ready(batch.num_rows() > 0))).boxed();
    if let Some(bytes) = memory_limit(context).map(|limit| limit / BATCHES_IN_POOL / sorts) {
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
    sort_pieces(schema, batches, columns, sorts, context, batch_rows)
}

/// As [`sort_by_columns`], for batches that have been cut to about `batch_rows` already.
pub fn sort_pieces(
    schema: SchemaRef,
    batches: Batches,
    columns: &[usize],
    sorts: usize,
    context: &TaskContext,
    batch_rows: usize,
) -> Result<SendableRecordBatchStream> {
    let mut config = context.session_config().clone().with_batch_size(batch_rows);
    let mut runtime = Arc::unwrap_or_clone(context.runtime_env());
    if let Some(limit) = memory_limit(context) {
        let for_merging = &mut config.options_mut().execution.sort_spill_reservation_bytes;
        *for_merging = (limit / 8 / sorts).min(*for_merging);
        // Batches that it joins are cut again once sorted, and each cut then counts all their text.
        let joined = &mut config.options_mut().execution.sort_in_place_threshold_bytes;
        *joined = (limit / BATCHES_IN_POOL / sorts).min(*joined);
        if sorts > 1 && runtime.disk_manager.tmp_files_enabled() {
            runtime.memory_pool = Arc::new(PoolShare::of_one_in(sorts, runtime.memory_pool, limit));
        }
    }
    let sorting = TaskContext::default().with_session_config(config);
    let sorting = Arc::new(sorting.with_runtime(Arc::new(runtime)));
    let order = order_of(&schema, columns);
    let source = once_source(schema, batches, None)?;
    match order {
        Some(order) => SortExec::new(order, source).execute(0, sorting),
        None => source.execute(0, sorting),
    }
}
