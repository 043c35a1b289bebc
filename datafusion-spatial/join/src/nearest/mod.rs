//! The nearest-neighbour join.
//!
//! In a logical plan it is a plain join, with the queries on the left and a marker for its filter.
//! DataFusion plans that as a nested loop, which the first physical rule replaces.

mod build;
mod exec;
mod keys;
pub(crate) mod marker;
mod neighbours;
mod pairs;
mod probe;
mod search;
mod stream;

use std::sync::Arc;

use datafusion::common::Result;
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode};
use datafusion::config::ConfigOptions;
use datafusion::physical_optimizer::PhysicalOptimizerRule;
use datafusion::physical_plan::joins::NestedLoopJoinExec;
use datafusion::physical_plan::repartition::RepartitionExec;
use datafusion::physical_plan::{ExecutionPlan, ExecutionPlanProperties, Partitioning};
use datafusion_spatial_common::SpatialOptions;

pub(crate) use exec::NearestJoinExec;
pub(crate) use marker::{Request, Rules, Unmeasured, distance_placeholder, is_marker};
pub(crate) use search::NearestSearch;

/// Puts the operator in place of each nested loop that has the marker.
#[derive(Debug)]
pub struct NearestJoinRule;

impl PhysicalOptimizerRule for NearestJoinRule {
    fn optimize(
        &self,
        plan: Arc<dyn ExecutionPlan>,
        config: &ConfigOptions,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let uses_index = SpatialOptions::of(config).enable_join;
        plan.transform_up(|plan| {
            let Some(join) = plan.downcast_ref::<NestedLoopJoinExec>() else {
                return Ok(Transformed::no(plan));
            };
            let Some(search) = NearestSearch::of(join, uses_index)? else {
                return Ok(Transformed::no(plan));
            };
            let columns = match join.projection().as_deref() {
                Some(columns) => columns.to_vec(),
                None => (0..plan.schema().fields().len()).collect(),
            };
            let inputs = [join.right(), join.left()].map(Arc::clone);
            let nearest = NearestJoinExec::new(inputs, Arc::new(search), columns, plan.schema());
            Ok(Transformed::yes(Arc::new(nearest) as _))
        })
        .data()
    }

    fn name(&self) -> &str {
        "spatial_nearest_join"
    }

    fn schema_check(&self) -> bool {
        true
    }
}

/// Deals the queries out anew. A search costs far more than that, and a filter on a sorted column
/// may have left all of them in one partition.
#[derive(Debug)]
pub struct SpreadQueries;

impl PhysicalOptimizerRule for SpreadQueries {
    fn optimize(
        &self,
        plan: Arc<dyn ExecutionPlan>,
        config: &ConfigOptions,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        if !config.optimizer.enable_round_robin_repartition {
            return Ok(plan);
        }
        plan.transform_up(|plan| {
            let Some(join) = plan.downcast_ref::<NearestJoinExec>() else {
                return Ok(Transformed::no(plan));
            };
            let [neighbours, queries] = join.inputs.clone();
            let partitions = queries.output_partitioning().partition_count();
            if partitions < 2 || queries.is::<RepartitionExec>() {
                return Ok(Transformed::no(plan));
            }
            let dealt =
                RepartitionExec::try_new(queries, Partitioning::RoundRobinBatch(partitions))?;
            let join = join.with_inputs([neighbours, Arc::new(dealt)]);
            Ok(Transformed::yes(Arc::new(join) as _))
        })
        .data()
    }

    fn name(&self) -> &str {
        "spatial_spread_nearest_queries"
    }

    fn schema_check(&self) -> bool {
        true
    }
}
