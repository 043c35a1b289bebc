//! The query of MERGE: a join of source and target, in which each row finds the first clause that it meets.

use std::ops::ControlFlow::{self, Continue};

use datafusion::common::{Result, plan_err};
use datafusion::sql::sqlparser::ast::{
    AssignmentTarget, Expr, Ident, Join, JoinConstraint, JoinOperator, Merge, MergeAction,
    MergeClause, MergeClauseKind, MergeInsertExpr, MergeInsertKind, ObjectName, Query, TableFactor,
    VisitMut, VisitorMut,
};
use datafusion_spatial_common::change::{Change, Clause, Operation};
use datafusion_spatial_common::columns::column_named;

use super::rows::{Draft, for_history, given, select_list};
use super::target::{Target, Value};
use super::tokens::{EVERY_COLUMN, NO_COLUMN};
use crate::mends::{alias_of, refuse};
use crate::sql::rewrite::template::{self, derived, fill, quoted};

/// Which rows of the join a clause is for.
#[derive(Clone, Copy, PartialEq)]
enum Side {
    Both,
    Source,
    Target,
}

fn side_of(clause: &MergeClause) -> Side {
    match clause.clause_kind {
        MergeClauseKind::Matched => Side::Both,
        MergeClauseKind::NotMatched | MergeClauseKind::NotMatchedByTarget => Side::Source,
        MergeClauseKind::NotMatchedBySource => Side::Target,
    }
}

struct Tables<'a> {
    target: &'a Target,
    /// `None` for a subquery without an alias.
    source: Option<Ident>,
}

pub fn draft(merge: &Merge, target: &Target) -> Result<Draft> {
    refuse([
        (merge.output.is_some(), "RETURNING"),
        (merge.clauses.is_empty(), "MERGE without WHEN"),
    ])?;
    let mut source = merge.source.clone();
    let tables = Tables {
        target,
        source: name_of(&mut source),
    };
    let (mut clauses, mut values, mut guarded) = (Vec::new(), Vec::new(), Vec::new());
    let (mut choice, mut conditions) = (String::new(), vec![target.address()]);
    for written in &merge.clauses {
        let side = side_of(written);
        let condition = (written.predicate.clone()).map_or_else(|| template::parse("true"), Ok)?;
        conditions.push(tables.within(side, condition));
        let is_of_side = match side {
            Side::Both => "$1 IS NOT NULL AND __in_source IS NOT NULL",
            Side::Source => "$1 IS NULL",
            Side::Target => "__in_source IS NULL",
        };
        choice += &format!(" WHEN {is_of_side} AND (${}) THEN ", conditions.len());
        let Some((clause, own)) = tables.action(&written.action)? else {
            choice += "CAST(NULL AS BIGINT)";
            continue;
        };
        choice += &clauses.len().to_string();
        let guard = format!("CASE WHEN __chosen = {} THEN $1 END", clauses.len());
        for value in given(&own) {
            guarded.push(fill(&guard, &[tables.within(side, value.clone())])?);
        }
        clauses.push(clause);
        values.extend(own);
    }

    let has = |side| merge.clauses.iter().any(|own| side_of(own) == side);
    let join_type = match (has(Side::Source), has(Side::Target)) {
        (false, false) => JoinOperator::Inner,
        (true, false) => JoinOperator::LeftOuter,
        (false, true) => JoinOperator::RightOuter,
        (true, true) => JoinOperator::FullOuter,
    };
    let join = Join {
        relation: target.in_from()?,
        global: false,
        join_operator: join_type(JoinConstraint::On(Expr::clone(&merge.on))),
    };
    // Without an alias, a subquery leaves its columns the names of their tables.
    let marked = template::query("SELECT *, true AS __in_source FROM t", |select| {
        select.from[0].relation = source;
    })?;
    let chosen = fill(&format!("CASE{choice} END"), &conditions)?;
    let (marked, chosen) = (derived(marked), template::named(chosen, "__chosen"));
    let joined = template::query("SELECT * FROM t", |select| {
        select.projection.push(chosen);
        select.from[0].relation = marked;
        select.from[0].joins.push(join);
    })?;
    let query = template::query("SELECT 1 FROM t WHERE __chosen IS NOT NULL", |select| {
        let chosen = Expr::Identifier(quoted("__chosen"));
        select.projection = select_list(target, chosen, guarded.into_iter());
        select.from[0].relation = derived(joined);
    })?;
    let change = Change {
        operation: Operation::Merge,
        clauses,
        condition: Some(for_history(&merge.on)),
        deletes_all: false,
        if_repeated: Some(
            "MERGE would change a row of its target twice, since several rows of the source match \
             it; keep one of those, as with DISTINCT ON",
        ),
    };
    Ok(Draft {
        change,
        query,
        values,
    })
}

fn name_of(table: &mut TableFactor) -> Option<Ident> {
    match alias_of(table) {
        Some(Some(alias)) => Some(alias.name.clone()),
        _ => match table {
            TableFactor::Table { name, .. } => Some(quoted_like(name.0.last()?.as_ident()?)),
            _ => None,
        },
    }
}

/// A location in single quotes is an identifier only in FROM.
fn quoted_like(name: &Ident) -> Ident {
    match name.quote_style {
        Some(_) => quoted(&name.value),
        None => name.clone(),
    }
}

fn is_marker(name: &ObjectName, marker: &str) -> bool {
    *name == ObjectName::from(quoted(marker))
}

impl Tables<'_> {
    /// `None` for DO NOTHING.
    fn action(&self, action: &MergeAction) -> Result<Option<(Clause, Vec<Value>)>> {
        let all = Vec::from_iter(0..self.target.schema.fields().len());
        Ok(Some(match action {
            MergeAction::Delete { .. } => (Clause::Delete, Vec::new()),
            MergeAction::Update(update) => {
                let has_condition =
                    update.update_predicate.is_some() || update.delete_predicate.is_some();
                refuse([(has_condition, "WHERE in a clause of MERGE")])?;
                match update.assignments.first().map(|own| &own.target) {
                    Some(AssignmentTarget::ColumnName(name)) if is_marker(name, NO_COLUMN) => {
                        return Ok(None);
                    }
                    Some(AssignmentTarget::ColumnName(name)) if is_marker(name, EVERY_COLUMN) => {
                        (Clause::Update(all), self.columns_of_source()?)
                    }
                    _ => {
                        let assigned = self.target.assigned(&update.assignments)?;
                        let (columns, values) = assigned.into_iter().unzip();
                        (Clause::Update(columns), values)
                    }
                }
            }
            MergeAction::Insert(insert) => match insert.columns.first() {
                Some(name) if is_marker(name, NO_COLUMN) => return Ok(None),
                Some(name) if is_marker(name, EVERY_COLUMN) => {
                    (Clause::Insert, self.columns_of_source()?)
                }
                _ => (Clause::Insert, self.inserted(insert)?),
            },
        }))
    }

    /// A value for every column.
    fn inserted(&self, insert: &MergeInsertExpr) -> Result<Vec<Value>> {
        refuse([(
            insert.insert_predicate.is_some(),
            "WHERE in a clause of MERGE",
        )])?;
        let row = match &insert.kind {
            MergeInsertKind::Values(values) if values.rows.len() == 1 => &values.rows[0].content,
            _ => return plan_err!("INSERT in MERGE takes * or one row of VALUES"),
        };
        let count = self.target.schema.fields().len();
        let wanted = Some(insert.columns.len())
            .filter(|&own| own > 0)
            .unwrap_or(count);
        if row.len() != wanted {
            return plan_err!(
                "INSERT in MERGE has {} values for {wanted} columns",
                row.len()
            );
        }
        if insert.columns.is_empty() {
            return Ok(row.iter().map(Value::from).collect());
        }
        let mut values = vec![Value::Default; count];
        for (column, value) in self.target.values_of(insert.columns.iter().zip(row))? {
            values[column] = value;
        }
        Ok(values)
    }

    /// For each column of the target, the source's of that name.
    fn columns_of_source(&self) -> Result<Vec<Value>> {
        let Some(source) = &self.source else {
            return plan_err!("give the source of MERGE an alias");
        };
        // Without quotes, it also finds a name in another case.
        let column = |name: &str| Expr::CompoundIdentifier(vec![source.clone(), Ident::new(name)]);
        let fields = self.target.schema.fields().iter();
        Ok(fields
            .map(|own| Value::Given(Box::new(column(own.name()))))
            .collect())
    }

    /// Where a clause sees only one table, a name that both have is of that one.
    fn within(&self, side: Side, mut expr: Expr) -> Expr {
        let table = match side {
            Side::Both => None,
            Side::Source => self.source.as_ref(),
            Side::Target => Some(&self.target.alias),
        };
        if let Some(table) = table {
            let _ = expr.visit(&mut Qualifier {
                target: self.target,
                table,
                subqueries: 0,
            });
        }
        expr
    }
}

struct Qualifier<'a> {
    target: &'a Target,
    table: &'a Ident,
    subqueries: usize,
}

impl VisitorMut for Qualifier<'_> {
    type Break = ();

    fn pre_visit_query(&mut self, _: &mut Query) -> ControlFlow<()> {
        self.subqueries += 1;
        Continue(())
    }

    fn post_visit_query(&mut self, _: &mut Query) -> ControlFlow<()> {
        self.subqueries -= 1;
        Continue(())
    }

    fn post_visit_expr(&mut self, expr: &mut Expr) -> ControlFlow<()> {
        if let (0, Expr::Identifier(name)) = (self.subqueries, &expr)
            && column_named(&self.target.schema, &self.target.normal(name)).is_ok()
        {
            *expr = Expr::CompoundIdentifier(vec![self.table.clone(), name.clone()]);
        }
        Continue(())
    }
}
