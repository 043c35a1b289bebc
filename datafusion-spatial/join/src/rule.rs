//! The physical optimizer rule.

use std::sync::Arc;

use datafusion::common::Result;
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode};
use datafusion::config::ConfigOptions;
use datafusion::execution::SessionStateBuilder;
use datafusion::physical_optimizer::PhysicalOptimizerRule;
use datafusion::physical_optimizer::join_selection::JoinSelection;
use datafusion::physical_plan::ExecutionPlan;
use datafusion_spatial_types::SpatialOptions;

use crate::SpatialJoinExec;
use crate::condition::SpatialCondition;
use crate::pairing::Pairing;
use crate::sides::should_swap;

/// Adds the rule that plans spatial joins to the host's own. A second call changes nothing.
pub fn install(builder: &mut SessionStateBuilder) {
    let rules = &mut builder.physical_optimizers().get_or_insert_default().rules;
    let position = |name: &str| rules.iter().position(|rule| rule.name() == name);
    if position(SpatialJoinRule.name()).is_none() {
        // Later rules move the operands out of the join, and settle how inputs are partitioned.
        let place = position(JoinSelection::new().name()).map_or(0, |before| before + 1);
        rules.insert(place, Arc::new(SpatialJoinRule));
    }
}

#[derive(Debug)]
struct SpatialJoinRule;

impl PhysicalOptimizerRule for SpatialJoinRule {
    fn optimize(
        &self,
        plan: Arc<dyn ExecutionPlan>,
        config: &ConfigOptions,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        if !SpatialOptions::of(config).enable_join {
            return Ok(plan);
        }
        // Inner joins first, so that outer ones see a likely size and not that of a cross product.
        plan.transform_up(|plan| {
            Ok(match spatial_join(&plan)? {
                Some(join) => Transformed::yes(Arc::new(join) as _),
                None => Transformed::no(plan),
            })
        })
        .data()
    }

    fn name(&self) -> &str {
        "spatial_join"
    }

    fn schema_check(&self) -> bool {
        true
    }
}

fn spatial_join(plan: &Arc<dyn ExecutionPlan>) -> Result<Option<SpatialJoinExec>> {
    let Some(mut pairing) = Pairing::of(plan)? else {
        return Ok(None);
    };
    let left_width = pairing.left.schema().fields().len();
    for position in 0..pairing.conjuncts.len() {
        if let Some(mut condition) =
            SpatialCondition::recognise(&pairing.conjuncts[position], left_width)?
        {
            pairing.conjuncts.remove(position);
            if should_swap(&pairing.left, &pairing.right, &condition)? {
                (pairing, condition) = (pairing.swap()?, condition.swap());
            }
            let residual = pairing.join_filter()?;
            let Pairing {
                left,
                right,
                projection,
                ..
            } = pairing;
            let join = SpatialJoinExec::try_new(
                left,
                right,
                condition,
                residual,
                projection,
                plan.schema(),
            )?;
            return Ok(Some(join));
        }
    }
    Ok(None)
}
