//! The operator, as the planner sees it.

use std::fmt;
use std::sync::{Arc, OnceLock};

use datafusion::arrow::datatypes::SchemaRef;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::common::{JoinType, Result, Statistics, internal_err};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::equivalence::{ProjectionMapping, join_equivalence_properties};
use datafusion::physical_expr::{Distribution, Partitioning, PhysicalExpr};
use datafusion::physical_expr_common::physical_expr::fmt_sql;
use datafusion::physical_plan::execution_plan::{EmissionType, SchedulingType};
use datafusion::physical_plan::joins::utils::{JoinFilter, build_join_schema};
use datafusion::physical_plan::metrics::{ExecutionPlanMetricsSet, MetricsSet};
use datafusion::physical_plan::projection::{
    EmbeddedProjection, ProjectionExec, try_embed_projection,
};
use datafusion::physical_plan::{
    ChildStats, DisplayAs, DisplayFormatType, ExecutionPlan, ExecutionPlanProperties,
    InputDistributionRequirements, PlanProperties, StatisticsArgs, apply_expression_roots,
};

use crate::condition::SpatialCondition;
use crate::gather::Output;
use crate::indexed::{Build, SharedBuild};
use crate::metrics::{BuildMetrics, ProbeMetrics};
use crate::stream::SpatialJoinStream;

/// An inner join on a spatial predicate.
///
/// The left input is read into one index, which every partition of the right input probes. Rows
/// come out in no particular order.
#[derive(Debug)]
pub struct SpatialJoinExec {
    indexed: Arc<dyn ExecutionPlan>,
    probe: Arc<dyn ExecutionPlan>,
    condition: Arc<SpatialCondition>,
    output: Arc<Output>,
    /// The output, among the columns of the indexed side followed by those of the probe side.
    projection: Vec<usize>,
    properties: Arc<PlanProperties>,
    build: OnceLock<SharedBuild>,
    metrics: ExecutionPlanMetricsSet,
}

impl SpatialJoinExec {
    /// `schema` is that of the projected columns. It is given, so that its metadata does not
    /// depend on which side is indexed.
    pub(crate) fn try_new(
        indexed: Arc<dyn ExecutionPlan>,
        probe: Arc<dyn ExecutionPlan>,
        condition: SpatialCondition,
        residual: Option<JoinFilter>,
        projection: Vec<usize>,
        schema: SchemaRef,
    ) -> Result<Self> {
        let (joined, sources) =
            build_join_schema(&indexed.schema(), &probe.schema(), &JoinType::Inner);
        let joined = Arc::new(joined);
        let equivalences = join_equivalence_properties(
            indexed.equivalence_properties().clone(),
            probe.equivalence_properties().clone(),
            &JoinType::Inner,
            Arc::clone(&joined),
            &[false, false],
            None,
            &[],
        )?
        .project(
            &ProjectionMapping::from_indices(&projection, &joined)?,
            Arc::clone(&schema),
        );
        let (emission, boundedness) = if indexed.boundedness().is_unbounded() {
            (EmissionType::Final, indexed.boundedness())
        } else {
            (probe.pipeline_behavior(), probe.boundedness())
        };
        let partitions =
            Partitioning::UnknownPartitioning(probe.output_partitioning().partition_count());
        let properties = PlanProperties::new(equivalences, partitions, emission, boundedness)
            .with_scheduling_type(SchedulingType::Cooperative);
        let columns = projection
            .iter()
            .map(|&column| sources[column].clone())
            .collect();
        Ok(Self {
            indexed,
            probe,
            condition: Arc::new(condition),
            output: Arc::new(Output {
                residual,
                columns,
                schema,
            }),
            projection,
            properties: Arc::new(properties),
            build: OnceLock::new(),
            metrics: ExecutionPlanMetricsSet::new(),
        })
    }

    /// The same join with no run-time state, as a recursive query needs for each round.
    fn rebuild(
        &self,
        [indexed, probe]: [Arc<dyn ExecutionPlan>; 2],
        projection: Vec<usize>,
        schema: SchemaRef,
    ) -> Result<Self> {
        let (condition, residual) = ((*self.condition).clone(), self.output.residual.clone());
        Self::try_new(indexed, probe, condition, residual, projection, schema)
    }
}

impl DisplayAs for SpatialJoinExec {
    fn fmt_as(&self, format: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        let is_tree = format == DisplayFormatType::TreeRender;
        let show = |expr: &Arc<dyn PhysicalExpr>| {
            if is_tree {
                fmt_sql(expr.as_ref()).to_string()
            } else {
                expr.to_string()
            }
        };
        let mut details = vec![
            format!("predicate={}", self.condition.describe(show)),
            format!("indexed={}", show(&self.condition.left.expr)),
        ];
        let residual = self.output.residual.iter();
        details.extend(residual.map(|residual| format!("filter={}", show(residual.expression()))));
        if is_tree {
            return writeln!(f, "{}", details.join("\n"));
        }
        let columns = self.output.schema.fields().iter().zip(&self.projection);
        let columns: Vec<_> = columns
            .map(|(field, index)| format!("{}@{index}", field.name()))
            .collect();
        write!(
            f,
            "SpatialJoinExec: join_type=Inner, {}, projection=[{}]",
            details.join(", "),
            columns.join(", ")
        )
    }
}

impl ExecutionPlan for SpatialJoinExec {
    fn name(&self) -> &str {
        "SpatialJoinExec"
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        &self.properties
    }

    fn children(&self) -> Vec<&Arc<dyn ExecutionPlan>> {
        vec![&self.indexed, &self.probe]
    }

    fn input_distribution_requirements(&self) -> InputDistributionRequirements {
        InputDistributionRequirements::new(vec![
            Distribution::SinglePartition,
            Distribution::UnspecifiedDistribution,
        ])
    }

    fn apply_expressions(
        &self,
        visit: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        let residual = self.output.residual.iter().map(JoinFilter::expression);
        apply_expression_roots(self.condition.arguments().chain(residual), visit)
    }

    // `replace_children` and `reset_state` lead here too.
    fn with_new_children(
        self: Arc<Self>,
        children: Vec<Arc<dyn ExecutionPlan>>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let Ok(children) = children.try_into() else {
            return internal_err!("SpatialJoinExec has two inputs");
        };
        Ok(Arc::new(self.rebuild(
            children,
            self.projection.clone(),
            self.schema(),
        )?))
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
        let build = self.build.get_or_init(|| {
            let build = Build {
                input: Arc::clone(&self.indexed),
                condition: Arc::clone(&self.condition),
                output: Arc::clone(&self.output),
                context: Arc::clone(&context),
                metrics: BuildMetrics::new(&self.metrics, partition),
            };
            build.share()
        });
        let batch_size = context.session_config().batch_size();
        Ok(Box::pin(SpatialJoinStream::new(
            build.clone(),
            self.probe.execute(partition, context)?,
            Arc::clone(&self.condition),
            Arc::clone(&self.output),
            batch_size,
            ProbeMetrics::new(&self.metrics, partition),
        )))
    }

    fn metrics(&self) -> Option<MetricsSet> {
        Some(self.metrics.clone_inner())
    }

    fn child_stats_requests(&self, partition: Option<usize>) -> Vec<ChildStats> {
        vec![ChildStats::Skip, ChildStats::At(partition)]
    }

    /// A probe row usually lies in about one of the indexed shapes.
    fn statistics_from_inputs(
        &self,
        inputs: &[Arc<Statistics>],
        _: &StatisticsArgs,
    ) -> Result<Arc<Statistics>> {
        let rows = inputs[1].num_rows.to_inexact();
        Ok(Arc::new(
            Statistics::new_unknown(&self.schema()).with_num_rows(rows),
        ))
    }
}

impl EmbeddedProjection for SpatialJoinExec {
    fn with_projection(&self, projection: Option<Vec<usize>>) -> Result<Self> {
        let columns = projection.unwrap_or_else(|| (0..self.projection.len()).collect());
        let schema = Arc::new(self.schema().project(&columns)?);
        let projection = columns
            .iter()
            .map(|&column| self.projection[column])
            .collect();
        self.rebuild(
            [Arc::clone(&self.indexed), Arc::clone(&self.probe)],
            projection,
            schema,
        )
    }
}
