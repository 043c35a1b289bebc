//! The part of an `ExecutionPlan` that this crate's small operators have in common.

use std::any::Any;
use std::fmt;
use std::sync::Arc;

use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::datatypes::SchemaRef;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::common::{Result, internal_err};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::{EquivalenceProperties, PhysicalExpr};
use datafusion::physical_plan::execution_plan::{Boundedness, EmissionType};
use datafusion::physical_plan::metrics::MetricsSet;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{
    DisplayAs, DisplayFormatType, ExecutionPlan, ExecutionPlanProperties, Partitioning,
    PlanProperties,
};
use futures::stream::BoxStream;

use crate::Plan;

pub type Batches = BoxStream<'static, Result<RecordBatch>>;

/// What is done to each partition of one input.
pub trait Step: Any + fmt::Debug + Send + Sync {
    fn name(&self) -> &'static str;

    fn details(&self) -> String;

    fn schema(&self, input: SchemaRef) -> SchemaRef;

    fn run(self: Arc<Self>, input: SendableRecordBatchStream, output: SchemaRef)
    -> Result<Batches>;

    fn metrics(&self) -> Option<MetricsSet> {
        None
    }
}

#[derive(Debug)]
pub struct StepExec {
    step: Arc<dyn Step>,
    pub input: Plan,
    properties: Arc<PlanProperties>,
}

impl StepExec {
    pub fn over(step: Arc<dyn Step>, input: Plan) -> Plan {
        let partitions = input.output_partitioning().partition_count();
        let properties = properties(
            EquivalenceProperties::new(step.schema(input.schema())),
            partitions,
        );
        Arc::new(Self {
            step,
            input,
            properties,
        })
    }

    /// The step of a plan, if it is one of that kind, and its input.
    pub fn of<S: Step>(plan: &Plan) -> Option<(&S, &Plan)> {
        let exec = plan.downcast_ref::<Self>()?;
        Some((
            (exec.step.as_ref() as &dyn Any).downcast_ref()?,
            &exec.input,
        ))
    }
}

pub fn properties(equivalences: EquivalenceProperties, partitions: usize) -> Arc<PlanProperties> {
    let partitioning = Partitioning::UnknownPartitioning(partitions);
    Arc::new(PlanProperties::new(
        equivalences,
        partitioning,
        EmissionType::Incremental,
        Boundedness::Bounded,
    ))
}

pub fn only(children: Vec<Plan>) -> Result<Plan> {
    match <[_; 1]>::try_from(children) {
        Ok([input]) => Ok(input),
        Err(children) => internal_err!("an operator with one input was given {}", children.len()),
    }
}

impl DisplayAs for StepExec {
    fn fmt_as(&self, format: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        match format {
            DisplayFormatType::TreeRender => {
                writeln!(f, "{}", self.step.details().replace(", ", "\n"))
            }
            _ => write!(f, "{}: {}", self.name(), self.step.details()),
        }
    }
}

impl ExecutionPlan for StepExec {
    fn name(&self) -> &str {
        self.step.name()
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        &self.properties
    }

    fn children(&self) -> Vec<&Plan> {
        vec![&self.input]
    }

    fn apply_expressions(
        &self,
        _: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        Ok(TreeNodeRecursion::Continue)
    }

    fn with_new_children(self: Arc<Self>, children: Vec<Plan>) -> Result<Plan> {
        Ok(Self::over(Arc::clone(&self.step), only(children)?))
    }

    fn execute(
        &self,
        partition: usize,
        context: Arc<TaskContext>,
    ) -> Result<SendableRecordBatchStream> {
        let input = self.input.execute(partition, context)?;
        let batches = Arc::clone(&self.step).run(input, self.schema())?;
        Ok(Box::pin(RecordBatchStreamAdapter::new(
            self.schema(),
            batches,
        )))
    }

    fn metrics(&self) -> Option<MetricsSet> {
        self.step.metrics()
    }
}
