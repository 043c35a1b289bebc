//! Whether a query can be run on each refresh's new rows alone.
//!
//! It can if each row that it gives comes from one row of the stream, whatever the others are.

use std::sync::Arc;

use datafusion::catalog::TableProvider;
use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::common::{JoinType, Result, plan_err};
use datafusion::datasource::source_as_provider;
use datafusion::logical_expr::{Expr, Join, LogicalPlan};

pub(super) fn check(query: &LogicalPlan, stream: &Arc<dyn TableProvider>) -> Result<()> {
    match obstacle(query, stream)? {
        None => Ok(()),
        Some(obstacle) => plan_err!(
            "a streaming table takes in each row once, so its query cannot have {obstacle}; \
             keep the rows in a streaming table, and put the rest in a materialized view of it"
        ),
    }
}

fn obstacle(query: &LogicalPlan, stream: &Arc<dyn TableProvider>) -> Result<Option<&'static str>> {
    if scans(query, stream)? != 1 {
        return Ok(Some("any but one use of the stream"));
    }
    let (mut node, mut conditions) = (query, Vec::new());
    loop {
        match node {
            LogicalPlan::TableScan(_) => return Ok(None),
            LogicalPlan::Projection(_) | LogicalPlan::SubqueryAlias(_) | LogicalPlan::Unnest(_) => {
            }
            LogicalPlan::Subquery(subquery) => {
                node = &subquery.subquery;
                continue;
            }
            LogicalPlan::Sort(sort) if sort.fetch.is_none() => {}
            LogicalPlan::Filter(filter) => conditions.push(&filter.predicate),
            LogicalPlan::Join(join) => {
                conditions.extend(&join.filter);
                let is_left = scans(&join.left, stream)? > 0;
                if !follows_side(join.join_type, is_left) {
                    return Ok(Some(
                        "a join that keeps the other table's rows by whether they match",
                    ));
                }
                if conditions
                    .iter()
                    .any(|own| seeks_neighbours(own, join, is_left))
                {
                    return Ok(Some("the stream as the neighbours of ST_KNN"));
                }
            }
            LogicalPlan::Aggregate(_) => return Ok(Some("an aggregate")),
            LogicalPlan::Window(_) => return Ok(Some("a window function")),
            LogicalPlan::Distinct(_) => return Ok(Some("DISTINCT")),
            LogicalPlan::Sort(_) | LogicalPlan::Limit(_) => return Ok(Some("LIMIT")),
            LogicalPlan::Union(_) => return Ok(Some("UNION")),
            _ => return Ok(Some("the stream in that place")),
        }
        let mut inputs = node.inputs().into_iter();
        match inputs.find(|own| scans(own, stream).is_ok_and(|count| count > 0)) {
            Some(input) => node = input,
            None => return Ok(Some("the stream in a subquery")),
        }
    }
}

fn scans(plan: &LogicalPlan, stream: &Arc<dyn TableProvider>) -> Result<usize> {
    let mut count = 0;
    plan.apply_with_subqueries(|node| {
        if let LogicalPlan::TableScan(scan) = node
            && source_as_provider(&scan.source).is_ok_and(|own| Arc::ptr_eq(&own, stream))
        {
            count += 1;
        }
        Ok(TreeNodeRecursion::Continue)
    })?;
    Ok(count)
}

/// Whether each row of a join has a row of that side in it.
fn follows_side(join_type: JoinType, is_left: bool) -> bool {
    use JoinType::*;
    match join_type {
        Inner => true,
        Left | LeftSemi | LeftAnti | LeftMark => is_left,
        Right | RightSemi | RightAnti | RightMark => !is_left,
        Full => false,
    }
}

/// Whether a condition looks on one side for the nearest to each row of the other.
fn seeks_neighbours(condition: &Expr, join: &Join, is_left: bool) -> bool {
    let (side, other) = match is_left {
        true => (&join.left, &join.right),
        false => (&join.right, &join.left),
    };
    let reads = |argument: &Expr, input: &LogicalPlan| {
        (argument.column_refs().iter()).any(|own| input.schema().has_column(own))
    };
    let is_search = |expr: &Expr| {
        Ok(
            matches!(expr, Expr::ScalarFunction(call) if call.name().eq_ignore_ascii_case("ST_KNN")
            && matches!(&call.args[..], [query, object, ..] if reads(query, other) && reads(object, side))),
        )
    };
    condition.exists(is_search).unwrap_or(true)
}
