//! The queries of DELETE, UPDATE and TRUNCATE.

use datafusion::common::{Result, internal_err};
use datafusion::sql::sqlparser::ast::{
    Delete, Expr, LimitClause, OrderBy, OrderByExpr, OrderByKind, Query, SelectItem, Statement,
    TableWithJoins, Truncate, TruncateIdentityOption, Update, UpdateTableFromKind,
};
use datafusion_spatial_common::change::{Change, Clause, Operation};

use super::merge;
use super::target::{Target, Value};
use crate::mends::{REPEATED_BY_SUBQUERY, refuse};
use crate::sql::rewrite::template::{self};
use crate::sql::secrets::without_secrets;

/// The name of the query's second column.
pub const CLAUSE: &str = "__clause";

/// A statement as a query, which gives the address, the clause and each value that is given.
pub struct Draft {
    pub change: Change,
    pub query: Box<Query>,
    /// Those of all clauses.
    pub values: Vec<Value>,
}

/// What picks the rows of a DELETE or an UPDATE.
#[derive(Default)]
struct Choice<'a> {
    others: &'a [TableWithJoins],
    condition: Option<&'a Expr>,
    order: &'a [OrderByExpr],
    limit: Option<&'a Expr>,
}

impl Draft {
    pub fn of(statement: &Statement, target: &Target) -> Result<Self> {
        match statement {
            Statement::Delete(own) => delete(own, target),
            Statement::Update(own) => update(own, target),
            Statement::Truncate(own) => truncate(own, target),
            Statement::Merge(own) => merge::draft(own, target),
            other => internal_err!("{other} changes no rows"),
        }
    }
}

fn delete(delete: &Delete, target: &Target) -> Result<Draft> {
    refuse([
        (!delete.tables.is_empty(), "a table before FROM in DELETE"),
        (
            delete.returning.is_some() || delete.output.is_some(),
            "RETURNING",
        ),
    ])?;
    let choice = Choice {
        others: delete.using.as_deref().unwrap_or_default(),
        condition: delete.selection.as_ref(),
        order: &delete.order_by,
        limit: delete.limit.as_ref(),
    };
    choice.draft(target, Operation::Delete, Vec::new())
}

fn update(update: &Update, target: &Target) -> Result<Draft> {
    refuse([
        (update.or.is_some(), "UPDATE OR"),
        (
            update.returning.is_some() || update.output.is_some(),
            "RETURNING",
        ),
    ])?;
    let choice = Choice {
        others: match &update.from {
            Some(UpdateTableFromKind::AfterSet(own) | UpdateTableFromKind::BeforeSet(own)) => own,
            None => &[],
        },
        condition: update.selection.as_ref(),
        order: &update.order_by,
        limit: update.limit.as_ref(),
    };
    let values = target.assigned(&update.assignments)?;
    choice.draft(target, Operation::Update, values)
}

fn truncate(truncate: &Truncate, target: &Target) -> Result<Draft> {
    refuse([
        (truncate.partitions.is_some(), "TRUNCATE of a partition"),
        (truncate.on_cluster.is_some(), "ON CLUSTER"),
        (
            truncate.identity == Some(TruncateIdentityOption::Restart),
            "RESTART IDENTITY",
        ),
    ])?;
    Choice::default().draft(target, Operation::Truncate, Vec::new())
}

impl Choice<'_> {
    fn draft(
        self,
        target: &Target,
        operation: Operation,
        set: Vec<(usize, Value)>,
    ) -> Result<Draft> {
        let (columns, values): (Vec<_>, Vec<_>) = set.into_iter().unzip();
        let own = TableWithJoins {
            relation: target.in_from()?,
            joins: Vec::new(),
        };
        let only_clause = template::parse("0")?;
        let mut query = template::query("SELECT 1", |select| {
            select.projection = select_list(target, only_clause, given(&values).cloned());
            select.from = [&[own], self.others].concat();
            select.selection = self.condition.cloned();
        })?;
        query.order_by = (!self.order.is_empty()).then(|| OrderBy {
            kind: OrderByKind::Expressions(self.order.to_vec()),
            interpolate: None,
        });
        query.limit_clause = self.limit.map(|limit| LimitClause::LimitOffset {
            limit: Some(limit.clone()),
            offset: None,
            limit_by: Vec::new(),
        });
        let is_update = operation == Operation::Update;
        let is_of_all = self.others.is_empty() && self.condition.is_none() && self.limit.is_none();
        let change = Change {
            operation,
            clauses: vec![match is_update {
                true => Clause::Update(columns),
                false => Clause::Delete,
            }],
            condition: self.condition.map(for_history),
            deletes_all: is_of_all && !is_update,
            if_repeated: (is_update && self.others.is_empty()).then_some(REPEATED_BY_SUBQUERY),
        };
        Ok(Draft {
            change,
            query,
            values,
        })
    }
}

pub fn for_history(condition: &Expr) -> String {
    without_secrets(&condition.to_string())
}

pub fn given(values: &[Value]) -> impl Iterator<Item = &Expr> {
    values.iter().filter_map(|value| match value {
        Value::Given(expr) => Some(expr.as_ref()),
        Value::Default => None,
    })
}

pub fn select_list(
    target: &Target,
    clause: Expr,
    values: impl Iterator<Item = Expr>,
) -> Vec<SelectItem> {
    let first = [
        (target.address(), "__changed".to_owned()),
        (clause, CLAUSE.to_owned()),
    ];
    let values = values.zip((1..).map(|number| format!("__value_{number}")));
    let item = |(expr, name): (Expr, String)| template::named(expr, &name);
    first.into_iter().chain(values).map(item).collect()
}
