//! DataFusion's own sort, which spills.

use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};

use arrow_schema::{SchemaRef, SortOptions};
use datafusion::common::{Result, internal_datafusion_err};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::expressions::Column;
use datafusion::physical_expr::{LexOrdering, PhysicalSortExpr};
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::sorts::sort::SortExec;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::streaming::{PartitionStream, StreamingTableExec};
use datafusion_spatial_common::spill::{Batches, memory_limit};
use futures::{StreamExt, stream};

/// A merge holds several batches of each run, so the pool must have room for many.
pub const BATCHES_IN_POOL: usize = 128;

fn sort_context(context: &TaskContext, batch_rows: usize) -> Arc<TaskContext> {
    let mut config = context.session_config().clone().with_batch_size(batch_rows);
    if let Some(limit) = memory_limit(context) {
        let for_merging = &mut config.options_mut().execution.sort_spill_reservation_bytes;
        *for_merging = (limit / 8).min(*for_merging);
    }
    let sorting = TaskContext::default().with_session_config(config);
    Arc::new(sorting.with_runtime(context.runtime_env()))
}

/// The sort's input, which can be read once.
pub struct Keyed {
    pub schema: SchemaRef,
    pub batches: Mutex<Option<Batches>>,
}

impl Keyed {
    pub fn sorted(
        self,
        columns: &[usize],
        context: &TaskContext,
        batch_rows: usize,
    ) -> Result<SendableRecordBatchStream> {
        let schema = Arc::clone(&self.schema);
        let order = columns.iter().map(|&index| {
            let column = Column::new(schema.field(index).name(), index);
            PhysicalSortExpr::new(Arc::new(column), SortOptions::new(false, false))
        });
        let order = LexOrdering::new(order).ok_or_else(|| internal_datafusion_err!("no key"))?;
        let rows = vec![Arc::new(self) as _];
        let source = StreamingTableExec::try_new(schema, rows, None, [], false, None)?;
        SortExec::new(order, Arc::new(source)).execute(0, sort_context(context, batch_rows))
    }
}

impl fmt::Debug for Keyed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Keyed")
    }
}

impl PartitionStream for Keyed {
    fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    fn execute(&self, _: Arc<TaskContext>) -> SendableRecordBatchStream {
        let mut batches = self.batches.lock().unwrap_or_else(PoisonError::into_inner);
        let batches = batches.take().unwrap_or_else(|| {
            stream::iter([Err(internal_datafusion_err!("the rows were read twice"))]).boxed()
        });
        let schema = Arc::clone(&self.schema);
        Box::pin(RecordBatchStreamAdapter::new(schema, batches))
    }
}
