//! The statements of Delta tables, indexes and derived tables, which DataFusion cannot parse or cannot run.

mod derived;
mod parse;
mod parse_derived;
mod read_files;
mod words;

use std::time::Duration;

use datafusion::common::{Column, Result, internal_err, plan_err};
use datafusion::dataframe::DataFrame;
use datafusion::execution::SessionState;
use datafusion::logical_expr::{DdlStatement, Expr, LogicalPlan, LogicalPlanBuilder};
use datafusion::prelude::SessionContext;
use datafusion::sql::parser;
use datafusion::sql::planner::{IdentNormalizer, object_name_to_table_reference};
use datafusion::sql::sqlparser::ast::{self, Ident, ObjectName};
use datafusion_spatial_functions::typing::type_plan;
use datafusion_spatial_lake::{delta, index};

pub use derived::{attach_tables, check_drop};
pub use parse::parse;
pub use words::Input;

use self::derived::{Derived, folder_name};
use super::stock_plan;
use crate::{expr_fn, lake};

#[derive(Debug, Clone)]
pub enum Statement {
    CreateTableAs {
        table: Box<parser::Statement>,
        query: Box<ast::Query>,
    },
    Command(Command),
}

#[derive(Debug, Clone)]
pub enum Plan {
    CreateTableAs {
        /// A `CreateExternalTable`, from which a shell learns of the store.
        table: Box<LogicalPlan>,
        query: Box<LogicalPlan>,
    },
    Command(Command),
}

#[derive(Debug, Clone)]
pub enum Command {
    Optimize {
        table: Table,
        key: Vec<KeyPart>,
    },
    Vacuum {
        table: Table,
        retain: Option<Duration>,
    },
    CreateIndex {
        name: Ident,
        if_not_exists: bool,
        table: Table,
        key: Vec<KeyPart>,
        included: Vec<Ident>,
    },
    RefreshIndex {
        name: Ident,
        is_full: bool,
    },
    DropIndex {
        name: Ident,
        if_exists: bool,
    },
    RestoreIndex(Ident),
    VacuumIndex(Ident),
    ShowIndexes,
    Derived(Derived),
}

#[derive(Debug, Clone)]
pub enum Table {
    Name(ObjectName),
    Location(String),
}

#[derive(Debug, Clone)]
pub enum KeyPart {
    Column(Ident),
    Point(Ident, Ident),
}

impl Statement {
    pub fn query_mut(&mut self) -> Option<&mut ast::Query> {
        match self {
            Self::CreateTableAs { query, .. } => Some(query),
            Self::Command(Command::Derived(Derived::Create(own))) => Some(&mut own.query),
            Self::Command(_) => None,
        }
    }

    pub async fn plan(self, ctx: &SessionContext) -> Result<Plan> {
        let (table, query) = match self {
            Self::Command(command) => return Ok(Plan::Command(command)),
            Self::CreateTableAs { table, query } => (table, query),
        };
        let query = as_statement(query);
        attach_tables(ctx, &query).await?;
        let state = ctx.state();
        let query = crate::mends::keep_for_files(typed_query(&state, query).await?)?;
        Ok(Plan::CreateTableAs {
            table: Box::new(stock_plan(&state, *table).await?),
            query: Box::new(query),
        })
    }
}

fn as_statement(query: Box<ast::Query>) -> parser::Statement {
    parser::Statement::Statement(Box::new(ast::Statement::Query(query)))
}

async fn typed_query(state: &SessionState, query: parser::Statement) -> Result<LogicalPlan> {
    match type_plan(stock_plan(state, query).await?)? {
        LogicalPlan::Ddl(_) | LogicalPlan::Dml(_) => {
            plan_err!("a table can only be made from a query")
        }
        query => Ok(query),
    }
}

impl Plan {
    pub fn stream_location(&self) -> Option<&str> {
        match self {
            Self::Command(Command::Derived(Derived::Create(own))) => {
                Some(own.stream.as_ref()?.location())
            }
            _ => None,
        }
    }

    pub fn logical_plan_mut(&mut self) -> Option<&mut LogicalPlan> {
        match self {
            Self::CreateTableAs { table, .. } => Some(table),
            Self::Command(_) => None,
        }
    }

    pub fn logical_plan(&self) -> Option<&LogicalPlan> {
        match self {
            Self::CreateTableAs { table, .. } => Some(table),
            Self::Command(_) => None,
        }
    }

    pub async fn execute(self, ctx: &SessionContext) -> Result<DataFrame> {
        match self {
            Self::Command(command) => command.run(ctx).await,
            Self::CreateTableAs { table, query } => match *table {
                LogicalPlan::Ddl(DdlStatement::CreateExternalTable(table)) => {
                    ctx.read_batch(delta::create_as(ctx, &table, &query).await?)
                }
                other => internal_err!("{other} does not describe a Delta table"),
            },
        }
    }
}

impl Command {
    async fn run(self, ctx: &SessionContext) -> Result<DataFrame> {
        let state = ctx.state();
        let normalizes = state.config_options().sql_parser.enable_ident_normalization;
        let text = |name: Ident| IdentNormalizer::new(normalizes).normalize(name);
        let find = |table: Table| match table {
            Table::Name(name) => {
                object_name_to_table_reference(name, normalizes).map(|own| own.to_quoted_string())
            }
            Table::Location(location) => Ok(location),
        };
        let exprs = |key: Vec<KeyPart>| -> Vec<Expr> {
            let column = |name| Expr::Column(Column::new_unqualified(text(name)));
            let exprs = key.into_iter().map(|part| match part {
                KeyPart::Column(name) => column(name),
                KeyPart::Point(x, y) => expr_fn::st_point(column(x), column(y)),
            });
            exprs.collect()
        };
        match self {
            Self::Optimize { table, key } => {
                return lake::optimize(ctx, &find(table)?, &exprs(key)).await;
            }
            Self::Vacuum { table, retain } => {
                return lake::vacuum(ctx, &find(table)?, retain).await;
            }
            Self::CreateIndex {
                name,
                if_not_exists,
                table,
                key,
                included,
            } => {
                let (name, table) = (folder_name(name), find(table)?);
                if !(if_not_exists && index::exists(&state, &name).await?) {
                    let included: Vec<_> = included.into_iter().map(text).collect();
                    let included: Vec<_> = included.iter().map(String::as_str).collect();
                    return lake::create_index(ctx, &name, &table, &exprs(key), &included).await;
                }
            }
            Self::RefreshIndex { name, is_full } => {
                return match is_full {
                    true => lake::rebuild_index(ctx, &folder_name(name)).await,
                    false => lake::refresh_index(ctx, &folder_name(name)).await,
                };
            }
            Self::DropIndex { name, if_exists } => {
                let name = folder_name(name);
                if !if_exists || index::exists(&state, &name).await? {
                    lake::drop_index(ctx, &name).await?;
                }
            }
            Self::RestoreIndex(name) => lake::restore_index(ctx, &folder_name(name)).await?,
            Self::VacuumIndex(name) => return lake::vacuum_index(ctx, &folder_name(name)).await,
            Self::ShowIndexes => return lake::show_indexes(ctx).await,
            Self::Derived(statement) => {
                if let Some(rows) = statement.run(ctx).await? {
                    return ctx.read_batch(rows);
                }
            }
        }
        no_rows(ctx)
    }
}

fn no_rows(ctx: &SessionContext) -> Result<DataFrame> {
    Ok(DataFrame::new(
        ctx.state(),
        LogicalPlanBuilder::empty(false).build()?,
    ))
}
