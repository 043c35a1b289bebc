//! The one rewrite of a statement's syntax tree, which comes before DataFusion plans it.
//!
//! It turns SQL that DataFusion would refuse, or get wrong, into SQL that means the same. To add a
//! kind of rewrite, implement [`Rewrite`] in a file of its own, and name it in [`REWRITES`].
//! A syntax tree has no types, so a rewrite that depends on them finishes through [`when_typed`].

mod insert_coverings;
mod list_argument;
mod mixed_arguments;
mod mixed_values;
mod when_typed;

use std::ops::ControlFlow;
use std::sync::Arc;

use datafusion::common::{DFSchema, DataFusionError, Result};
use datafusion::execution::{FunctionRegistry, SessionState};
use datafusion::logical_expr::{DdlStatement, Expr, LogicalPlan};
use datafusion::sql::parser::Statement;
use datafusion::sql::sqlparser::ast::{self, VisitorMut};

use self::when_typed::{TypedRewrites, when_typed};
use crate::mends;

/// Each part of a statement goes through these in order, after the parts within it.
const REWRITES: &[&dyn Rewrite] = &[
    &list_argument::ListArgument,
    &mixed_arguments::MixedArguments,
    &mixed_values::MixedValues,
];

trait Rewrite: Sync {
    fn name(&self) -> &'static str;

    fn query(&self, _query: &mut ast::Query, _context: &Context) -> Result<()> {
        Ok(())
    }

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
    state: &'a SessionState,
    /// Whether it is an INSERT, or a CREATE TABLE with a list of columns.
    fills_known_columns: bool,
}

/// DataFusion's plan of the rewritten statement. The `state` is the statement's own.
pub async fn plan(mut state: SessionState, mut statement: Statement) -> Result<LogicalPlan> {
    let mended = mends::settle(&mut state, &mut statement)?;
    let definition = view_definition(&statement);

    state.register_expr_planner(Arc::new(TypedRewrites))?;
    let mut context = Context {
        state: &state,
        fills_known_columns: false,
    };
    if let ControlFlow::Break(error) = mends::visit(&mut statement, &mut context) {
        return Err(error);
    }
    // It plans the source of the rows, which must be rewritten by then.
    insert_coverings::name_other_columns(&state, &mut statement).await;

    let mut plan = state.statement_to_plan(statement).await?;
    if let LogicalPlan::Ddl(DdlStatement::CreateView(view)) = &mut plan {
        view.definition = definition.or(view.definition.take());
    }
    mended.finish(plan)
}

/// It is shown, and parsed again, so it must be taken while the statement is still plain SQL.
fn view_definition(statement: &Statement) -> Option<String> {
    let Statement::Statement(statement) = statement else {
        return None;
    };
    matches!(**statement, ast::Statement::CreateView(_)).then(|| statement.to_string())
}

impl Context<'_> {
    fn each(&self, apply: impl FnMut(&&dyn Rewrite) -> Result<()>) -> ControlFlow<DataFusionError> {
        let outcome = REWRITES.iter().try_for_each(apply);
        outcome.map_or_else(ControlFlow::Break, ControlFlow::Continue)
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
        ControlFlow::Continue(())
    }

    fn post_visit_query(&mut self, query: &mut ast::Query) -> ControlFlow<Self::Break> {
        self.each(|rewrite| rewrite.query(query, self))
    }

    fn post_visit_expr(&mut self, expr: &mut ast::Expr) -> ControlFlow<Self::Break> {
        self.each(|rewrite| rewrite.expr(expr, self))
    }
}

/// The function's name in lower case, if the expression is a call.
fn called(expr: &ast::Expr) -> Option<String> {
    match expr {
        ast::Expr::Function(call) => match call.name.0.as_slice() {
            [name] => Some(name.as_ident()?.value.to_ascii_lowercase()),
            _ => None,
        },
        _ => None,
    }
}
