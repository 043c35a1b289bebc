//! Whether a plan gives the same rows each time that it runs.

use datafusion::common::Result;
use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::physical_expr_common::physical_expr::is_volatile;
use datafusion::physical_plan::aggregates::AggregateExec;
use datafusion::physical_plan::limit::GlobalLimitExec;
use datafusion::physical_plan::windows::{BoundedWindowAggExec, WindowAggExec};

use crate::Plan;

/// The name of a job whose stages must not run twice. The scheduler sees no more of its plan.
pub const UNREPEATABLE_JOB: &str = "datafusion-spatial: unrepeatable";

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

/// Whether some tasks of a join would get other rows than the rest, if an input ran again.
pub fn is_unrepeatable(plan: &Plan) -> Result<bool> {
    plan.exists(|node| match node.children()[..] {
        [left, right] => Ok(is_drawn(left)? || is_drawn(right)?),
        _ => Ok(false),
    })
}
