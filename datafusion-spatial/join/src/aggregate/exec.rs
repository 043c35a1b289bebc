//! The operator that stands in for a partial aggregate.

use std::fmt;
use std::sync::Arc;

use datafusion::arrow::array::{Array, AsArray, RecordBatch, new_null_array};
use datafusion::arrow::datatypes::UInt32Type;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::common::{Result, internal_err};
use datafusion::execution::memory_pool::{MemoryConsumer, MemoryReservation};
use datafusion::execution::{SendableRecordBatchStream, TaskContext, async_try_stream};
use datafusion::physical_expr::PhysicalExpr;
use datafusion::physical_plan::metrics::{
    BaselineMetrics, ExecutionPlanMetricsSet, MetricsSet, RecordOutput,
};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{
    DisplayAs, DisplayFormatType, ExecutionPlan, PlanProperties, apply_expression_roots,
};
use futures::TryStreamExt;

use super::groups::{Aggregation, Groups};

/// Its input ends with the columns of the keys, as dictionaries of the indexed rows.
#[derive(Debug)]
pub(super) struct SpatialAggregateExec {
    input: Arc<dyn ExecutionPlan>,
    aggregation: Arc<Aggregation>,
    properties: Arc<PlanProperties>,
    metrics: ExecutionPlanMetricsSet,
}

impl SpatialAggregateExec {
    pub fn new(
        input: Arc<dyn ExecutionPlan>,
        aggregation: Arc<Aggregation>,
        properties: Arc<PlanProperties>,
    ) -> Self {
        Self {
            input,
            aggregation,
            properties,
            metrics: ExecutionPlanMetricsSet::new(),
        }
    }
}

/// One partition's work.
struct Run<'a> {
    aggregation: &'a Aggregation,
    matched: Groups<'a>,
    /// The one group of the probe rows that an outer join pads with NULLs.
    padded: Groups<'a>,
    memory: MemoryReservation,
}

impl<'a> Run<'a> {
    fn new(aggregation: &'a Aggregation, memory: MemoryReservation) -> Self {
        let of_nulls = || {
            let fields = aggregation.key_columns.fields().iter();
            let nulls = fields.map(|field| new_null_array(field.data_type(), 1));
            Groups::new(aggregation, nulls.collect())
        };
        Self {
            aggregation,
            matched: of_nulls(),
            padded: of_nulls(),
            memory,
        }
    }

    /// Gives the groups that cannot be kept any longer.
    fn add(&mut self, pairs: &RecordBatch) -> Result<Vec<RecordBatch>> {
        let first_key = pairs.num_columns() - self.aggregation.key_columns.fields().len();
        let keys = pairs.columns()[first_key..].iter();
        let keys = Vec::from_iter(keys.map(|own| own.as_dictionary::<UInt32Type>()));
        let (rows, mut done) = (keys[0].keys(), Vec::new());
        // The join never puts padded rows in a batch with others.
        if rows.null_count() > 0 {
            self.padded.add(pairs, &vec![0; rows.len()])?;
        } else {
            let indexed = Vec::from_iter(keys.iter().map(|own| Arc::clone(own.values())));
            if !self.matched.are_of(&indexed) {
                done.push(self.matched.drain()?);
                self.matched = Groups::new(self.aggregation, indexed);
            }
            self.matched.add(pairs, rows.values())?;
        }
        if self.memory.try_resize(self.memory_size()).is_err() {
            done.extend(self.drain()?);
            // What is left is small beside the index, which may have taken the whole pool.
            self.memory.resize(self.memory_size());
        }
        Ok(done)
    }

    fn drain(&mut self) -> Result<Vec<RecordBatch>> {
        Ok(vec![self.matched.drain()?, self.padded.drain()?])
    }

    fn memory_size(&self) -> usize {
        self.matched.memory_size() + self.padded.memory_size()
    }
}

impl DisplayAs for SpatialAggregateExec {
    fn fmt_as(&self, format: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        let Aggregation {
            keys,
            aggregates,
            output,
            ..
        } = self.aggregation.as_ref();
        let keys = output.fields()[..keys.len()].iter();
        let keys = Vec::from_iter(keys.map(|own| own.name().as_str())).join(", ");
        let calls = Vec::from_iter(aggregates.iter().map(|own| own.call.name())).join(", ");
        match format {
            DisplayFormatType::TreeRender => writeln!(f, "group_by={keys}\naggr={calls}"),
            _ => write!(f, "SpatialAggregateExec: gby=[{keys}], aggr=[{calls}]"),
        }
    }
}

impl ExecutionPlan for SpatialAggregateExec {
    fn name(&self) -> &str {
        "SpatialAggregateExec"
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        &self.properties
    }

    fn children(&self) -> Vec<&Arc<dyn ExecutionPlan>> {
        vec![&self.input]
    }

    fn benefits_from_input_partitioning(&self) -> Vec<bool> {
        vec![false]
    }

    fn apply_expressions(
        &self,
        visit: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        let aggregates = self.aggregation.aggregates.iter();
        let arguments = aggregates.flat_map(|own| own.arguments.iter().chain(&own.filter));
        apply_expression_roots(self.aggregation.keys.iter().chain(arguments), visit)
    }

    fn with_new_children(
        self: Arc<Self>,
        children: Vec<Arc<dyn ExecutionPlan>>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let Ok([input]) = <[_; 1]>::try_from(children) else {
            return internal_err!("SpatialAggregateExec has one input");
        };
        let (aggregation, properties) =
            (Arc::clone(&self.aggregation), Arc::clone(&self.properties));
        Ok(Arc::new(Self::new(input, aggregation, properties)))
    }

    fn execute(
        &self,
        partition: usize,
        context: Arc<TaskContext>,
    ) -> Result<SendableRecordBatchStream> {
        let memory = MemoryConsumer::new(format!("SpatialAggregateExec[{partition}]"));
        let memory = memory.with_can_spill(true).register(context.memory_pool());
        let batch_size = context.session_config().batch_size().max(1);
        let mut input = self.input.execute(partition, context)?;
        let aggregation = Arc::clone(&self.aggregation);
        let metrics = BaselineMetrics::new(&self.metrics, partition);
        let batches = async_try_stream(move |mut emitter| async move {
            let mut run = Run::new(&aggregation, memory);
            loop {
                let pairs = input.try_next().await?;
                let timer = metrics.elapsed_compute().timer();
                let done = match &pairs {
                    Some(pairs) => run.add(pairs)?,
                    None => run.drain()?,
                };
                timer.done();
                for groups in done {
                    for start in (0..groups.num_rows()).step_by(batch_size) {
                        let batch = groups.slice(start, batch_size.min(groups.num_rows() - start));
                        emitter.emit(batch.record_output(&metrics)).await;
                    }
                }
                if pairs.is_none() {
                    return Ok(());
                }
            }
        });
        Ok(Box::pin(RecordBatchStreamAdapter::new(
            self.schema(),
            batches,
        )))
    }

    fn metrics(&self) -> Option<MetricsSet> {
        Some(self.metrics.clone_inner())
    }
}
