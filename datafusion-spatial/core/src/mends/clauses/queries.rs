//! The clauses of a query and of a SELECT.

use datafusion::common::Result;
use datafusion::sql::sqlparser::ast::{
    CteAsMaterialized, Expr, GroupByExpr, GroupByWithModifier, JoinOperator, LimitClause,
    OrderByKind, OrderByOptions, PipeOperator, Query, Select, SelectItem, SetExpr, SetOperator,
    Value,
};

use super::refuse;

pub fn settle(query: &mut Query) -> Result<()> {
    let is_select = matches!(*query.body, SetExpr::Select(_));
    let orders_by_all =
        (query.order_by.as_ref()).is_some_and(|own| matches!(own.kind, OrderByKind::All(_)));
    refuse([
        (
            !query.locks.is_empty(),
            "locking rows with FOR UPDATE or FOR SHARE",
        ),
        (
            query.for_clause.is_some(),
            "FOR XML, FOR JSON or FOR BROWSE",
        ),
        (query.settings.is_some(), "SETTINGS"),
        (query.format_clause.is_some(), "FORMAT"),
        (
            orders_by_all && !is_select,
            "ORDER BY ALL after a set operation",
        ),
        (
            !is_select && has_into(&query.body),
            "SELECT INTO in a set operation",
        ),
        (
            query.pipe_operators.iter().any(sorts_groups),
            "ASC or DESC in |> AGGREGATE",
        ),
    ])?;
    if let Some(with) = &query.with {
        for named in &with.cte_tables {
            let own = &named.query;
            let is_recursive = with.recursive
                && matches!(
                    *own.body,
                    SetExpr::SetOperation {
                        op: SetOperator::Union,
                        ..
                    }
                );
            let has_more = own.with.is_some()
                || own.order_by.is_some()
                || own.limit_clause.is_some()
                || own.fetch.is_some()
                || !own.pipe_operators.is_empty();
            refuse([
                (
                    is_recursive && has_more,
                    "WITH, ORDER BY or LIMIT around the UNION of a recursive query",
                ),
                (
                    named.materialized == Some(CteAsMaterialized::Materialized),
                    "AS MATERIALIZED",
                ),
            ])?;
            super::tables::check_alias(&named.alias)?;
        }
    }
    fetch_as_limit(query)
}

fn has_into(body: &SetExpr) -> bool {
    match body {
        SetExpr::Select(select) => select.into.is_some(),
        SetExpr::SetOperation { left, right, .. } => has_into(left) || has_into(right),
        _ => false,
    }
}

fn sorts_groups(operator: &PipeOperator) -> bool {
    matches!(operator, PipeOperator::Aggregate { full_table_exprs, group_by_expr }
        if full_table_exprs.iter().chain(group_by_expr).any(|own| own.order_by != OrderByOptions::default()))
}

fn fetch_as_limit(query: &mut Query) -> Result<()> {
    let Some(fetch) = query.fetch.take() else {
        return Ok(());
    };
    let (offset, has_limit) = match query.limit_clause.take() {
        Some(LimitClause::LimitOffset {
            limit,
            offset,
            limit_by,
        }) => (offset, limit.is_some() || !limit_by.is_empty()),
        other => (None, other.is_some()),
    };
    let one = || Expr::value(Value::Number("1".to_owned(), false));
    query.limit_clause = Some(LimitClause::LimitOffset {
        limit: Some(fetch.quantity.unwrap_or_else(one)),
        offset,
        limit_by: Vec::new(),
    });
    refuse([
        (fetch.with_ties, "FETCH .. WITH TIES"),
        (fetch.percent, "FETCH .. PERCENT"),
        (has_limit, "FETCH together with LIMIT"),
    ])
}

pub fn settle_select(select: &mut Select) -> Result<()> {
    let picks_by_pattern = |item: &SelectItem| matches!(item, SelectItem::Wildcard(own) | SelectItem::QualifiedWildcard(_, own) if own.opt_ilike.is_some());
    refuse([
        (select.prewhere.is_some(), "PREWHERE"),
        (!select.connect_by.is_empty(), "CONNECT BY or START WITH"),
        (select.exclude.is_some(), "EXCLUDE after a select list"),
        (
            select.value_table_mode.is_some(),
            "SELECT AS STRUCT or AS VALUE",
        ),
        (select.projection.iter().any(picks_by_pattern), "* ILIKE"),
    ])?;
    match &mut select.group_by {
        GroupByExpr::All(modifiers) => {
            refuse([(!modifiers.is_empty(), "a modifier of GROUP BY ALL")])
        }
        GroupByExpr::Expressions(keys, modifiers) => {
            let sets = match std::mem::take(modifiers)[..] {
                [] => return Ok(()),
                [GroupByWithModifier::Rollup] => Expr::Rollup,
                [GroupByWithModifier::Cube] => Expr::Cube,
                _ => {
                    return refuse([(true, "WITH TOTALS, or GROUPING SETS after a list of keys,")]);
                }
            };
            *keys = vec![sets(keys.drain(..).map(|key| vec![key]).collect())];
            Ok(())
        }
    }
}

pub fn has_outer_join(select: &Select) -> bool {
    use JoinOperator::{FullOuter, Left, LeftOuter, Right, RightOuter};
    let mut joins = select.from.iter().flat_map(|own| &own.joins);
    joins.any(|join| {
        matches!(
            join.join_operator,
            Left(_) | LeftOuter(_) | Right(_) | RightOuter(_) | FullOuter(_)
        )
    })
}
