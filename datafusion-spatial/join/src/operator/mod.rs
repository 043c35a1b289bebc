//! The operator, as the planner sees it.

mod explain;
mod hints;
mod strategy;
mod stream;

pub use hints::HINT_SEARCH;

use std::sync::Arc;

use datafusion::arrow::datatypes::{DataType, Field, Schema};
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::common::{JoinSide, JoinType, Result, Statistics, internal_err};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::equivalence::{ProjectionMapping, join_equivalence_properties};
use datafusion::physical_expr::{Distribution, EquivalenceProperties, Partitioning, PhysicalExpr};
use datafusion::physical_plan::execution_plan::{EmissionType, SchedulingType};
use datafusion::physical_plan::joins::utils::{JoinFilter, build_join_schema};
use datafusion::physical_plan::metrics::{ExecutionPlanMetricsSet, MetricsSet};
use datafusion::physical_plan::projection::{
    EmbeddedProjection, ProjectionExec, try_embed_projection,
};
use datafusion::physical_plan::{
    ChildStats, ExecutionPlan, ExecutionPlanProperties, InputDistributionRequirements,
    PlanProperties, StatisticsArgs, apply_expression_roots,
};
use datafusion_spatial_common::JoinMode;

use crate::exec::build::job::Build;
use crate::exec::metrics::{BuildMetrics, ProbeMetrics};
use crate::exec::one_partition::one_partition;
use crate::exec::shared_once::SharedOnce;
use crate::exec::worker::Worker;
use crate::plan::JoinPlan;
use crate::plan::condition::{INDEXED, PROBE, SpatialCondition};
use crate::plan::output::Output;
use datafusion_spatial_pruning::ProbeRegion;
use strategy::SharedBuild;

/// A join of any type on a spatial predicate.
///
/// The left input is read into one index, which every partition of the right input probes. If it
/// does not fit in memory, both are partitioned by place. Rows come out in no particular order.
#[derive(Debug)]
pub struct SpatialJoinExec {
    pub(crate) inputs: [Arc<dyn ExecutionPlan>; 2],
    pub(crate) plan: Arc<JoinPlan>,
    pub(crate) mode: JoinMode,
    pub(crate) sharing: Sharing,
    pub(crate) probe_region: ProbeRegion,
    properties: Arc<PlanProperties>,
    build: SharedOnce<SharedBuild>,
    metrics: ExecutionPlanMetricsSet,
}

/// What the output partitions of a join have in common.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Sharing {
    Index,
    /// There are so many, and they also share out the probe rows among themselves.
    Spread(usize),
    /// Each joins its own partition of both inputs, which a cluster has shuffled by place.
    Nothing,
}

impl Sharing {
    fn spread(self) -> Option<usize> {
        match self {
            Self::Spread(partitions) => Some(partitions),
            _ => None,
        }
    }
}

impl SpatialJoinExec {
    pub(crate) fn try_new(
        inputs: [Arc<dyn ExecutionPlan>; 2],
        condition: SpatialCondition,
        output: Output,
        mode: JoinMode,
        sharing: Sharing,
    ) -> Result<Self> {
        let [indexed, probe] = &inputs;
        let (emission, boundedness) = match output.singles(INDEXED) {
            _ if indexed.boundedness().is_unbounded() => {
                (EmissionType::Final, indexed.boundedness())
            }
            Some(_) if output.has_pairs() => (EmissionType::Both, probe.boundedness()),
            Some(_) => (EmissionType::Final, probe.boundedness()),
            None => (probe.pipeline_behavior(), probe.boundedness()),
        };
        let partitions = sharing
            .spread()
            .unwrap_or(probe.output_partitioning().partition_count());
        let properties = PlanProperties::new(
            equivalences(&inputs, &output)?,
            Partitioning::UnknownPartitioning(partitions),
            emission,
            boundedness,
        )
        .with_scheduling_type(SchedulingType::Cooperative);
        let plan = JoinPlan::new(condition, output, [indexed.schema(), probe.schema()])?;
        Ok(Self {
            inputs,
            plan: Arc::new(plan),
            mode,
            sharing,
            probe_region: ProbeRegion::default(),
            properties: Arc::new(properties),
            build: SharedOnce::new(),
            metrics: ExecutionPlanMetricsSet::new(),
        })
    }

    /// The same join with no run-time state, as a recursive query needs for each round.
    fn rebuild(&self, inputs: [Arc<dyn ExecutionPlan>; 2], output: Output) -> Result<Self> {
        let condition = self.plan.condition.clone();
        Ok(Self {
            probe_region: self.probe_region.clone(),
            ..Self::try_new(inputs, condition, output, self.mode, self.sharing)?
        })
    }

    /// The same join with only some of its columns: those copied, then indexed ones as dictionaries.
    pub(crate) fn with_dictionaries(&self, copied: &[usize], numbered: &[usize]) -> Result<Self> {
        let mut output = self.plan.output.project(&[copied, numbered].concat())?;
        let mut fields = output.schema.fields().to_vec();
        for field in &mut fields[copied.len()..] {
            let values = field.data_type().clone();
            *field = Arc::new(Field::new_dictionary(
                field.name(),
                DataType::UInt32,
                values,
                true,
            ));
        }
        (output.schema, output.dictionaries) = (Arc::new(Schema::new(fields)), numbered.len());
        self.rebuild(self.inputs.clone(), output)
    }

    fn build_for(&self, partition: usize, context: &Arc<TaskContext>) -> SharedBuild {
        let partitions = self.properties.partitioning.partition_count();
        self.build.take(partition, partitions, || {
            let build = Build {
                inputs: self.inputs.clone(),
                plan: Arc::clone(&self.plan),
                mode: self.mode,
                spread: self.sharing.spread(),
                probe_region: self.probe_region.clone(),
                context: Arc::clone(context),
                metrics: BuildMetrics::new(&self.metrics, partition),
                all_metrics: self.metrics.clone(),
            };
            build.share()
        })
    }
}

/// The output's place among the columns of the indexed side, those of the probe side, and a mark.
pub(crate) fn projection(inputs: &[Arc<dyn ExecutionPlan>; 2], output: &Output) -> Vec<usize> {
    let [indexed, probe] = inputs.each_ref().map(|input| input.schema().fields().len());
    let places = output.columns.iter().map(|column| match column.side {
        JoinSide::Left => column.index,
        JoinSide::Right => indexed + column.index,
        JoinSide::None => indexed + probe,
    });
    places.collect()
}

fn equivalences(
    inputs: &[Arc<dyn ExecutionPlan>; 2],
    output: &Output,
) -> Result<EquivalenceProperties> {
    let schema = Arc::clone(&output.schema);
    if output.join_type != JoinType::Inner || output.dictionaries > 0 {
        return Ok(EquivalenceProperties::new(schema));
    }
    let [indexed, probe] = inputs;
    let joined =
        Arc::new(build_join_schema(&indexed.schema(), &probe.schema(), &JoinType::Inner).0);
    let mapping = ProjectionMapping::from_indices(&projection(inputs, output), &joined)?;
    let equivalences = join_equivalence_properties(
        indexed.equivalence_properties().clone(),
        probe.equivalence_properties().clone(),
        &JoinType::Inner,
        joined,
        &[false, false],
        None,
        &[],
    )?;
    Ok(equivalences.project(&mapping, schema))
}

impl ExecutionPlan for SpatialJoinExec {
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
        InputDistributionRequirements::new(vec![
            match self.sharing {
                Sharing::Nothing => Distribution::UnspecifiedDistribution,
                _ => Distribution::SinglePartition,
            },
            Distribution::UnspecifiedDistribution,
        ])
    }

    fn benefits_from_input_partitioning(&self) -> Vec<bool> {
        vec![false, self.sharing == Sharing::Index]
    }

    fn apply_expressions(
        &self,
        visit: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        let filters = self.plan.output.filters().map(JoinFilter::expression);
        apply_expression_roots(self.plan.condition.expressions().chain(filters), visit)
    }

    // `replace_children` and `reset_state` lead here too.
    fn with_new_children(
        self: Arc<Self>,
        children: Vec<Arc<dyn ExecutionPlan>>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let Ok(children) = children.try_into() else {
            return internal_err!("SpatialJoinExec has two inputs");
        };
        Ok(Arc::new(self.rebuild(children, self.plan.output.clone())?))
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
        if self.sharing == Sharing::Nothing {
            let [indexed, probe] = self
                .inputs
                .clone()
                .map(|input| one_partition(input, partition));
            let (condition, output) = (self.plan.condition.clone(), self.plan.output.clone());
            let mut own = Self::try_new(
                [indexed?, probe?],
                condition,
                output,
                self.mode,
                Sharing::Index,
            )?;
            own.metrics = self.metrics.clone();
            return own.execute(0, context);
        }
        let build = self.build_for(partition, &context);
        let worker = Worker {
            plan: Arc::clone(&self.plan),
            probe: Arc::clone(&self.inputs[PROBE]),
            number: partition,
            is_spread: self.sharing.spread().is_some(),
            context,
            metrics: ProbeMetrics::new(&self.metrics, partition),
        };
        Ok(worker.into_stream(build))
    }

    fn metrics(&self) -> Option<MetricsSet> {
        Some(self.metrics.clone_inner())
    }

    fn child_stats_requests(&self, partition: Option<usize>) -> Vec<ChildStats> {
        vec![ChildStats::At(None), ChildStats::At(partition)]
    }

    /// A probe row usually lies in about one of the indexed shapes.
    fn statistics_from_inputs(
        &self,
        inputs: &[Arc<Statistics>],
        _: &StatisticsArgs,
    ) -> Result<Arc<Statistics>> {
        let output = &self.plan.output;
        let [indexed, probe] = [INDEXED, PROBE].map(|side| inputs[side].num_rows.to_inexact());
        let rows = match output.singles(INDEXED) {
            Some(_) if output.has_pairs() => indexed.max(&probe),
            Some(_) => indexed,
            None => probe,
        };
        Ok(Arc::new(
            Statistics::new_unknown(&self.schema()).with_num_rows(rows),
        ))
    }
}

impl EmbeddedProjection for SpatialJoinExec {
    fn with_projection(&self, projection: Option<Vec<usize>>) -> Result<Self> {
        let output = match projection {
            Some(kept) => self.plan.output.project(&kept)?,
            None => self.plan.output.clone(),
        };
        self.rebuild(self.inputs.clone(), output)
    }
}
