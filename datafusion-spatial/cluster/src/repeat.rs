//! Whether a plan gives the same rows each time that it runs.

use datafusion::common::Result;
use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::physical_expr_common::physical_expr::is_volatile;
use datafusion::physical_plan::aggregates::AggregateExec;
use datafusion::physical_plan::limit::GlobalLimitExec;
use datafusion::physical_plan::windows::{BoundedWindowAggExec, WindowAggExec};

use crate::Plan;

/// Why the scheduler ends a job, for the session to run it anew.
///
/// Ballista would run only some stages again. But it keeps the outputs of a stage that it rolls
/// back, so their rows come twice; and a stage with `random()` or LIMIT may give other rows.
pub const EXECUTOR_LOST: &str = "an executor was lost with rows that the query needs";

/// Whether chance picks or makes its rows. Even a sorted LIMIT picks among ties.
pub fn is_drawn(plan: &Plan) -> Result<bool> {
    plan.exists(|node| {
        let mut is_drawn = node.fetch().is_some() || node.is::<GlobalLimitExec>();
        node.apply_expressions(&mut |expr| {
            is_drawn |= is_volatile(expr);
            Ok(TreeNodeRecursion::Continue)
        })?;
        Ok(is_drawn)
    })
}

/// As [`is_drawn`], or a value may depend on the order in which rows arrive, as `row_number()` does.
pub fn may_differ(plan: &Plan) -> Result<bool> {
    let follows_order = |node: &Plan| {
        let aggregates = node.downcast_ref().map(AggregateExec::aggr_expr);
        Ok(aggregates.is_some_and(|own| !own.is_empty())
            || node.is::<WindowAggExec>()
            || node.is::<BoundedWindowAggExec>())
    };
    Ok(is_drawn(plan)? || plan.exists(follows_order)?)
}
