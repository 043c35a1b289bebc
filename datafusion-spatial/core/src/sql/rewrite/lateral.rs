//! Planning `tables, LATERAL (SELECT expressions)`, which DataFusion cannot run.
//!
//! It is no join: each row gets more columns, and becomes several rows where these hold an `unnest`.
//! So the plan is a projection and an unnest, over only the tables whose columns are used.

use std::collections::HashSet;

use datafusion::arrow::datatypes::DataType;
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode};
use datafusion::common::{
    Column, JoinType, NullHandling, Result, UnnestOptions, not_impl_err, plan_err,
};
use datafusion::functions::expr_fn::{coalesce, greatest};
use datafusion::functions_aggregate::min_max::max_udaf;
use datafusion::functions_nested::expr_fn::array_length;
use datafusion::functions_nested::range::gen_series_udf;
use datafusion::functions_window::expr_fn::row_number;
use datafusion::logical_expr::expr::{Unnest, WindowFunction};
use datafusion::logical_expr::expr_rewriter::normalize_col;
use datafusion::logical_expr::planner::{
    PlannedRelation, RelationPlanner, RelationPlannerContext, RelationPlanning,
};
use datafusion::logical_expr::utils::{find_aggregate_exprs, find_window_exprs};
use datafusion::logical_expr::{
    Expr, ExprFunctionExt, LogicalPlan, LogicalPlanBuilder, cast, ident, lit, when,
};
use datafusion::sql::sqlparser::ast::{
    self, GroupByExpr, JoinConstraint, JoinOperator, Query, SelectItem, SetExpr, TableFactor, Value,
};

/// The columns that a left join needs on the way.
const ROW: &str = "__lateral_row";
const ORDINAL: &str = "__lateral_ordinal";
const ANY_MATCHES: &str = "__lateral_any";

/// That of a query which has nothing else.
pub fn select_list(query: &Query) -> Option<&[SelectItem]> {
    let SetExpr::Select(select) = query.body.as_ref() else {
        return None;
    };
    let is_value = |own: &SelectItem| !matches!(own, SelectItem::Wildcard(_));
    let has_no_keys =
        matches!(&select.group_by, GroupByExpr::Expressions(keys, _) if keys.is_empty());
    let is_bare = select.from.is_empty()
        && select.selection.is_none()
        && select.distinct.is_none()
        && select.having.is_none()
        && select.qualify.is_none()
        && query.with.is_none()
        && query.order_by.is_none()
        && query.limit_clause.is_none()
        && query.fetch.is_none()
        && query.pipe_operators.is_empty();
    (is_bare && has_no_keys && select.projection.iter().all(is_value)).then_some(&select.projection)
}

#[derive(Debug)]
pub struct LateralSelectLists;

impl RelationPlanner for LateralSelectLists {
    fn plan_relation(
        &self,
        relation: TableFactor,
        context: &mut dyn RelationPlannerContext,
    ) -> Result<RelationPlanning> {
        if let TableFactor::NestedJoin {
            table_with_joins: both,
            alias,
        } = &relation
            && let [join] = both.joins.as_slice()
            && let TableFactor::Derived {
                lateral: true,
                subquery,
                alias: names,
                ..
            } = &join.relation
            && let Some(items) = select_list(subquery)
        {
            let left = context.plan(both.relation.clone())?;
            let added = added_columns(&left, items, names.as_ref(), context)?;
            let plan = joined(left, added, &join.join_operator, context)?;
            let planned = PlannedRelation::new(plan, alias.clone());
            return Ok(RelationPlanning::Planned(Box::new(planned)));
        }
        Ok(RelationPlanning::Original(Box::new(relation)))
    }
}

type Added = Vec<(Column, Expr)>;

fn added_columns(
    left: &LogicalPlan,
    items: &[SelectItem],
    alias: Option<&ast::TableAlias>,
    context: &mut dyn RelationPlannerContext,
) -> Result<Added> {
    let table = alias.map_or("lateral".to_owned(), |own| {
        context.normalize_ident(own.name.clone())
    });
    let table = datafusion::common::TableReference::bare(table);
    let mut given = alias.iter().flat_map(|own| &own.columns);
    let mut added = Vec::new();
    for item in items {
        // Each item has its name within it by now.
        let SelectItem::UnnamedExpr(sql) = item else {
            return not_impl_err!("{item} is not supported in a LATERAL subquery");
        };
        let expr = normalize_col(context.sql_to_expr(sql.clone(), left.schema())?, left)?;
        if !find_aggregate_exprs([&expr]).is_empty() || !find_window_exprs([&expr]).is_empty() {
            return plan_err!(
                "a LATERAL subquery without FROM takes no aggregate or window function"
            );
        }
        let given = given
            .next()
            .map(|own| context.normalize_ident(own.name.clone()));
        let name = given.unwrap_or_else(|| expr.qualified_name().1);
        added.push((Column::new(Some(table.clone()), name), expr.unalias()));
    }
    Ok(added)
}

fn joined(
    left: LogicalPlan,
    added: Added,
    operator: &JoinOperator,
    context: &mut dyn RelationPlannerContext,
) -> Result<LogicalPlan> {
    use JoinConstraint::{None as Always, On};
    use JoinOperator::{CrossApply, CrossJoin, Inner, Join, Left, LeftOuter, OuterApply};
    let (keeps_left, condition) = match operator {
        CrossJoin(Always) | Join(Always) | Inner(Always) | CrossApply => (false, None),
        Left(Always) | LeftOuter(Always) | OuterApply => (true, None),
        Join(On(own)) | Inner(On(own)) => (false, Some(own)),
        Left(On(own)) | LeftOuter(On(own)) => (true, Some(own)),
        _ => {
            return not_impl_err!(
                "what names the columns before it takes CROSS JOIN, or JOIN or LEFT JOIN with ON"
            );
        }
    };
    let is_true = |own: &&ast::Expr| matches!(own, ast::Expr::Value(own) if own.value == Value::Boolean(true));
    let condition = condition.filter(|own| !is_true(own)).cloned();
    let names = added.iter().map(|own| own.0.clone());
    let columns = Vec::from_iter(left.schema().columns().into_iter().chain(names));
    let plan = match keeps_left {
        true => return left_joined(left, added, condition, columns, context),
        false => LogicalPlanBuilder::new(over_used_tables(left, added)?),
    };
    let plan = plan.project(columns.into_iter().map(Expr::Column))?;
    match condition {
        Some(sql) => plan
            .clone()
            .filter(context.sql_to_expr(sql, plan.schema())?)?
            .build(),
        None => plan.build(),
    }
}

/// Goes below a cross join where it can, so that a condition on the new columns may still make that
/// a spatial join.
fn over_used_tables(left: LogicalPlan, added: Added) -> Result<LogicalPlan> {
    let used = HashSet::<&Column>::from_iter(added.iter().flat_map(|own| own.1.column_refs()));
    let is_opaque = |own: &Expr| {
        Ok(own.is_volatile_node()
            || matches!(
                own,
                Expr::ScalarSubquery(_) | Expr::Exists(_) | Expr::InSubquery(_)
            ))
    };
    if let LogicalPlan::Join(join) = &left
        && (join.join_type, join.on.is_empty(), &join.filter) == (JoinType::Inner, true, &None)
        && !added
            .iter()
            .any(|own| own.1.exists(is_opaque).unwrap_or(true))
        && !join
            .right
            .exists(|own| Ok(matches!(own, LogicalPlan::Subquery(_))))?
    {
        let has_all = |side: &LogicalPlan| used.iter().all(|own| side.schema().has_column(own));
        let (first, second) = (join.left.as_ref().clone(), join.right.as_ref().clone());
        if has_all(&second) {
            let second = over_used_tables(second, added)?;
            return LogicalPlanBuilder::new(first).cross_join(second)?.build();
        }
        if has_all(&first) {
            let first = over_used_tables(first, added)?;
            return LogicalPlanBuilder::new(first).cross_join(second)?.build();
        }
    }
    expanded(left, added, NullHandling::Drop)
}

/// The columns of `left`, and then the added ones.
fn expanded(left: LogicalPlan, mut added: Added, nulls: NullHandling) -> Result<LogicalPlan> {
    let kept = left.schema().columns();
    let (mut plan, mut count) = (LogicalPlanBuilder::new(left), 0);
    loop {
        let mut lists = Vec::<(Unnest, String)>::new();
        for (_, expr) in &mut added {
            let replaced = std::mem::take(expr).transform_down(|own| match own {
                Expr::Unnest(list) if !has_unnest(&list.expr) => {
                    let position = lists
                        .iter()
                        .position(|(own, _)| *own == list)
                        .unwrap_or_else(|| {
                            count += 1;
                            lists.push((list, format!("__lateral_{count}")));
                            lists.len() - 1
                        });
                    Ok(Transformed::yes(ident(&lists[position].1)))
                }
                other => Ok(Transformed::no(other)),
            });
            *expr = replaced.data()?;
        }
        if lists.is_empty() {
            break;
        }
        let nulls = match lists.iter().any(|own| own.0.outer) {
            true => NullHandling::PreserveAndExpandEmpty,
            false => nulls,
        };
        let names = lists
            .iter()
            .map(|own| Column::new_unqualified(&own.1))
            .collect();
        let before = plan.schema().columns().into_iter().map(Expr::Column);
        let lists = lists.into_iter().map(|(list, name)| list.expr.alias(name));
        let options = UnnestOptions::new().with_null_handling(nulls);
        plan = plan
            .project(before.chain(lists))?
            .unnest_columns_with_options(names, options)?;
    }
    let added = added
        .into_iter()
        .map(|(own, expr)| expr.alias_qualified(own.relation, own.name));
    plan.project(kept.into_iter().map(Expr::Column).chain(added))?
        .build()
}

fn has_unnest(expr: &Expr) -> bool {
    expr.exists(|own| Ok(matches!(own, Expr::Unnest(_))))
        .unwrap_or(false)
}

/// A row of `left` that gives no row, or none that meets the condition, is kept once, with NULLs.
fn left_joined(
    left: LogicalPlan,
    mut added: Added,
    condition: Option<ast::Expr>,
    columns: Vec<Column>,
    context: &mut dyn RelationPlannerContext,
) -> Result<LogicalPlan> {
    let mut lists = Vec::new();
    for (_, expr) in &added {
        expr.apply(|own| {
            if let Expr::Unnest(list) = own {
                lists.push(list.expr.as_ref().clone());
            }
            Ok(datafusion::common::tree_node::TreeNodeRecursion::Continue)
        })?;
    }
    if lists.iter().any(has_unnest) {
        return not_impl_err!("a LEFT JOIN takes one call that gives rows, not one within another");
    }
    let nulls = NullHandling::PreserveAndExpandEmpty;
    if condition.is_none() && added.iter().all(|own| matches!(own.1, Expr::Unnest(_))) {
        return expanded(left, added, nulls);
    }

    let (first_added, gives_rows) = (columns.len() - added.len(), !lists.is_empty());
    let ordinal = match gives_rows {
        false => lit(1_i64),
        true => {
            let most = cast(
                greatest(lists.into_iter().map(array_length).collect()),
                DataType::Int64,
            );
            Expr::Unnest(Unnest::new(gen_series_udf().call(vec![lit(1_i64), most])))
        }
    };
    added.push((Column::new_unqualified(ORDINAL), ordinal));
    let may_drop_rows = gives_rows && condition.is_some();
    let left = match may_drop_rows {
        true => LogicalPlanBuilder::new(left)
            .window([row_number().alias(ROW)])?
            .build()?,
        false => left,
    };
    let mut plan = LogicalPlanBuilder::new(expanded(left, added, nulls)?);
    let mut matches = ident(ORDINAL).is_not_null();
    if let Some(sql) = condition {
        matches = matches.and(context.sql_to_expr(sql, plan.schema())?.is_true());
    }
    if may_drop_rows {
        let any = Expr::from(WindowFunction::new(max_udaf(), vec![matches.clone()]));
        let any = any
            .partition_by(vec![ident(ROW)])
            .build()?
            .alias(ANY_MATCHES);
        let is_first = coalesce(vec![ident(ORDINAL), lit(1_i64)]).eq(lit(1_i64));
        let is_kept = matches.clone().or((!ident(ANY_MATCHES)).and(is_first));
        plan = plan.window([any])?.filter(is_kept)?;
    }
    let values = columns.into_iter().enumerate().map(|(position, own)| {
        let value = Expr::Column(own.clone());
        Ok(match position < first_added {
            true => value,
            false => (when(matches.clone(), value).end()?).alias_qualified(own.relation, own.name),
        })
    });
    plan.project(values.collect::<Result<Vec<_>>>()?)?.build()
}
