//! One partition of a plan, as a plan of its own.

use std::sync::Arc;

use datafusion::arrow::datatypes::SchemaRef;
use datafusion::common::Result;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::streaming::{PartitionStream, StreamingTableExec};
use futures::{TryStreamExt, stream};

pub(crate) fn one_partition(
    plan: Arc<dyn ExecutionPlan>,
    number: usize,
) -> Result<Arc<dyn ExecutionPlan>> {
    let schema = plan.schema();
    let partition = Arc::new(Partition {
        schema: plan.schema(),
        plan,
        number,
    });
    Ok(Arc::new(StreamingTableExec::try_new(
        schema,
        vec![partition],
        None,
        [],
        false,
        None,
    )?))
}

#[derive(Debug)]
struct Partition {
    schema: SchemaRef,
    plan: Arc<dyn ExecutionPlan>,
    number: usize,
}

impl PartitionStream for Partition {
    fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    fn execute(&self, context: Arc<TaskContext>) -> SendableRecordBatchStream {
        let batches = stream::iter([self.plan.execute(self.number, context)]).try_flatten();
        Box::pin(RecordBatchStreamAdapter::new(
            Arc::clone(&self.schema),
            batches,
        ))
    }
}
