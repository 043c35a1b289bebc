//! The statements of Delta tables, indexes and derived tables, which DataFusion cannot parse or run.

mod derived;
mod parse;
mod parse_derived;
mod parse_table;
mod read_files;
mod statement;
mod stream_table;
mod table_aspects;
mod upkeep;
mod words;

use async_trait::async_trait;
use datafusion::common::{Result, TableReference, plan_err};
use datafusion::execution::SessionState;
use datafusion::logical_expr::LogicalPlan;
use datafusion::prelude::SessionContext;
use datafusion::sql::parser;
use datafusion::sql::sqlparser::ast;

pub use derived::{attach_table, check_drop};
pub use parse::parse;
pub use parse_table::{CreateTable, Managed, create_table};
pub use statement::{Plan, Statement};
pub use table_aspects::{TableAspect, with_aspects_as_calls};
pub use words::Input;

/// The SQL entry point, which plans the queries within these statements.
#[async_trait]
pub trait Planner: Sync {
    /// The statement in a text, if it is one of the lake's.
    fn parse(&self, state: &SessionState, sql: &str) -> Result<Option<Statement>>;

    /// Gives a state that knows the tables that a statement names.
    async fn find_tables(
        &self,
        ctx: &SessionContext,
        state: SessionState,
        statement: &parser::Statement,
    ) -> Result<SessionState>;

    /// Has the session know the store of a location, if it is one that connects by itself.
    async fn connect(&self, state: &SessionState, location: &str) -> Result<()>;

    /// Plans anew the views that read a name which has got another table.
    async fn renew_views(&self, ctx: &SessionContext, name: TableReference) -> Result<()>;

    /// The typed plan of a statement, in a state from [`Self::find_tables`].
    async fn plan(&self, state: SessionState, statement: parser::Statement) -> Result<LogicalPlan>;

    /// Makes a query give its rows to a writer in the order that it asks for.
    fn keep_order(&self, query: LogicalPlan) -> Result<LogicalPlan>;
}

fn as_statement(query: Box<ast::Query>) -> parser::Statement {
    parser::Statement::Statement(Box::new(ast::Statement::Query(query)))
}

async fn plan_query(
    planner: &dyn Planner,
    state: SessionState,
    query: parser::Statement,
) -> Result<LogicalPlan> {
    match planner.plan(state.clone(), query).await? {
        LogicalPlan::Ddl(_) | LogicalPlan::Dml(_) => {
            plan_err!("a table can only be made from a query")
        }
        query => crate::delta::coerced(&state, query),
    }
}
