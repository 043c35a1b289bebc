//! An unseen wrapper around a plan's top operator.

use std::fmt;
use std::sync::Arc;

use datafusion::arrow::datatypes::SchemaRef;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::common::{Result, Statistics};
use datafusion::config::ConfigOptions;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::{OrderingRequirements, PhysicalExprRef, PhysicalSortExpr};
use datafusion::physical_plan::execution_plan::{CardinalityEffect, InvariantLevel};
use datafusion::physical_plan::filter_pushdown::{
    ChildPushdownResult, FilterDescription, FilterPushdownPhase, FilterPushdownPropagation,
};
use datafusion::physical_plan::metrics::MetricsSet;
use datafusion::physical_plan::projection::ProjectionExec;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{
    ChildStats, ChildrenPropertiesMode, DisplayAs, DisplayFormatType, ExecutionPlan,
    InputDistributionRequirements, PlanProperties, ReplaceChildrenOptions, SortOrderPushdownResult,
    StatisticsArgs,
};
use datafusion_spatial_common::panics::{catch, catch_in_stream};
use datafusion_spatial_functions::Constants;

type Plan = Arc<dyn ExecutionPlan>;

const RUNNING: &str = "the query";

/// Makes a panic the query's error: DataFusion passes those of its tasks up to here. It prints,
/// downcasts and serializes as the operator inside, and optimizes as it too, since a table may
/// give such a plan as its scan.
#[derive(Debug)]
pub(super) struct Root {
    pub plan: Plan,
    pub constants: Constants,
}

impl Root {
    fn around(&self, plan: Plan) -> Plan {
        let constants = self.constants.clone();
        Arc::new(Self { plan, constants })
    }

    fn around_some(&self, plan: Option<Plan>) -> Option<Plan> {
        plan.map(|plan| self.around(plan))
    }
}

impl DisplayAs for Root {
    fn fmt_as(&self, format: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        self.plan.fmt_as(format, f)
    }
}

impl ExecutionPlan for Root {
    fn execute(
        &self,
        partition: usize,
        context: Arc<TaskContext>,
    ) -> Result<SendableRecordBatchStream> {
        let batches = catch(RUNNING, || self.plan.execute(partition, context))?;
        Ok(Box::pin(RecordBatchStreamAdapter::new(
            batches.schema(),
            catch_in_stream(RUNNING, batches),
        )))
    }

    fn reset_state(self: Arc<Self>) -> Result<Plan> {
        self.constants.forget();
        Ok(self.around(Arc::clone(&self.plan).reset_state()?))
    }

    fn downcast_delegate(&self) -> Option<&dyn ExecutionPlan> {
        Some(self.plan.as_ref())
    }

    fn name(&self) -> &str {
        self.plan.name()
    }

    fn schema(&self) -> SchemaRef {
        self.plan.schema()
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        self.plan.properties()
    }

    fn children(&self) -> Vec<&Plan> {
        self.plan.children()
    }

    fn replace_children(
        self: Arc<Self>,
        children: Vec<Plan>,
        options: ReplaceChildrenOptions,
    ) -> Result<Plan> {
        Ok(self.around(Arc::clone(&self.plan).replace_children(children, options)?))
    }

    fn with_new_children(self: Arc<Self>, children: Vec<Plan>) -> Result<Plan> {
        let options = ReplaceChildrenOptions::new(ChildrenPropertiesMode::Recompute);
        self.replace_children(children, options)
    }

    fn apply_expressions(
        &self,
        visit: &mut dyn FnMut(&PhysicalExprRef) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        self.plan.apply_expressions(visit)
    }

    fn dynamic_expressions_produced(&self) -> Vec<PhysicalExprRef> {
        self.plan.dynamic_expressions_produced()
    }

    fn check_invariants(&self, level: InvariantLevel) -> Result<()> {
        self.plan.check_invariants(level)
    }

    fn metrics(&self) -> Option<MetricsSet> {
        self.plan.metrics()
    }

    fn child_stats_requests(&self, partition: Option<usize>) -> Vec<ChildStats> {
        self.plan.child_stats_requests(partition)
    }

    fn statistics_from_inputs(
        &self,
        inputs: &[Arc<Statistics>],
        args: &StatisticsArgs,
    ) -> Result<Arc<Statistics>> {
        self.plan.statistics_from_inputs(inputs, args)
    }

    #[expect(deprecated, reason = "a host may still call it")]
    fn partition_statistics(&self, partition: Option<usize>) -> Result<Arc<Statistics>> {
        self.plan.partition_statistics(partition)
    }

    fn input_distribution_requirements(&self) -> InputDistributionRequirements {
        self.plan.input_distribution_requirements()
    }

    fn required_input_ordering(&self) -> Vec<Option<OrderingRequirements>> {
        self.plan.required_input_ordering()
    }

    fn maintains_input_order(&self) -> Vec<bool> {
        self.plan.maintains_input_order()
    }

    fn benefits_from_input_partitioning(&self) -> Vec<bool> {
        self.plan.benefits_from_input_partitioning()
    }

    fn cardinality_effect(&self) -> CardinalityEffect {
        self.plan.cardinality_effect()
    }

    fn supports_limit_pushdown(&self) -> bool {
        self.plan.supports_limit_pushdown()
    }

    fn fetch(&self) -> Option<usize> {
        self.plan.fetch()
    }

    fn with_fetch(&self, limit: Option<usize>) -> Option<Plan> {
        self.around_some(self.plan.with_fetch(limit))
    }

    fn with_preserve_order(&self, preserves_order: bool) -> Option<Plan> {
        self.around_some(self.plan.with_preserve_order(preserves_order))
    }

    fn with_new_state(&self, state: Arc<dyn std::any::Any + Send + Sync>) -> Option<Plan> {
        self.around_some(self.plan.with_new_state(state))
    }

    fn repartitioned(&self, partitions: usize, config: &ConfigOptions) -> Result<Option<Plan>> {
        Ok(self.around_some(self.plan.repartitioned(partitions, config)?))
    }

    fn try_swapping_with_projection(&self, projection: &ProjectionExec) -> Result<Option<Plan>> {
        Ok(self.around_some(self.plan.try_swapping_with_projection(projection)?))
    }

    fn try_pushdown_sort(
        &self,
        order: &[PhysicalSortExpr],
    ) -> Result<SortOrderPushdownResult<Plan>> {
        (self.plan.try_pushdown_sort(order)?).try_map(|plan| Ok(self.around(plan)))
    }

    fn gather_filters_for_pushdown(
        &self,
        phase: FilterPushdownPhase,
        filters: Vec<PhysicalExprRef>,
        config: &ConfigOptions,
    ) -> Result<FilterDescription> {
        self.plan
            .gather_filters_for_pushdown(phase, filters, config)
    }

    fn handle_child_pushdown_result(
        &self,
        phase: FilterPushdownPhase,
        result: ChildPushdownResult,
        config: &ConfigOptions,
    ) -> Result<FilterPushdownPropagation<Plan>> {
        let mut outcome = (self.plan).handle_child_pushdown_result(phase, result, config)?;
        outcome.updated_node = self.around_some(outcome.updated_node);
        Ok(outcome)
    }
}
