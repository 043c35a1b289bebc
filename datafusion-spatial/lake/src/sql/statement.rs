//! What the statements are, and what each does and gives.

use std::sync::Arc;

use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::datatypes::{Schema, SchemaRef};
use datafusion::common::{Result, internal_err};
use datafusion::dataframe::DataFrame;
use datafusion::execution::SessionState;
use datafusion::logical_expr::{DdlStatement, LogicalPlan, LogicalPlanBuilder};
use datafusion::prelude::SessionContext;
use datafusion::sql::parser;
use datafusion::sql::planner::{IdentNormalizer, object_name_to_table_reference};
use datafusion::sql::sqlparser::ast::{self, Ident, ObjectName};
use futures::FutureExt;

use super::derived::{Derived, folder_name};
use super::upkeep::Upkeep;
use super::{Planner, as_statement, plan_query};
use crate::index::{self, Refresh};
use crate::key_text::KeyPart;
use crate::upkeep::vacuum;
use crate::{delta, streaming};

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
        /// A `CreateExternalTable`, from which the engine learns of the store.
        table: Box<LogicalPlan>,
        query: Box<LogicalPlan>,
    },
    Command(Command),
}

#[derive(Debug, Clone)]
pub enum Command {
    Upkeep(Upkeep),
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

impl Table {
    /// The name or location by which `find_table` finds it.
    pub(super) async fn resolve(
        self,
        state: &SessionState,
        planner: &dyn Planner,
    ) -> Result<String> {
        let folds_case = state.config_options().sql_parser.enable_ident_normalization;
        let location = match self {
            Self::Location(location) => location,
            Self::Name(name) => {
                let name = object_name_to_table_reference(name, folds_case)?;
                match delta::path_in_name(state, &name) {
                    // As a URL, it cannot be taken for a name.
                    Some(path) => delta::folder_url(path)?.as_str().to_owned(),
                    None => return Ok(name.to_quoted_string()),
                }
            }
        };
        planner.connect(state, &location).await?;
        Ok(location)
    }
}

impl Statement {
    /// Whether its text goes into the warehouse.
    pub fn is_stored(&self) -> bool {
        matches!(self, Self::Command(Command::Derived(Derived::Create(_))))
    }

    pub fn query_mut(&mut self) -> Option<&mut ast::Query> {
        match self {
            Self::CreateTableAs { query, .. } => Some(query),
            Self::Command(Command::Derived(Derived::Create(own))) => Some(&mut own.query),
            Self::Command(_) => None,
        }
    }

    pub async fn plan(self, ctx: &SessionContext, planner: &dyn Planner) -> Result<Plan> {
        let (table, query) = match self {
            Self::Command(command) => return Ok(Plan::Command(command)),
            Self::CreateTableAs { table, query } => (table, query),
        };
        let query = as_statement(query);
        let state = planner.find_tables(ctx, ctx.state(), &query).await?;
        let query = plan_query(planner, state.clone(), query).await?;
        Ok(Plan::CreateTableAs {
            table: Box::new(planner.plan(state, *table).await?),
            query: Box::new(planner.keep_order(query)?),
        })
    }
}

impl Plan {
    pub fn stream_location(&self) -> Option<&str> {
        match self {
            Self::Command(Command::Derived(Derived::Create(own))) => own.stream.as_ref()?.folder(),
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

    /// Each is that of an empty report, so it cannot differ from the one that is given.
    pub fn schema(&self) -> Result<SchemaRef> {
        let report = match self {
            Self::CreateTableAs { .. } => delta::report(0),
            Self::Command(command) => match command {
                Command::Upkeep(statement) => return statement.schema(),
                Command::VacuumIndex(_) => vacuum::report(&[]),
                Command::CreateIndex { .. } | Command::RefreshIndex { .. } => {
                    index::report(0, 0, 0)
                }
                Command::ShowIndexes => index::listing(&[]),
                Command::Derived(Derived::Create(_) | Derived::Refresh { .. }) => {
                    streaming::Report::default().into_batch("")
                }
                Command::Derived(Derived::Show(_)) => streaming::listing(&[]),
                Command::DropIndex { .. }
                | Command::RestoreIndex(_)
                | Command::Derived(Derived::Drop { .. }) => return Ok(Arc::new(Schema::empty())),
            },
        };
        Ok(report?.schema())
    }

    pub async fn execute(self, ctx: &SessionContext, planner: &dyn Planner) -> Result<DataFrame> {
        let rows = match self {
            Self::Command(command) => command.run(ctx, planner).await?,
            Self::CreateTableAs { table, query } => match *table {
                LogicalPlan::Ddl(DdlStatement::CreateExternalTable(table)) => {
                    Some(delta::create_as(ctx, &table, &query).await?)
                }
                other => return internal_err!("{other} does not describe a Delta table"),
            },
        };
        match rows {
            Some(rows) => ctx.read_batch(rows),
            None => Ok(DataFrame::new(
                ctx.state(),
                LogicalPlanBuilder::empty(false).build()?,
            )),
        }
    }
}

impl Command {
    async fn run(self, ctx: &SessionContext, planner: &dyn Planner) -> Result<Option<RecordBatch>> {
        let state = &ctx.state();
        let normalizes = state.config_options().sql_parser.enable_ident_normalization;
        let text = |name: Ident| IdentNormalizer::new(normalizes).normalize(name);
        Ok(Some(match self {
            Self::Upkeep(statement) => return statement.run(ctx, planner).boxed().await,
            Self::CreateIndex {
                name,
                if_not_exists,
                table,
                key,
                included,
            } => {
                let (name, table) = (folder_name(name), table.resolve(state, planner).await?);
                if if_not_exists && index::exists(state, &name).await? {
                    return Ok(Some(index::report(0, 0, 0)?.slice(0, 0)));
                }
                let included: Vec<_> = included.into_iter().map(text).collect();
                let included: Vec<_> = included.iter().map(String::as_str).collect();
                let key = KeyPart::exprs(key, normalizes)?;
                index::create(state, &name, &table, &key, &included).await?
            }
            Self::RefreshIndex { name, is_full } => {
                let extent = if is_full {
                    Refresh::Full
                } else {
                    Refresh::Incremental
                };
                index::refresh(state, &folder_name(name), extent).await?
            }
            Self::DropIndex { name, if_exists } => {
                let name = folder_name(name);
                if !if_exists || index::exists(state, &name).await? {
                    index::drop(state, &name).await?;
                }
                return Ok(None);
            }
            Self::RestoreIndex(name) => {
                index::restore(state, &folder_name(name)).await?;
                return Ok(None);
            }
            Self::VacuumIndex(name) => index::vacuum(state, &folder_name(name)).await?,
            Self::ShowIndexes => index::show(state).await?,
            Self::Derived(statement) => return statement.run(ctx, planner).await,
        }))
    }
}
