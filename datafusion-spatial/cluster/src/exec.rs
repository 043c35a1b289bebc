//! The operator that stands for the cluster in a session's plan.

use std::fmt;
use std::sync::{Arc, OnceLock};

use datafusion::arrow::array::{RecordBatch, RecordBatchOptions};
use datafusion::common::Result;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::{EquivalenceProperties, PhysicalExpr};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{DisplayAs, DisplayFormatType, ExecutionPlan, PlanProperties};
use futures::{StreamExt, TryStreamExt, stream};

use crate::connect::Scheduler;
use crate::job::Jobs;
use crate::operator::{only, properties};
use crate::{Plan, shuffle};

/// Has the cluster run its input, and gives the rows.
#[derive(Debug)]
pub struct ClusterExec {
    scheduler: Scheduler,
    input: Plan,
    /// Once it has run: its stages, which EXPLAIN ANALYZE shows in place of the input.
    stages: Arc<OnceLock<Vec<Plan>>>,
    properties: Arc<PlanProperties>,
}

impl ClusterExec {
    pub fn over(scheduler: Scheduler, input: Plan) -> Plan {
        Arc::new(Self {
            scheduler,
            properties: properties(EquivalenceProperties::new(input.schema()), 1),
            input,
            stages: Arc::default(),
        })
    }
}

impl DisplayAs for ClusterExec {
    fn fmt_as(&self, format: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        match format {
            DisplayFormatType::TreeRender => writeln!(f, "scheduler={}", self.scheduler),
            _ => write!(f, "ClusterExec: scheduler={}", self.scheduler),
        }
    }
}

impl ExecutionPlan for ClusterExec {
    fn name(&self) -> &str {
        "ClusterExec"
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        &self.properties
    }

    fn children(&self) -> Vec<&Plan> {
        (self.stages.get()).map_or(vec![&self.input], |stages| stages.iter().collect())
    }

    fn apply_expressions(
        &self,
        _: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        Ok(TreeNodeRecursion::Continue)
    }

    fn with_new_children(self: Arc<Self>, children: Vec<Plan>) -> Result<Plan> {
        let input = match self.stages.get() {
            Some(_) => Plan::clone(&self.input),
            None => only(children)?,
        };
        Ok(Self::over(self.scheduler.clone(), input))
    }

    fn execute(&self, _: usize, context: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let (input, stages) = (Plan::clone(&self.input), Arc::clone(&self.stages));
        let (mut jobs, schema) = (
            Jobs::new(self.scheduler.clone(), context, crate::codec::encode),
            self.schema(),
        );
        let run = async move {
            let plan = shuffle::settle(input, &mut jobs).await?;
            let batches = jobs.run(plan, "query").await;
            stages.set(jobs.stages).ok();
            batches
        };
        // The batches come without the tags that mark geometry.
        let batches = stream::once(run).try_flatten().map(move |batch| {
            let (_, columns, rows) = batch?.into_parts();
            let options = RecordBatchOptions::new().with_row_count(Some(rows));
            Ok(RecordBatch::try_new_with_options(
                Arc::clone(&schema),
                columns,
                &options,
            )?)
        });
        Ok(Box::pin(RecordBatchStreamAdapter::new(
            self.schema(),
            batches,
        )))
    }
}
