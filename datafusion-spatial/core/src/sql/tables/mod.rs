//! Finding the tables that a statement names, once, before it is planned.

#[cfg(feature = "lake")]
pub mod delta;
mod locations;
pub mod readers;
mod spatial_columns;
mod spatial_ref_sys;
pub mod views;

use datafusion::common::{ResolvedTableReference, Result, TableReference};
use datafusion::execution::SessionState;
use datafusion::prelude::SessionContext;
use datafusion::sql::parser::{CopyToSource, Statement};
use datafusion::sql::planner::object_name_to_table_reference;
use datafusion::sql::sqlparser::ast::{self, ObjectName, Query, Visit, Visitor};

#[cfg(feature = "lake")]
pub use locations::connect_if_remote;

pub use locations::add;

/// The state in which to plan a statement. `readers` are the outdated views that wait for it.
pub async fn find(
    ctx: &SessionContext,
    state: SessionState,
    statement: &Statement,
    readers: &[ResolvedTableReference],
) -> Result<SessionState> {
    let names = Names::of(&state, statement)?;
    #[cfg(feature = "engine")]
    super::database::check_readable(&state, statement, &names.read).await?;
    for name in &names.read {
        views::renew(ctx, name.clone(), readers).await?;
    }
    // A new table must not take the name of one in the warehouse.
    #[cfg(feature = "lake")]
    for name in names.read.iter().chain(&names.created) {
        // Asking would open a table that the statement may be about to replace.
        #[cfg(feature = "engine")]
        if super::database::Database::of(ctx)
            .is_some_and(|own| own.is_kept(&views::resolved(&state, name.clone())))
        {
            continue;
        }
        datafusion_spatial_lake::sql::attach_table(ctx, &state, name).await?;
    }
    let calls = readers::Call::all_in(statement, &state);
    let may_read_files = locations::may_read_files(&state);
    let state = locations::open_all(state, &names.read, calls, may_read_files).await;
    #[cfg(feature = "lake")]
    let state = Box::pin(delta::open_all(
        state?,
        statement,
        &names.read,
        may_read_files,
    ))
    .await;
    state
}

/// Visits the parts of a statement that can name tables.
fn search(statement: &Statement, visitor: &mut impl Visitor) {
    match statement {
        Statement::Explain(explain) => search(&explain.statement, visitor),
        Statement::Statement(inner) => drop(inner.visit(visitor)),
        Statement::CopyTo(copy) => match &copy.source {
            CopyToSource::Query(query) => drop(query.visit(visitor)),
            CopyToSource::Relation(_) => {}
        },
        _ => {}
    }
}

/// Fails unless a query could read the table.
pub async fn check_exists(ctx: &SessionContext, name: TableReference) -> Result<()> {
    let state = ctx.state();
    let sql = format!("SELECT 1 FROM {}", name.to_quoted_string());
    let statement = state.sql_to_statement(&sql, &datafusion::config::Dialect::Generic)?;
    let state = find(ctx, state, &statement, &[]).await?;
    state.statement_to_plan(statement).await.map(drop)
}

/// Of a statement that makes a table or a view, those that its query reads.
#[cfg(feature = "engine")]
pub fn names_read(state: &SessionState, statement: &Statement) -> Result<Vec<TableReference>> {
    Names::of(state, statement).map(|own| own.read)
}

#[derive(Default)]
struct Names {
    read: Vec<TableReference>,
    #[cfg_attr(not(feature = "lake"), expect(dead_code))]
    created: Option<TableReference>,
}

impl Names {
    fn of(state: &SessionState, statement: &Statement) -> Result<Self> {
        let creating = |name: &ObjectName, query: Option<&Query>| {
            let folds_case = state.config_options().sql_parser.enable_ident_normalization;
            let query = query.map(|own| ast::Statement::Query(Box::new(own.clone())));
            let query = query.map(|own| Statement::Statement(Box::new(own)));
            Ok(Self {
                read: query.map_or(Ok(Vec::new()), |own| state.resolve_table_references(&own))?,
                created: Some(object_name_to_table_reference(name.clone(), folds_case)?),
            })
        };
        match statement {
            Statement::Explain(explain) => return Self::of(state, &explain.statement),
            Statement::CreateExternalTable(table) => return creating(&table.name, None),
            Statement::Statement(inner) => match inner.as_ref() {
                ast::Statement::CreateTable(table) => {
                    return creating(&table.name, table.query.as_deref());
                }
                ast::Statement::CreateView(view) => return creating(&view.name, Some(&view.query)),
                ast::Statement::Drop { .. } => return Ok(Self::default()),
                _ => {}
            },
            _ => {}
        }
        Ok(Self {
            read: state.resolve_table_references(statement)?,
            created: None,
        })
    }
}
