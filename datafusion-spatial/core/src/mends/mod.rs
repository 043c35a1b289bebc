//! Mends of DataFusion's own SQL, a file or a folder each.
//!
//! Those that are among the [rules](crate::rules) belong to the extension: they keep data from ruin, and give the
//! spatial aggregates their order. The others belong to the engine, and go through [`settle`].
//! `sql-tests/tests/api/mends/stock.rs` has a test for each that fails once DataFusion needs it no more.

mod change_rows;
mod clauses;
mod create_table;
pub mod long_chains;
mod lost_filters;
mod memory;
mod order;
pub mod patterns;
mod set_operations;

use std::ops::ControlFlow;

use datafusion::common::Result;
use datafusion::config::{ConfigNonZeroUsize, ConfigOptions};
use datafusion::execution::SessionState;
use datafusion::logical_expr::LogicalPlan;
use datafusion::sql::parser::{CopyToSource, Statement};
use datafusion::sql::sqlparser::ast::{VisitMut, VisitorMut};

pub use change_rows::{ChangeMatchingRows, REPEATED_BY_SUBQUERY, changeable};
pub use clauses::{alias_of, max_length, refuse};
pub use create_table::NewTable;
pub use lost_filters::RefuseLostFilters;
pub(crate) use memory::rules::{Rules, columns_of};
pub use memory::{is_in_memory, rules_of};
#[cfg(feature = "lake")]
pub use order::keep_for_files;
pub use order::{LIST_AT_HAND, SpatialOrder};

pub fn configure(options: &mut ConfigOptions) {
    // `order` drops the sorts of subqueries, once it has seen what depends on them.
    options.sql_parser.enable_subquery_sort_elimination = false;
    // A repartition that spills can wait for ever on one open file while its rows are in another
    // (https://github.com/apache/datafusion/issues/24883). With one batch in a file, none stays open.
    options.execution.max_spill_file_size_bytes =
        ConfigNonZeroUsize::try_new(1).expect("1 is not 0");
}

/// Readies a statement, and the state that is to plan it, so that its plan does all that it says.
pub fn settle(state: &mut SessionState, statement: &mut Statement) -> Result<()> {
    let found = clauses::settle(state, statement)?;
    (found.calls_with_patterns.iter()).try_for_each(|name| patterns::register(state, name))
}

/// What is left to do to the plan of a settled statement.
pub fn finish(plan: LogicalPlan) -> Result<LogicalPlan> {
    long_chains::check_depth(&plan)?;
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
