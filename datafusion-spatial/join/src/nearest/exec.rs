//! The nearest-neighbour operator, as the planner sees it.

use std::fmt;
use std::sync::Arc;

use datafusion::arrow::datatypes::SchemaRef;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::common::{Result, Statistics, internal_err};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::{Distribution, EquivalenceProperties, Partitioning, PhysicalExpr};
use datafusion::physical_expr_common::physical_expr::fmt_sql;
use datafusion::physical_plan::execution_plan::{EmissionType, SchedulingType};
use datafusion::physical_plan::metrics::{ExecutionPlanMetricsSet, MetricsSet};
use datafusion::physical_plan::projection::{
    EmbeddedProjection, ProjectionExec, try_embed_projection,
};
use datafusion::physical_plan::{
    ChildStats, DisplayAs, DisplayFormatType, ExecutionPlan, ExecutionPlanProperties,
    InputDistributionRequirements, PlanProperties, StatisticsArgs, apply_expression_roots,
};

use super::NearestSearch;
use super::build::{Build, SharedNeighbours};
use super::stream::Worker;
use crate::exec::metrics::{BuildMetrics, ProbeMetrics};
use crate::exec::shared_once::SharedOnce;

/// Pairs each query with its nearest neighbours. To users it is a form of `SpatialJoinExec`.
#[derive(Debug)]
pub(crate) struct NearestJoinExec {
    /// The neighbours, then the queries.
    pub inputs: [Arc<dyn ExecutionPlan>; 2],
    pub(crate) search: Arc<NearestSearch>,
    /// The output, among the columns of the queries followed by those of the neighbours.
    pub(crate) columns: Vec<usize>,
    properties: Arc<PlanProperties>,
    neighbours: SharedOnce<SharedNeighbours>,
    metrics: ExecutionPlanMetricsSet,
}

impl NearestJoinExec {
    pub(crate) fn new(
        inputs: [Arc<dyn ExecutionPlan>; 2],
        search: Arc<NearestSearch>,
        columns: Vec<usize>,
        schema: SchemaRef,
    ) -> Self {
        let [neighbours, queries] = &inputs;
        let (emission, boundedness) = match neighbours.boundedness() {
            endless if endless.is_unbounded() => (EmissionType::Final, endless),
            _ => (queries.pipeline_behavior(), queries.boundedness()),
        };
        let properties = PlanProperties::new(
            EquivalenceProperties::new(schema),
            Partitioning::UnknownPartitioning(queries.output_partitioning().partition_count()),
            emission,
            boundedness,
        );
        Self {
            inputs,
            search,
            columns,
            properties: Arc::new(properties.with_scheduling_type(SchedulingType::Cooperative)),
            neighbours: SharedOnce::new(),
            metrics: ExecutionPlanMetricsSet::new(),
        }
    }

    pub fn with_inputs(&self, inputs: [Arc<dyn ExecutionPlan>; 2]) -> Self {
        let (search, columns) = (Arc::clone(&self.search), self.columns.clone());
        Self::new(inputs, search, columns, self.schema())
    }
}

impl DisplayAs for NearestJoinExec {
    fn fmt_as(&self, format: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        if format == DisplayFormatType::TreeRender {
            let parts = self
                .search
                .describe(|expr| fmt_sql(expr.as_ref()).to_string());
            return writeln!(f, "{}", parts.join("\n"));
        }
        let (parts, schema) = (self.search.describe(ToString::to_string), self.schema());
        let names: Vec<_> = schema
            .fields()
            .iter()
            .map(|field| field.name().as_str())
            .collect();
        let (name, parts, names) = (self.name(), parts.join(", "), names.join(", "));
        write!(f, "{name}: {parts}, projection=[{names}]")
    }
}

impl ExecutionPlan for NearestJoinExec {
    fn name(&self) -> &str {
        "SpatialJoinExec"
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        &self.properties
    }

    fn children(&self) -> Vec<&Arc<dyn ExecutionPlan>> {
        self.inputs.iter().collect()
    }

    fn input_distribution_requirements(&self) -> InputDistributionRequirements {
        let [neighbours, queries] = [
            Distribution::SinglePartition,
            Distribution::UnspecifiedDistribution,
        ];
        InputDistributionRequirements::new(vec![neighbours, queries])
    }

    fn apply_expressions(
        &self,
        visit: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        apply_expression_roots(self.search.expressions(), visit)
    }

    // `reset_state` leads here too, so each round of a recursive query builds its own index.
    fn with_new_children(
        self: Arc<Self>,
        children: Vec<Arc<dyn ExecutionPlan>>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let Ok(inputs) = children.try_into() else {
            return internal_err!("a nearest-neighbour join has two inputs");
        };
        Ok(Arc::new(self.with_inputs(inputs)))
    }

    fn try_swapping_with_projection(
        &self,
        projection: &ProjectionExec,
    ) -> Result<Option<Arc<dyn ExecutionPlan>>> {
        try_embed_projection(projection, self)
    }

    fn execute(
        &self,
        partition: usize,
        context: Arc<TaskContext>,
    ) -> Result<SendableRecordBatchStream> {
        let [neighbours, queries] = &self.inputs;
        let partitions = queries.output_partitioning().partition_count();
        let neighbours = self.neighbours.take(partition, partitions, || {
            let build = Build {
                input: Arc::clone(neighbours),
                search: Arc::clone(&self.search),
                context: Arc::clone(&context),
                metrics: BuildMetrics::new(&self.metrics, partition),
            };
            build.share()
        });
        let source = |&column: &usize| self.search.sources[column];
        let worker = Worker {
            search: Arc::clone(&self.search),
            queries: Arc::clone(queries),
            number: partition,
            columns: self.columns.iter().map(source).collect(),
            schema: self.schema(),
            context,
            metrics: ProbeMetrics::new(&self.metrics, partition),
        };
        Ok(worker.into_stream(neighbours))
    }

    fn metrics(&self) -> Option<MetricsSet> {
        Some(self.metrics.clone_inner())
    }

    fn child_stats_requests(&self, partition: Option<usize>) -> Vec<ChildStats> {
        vec![ChildStats::Skip, ChildStats::At(partition)]
    }

    fn statistics_from_inputs(
        &self,
        inputs: &[Arc<Statistics>],
        _: &StatisticsArgs,
    ) -> Result<Arc<Statistics>> {
        // The count may come from a subquery that has not run yet.
        let each = self.search.ranks().map_or(1, |ranks| ranks.len());
        let rows = inputs[1].num_rows.map(|rows| rows.saturating_mul(each));
        let statistics = Statistics::new_unknown(&self.schema()).with_num_rows(rows.to_inexact());
        Ok(Arc::new(statistics))
    }
}

impl EmbeddedProjection for NearestJoinExec {
    fn with_projection(&self, projection: Option<Vec<usize>>) -> Result<Self> {
        let kept = projection.unwrap_or_else(|| (0..self.columns.len()).collect());
        Ok(Self::new(
            self.inputs.clone(),
            Arc::clone(&self.search),
            kept.iter().map(|&column| self.columns[column]).collect(),
            Arc::new(self.schema().project(&kept)?),
        ))
    }
}
