//! The operator that holds a partition's rows, and has them aggregated a few groups at a time.

use std::fmt;
use std::sync::Arc;

use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::common::{Result, internal_err};
use datafusion::execution::memory_pool::MemoryConsumer;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::{LexOrdering, PhysicalExprRef};
use datafusion::physical_plan::aggregates::{AggregateExec, AggregateMode};
use datafusion::physical_plan::metrics::{
    BaselineMetrics, ExecutionPlanMetricsSet, MetricsSet, RecordOutput,
};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{
    DisplayAs, DisplayFormatType, ExecutionPlan, ExecutionPlanProperties, PlanProperties,
};
use datafusion_spatial_common::compact;
use datafusion_spatial_common::once_source::once_source;
use datafusion_spatial_common::sort::{order_of, sort_by_columns};
use datafusion_spatial_common::spill::{Batches, memory_limit};
use futures::{StreamExt, TryStreamExt, stream};

use super::Plan;
use super::buckets::Buckets;

/// The rows of all partitions may take this part of the memory limit before they are sorted instead.
/// One bucket may have them all, and its aggregate copies them twice.
const HELD_PARTS: usize = 4;

#[derive(Debug, Clone)]
pub(super) struct GatherExec {
    /// It gives the result, over the same input. It never runs itself.
    stock: Arc<AggregateExec>,
    /// The positions of the keys in the input.
    keys: Vec<usize>,
    properties: Arc<PlanProperties>,
    metrics: ExecutionPlanMetricsSet,
}

impl GatherExec {
    pub fn new(stock: AggregateExec, keys: Vec<usize>, properties: Arc<PlanProperties>) -> Self {
        Self {
            stock: Arc::new(stock),
            keys,
            properties,
            metrics: ExecutionPlanMetricsSet::new(),
        }
    }

    fn stock_over(&self, mode: AggregateMode, input: Plan) -> Result<AggregateExec> {
        let stock = &self.stock;
        let (calls, filters) = (stock.aggr_expr().to_vec(), stock.filter_expr().to_vec());
        let keys = stock.group_expr().clone();
        AggregateExec::try_new(mode, keys, calls, filters, input, stock.input_schema())
    }

    fn aggregate(
        &self,
        rows: Batches,
        order: Option<LexOrdering>,
        context: &Arc<TaskContext>,
    ) -> Result<SendableRecordBatchStream> {
        let source = once_source(self.stock.input().schema(), rows, order)?;
        (self.stock_over(AggregateMode::Single, source)?).execute(0, Arc::clone(context))
    }

    async fn groups(
        self,
        mut input: SendableRecordBatchStream,
        context: Arc<TaskContext>,
    ) -> Result<Batches> {
        let partitions = self.stock.input().output_partitioning().partition_count();
        let budget = memory_limit(&context).map_or(usize::MAX, |all| all / HELD_PARTS / partitions);
        let memory = MemoryConsumer::new("GatherExec").register(context.memory_pool());
        let (mut held, mut fits) = (Vec::new(), true);
        while fits && let Some(batch) = input.try_next().await? {
            let (batch, bytes) = compact::for_keeping(batch)?;
            fits = memory.size() + bytes <= budget && memory.try_grow(bytes).is_ok();
            held.push(batch);
        }
        if !fits {
            // Given sorted rows, DataFusion's aggregate hands on each group as soon as it is whole.
            drop(memory);
            let schema = input.schema();
            let order = order_of(&schema, &self.keys);
            let all =
                RecordBatchStreamAdapter::new(schema, stream::iter(held).map(Ok).chain(input));
            let sorted = sort_by_columns(Box::pin(all), &self.keys, partitions, &context).await?;
            return Ok(self.aggregate(sorted.boxed(), order, &context)?.boxed());
        }
        let buckets = Buckets::new(held, &self.keys)?;
        let groups = stream::iter(0..buckets.count).map(move |bucket| {
            let _reserved_until_the_last = &memory;
            let rows = buckets.rows_of(bucket, context.session_config().batch_size())?;
            self.aggregate(stream::iter(rows).map(Ok).boxed(), None, &context)
        });
        Ok(groups.try_flatten().boxed())
    }
}

impl DisplayAs for GatherExec {
    fn fmt_as(&self, format: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        if !matches!(format, DisplayFormatType::TreeRender) {
            f.write_str("GatherExec: ")?;
        }
        self.stock.fmt_as(format, f)
    }
}

impl ExecutionPlan for GatherExec {
    fn name(&self) -> &str {
        "GatherExec"
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        &self.properties
    }

    fn children(&self) -> Vec<&Plan> {
        vec![self.stock.input()]
    }

    fn apply_expressions(
        &self,
        visit: &mut dyn FnMut(&PhysicalExprRef) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        self.stock.apply_expressions(visit)
    }

    fn with_new_children(self: Arc<Self>, children: Vec<Plan>) -> Result<Plan> {
        let Ok([input]) = <[_; 1]>::try_from(children) else {
            return internal_err!("GatherExec has one input");
        };
        let stock = self.stock_over(*self.stock.mode(), input)?;
        let properties = Arc::clone(&self.properties);
        Ok(Arc::new(Self::new(stock, self.keys.clone(), properties)))
    }

    fn execute(
        &self,
        partition: usize,
        context: Arc<TaskContext>,
    ) -> Result<SendableRecordBatchStream> {
        let input = (self.stock.input()).execute(partition, Arc::clone(&context))?;
        let metrics = BaselineMetrics::new(&self.metrics, partition);
        let groups = stream::once(self.clone().groups(input, context)).try_flatten();
        let groups = groups.map_ok(move |batch| batch.record_output(&metrics));
        Ok(Box::pin(RecordBatchStreamAdapter::new(
            self.schema(),
            groups,
        )))
    }

    fn metrics(&self) -> Option<MetricsSet> {
        Some(self.metrics.clone_inner())
    }
}
