//! A subquery over the rows of an outer row's list: `(SELECT count(*) FROM ST_Dump(t.g))`.
//!
//! DataFusion can only join a subquery by a condition. So the subquery unnests every distinct list
//! that the outer rows have, and keeps the rows that came from the list at hand. This is the dependent
//! join of Neumann and Kemper, [Unnesting arbitrary queries](https://dl.gi.de/handle/20.500.12116/2418).

use std::sync::Arc;

use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode, TreeNodeRecursion};
use datafusion::common::{NullHandling, Result};
use datafusion::logical_expr::builder::unnest_with_options;
use datafusion::logical_expr::{
    Expr, LogicalPlan, LogicalPlanBuilder, SubqueryAlias, Unnest, ident,
};
use datafusion_spatial_functions::declaration_of;

use super::casts::ITEMS;
use crate::mends::LIST_AT_HAND;

pub fn join_by_value(plan: LogicalPlan) -> Result<LogicalPlan> {
    let rewritten = plan.transform_up_with_subqueries(|node| match node {
        LogicalPlan::Join(mut join) => {
            let right = over(Arc::unwrap_or_clone(join.right), &join.left)?;
            join.right = Arc::new(right.data);
            Ok(Transformed::new_transformed(
                LogicalPlan::Join(join),
                right.transformed,
            ))
        }
        other => match other.inputs()[..] {
            [outer] => {
                let outer = outer.clone();
                other.map_subqueries(|own| over(own, &outer))
            }
            _ => Ok(Transformed::no(other)),
        },
    });
    rewritten.data()
}

fn over(subquery: LogicalPlan, outer: &LogicalPlan) -> Result<Transformed<LogicalPlan>> {
    let mut has_joined = false;
    subquery.transform_up(|node| {
        let joined = match &node {
            LogicalPlan::Unnest(unnest) => joined(unnest, outer)?.inspect(|_| has_joined = true),
            LogicalPlan::SubqueryAlias(own) if has_joined || own.alias.table() == ITEMS => {
                as_projection(own)?
            }
            _ => None,
        };
        Ok(joined.map_or(Transformed::no(node), Transformed::yes))
    })
}

/// DataFusion pulls a condition on the outer row up through a projection, but not through an alias.
fn as_projection(alias: &SubqueryAlias) -> Result<Option<LogicalPlan>> {
    if matches!(*alias.input, LogicalPlan::Subquery(_))
        || alias.input.all_out_ref_exprs().is_empty()
    {
        return Ok(None);
    }
    let columns = alias
        .input
        .schema()
        .columns()
        .into_iter()
        .zip(alias.schema.columns());
    let columns =
        columns.map(|(own, name)| Expr::Column(own).alias_qualified(name.relation, name.name));
    LogicalPlanBuilder::from(Arc::clone(&alias.input))
        .project(columns)?
        .build()
        .map(Some)
}

fn joined(unnest: &Unnest, outer: &LogicalPlan) -> Result<Option<LogicalPlan>> {
    let LogicalPlan::Projection(lists) = unnest.input.as_ref() else {
        return Ok(None);
    };
    if !matches!(*lists.input, LogicalPlan::EmptyRelation(_))
        || unnest.options.null_handling != NullHandling::Drop
        || !lists.expr.iter().all(Expr::contains_outer)
        || !are_null_together(&lists.expr)
        || lists.expr.iter().any(Expr::is_volatile)
        || may_differ(outer)?
    {
        return Ok(None);
    }
    let key = |number: usize| format!("{LIST_AT_HAND}{}", lists.schema.field(number).name());
    let (mut distinct, mut is_own) = (Vec::new(), true);
    for (number, list) in lists.expr.iter().enumerate() {
        let list = list.clone().unalias().transform(|own| match own {
            Expr::OuterReferenceColumn(_, column) => {
                is_own &= outer.schema().has_column(&column);
                Ok(Transformed::yes(Expr::Column(column)))
            }
            other => Ok(Transformed::no(other)),
        });
        distinct.push(list.data()?.alias(key(number)));
    }
    if !is_own {
        return Ok(None);
    }
    let names = lists.schema.fields().iter().enumerate();
    let twice =
        names.flat_map(|(number, own)| [ident(key(number)).alias(own.name()), ident(key(number))]);
    let all = LogicalPlanBuilder::new(outer.clone())
        .project(distinct)?
        .distinct()?;
    let (columns, options) = (unnest.exec_columns.clone(), unnest.options.clone());
    let rows = unnest_with_options(all.project(twice)?.build()?, columns, options)?;
    let equalities = lists.expr.iter().enumerate();
    let equalities = equalities.map(|(number, own)| ident(key(number)).eq(own.clone().unalias()));
    let rows =
        LogicalPlanBuilder::new(rows).filter(equalities.reduce(Expr::and).unwrap_or_default())?;
    rows.project(unnest.schema.columns().into_iter().map(Expr::Column))?
        .build()
        .map(Some)
}

/// A NULL equals nothing, which is right only if there are then no rows at all.
fn are_null_together(lists: &[Expr]) -> bool {
    let operand = |list: &Expr| match list.clone().unalias() {
        Expr::ScalarFunction(call) if declaration_of(&call.func).is_some() => {
            call.args.first().cloned()
        }
        _ => None,
    };
    (lists.array_windows()).all(|[a, b]| operand(a).is_some() && operand(a) == operand(b))
}

/// Whether a second run may give other rows.
fn may_differ(plan: &LogicalPlan) -> Result<bool> {
    let stop_if = |found| {
        if found {
            TreeNodeRecursion::Stop
        } else {
            TreeNodeRecursion::Continue
        }
    };
    let search = plan.apply_with_subqueries(|node| match node {
        LogicalPlan::Limit(_) => Ok(TreeNodeRecursion::Stop),
        other => other.apply_expressions(|own| Ok(stop_if(own.is_volatile()))),
    });
    Ok(search? == TreeNodeRecursion::Stop)
}
