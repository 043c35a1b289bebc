//! Putting a constant back into the calls that read it as a column.
//!
//! DataFusion moves a subquery that is written twice into a projection. A call would then get it as
//! a column, and prepare or compute it again for each batch or row.

use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::common::{Column, Result};
use datafusion::logical_expr::{Expr, LogicalPlan};
use datafusion::optimizer::optimize_projections::OptimizeProjections;
use datafusion::optimizer::{OptimizerContext, OptimizerRule};

use super::{is_costly_constant, may_vary, rewrite_expressions};
use crate::udf::binding_of;

/// A chain of projections that each read a column twice would otherwise double at each link.
const MAX_LOOKUPS: usize = 64;

pub(super) fn inline_constants(plan: LogicalPlan) -> Result<LogicalPlan> {
    let inlined = plan.transform_down_with_subqueries(|node| {
        let [input] = node.inputs()[..] else {
            return Ok(Transformed::no(node));
        };
        let mut constants = Vec::new();
        node.apply_expressions(|expr| {
            expr.apply(|part| {
                if binding_of(part).is_none() {
                    return Ok(TreeNodeRecursion::Continue);
                }
                for column in part.column_refs() {
                    if let Some(constant) = value_of(column, input, &mut { MAX_LOOKUPS })
                        && is_costly_constant(&constant)?
                    {
                        constants.push((column.clone(), constant));
                    }
                }
                Ok(TreeNodeRecursion::Jump)
            })
        })?;
        if constants.is_empty() {
            return Ok(Transformed::no(node));
        }
        rewrite_expressions(node, |expr| {
            let is_it = |own: &&(Column, Expr)| expr.try_as_col() == Some(&own.0);
            Ok(match constants.iter().find(is_it) {
                Some((_, constant)) => {
                    Transformed::new(constant.clone(), true, TreeNodeRecursion::Jump)
                }
                None => Transformed::no(expr),
            })
        })
    })?;
    if !inlined.transformed {
        return Ok(inlined.data);
    }
    let without_unread =
        OptimizeProjections::new().rewrite(inlined.data, &OptimizerContext::new())?;
    Ok(without_unread.data)
}

/// What a column of `plan` is, if that is the same in every row.
fn value_of(column: &Column, plan: &LogicalPlan, lookups: &mut usize) -> Option<Expr> {
    *lookups = lookups.checked_sub(1)?;
    let index = plan.schema().maybe_index_of_column(column)?;
    match plan {
        LogicalPlan::Projection(projection) => {
            let definition = &projection.expr[index];
            let is_opaque = |part: &Expr| Ok(may_vary(part) && part.try_as_col().is_none());
            if definition.exists(is_opaque).ok()? {
                return None;
            }
            let mut is_constant = true;
            let value = definition.clone().unalias().transform_up(|part| {
                let Expr::Column(column) = &part else {
                    return Ok(Transformed::no(part));
                };
                let value = value_of(column, &projection.input, lookups);
                is_constant &= value.is_some();
                Ok(value.map_or(Transformed::no(part), Transformed::yes))
            });
            Some(value.ok().filter(|_| is_constant)?.data)
        }
        LogicalPlan::Filter(_)
        | LogicalPlan::Limit(_)
        | LogicalPlan::Sort(_)
        | LogicalPlan::SubqueryAlias(_)
        | LogicalPlan::Window(_) => {
            let input = plan.inputs().pop()?;
            let column = input.schema().iter().nth(index)?;
            value_of(&column.into(), input, lookups)
        }
        _ => None,
    }
}
