//! A stream of batches as the input of one of DataFusion's operators.

use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};

use datafusion::arrow::datatypes::SchemaRef;
use datafusion::common::{Result, internal_datafusion_err};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::LexOrdering;
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::streaming::{PartitionStream, StreamingTableExec};
use futures::{StreamExt, stream};

use crate::spill::Batches;

/// A plan of one partition, which can be run once. `order` is that of the batches, if they have one.
pub fn once_source(
    schema: SchemaRef,
    batches: Batches,
    order: Option<LexOrdering>,
) -> Result<Arc<dyn ExecutionPlan>> {
    let partition = Arc::new(Once {
        schema: Arc::clone(&schema),
        batches: Mutex::new(Some(batches)),
    });
    let source = StreamingTableExec::try_new(schema, vec![partition], None, order, false, None)?;
    Ok(Arc::new(source))
}

struct Once {
    schema: SchemaRef,
    batches: Mutex<Option<Batches>>,
}

impl fmt::Debug for Once {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Once")
    }
}

impl PartitionStream for Once {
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
