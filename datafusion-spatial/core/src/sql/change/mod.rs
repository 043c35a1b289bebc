//! The statements that change the rows or columns of a table in memory or a Delta table.
//!
//! DELETE, UPDATE, MERGE and TRUNCATE are planned as a query for their
//! [changes](datafusion_spatial_common::change), so they can do whatever a query can.

mod alter;
mod merge;
mod rows;
mod target;
mod tokens;

use std::sync::Arc;

use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode};
use datafusion::common::{Column, Result, TableReference};
use datafusion::execution::SessionState;
use datafusion::logical_expr::{self, Expr, LogicalPlan, when};
use datafusion::sql::parser::Statement;
use datafusion::sql::sqlparser::ast::{self, SetExpr};
use datafusion_spatial_common::change::Addressed;

pub use self::alter::Alteration;
use self::rows::Draft;
use self::target::{Target, Value};
pub use self::tokens::respelled;
use super::tables;

/// What is left to do once the query is planned.
pub struct Pending {
    name: TableReference,
    addressed: Arc<Addressed>,
    /// For each value: the clause and the column's default, unless the query gives it.
    defaults: Vec<Option<(usize, Expr)>>,
}

/// Replaces a statement that changes rows by its query. One on a host's own table is left to DataFusion.
pub async fn as_query(
    state: &mut SessionState,
    statement: &mut Statement,
) -> Result<Option<Pending>> {
    let Some(statement) = innermost(statement) else {
        return Ok(None);
    };
    let (with, change) = match &*statement {
        ast::Statement::Query(query) => match query.body.as_ref() {
            SetExpr::Update(own) | SetExpr::Delete(own) | SetExpr::Merge(own) => (&query.with, own),
            _ => return Ok(None),
        },
        other => (&None, other),
    };
    let Some(target) = Target::of(state, change).await? else {
        return Ok(None);
    };
    let Draft {
        change,
        mut query,
        values,
    } = Draft::of(change, &target)?;
    query.with.clone_from(with);
    *statement = ast::Statement::Query(query);

    let places = change.values(target.schema.fields().len());
    let default = |(value, (clause, column)): (Value, (usize, usize))| {
        matches!(value, Value::Default).then(|| (clause, target.default_of(column)))
    };
    let defaults = values.into_iter().zip(places).map(default).collect();
    let addressed = Addressed::new(Arc::clone(&target.changeable), change);
    tables::add(state, target.stand_in(), Arc::clone(&addressed) as _);
    Ok(Some(Pending {
        name: target.name,
        addressed,
        defaults,
    }))
}

/// The statement itself, within EXPLAIN or PREPARE.
fn innermost(statement: &mut Statement) -> Option<&mut ast::Statement> {
    match statement {
        Statement::Explain(explain) => innermost(&mut explain.statement),
        Statement::Statement(own) => match own.as_mut() {
            ast::Statement::Prepare { statement, .. } => Some(statement),
            other => Some(other),
        },
        _ => None,
    }
}

impl Pending {
    pub fn finish(&self, plan: LogicalPlan) -> Result<LogicalPlan> {
        if let LogicalPlan::Explain(_)
        | LogicalPlan::Analyze(_)
        | LogicalPlan::Statement(logical_expr::Statement::Prepare(_)) = plan
        {
            return (plan.map_children(|query| self.finish(query).map(Transformed::yes))).data();
        }
        let mut given = plan.schema().columns().into_iter().map(Expr::Column);
        let mut exprs = Vec::from_iter(given.by_ref().take(2));
        for default in &self.defaults {
            exprs.extend(match default {
                None => given.next(),
                // A counter gives no number to the rows of other clauses.
                Some((clause, default)) => {
                    let number = Expr::Column(Column::new_unqualified(rows::CLAUSE));
                    let applies = number.eq(logical_expr::lit(*clause as i64));
                    Some(when(applies, default.clone()).end()?)
                }
            });
        }
        self.addressed.statement(self.name.clone(), plan, exprs)
    }
}
