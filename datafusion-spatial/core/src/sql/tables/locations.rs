//! `FROM 'location'`, the functions that read files, and PostGIS's own tables.
//!
//! The locations that a statement reads are opened before it is planned, and are tables for that
//! statement alone. DataFusion's catalog of URLs cannot tell them from the name of a new table, and
//! hides why one does not open.

use std::any::Any;
use std::collections::HashMap;
use std::sync::Arc;

use async_trait::async_trait;
use datafusion::arrow::array::RecordBatch;
use datafusion::catalog::view::ViewTable;
use datafusion::catalog::{
    CatalogProvider, CatalogProviderList, DynamicFileCatalog, MemTable, MemorySchemaProvider,
    SchemaProvider, TableProvider,
};
use datafusion::common::{Result, TableReference, plan_datafusion_err, plan_err};
use datafusion::datasource::provider_as_source;
use datafusion::execution::SessionState;
use datafusion::logical_expr::LogicalPlanBuilder;
use datafusion_spatial_formats::location::Location;
use datafusion_spatial_formats::table::{FileTable, FilesAsTables};
use datafusion_spatial_metrics::InstalledLake;

use super::readers::Call;
use super::{spatial_columns, spatial_ref_sys};

pub type Tables = HashMap<String, Arc<dyn TableProvider>>;

/// A host decides whether its SQL may read files, with `enable_url_table`.
pub fn may_read_files(state: &SessionState) -> bool {
    (state.catalog_list().as_ref() as &dyn Any).is::<DynamicFileCatalog>()
        || state.config().get_extension::<FilesAsTables>().is_some()
}

pub fn refuse_files<T>() -> Result<T> {
    plan_err!(
        "this session's SQL may not read files; its host can allow that with enable_url_table"
    )
}

/// Gives a state that also has, as tables, the locations among these names.
pub async fn open_all(
    mut state: SessionState,
    names: &[TableReference],
    calls: Vec<Call>,
    is_allowed: bool,
) -> Result<SessionState> {
    let mut tables = Tables::new();
    for name in names {
        let text = name.table();
        if !state
            .schema_for_ref(name.clone())
            .is_ok_and(|own| !own.table_exist(text))
        {
            continue;
        }
        let is_location =
            is_allowed && name.schema().is_none() && !state.table_functions().contains_key(text);
        let table = match (text, spatial_columns::kind_of(text)) {
            (spatial_ref_sys::NAME, _) => Some(read_only(text, spatial_ref_sys::rows()?)?),
            (_, Some(kind)) => Some(read_only(text, spatial_columns::rows(&state, kind).await?)?),
            _ if is_location => open(&state, text).await?,
            _ => None,
        };
        tables.extend(table.map(|own| (text.to_owned(), own)));
    }
    for call in calls {
        if !is_allowed {
            return refuse_files();
        }
        tables.insert(call.table_name(), call.open(&state).await?);
    }
    add_tables(&mut state, None, tables);
    Ok(state)
}

/// Gives a statement's state one more table.
pub fn add(state: &mut SessionState, name: String, table: Arc<dyn TableProvider>) {
    add_tables(state, None, Tables::from([(name, table)]));
}

/// They are found in that schema, which need not exist, or else in any.
pub fn add_tables(state: &mut SessionState, schema: Option<&str>, tables: Tables) {
    if !tables.is_empty() {
        state.register_catalog_list(Arc::new(Overlay {
            inner: Arc::clone(state.catalog_list()),
            schema: schema.map(Arc::from),
            tables: Arc::new(tables),
        }));
    }
}

/// It is a view, so that an INSERT fails and does not vanish.
fn read_only(name: &str, rows: RecordBatch) -> Result<Arc<dyn TableProvider>> {
    let rows = Arc::new(MemTable::try_new(rows.schema(), vec![vec![rows]])?);
    let scan = LogicalPlanBuilder::scan(name, provider_as_source(rows), None)?;
    Ok(Arc::new(ViewTable::new(scan.build()?, None)))
}

/// The engine's catalog registers the store of a URL that it is asked for.
pub async fn connect(state: &SessionState, text: &str) -> Result<Location> {
    let location = Location::parse(text)?;
    if state.runtime_env().object_store(location.url()).is_err() {
        let url = location.url().as_str();
        state
            .schema_for_ref(TableReference::bare(url))?
            .table(url)
            .await?;
    }
    Ok(location)
}

/// As [`connect`], for the folder of a table, in whose name no character is a wildcard.
#[cfg(feature = "lake")]
pub async fn connect_if_remote(state: &SessionState, text: &str) -> Result<()> {
    if text.contains("://") && !text.starts_with("file:") {
        connect(state, text).await?;
    }
    Ok(())
}

/// What a location means, if the statement is one that a database has stored.
#[cfg_attr(not(feature = "lake"), expect(unused_variables))]
pub fn located(state: &SessionState, text: &str) -> String {
    #[cfg(feature = "lake")]
    let text = &datafusion_spatial_lake::locate(state, text);
    text.to_owned()
}

/// For text that can only be a location.
pub async fn open_named(state: &SessionState, text: &str) -> Result<Arc<dyn TableProvider>> {
    (open(state, text).await?)
        .ok_or_else(|| plan_datafusion_err!("there is no such file: '{text}'"))
}

async fn open(state: &SessionState, text: &str) -> Result<Option<Arc<dyn TableProvider>>> {
    // A plain word is more likely the name of a table.
    let is_path = text.contains(['/', '\\', '.', '*', '?', '[']);
    let place = located(state, text);
    let text = match is_path || std::path::Path::new(&place).exists() {
        true => place.as_str(),
        false => text,
    };
    let location = connect(state, text).await?;
    if location.glob().is_none()
        && let Some(lake) = InstalledLake::of(state)
        && let Some(table) = lake.table_at(state, text).await?
    {
        return Ok(Some(table));
    }
    Ok(FileTable::at(state, text)
        .await?
        .map(|own| Arc::new(own) as _))
}

/// A catalog, or a part of one, that also has these tables.
#[derive(Debug)]
struct Overlay<T: ?Sized> {
    inner: Arc<T>,
    schema: Option<Arc<str>>,
    tables: Arc<Tables>,
}

impl<T: ?Sized> Overlay<T> {
    fn over<U: ?Sized>(&self, inner: Arc<U>) -> Arc<Overlay<U>> {
        Arc::new(Overlay {
            inner,
            schema: self.schema.clone(),
            tables: Arc::clone(&self.tables),
        })
    }
}

impl CatalogProviderList for Overlay<dyn CatalogProviderList> {
    fn register_catalog(
        &self,
        name: String,
        catalog: Arc<dyn CatalogProvider>,
    ) -> Option<Arc<dyn CatalogProvider>> {
        self.inner.register_catalog(name, catalog)
    }

    fn catalog_names(&self) -> Vec<String> {
        self.inner.catalog_names()
    }

    fn catalog(&self, name: &str) -> Option<Arc<dyn CatalogProvider>> {
        Some(self.over(self.inner.catalog(name)?))
    }
}

impl CatalogProvider for Overlay<dyn CatalogProvider> {
    fn schema_names(&self) -> Vec<String> {
        self.inner.schema_names()
    }

    fn schema(&self, name: &str) -> Option<Arc<dyn SchemaProvider>> {
        let inner = match (self.inner.schema(name), self.schema.as_deref()) {
            (inner, Some(own)) if own != name => return inner,
            (None, Some(_)) => Arc::new(MemorySchemaProvider::new()),
            (inner, _) => inner?,
        };
        Some(self.over(inner))
    }
}

#[async_trait]
impl SchemaProvider for Overlay<dyn SchemaProvider> {
    fn table_names(&self) -> Vec<String> {
        self.inner.table_names()
    }

    async fn table(&self, name: &str) -> Result<Option<Arc<dyn TableProvider>>> {
        match self.tables.get(name) {
            Some(table) if !self.inner.table_exist(name) => Ok(Some(Arc::clone(table))),
            _ => self.inner.table(name).await,
        }
    }

    fn table_exist(&self, name: &str) -> bool {
        self.inner.table_exist(name) || (self.schema.is_some() && self.tables.contains_key(name))
    }
}
