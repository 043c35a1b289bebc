//! Mends of DataFusion's own SQL, a file or a folder each.
//!
//! Those that [`install`] adds belong to the extension: they keep data from ruin, and give the
//! spatial aggregates their order. The others belong to the engine, and go through [`plan`].
//! `sql-tests/tests/api/mends/stock.rs` has a test for each that fails once DataFusion needs it no more.

mod clauses;
pub mod long_chains;
mod lost_filters;
mod memory;
mod order;
pub mod patterns;
mod set_operations;

use std::borrow::Cow;
use std::ops::ControlFlow;
use std::sync::Arc;

use datafusion::common::Result;
use datafusion::execution::{SessionState, SessionStateBuilder};
use datafusion::logical_expr::LogicalPlan;
use datafusion::optimizer::AnalyzerRule;
use datafusion::sql::parser::{CopyToSource, Statement};
use datafusion::sql::sqlparser::ast::{VisitMut, VisitorMut};

use lost_filters::RefuseLostFilters;
use memory::ChangeMatchingRows;
pub use memory::NewTable;
use order::SpatialOrder;
#[cfg(feature = "lake")]
pub use order::keep_for_files;

/// A second call changes nothing.
pub fn install(builder: &mut SessionStateBuilder) {
    let rules = &mut builder.analyzer().get_or_insert_default().rules;
    if rules.iter().any(|rule| rule.name() == SpatialOrder.name()) {
        return;
    }
    // Before the typing pass, which then sees the plans that these make.
    rules.insert(0, Arc::new(ChangeMatchingRows));
    rules.insert(1, Arc::new(SpatialOrder));
    let rules = &mut builder.optimizer().get_or_insert_default().rules;
    rules.insert(0, Arc::new(ChangeMatchingRows));
    rules.push(Arc::new(RefuseLostFilters));
    datafusion_spatial_storage::position::install(builder);
    // `order` drops the sorts of subqueries instead, once it has seen what depends on them.
    let options = builder.config().get_or_insert_default().options_mut();
    options.sql_parser.enable_subquery_sort_elimination = false;
}

/// As `SessionState::statement_to_plan`, but the plan does all that the statement says.
pub async fn plan(state: &SessionState, mut statement: Statement) -> Result<LogicalPlan> {
    let found = clauses::settle(state, &mut statement)?;
    let mut state = Cow::Borrowed(state);
    for name in &found.calls_with_patterns {
        patterns::register(state.to_mut(), name)?;
    }
    let mut plan = state.statement_to_plan(statement).await?;
    long_chains::check_depth(&plan)?;
    if found.is_aliased_delete {
        plan = clauses::update_as_delete(plan)?;
    }
    order::keep(set_operations::count_copies(plan)?)
}

/// Visits the parts of a statement that sqlparser has parsed.
pub fn visit<V: VisitorMut>(statement: &mut Statement, visitor: &mut V) -> ControlFlow<V::Break> {
    match statement {
        Statement::Statement(inner) => inner.visit(visitor),
        Statement::Explain(explain) => visit(&mut explain.statement, visitor),
        Statement::CopyTo(copy) => match &mut copy.source {
            CopyToSource::Query(query) => query.visit(visitor),
            CopyToSource::Relation(_) => ControlFlow::Continue(()),
        },
        Statement::CreateExternalTable(table) => {
            table.columns.visit(visitor)?;
            table.order_exprs.visit(visitor)
        }
        Statement::Reset(_) => ControlFlow::Continue(()),
    }
}

/// A visitor stops at its first error.
type Visited = ControlFlow<datafusion::common::DataFusionError>;

fn stop_at_error(outcome: Result<()>) -> Visited {
    outcome.map_or_else(ControlFlow::Break, ControlFlow::Continue)
}

fn outcome(visited: Visited) -> Result<()> {
    visited.break_value().map_or(Ok(()), Err)
}
