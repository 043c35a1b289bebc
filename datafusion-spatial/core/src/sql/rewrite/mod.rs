//! The rewriting of a statement's syntax tree, which comes before DataFusion plans it.
//!
//! It turns SQL that DataFusion would refuse, or get wrong, into SQL that means the same. To add a
//! kind of rewrite, implement [`Rewrite`] in a file of its own, and name it in [`SPELLINGS`] or [`TYPED`].
//! A syntax tree has no types, so a rewrite that depends on them finishes through [`when_typed`].

mod casts;
mod catalog_calls;
mod correlated_lists;
mod date_diff;
mod format_call;
mod from_functions;
mod insert_coverings;
#[cfg(feature = "dialects")]
mod json;
mod known;
mod lateral;
mod list_argument;
mod macros;
mod members;
mod mixed_arguments;
mod mixed_values;
mod name_case;
mod named_arguments;
mod order_of_rows;
mod result_names;
mod serial;
mod set_returning;
pub(super) mod template;
mod tiles;
mod unknown_function;
mod when_typed;
mod whole_row;

use std::ops::ControlFlow;
use std::sync::Arc;

use datafusion::common::{DFSchema, DataFusionError, Result};
use datafusion::execution::{FunctionRegistry, SessionState};
use datafusion::logical_expr::{DdlStatement, Expr, LogicalPlan};
use datafusion::sql::parser::Statement;
use datafusion::sql::sqlparser::ast::{self, VisitorMut};

use self::known::Known;
use self::result_names::ResultNames;
#[cfg(feature = "engine")]
pub use self::serial::integer_of_serial;
use self::template::called;
pub use self::unknown_function::{closest, function_names};
use self::when_typed::{TypedRewrites, when_typed};
#[cfg(feature = "lake")]
use super::tables::delta;
use super::tables::readers;
use crate::mends;

/// The words of other engines, in DataFusion's. These come before the mends, which refuse what is left.
const SPELLINGS: &[&dyn Rewrite] = &[
    &order_of_rows::OrderOfRows,
    // Before the next two, which would take what it makes for the user's own.
    &from_functions::FromFunctions,
    &set_returning::SetReturning,
    &name_case::NameCase,
    &members::Members,
    &casts::Casts,
    &named_arguments::NamedArguments,
    &catalog_calls::CatalogCalls,
    &tiles::Tiles,
    // It marks the whole rows among the arguments of macros.
    #[cfg(feature = "dialects")]
    &json::Json,
    &macros::Macros,
];

/// What DataFusion would refuse for the types of spatial values.
const TYPED: &[&dyn Rewrite] = &[
    &list_argument::ListArgument,
    &mixed_arguments::MixedArguments,
    &mixed_values::MixedValues,
];

/// Each part of a statement goes through the rewrites of a list in their order.
trait Rewrite: Sync {
    fn name(&self) -> &'static str;

    /// Before the parts within it.
    fn statement(&self, _statement: &mut ast::Statement, _context: &Context) -> Result<()> {
        Ok(())
    }

    /// Before the parts within it.
    fn select(&self, _select: &mut ast::Select, _context: &Context) -> Result<()> {
        Ok(())
    }

    fn before_query(&self, _query: &mut ast::Query, _context: &Context) -> Result<()> {
        Ok(())
    }

    /// After the parts within it.
    fn query(&self, _query: &mut ast::Query, _context: &Context) -> Result<()> {
        Ok(())
    }

    fn before_expr(&self, _expr: &mut ast::Expr, _context: &Context) -> Result<()> {
        Ok(())
    }

    /// After the parts within it. What it makes is not visited again.
    fn expr(&self, _expr: &mut ast::Expr, _context: &Context) -> Result<()> {
        Ok(())
    }

    /// Gets each expression that this rewrite gave to [`when_typed`], with the columns in scope.
    fn typed(&self, expr: Expr, _columns: &DFSchema) -> Result<Expr> {
        Ok(expr)
    }
}

/// What a rewrite may know of the statement around it.
struct Context<'a> {
    rewrites: &'static [&'static dyn Rewrite],
    state: &'a SessionState,
    known: &'a Known,
    /// Whether it is an INSERT, or a CREATE TABLE with a list of columns.
    fills_known_columns: bool,
}

/// DataFusion's plan of the rewritten statement. The `state` is the statement's own.
pub async fn plan(mut state: SessionState, mut statement: Statement) -> Result<LogicalPlan> {
    let definition = view_definition(&statement);
    #[cfg(feature = "lake")]
    delta::name_as_tables(&mut statement);
    readers::name_as_tables(&mut statement, &state);
    let known = Known::of(&state, &mut statement).await;
    serial::give_counters(&mut state, &mut statement)?;
    state.register_expr_planner(Arc::new(TypedRewrites))?;
    apply(SPELLINGS, &mut statement, &state, &known)?;
    mends::settle(&mut state, &mut statement)?;
    apply(TYPED, &mut statement, &state, &known)?;

    state.register_expr_planner(Arc::new(ResultNames::mark(&mut statement, &known)))?;
    state.register_relation_planner(Arc::new(lateral::LateralSelectLists))?;
    // It plans the source of the rows, which must be rewritten by then.
    insert_coverings::name_other_columns(&state, &mut statement).await;

    let planned = state.statement_to_plan(statement).await;
    let mut plan =
        planned.map_err(|cause| unknown_function::error(&known, &state).unwrap_or(cause))?;
    if let LogicalPlan::Ddl(DdlStatement::CreateView(view)) = &mut plan {
        view.definition = definition.or(view.definition.take());
    }
    mends::finish(correlated_lists::join_by_value(plan)?)
}

fn apply(
    rewrites: &'static [&'static dyn Rewrite],
    statement: &mut Statement,
    state: &SessionState,
    known: &Known,
) -> Result<()> {
    let mut context = Context {
        rewrites,
        state,
        known,
        fills_known_columns: false,
    };
    mends::visit(statement, &mut context)
        .break_value()
        .map_or(Ok(()), Err)
}

/// It is shown, and parsed again, so it must be taken while the statement is still plain SQL.
fn view_definition(statement: &Statement) -> Option<String> {
    let is_view = matches!(statement, Statement::Statement(own) if matches!(**own, ast::Statement::CreateView(_)));
    #[cfg(feature = "lake")]
    let text = || delta::text_of(statement.clone());
    #[cfg(not(feature = "lake"))]
    let text = || statement.to_string();
    is_view.then(text)
}

impl Context<'_> {
    fn each(&self, apply: impl FnMut(&&dyn Rewrite) -> Result<()>) -> ControlFlow<DataFusionError> {
        let outcome = self.rewrites.iter().try_for_each(apply);
        outcome.map_or_else(ControlFlow::Break, ControlFlow::Continue)
    }

    fn has_function(&self, name: &str) -> bool {
        self.state.scalar_functions().contains_key(name)
            || self.state.aggregate_functions().contains_key(name)
            || self.state.window_functions().contains_key(name)
            || self.state.higher_order_functions().contains_key(name)
    }
}

impl VisitorMut for Context<'_> {
    type Break = DataFusionError;

    fn pre_visit_statement(&mut self, statement: &mut ast::Statement) -> ControlFlow<Self::Break> {
        self.fills_known_columns = match statement {
            ast::Statement::Insert(_) => true,
            ast::Statement::CreateTable(table) => !table.columns.is_empty(),
            _ => false,
        };
        self.each(|rewrite| rewrite.statement(statement, self))
    }

    fn pre_visit_select(&mut self, select: &mut ast::Select) -> ControlFlow<Self::Break> {
        self.each(|rewrite| rewrite.select(select, self))
    }

    fn pre_visit_query(&mut self, query: &mut ast::Query) -> ControlFlow<Self::Break> {
        self.each(|rewrite| rewrite.before_query(query, self))
    }

    fn post_visit_query(&mut self, query: &mut ast::Query) -> ControlFlow<Self::Break> {
        self.each(|rewrite| rewrite.query(query, self))
    }

    fn pre_visit_expr(&mut self, expr: &mut ast::Expr) -> ControlFlow<Self::Break> {
        self.each(|rewrite| rewrite.before_expr(expr, self))
    }

    fn post_visit_expr(&mut self, expr: &mut ast::Expr) -> ControlFlow<Self::Break> {
        self.each(|rewrite| rewrite.expr(expr, self))
    }
}
