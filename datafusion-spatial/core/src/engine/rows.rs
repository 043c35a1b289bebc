//! The result of a statement.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::datatypes::{Schema, SchemaRef};
use datafusion::common::plan_err;
use datafusion::dataframe::DataFrame;
use datafusion::execution::SendableRecordBatchStream;
use datafusion::physical_plan::execution_plan::EmissionType;
use datafusion::physical_plan::{ExecutionPlan, ExecutionPlanProperties, execute_stream};
use datafusion_spatial_geometry::cancel::checkpoint;
use datafusion_spatial_types::nested::holds_spatial;
use futures::{Stream, StreamExt};

use super::error::{Guard, Result};
use super::progress::Running;

/// A stream of batches. Dropping it stops the statement.
pub struct Rows {
    batches: SendableRecordBatchStream,
    schema: SchemaRef,
    is_endless: bool,
    guard: Guard,
    /// Its metrics say how far it has come.
    _plan: Arc<dyn ExecutionPlan>,
}

impl Rows {
    pub(super) async fn start(
        frame: DataFrame,
        guard: Guard,
        running: &Running,
    ) -> datafusion::common::Result<Self> {
        let plan = frame.create_physical_plan().await?;
        // The optimizer passes over a constant that was cancelled, as over any that fails.
        checkpoint();
        let is_endless = plan.boundedness().is_unbounded();
        if is_endless && plan.pipeline_behavior() == EmissionType::Final {
            return plan_err!("the query needs all of a source that never ends");
        }
        // The logical plan has the spatial types, and the physical one the others after coercion.
        let (logical, physical) = (frame.schema().fields(), plan.schema());
        let fields = physical.fields().iter().enumerate().map(|(index, field)| {
            let spatial = logical.get(index).filter(|own| holds_spatial(own));
            Arc::clone(spatial.unwrap_or(field))
        });
        running.start(&plan);
        Ok(Self {
            schema: Arc::new(Schema::new(Vec::from_iter(fields))),
            batches: execute_stream(Arc::clone(&plan), Arc::new(frame.task_ctx()))?,
            _plan: plan,
            is_endless,
            guard,
        })
    }

    /// The columns. Take spatial types from here: a batch's own schema may have lost their tags.
    pub fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    /// Whether the rows come from a source that never ends.
    pub fn is_endless(&self) -> bool {
        self.is_endless
    }
}

impl Stream for Rows {
    type Item = Result<RecordBatch>;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        let next = self.batches.poll_next_unpin(context);
        next.map_err(|cause| self.guard.error(cause))
    }
}
