//! Clauses that DataFusion's SQL planner takes and ignores. Each is rewritten to SQL that it
//! carries out, or refused. Those that cannot change a result, such as hints, are left.

mod expressions;
mod queries;
mod statements;
mod tables;
mod windows;

use std::collections::BTreeSet;

use datafusion::common::{DataFusionError, Result, not_impl_err};
use datafusion::execution::SessionState;
use datafusion::sql::parser::Statement;
use datafusion::sql::planner::IdentNormalizer;
use datafusion::sql::sqlparser::ast::{self, Expr, Query, Select, TableFactor, VisitorMut};
use datafusion::sql::sqlparser::dialect::GenericDialect;
use datafusion::sql::sqlparser::parser::Parser;

use super::{Visited, outcome, stop_at_error};
pub use expressions::max_length;
pub use tables::alias_of;

/// What planning must know of a statement.
#[derive(Default)]
pub struct Found {
    pub calls_with_patterns: BTreeSet<String>,
    has_outer_join: bool,
    counts_whole_rows: bool,
}

pub fn settle(state: &SessionState, statement: &mut Statement) -> Result<Found> {
    statements::settle_own(state, statement)?;
    let folds_case = state.config_options().sql_parser.enable_ident_normalization;
    let mut clauses = Clauses {
        state,
        names: IdentNormalizer::new(folds_case),
        found: Found::default(),
    };
    outcome(super::visit(statement, &mut clauses))?;
    let found = clauses.found;
    refuse([(
        found.has_outer_join && found.counts_whole_rows,
        "count(table.*) beside an outer join",
    )])?;
    Ok(found)
}

struct Clauses<'a> {
    state: &'a SessionState,
    names: IdentNormalizer,
    found: Found,
}

impl VisitorMut for Clauses<'_> {
    type Break = DataFusionError;

    fn pre_visit_statement(&mut self, statement: &mut ast::Statement) -> Visited {
        stop_at_error(self.statement(statement))
    }

    fn pre_visit_query(&mut self, query: &mut Query) -> Visited {
        stop_at_error(
            queries::settle(query).and_then(|()| windows::resolve_in_order_by(query, &self.names)),
        )
    }

    fn pre_visit_select(&mut self, select: &mut Select) -> Visited {
        self.found.has_outer_join |= queries::has_outer_join(select);
        stop_at_error(
            queries::settle_select(select).and_then(|()| windows::resolve(select, &self.names)),
        )
    }

    fn post_visit_table_factor(&mut self, table: &mut TableFactor) -> Visited {
        stop_at_error(tables::settle(table))
    }

    fn post_visit_expr(&mut self, expr: &mut Expr) -> Visited {
        stop_at_error(self.expression(expr))
    }
}

/// Fails for the first clause that is there.
pub fn refuse<const N: usize>(clauses: [(bool, &str); N]) -> Result<()> {
    match clauses.iter().find(|(is_there, _)| *is_there) {
        Some((_, clause)) => not_impl_err!("{clause} is not supported"),
        None => Ok(()),
    }
}

/// A parser of SQL that is written here.
fn template(sql: &str) -> Result<Parser<'static>> {
    Ok(Parser::new(&GenericDialect).try_with_sql(sql)?)
}
