//! INTERSECT ALL and EXCEPT ALL count their rows: apache/datafusion#12955 and #12956.
//!
//! DataFusion plans a semi or anti join, to which one copy of a row is as good as many. Here the
//! copies are numbered on both sides, and the join compares the number too.

use std::sync::Arc;

use datafusion::common::tree_node::{Transformed, TransformedResult};
use datafusion::common::{JoinType, NullEquality, Result};
use datafusion::functions_window::expr_fn::row_number;
use datafusion::logical_expr::{
    Distinct, Expr, ExprFunctionExt, LogicalPlan, Window, WindowFrame, col,
};

use super::order::{columns, project};

const COPIES: [&str; 2] = ["__left_copy", "__right_copy"];

/// In a plan that is not optimized yet, only a set operation joins NULL with NULL.
pub fn count_copies(plan: LogicalPlan) -> Result<LogicalPlan> {
    plan.transform_up_with_subqueries(|node| match node {
        LogicalPlan::Join(mut join)
            if matches!(join.join_type, JoinType::LeftSemi | JoinType::LeftAnti)
                && join.null_equality == NullEquality::NullEqualsNull
                && !matches!(*join.left, LogicalPlan::Distinct(Distinct::All(_)))
                && !join.schema.has_column_with_unqualified_name(COPIES[0]) =>
        {
            let exprs = columns(&join.schema);
            let (left, right) = join.on.iter().cloned().unzip();
            join.left = numbered(join.left, left, COPIES[0])?;
            join.right = numbered(join.right, right, COPIES[1])?;
            join.on.push((col(COPIES[0]), col(COPIES[1])));
            project(LogicalPlan::Join(join).recompute_schema()?, exprs).map(Transformed::yes)
        }
        other => Ok(Transformed::no(other)),
    })
    .data()
}

fn numbered(rows: Arc<LogicalPlan>, values: Vec<Expr>, name: &str) -> Result<Arc<LogicalPlan>> {
    // Ordered by a value that the copies share, so that the order of the source is not sought.
    let order = Vec::from_iter(values.first().map(|value| value.clone().sort(true, false)));
    let copy = row_number()
        .partition_by(values)
        .order_by(order)
        .window_frame(WindowFrame::new(Some(true)));
    Ok(Arc::new(LogicalPlan::Window(Window::try_new(
        vec![copy.build()?.alias(name)],
        rows,
    )?)))
}
