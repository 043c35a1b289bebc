//! From an entry of the record to a table that can be read.

use std::sync::Arc;

use async_trait::async_trait;
use datafusion::arrow::datatypes::{Schema, SchemaRef};
use datafusion::catalog::{Session, TableProvider};
use datafusion::common::{
    DataFusionError, Result, TableReference, internal_err, plan_datafusion_err, plan_err,
};
use datafusion::execution::SessionState;
use datafusion::logical_expr::{DdlStatement, Expr, LogicalPlan, TableType};
use datafusion::physical_plan::ExecutionPlan;
use datafusion::prelude::SessionContext;
use datafusion::sql::parser::Statement;
use datafusion::sql::sqlparser::ast;
use datafusion_spatial_lake::database::{Entry, StoredSql};
use datafusion_spatial_lake::delta::DeltaTable;

use super::catalog::{Catalogs, Face, scratch};
use super::{Database, Name, external, table};
use crate::mends::long_chains;
use crate::sql::lake::derived_kind;
use crate::sql::tables::views::{self, resolved};
use crate::sql::tables::{self, names_read};
use crate::sql::typed_plan::typed_plan;

#[derive(Clone)]
pub struct Opened {
    pub entry: Entry,
    table: Arc<dyn TableProvider>,
    turn: u64,
}

impl Database {
    /// One that does not open is [`Broken`]. `readers` are the views that wait for it.
    pub(super) async fn table(
        self: &Arc<Self>,
        name: &Name,
        entry: Entry,
        readers: &[Name],
    ) -> Arc<dyn TableProvider> {
        let broken = |entry, cause| {
            let cause = Arc::new(cause);
            Arc::new(Broken { entry, cause })
        };
        if readers.contains(name) {
            let cause = plan_datafusion_err!("the view '{}' reads itself", name.table);
            return broken(entry, cause);
        }
        let (turn, opened) = {
            let known = self.known();
            (known.turn, known.opened.get(name).cloned())
        };
        let opening = async {
            match opened.filter(|own| own.entry == entry) {
                Some(own) if own.turn == turn => Ok(own.table),
                Some(own) if is_still_good(own.table.as_ref()).await => Ok(own.table),
                _ => self.open(name, &entry, readers).await,
            }
        };
        let table = match long_chains::with_room_to_plan(Box::pin(opening)).await {
            Ok(table) => table,
            // It may open for another reader, if it failed for coming back to this one.
            Err(cause) if !readers.is_empty() => return broken(entry, cause),
            Err(cause) => broken(entry.clone(), cause),
        };
        self.remember(name, entry, Arc::clone(&table));
        table
    }

    /// Whether a temporary view may hold a table whose columns another process has changed in place.
    pub(super) async fn has_outdated_views(&self) -> bool {
        let names = self.schemas.schema_names();
        let mut schemas = names.iter().filter_map(|own| self.schemas.schema(own));
        if schemas.all(|own| own.table_names().is_empty()) {
            return false;
        }
        let opened = Vec::from_iter(self.known().opened.values().cloned());
        for own in opened.iter().filter(|own| own.table.is::<DeltaTable>()) {
            if !is_still_good(own.table.as_ref()).await {
                return true;
            }
        }
        false
    }

    pub(super) fn remember(&self, name: &Name, entry: Entry, table: Arc<dyn TableProvider>) {
        let mut known = self.known();
        let turn = known.turn;
        (known.opened).insert(name.clone(), Opened { entry, table, turn });
    }

    pub(super) async fn open(
        self: &Arc<Self>,
        name: &Name,
        entry: &Entry,
        readers: &[Name],
    ) -> Result<Arc<dyn TableProvider>> {
        let state = self.session_state()?;
        let (kind, opened) = match entry {
            Entry::Table { folder } => {
                let location = self.folder.location(folder);
                ("table", table::open(state, &location).await)
            }
            Entry::ExternalTable(stored) => {
                let opening = external::open(state, name, stored, self.connect);
                ("external table", opening.await)
            }
            Entry::View(stored) => ("view", self.view(state, name, stored, readers).await),
        };
        opened.map_err(|cause| cause.context(format!("in the {kind} '{}'", name.table)))
    }

    async fn view(
        self: &Arc<Self>,
        mut state: SessionState,
        name: &Name,
        stored: &StoredSql,
        readers: &[Name],
    ) -> Result<Arc<dyn TableProvider>> {
        stored.origin.enter(&mut state)?;
        let face = Face::Views([readers, std::slice::from_ref(name)].concat().into());
        state.register_catalog_list(Arc::new(Catalogs::new(self, face)));
        let ctx = SessionContext::new_with_state(state.clone());
        let statement = views::statement_named(&state, &stored.sql, name)?;
        let read = names_read(&state, &statement)?.into_iter();
        let read = read.map(|own| resolved(&state, own));
        let others: Vec<_> = read.filter(|own| self.entry(own).is_none()).collect();
        self.check_lasts(&ctx, &others).await?;

        let found = tables::find(&ctx, state.clone(), &statement, &[]).await?;
        let LogicalPlan::Ddl(DdlStatement::CreateView(mut view)) =
            typed_plan(found, statement).await?
        else {
            return internal_err!("the definition of '{name}' makes no view");
        };
        view.name = name.clone().into();
        let scratch = scratch(state, name)?;
        (scratch.execute_logical_plan(LogicalPlan::Ddl(DdlStatement::CreateView(view)))).await?;
        scratch.table_provider(name.clone()).await
    }

    /// Refuses the names that would mean something else, or nothing, in another session.
    pub(super) async fn check_lasts(&self, ctx: &SessionContext, read: &[Name]) -> Result<()> {
        for name in read {
            if self.is_temporary(name) && derived_kind(ctx, name).await?.is_none() {
                return plan_err!(
                    "a view of the database cannot read '{}', which is temporary; use CREATE TEMP VIEW",
                    name.table
                );
            }
        }
        Ok(())
    }
}

/// A view is planned anew for each statement, since any process may have changed what it reads.
async fn is_still_good(table: &dyn TableProvider) -> bool {
    match table.downcast_ref::<DeltaTable>() {
        Some(table) => table.has_latest_columns().await,
        None => !table.is::<Broken>() && table.table_type() != TableType::View,
    }
}

pub fn table_type(entry: &Entry) -> TableType {
    match entry {
        Entry::Table { .. } | Entry::ExternalTable(_) => TableType::Base,
        Entry::View(_) => TableType::View,
    }
}

/// Says why a table that a statement reads does not open. Its definition can be shown all the same.
pub async fn check_readable(
    state: &SessionState,
    statement: &Statement,
    read: &[TableReference],
) -> Result<()> {
    let shows_definition = matches!(statement, Statement::Statement(own)
        if matches!(**own, ast::Statement::ShowCreate { .. }));
    if shows_definition || state.config().get_extension::<Database>().is_none() {
        return Ok(());
    }
    for name in read {
        if let Ok(schema) = state.schema_for_ref(name.clone())
            && schema.table_exist(name.table())
            && let Some(table) = schema.table(name.table()).await?
            && let Some(broken) = table.downcast_ref::<Broken>()
        {
            return Err(broken.error());
        }
    }
    Ok(())
}

/// Stands for a table that does not open, so that it spoils no list of tables or columns.
#[derive(Debug)]
struct Broken {
    entry: Entry,
    cause: Arc<DataFusionError>,
}

impl Broken {
    fn error(&self) -> DataFusionError {
        DataFusionError::Shared(Arc::clone(&self.cause))
    }
}

#[async_trait]
impl TableProvider for Broken {
    fn schema(&self) -> SchemaRef {
        Arc::new(Schema::empty())
    }

    fn table_type(&self) -> TableType {
        table_type(&self.entry)
    }

    fn get_table_definition(&self) -> Option<&str> {
        match &self.entry {
            Entry::Table { .. } => None,
            Entry::ExternalTable(stored) | Entry::View(stored) => Some(&stored.sql),
        }
    }

    async fn scan(
        &self,
        _: &dyn Session,
        _: Option<&Vec<usize>>,
        _: &[Expr],
        _: Option<usize>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        Err(self.error())
    }
}
