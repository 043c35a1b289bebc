//! A session's side of a database, whose folder the lake looks after.
//!
//! The `catalog` shows the names of the folder's record behind the session's own, and `open`s one
//! when it is asked for. Statements that `define` something change the record, and not the session.

mod catalog;
mod define;
mod external;
mod open;
mod schemas;
mod table;

use std::collections::HashMap;
use std::fmt;
use std::path::Path;
use std::pin::Pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use datafusion::catalog::{CatalogProvider, CatalogProviderList, MemorySchemaProvider};
use datafusion::common::{
    ResolvedTableReference, Result, TableReference, internal_datafusion_err, plan_err,
};
use datafusion::execution::SessionState;
use datafusion::logical_expr::CreateExternalTable;
use datafusion::prelude::SessionContext;
use datafusion_spatial_lake::database::{DatabaseFolder, Entry, Record};

use self::catalog::{Catalogs, Face};
pub(super) use self::define::Definition;
use self::open::Opened;
pub(super) use self::open::check_readable;
use super::tables::views;

type Name = ResolvedTableReference;

/// Registers the object stores of a table, unless the session has them.
pub type Connect = for<'a> fn(
    &'a SessionContext,
    &'a CreateExternalTable,
) -> Pin<Box<dyn Future<Output = Result<()>> + Send + 'a>>;

pub struct Database {
    folder: DatabaseFolder,
    /// The catalog that the folder holds, and the schema that it has without a CREATE SCHEMA.
    catalog: String,
    first_schema: String,
    /// All that lives only as long as the session.
    temporary: Arc<dyn CatalogProviderList>,
    /// The part of that which is our catalog. It has a schema for each of the record's.
    schemas: Arc<dyn CatalogProvider>,
    /// The session holds the database, so this must not hold the session.
    state: Box<dyn Fn() -> Option<SessionState> + Send + Sync>,
    connect: Connect,
    known: Mutex<Known>,
}

#[derive(Default)]
struct Known {
    record: Arc<Record>,
    /// Grows with each statement. What was opened in an earlier turn is checked before it is used.
    turn: u64,
    opened: HashMap<Name, Opened>,
    /// Whether the record has changed since the temporary views were planned.
    has_changed: bool,
}

impl Database {
    /// `catalogs` are the session's own, without the wrapper that cannot drop a schema.
    pub fn install(
        ctx: &SessionContext,
        folder: &Path,
        catalogs: &dyn CatalogProviderList,
        connect: Connect,
    ) -> Result<()> {
        let (state, session) = (ctx.state(), ctx.state_weak_ref());
        let defaults = &state.config_options().catalog;
        let Some(schemas) = catalogs.catalog(&defaults.default_catalog) else {
            return plan_err!("a session with a database needs its default catalog");
        };
        let database = Arc::new(Self {
            folder: DatabaseFolder::open(folder)?,
            catalog: defaults.default_catalog.clone(),
            first_schema: defaults.default_schema.clone(),
            temporary: Arc::clone(state.catalog_list()),
            schemas,
            state: Box::new(move || Some(session.upgrade()?.read().clone())),
            connect,
            known: Mutex::default(),
        });
        database.read_record()?;
        ctx.register_catalog_list(Arc::new(Catalogs::new(&database, Face::Session)));
        let state = ctx.state_ref();
        let mut state = state.write();
        database.folder.install(state.config_mut())?;
        state.config_mut().set_extension(database);
        Ok(())
    }

    pub(super) fn of(ctx: &SessionContext) -> Option<Arc<Self>> {
        ctx.state_ref().read().config().get_extension()
    }

    /// Takes in what this and other processes have changed.
    pub(super) async fn begin_turn(
        &self,
        ctx: &SessionContext,
        displaced: Option<TableReference>,
    ) -> Result<()> {
        self.read_record()?;
        let has_changed = {
            let mut known = self.known();
            known.turn += 1;
            std::mem::take(&mut known.has_changed)
        };
        if has_changed || displaced.is_some() || self.has_outdated_views().await {
            let temporary = self.without_folder(ctx).state();
            let displaced = displaced.unwrap_or_else(|| TableReference::bare(""));
            // A temporary view may read a table through any of the folder's views.
            views::follow_among(ctx, &temporary, displaced, true).await?;
        }
        Ok(())
    }

    /// Whether the name means something that is not in the folder.
    pub(super) fn is_temporary(&self, name: &Name) -> bool {
        let catalog = self.temporary.catalog(&name.catalog);
        let schema = catalog.and_then(|own| own.schema(&name.schema));
        schema.is_some_and(|own| own.table_exist(&name.table))
    }

    /// Whether the name means something that is in the folder.
    pub(super) fn is_kept(&self, name: &Name) -> bool {
        self.entry(name).is_some() && !self.is_temporary(name)
    }

    fn known(&self) -> MutexGuard<'_, Known> {
        self.known.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// As of the record that was read last.
    fn entry(&self, name: &Name) -> Option<Entry> {
        let known = self.known();
        let entry = known.record.get(&name.schema, &name.table);
        entry.filter(|_| *name.catalog == *self.catalog).cloned()
    }

    fn read_record(&self) -> Result<Arc<Record>> {
        let mut known = self.known();
        let record = self.folder.read()?;
        if Arc::ptr_eq(&record, &known.record) {
            return Ok(record);
        }
        for name in known.record.schemas.keys() {
            if !record.schemas.contains_key(name) && *name != self.first_schema {
                // One that has temporary tables stays.
                self.schemas.deregister_schema(name, false).ok();
            }
        }
        for name in record.schemas.keys() {
            if self.schemas.schema(name).is_none() {
                (self.schemas).register_schema(name, Arc::new(MemorySchemaProvider::new()))?;
            }
        }
        let is_current =
            |name: &Name, own: &Opened| record.get(&name.schema, &name.table) == Some(&own.entry);
        known.opened.retain(|name, own| is_current(name, own));
        (known.record, known.has_changed) = (Arc::clone(&record), true);
        known.turn += 1;
        Ok(record)
    }

    async fn change<T>(&self, edit: impl FnOnce(&mut Record) -> Result<T>) -> Result<T> {
        let outcome = self.folder.change(|record| {
            record.schemas.entry(self.first_schema.clone()).or_default();
            edit(record)
        });
        let outcome = outcome.await?;
        self.read_record().map(|_| outcome)
    }

    /// The statement is done whether or not this succeeds, and the next one tries again.
    async fn sweep(&self, ctx: &SessionContext) {
        self.folder.sweep(&ctx.state()).await.ok();
    }

    fn session_state(&self) -> Result<SessionState> {
        (self.state)().ok_or_else(|| internal_datafusion_err!("the session has ended"))
    }

    /// The session as it would be without a database, for a statement on what is temporary.
    fn without_folder(&self, ctx: &SessionContext) -> SessionContext {
        let mut state = ctx.state();
        state.register_catalog_list(Arc::clone(&self.temporary));
        SessionContext::new_with_state(state)
    }
}

impl fmt::Debug for Database {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Database").finish_non_exhaustive()
    }
}
