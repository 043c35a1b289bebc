//! DELETE and UPDATE of a host's own table: apache/datafusion#24654.
//!
//! The table gets only the filters that DataFusion finds in the optimized plan, and takes none
//! for "every row". So a plan that picks its rows in another way must not reach it.

use std::sync::Arc;

use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::common::{Result, not_impl_err};
use datafusion::logical_expr::{
    DmlStatement, Expr, LogicalPlan, LogicalPlanBuilder, Projection, WriteOp, lit,
};
use datafusion::optimizer::{OptimizerConfig, OptimizerRule};

/// The last rule of the optimizer.
#[derive(Debug)]
pub struct RefuseLostFilters;

impl OptimizerRule for RefuseLostFilters {
    fn name(&self) -> &str {
        "refuse_lost_filters"
    }

    fn rewrite(
        &self,
        plan: LogicalPlan,
        _: &dyn OptimizerConfig,
    ) -> Result<Transformed<LogicalPlan>> {
        checked(plan)
    }
}

fn checked(plan: LogicalPlan) -> Result<Transformed<LogicalPlan>> {
    match &plan {
        LogicalPlan::Analyze(_) | LogicalPlan::Explain(_) => plan.map_children(checked),
        LogicalPlan::Dml(dml) if matches!(dml.op, WriteOp::Delete | WriteOp::Update) => {
            if matches!(*dml.input, LogicalPlan::EmptyRelation(_)) {
                let one_row = Arc::new(LogicalPlanBuilder::empty(true).build()?);
                let count = Projection::try_new(vec![lit(0_u64).alias("count")], one_row)?;
                Ok(Transformed::yes(LogicalPlan::Projection(count)))
            } else if is_only_filtered(dml)? {
                Ok(Transformed::no(plan))
            } else {
                not_impl_err!(
                    "table '{}' cannot be told which rows to change: it takes only conditions on its own \
                     columns, with no subquery, join, LIMIT or repeated expression",
                    dml.table_name
                )
            }
        }
        _ => Ok(Transformed::no(plan)),
    }
}

fn is_only_filtered(dml: &DmlStatement) -> Result<bool> {
    let mut nodes = 0;
    let outcome = dml.input.apply_with_subqueries(|node| {
        nodes += 1;
        let is_understood = match node {
            LogicalPlan::Filter(_) | LogicalPlan::SubqueryAlias(_) => true,
            LogicalPlan::TableScan(scan) => {
                scan.fetch.is_none() && scan.table_name.resolved_eq(&dml.table_name)
            }
            LogicalPlan::Projection(own) => {
                let are_new_values = nodes == 1 && dml.op == WriteOp::Update;
                are_new_values || own.expr.iter().all(|expr| matches!(expr, Expr::Column(_)))
            }
            _ => false,
        };
        Ok(if is_understood {
            TreeNodeRecursion::Continue
        } else {
            TreeNodeRecursion::Stop
        })
    })?;
    Ok(outcome != TreeNodeRecursion::Stop)
}
