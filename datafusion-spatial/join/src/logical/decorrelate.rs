//! Finding the correlated subqueries that become spatial joins: LATERAL, scalar and EXISTS.

use std::sync::Arc;

use datafusion::common::alias::AliasGenerator;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::common::{JoinType, Result};
use datafusion::logical_expr::expr_rewriter::NamePreserver;
use datafusion::logical_expr::utils::split_conjunction_owned;
use datafusion::logical_expr::{Expr, Join, LogicalPlan, Subquery, lit};

use super::attach::Attached;
use super::subselect::{Subselect, has_correlated_subquery, inline};
use super::{columns, conjuncts_of, filter, project, project_as, split_off_own};

pub(super) fn rewrite(
    node: LogicalPlan,
    names: &AliasGenerator,
) -> Result<Transformed<LogicalPlan>> {
    let rewritten = match &node {
        LogicalPlan::Join(join) => lateral(join, names)?,
        LogicalPlan::Projection(_) | LogicalPlan::Aggregate(_) => {
            let mut input = node.inputs()[0].clone();
            let exprs = attach_all(&node, node.expressions(), &mut input, names)?;
            (exprs.map(|exprs| node.with_new_exprs(exprs, vec![input]))).transpose()?
        }
        LogicalPlan::Filter(own) if has_correlated_subquery(&own.predicate) => {
            // The plain conditions go first, since nothing moves them below the row numbers later.
            let conjuncts = split_conjunction_owned(own.predicate.clone());
            let (late, early) = conjuncts.into_iter().partition(has_correlated_subquery);
            let mut input = filter(own.input.as_ref().clone(), early)?;
            match attach_all(&node, late, &mut input, names)? {
                Some(late) => Some(project(filter(input, late)?, columns(node.schema()))?),
                None => None,
            }
        }
        _ => None,
    };
    Ok(rewritten.map_or(Transformed::no(node), Transformed::yes))
}

/// Moves conditions on the outer rows below a LATERAL, since nothing can once those are numbered.
pub(super) fn filter_outer_rows_first(node: LogicalPlan) -> Result<Transformed<LogicalPlan>> {
    if let LogicalPlan::Filter(above) = &node
        && let LogicalPlan::Join(join) = above.input.as_ref()
        && lateral_subquery(join).is_some()
        && let (moved, kept) = split_off_own(&above.predicate, &join.left)
        && !moved.is_empty()
    {
        let left = Arc::new(filter(join.left.as_ref().clone(), moved)?);
        let join = LogicalPlan::Join(Join {
            left,
            ..join.clone()
        });
        return filter(join, kept).map(Transformed::yes);
    }
    Ok(Transformed::no(node))
}

fn take_apart(
    subquery: &Subquery,
    outer: &LogicalPlan,
    names: &AliasGenerator,
) -> Result<Option<Subselect>> {
    Subselect::of(&subquery.subquery, outer.schema(), names.next("__inner"))
}

fn lateral_subquery(join: &Join) -> Option<&Subquery> {
    let right = match join.right.as_ref() {
        LogicalPlan::SubqueryAlias(aliased) => &aliased.input,
        other => other,
    };
    match (right, join.join_type) {
        (LogicalPlan::Subquery(subquery), JoinType::Inner | JoinType::Left) => Some(subquery),
        _ => None,
    }
}

fn lateral(join: &Join, names: &AliasGenerator) -> Result<Option<LogicalPlan>> {
    let Some(subquery) = lateral_subquery(join) else {
        return Ok(None);
    };
    let Some(mut select) = take_apart(subquery, &join.left, names)? else {
        return Ok(None);
    };
    let outer = columns(join.left.schema());
    let values = [&outer[..], &select.outputs].concat();
    for conjunct in conjuncts_of(join).iter().filter(|&on| *on != lit(true)) {
        match inline(conjunct, &join.schema, &values, join.left.schema()) {
            Some(condition) => select.last_conditions().push(condition),
            None => return Ok(None),
        }
    }
    let attached = select.attach(&join.left, join.join_type == JoinType::Left)?;
    attached
        .map(|Attached { plan, outputs }| project_as(plan, [outer, outputs].concat(), &join.schema))
        .transpose()
}

/// Joins the subqueries in `exprs` to `input`, and gives the expressions over it if there were any.
fn attach_all(
    node: &LogicalPlan,
    exprs: Vec<Expr>,
    input: &mut LogicalPlan,
    names: &AliasGenerator,
) -> Result<Option<Vec<Expr>>> {
    let preserver = NamePreserver::new(node);
    // In a filter, DataFusion makes a semi, anti or mark join itself.
    let takes_exists = !matches!(node, LogicalPlan::Filter(_));
    let mut attach = |expr: Expr| {
        let attached = match &expr {
            Expr::ScalarSubquery(subquery) if has_correlated_subquery(&expr) => {
                take_apart(subquery, input, names)?.map(|select| select.attach(input, true))
            }
            Expr::Exists(exists) if takes_exists && has_correlated_subquery(&expr) => {
                take_apart(&exists.subquery, input, names)?.map(|select| select.mark(input))
            }
            _ => None,
        };
        let Some(Attached { plan, mut outputs }) = attached.transpose()?.flatten() else {
            return Ok(Transformed::no(expr));
        };
        *input = plan;
        let value = outputs.swap_remove(0);
        let is_negated = matches!(expr, Expr::Exists(exists) if exists.negated);
        Ok(Transformed::yes(if is_negated { !value } else { value }))
    };
    let (mut rewritten, mut has_changed) = (Vec::new(), false);
    for expr in exprs {
        let name = preserver.save(&expr);
        let expr = expr.transform_up(&mut attach)?;
        has_changed |= expr.transformed;
        rewritten.push(if expr.transformed {
            name.restore(expr.data)
        } else {
            expr.data
        });
    }
    Ok(has_changed.then_some(rewritten))
}
