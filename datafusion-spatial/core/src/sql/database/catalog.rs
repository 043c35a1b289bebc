//! The names of a database, among those of a session. What is registered here stays in the session.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use async_trait::async_trait;
use datafusion::catalog::{
    CatalogProvider, CatalogProviderList, MemoryCatalogProvider, MemoryCatalogProviderList,
    MemorySchemaProvider, SchemaProvider, TableProvider,
};
use datafusion::common::Result;
use datafusion::execution::SessionState;
use datafusion::logical_expr::TableType;
use datafusion::prelude::SessionContext;

use super::open::table_type;
use super::{Database, Name};

/// For whom names are looked up.
#[derive(Debug, Clone)]
pub enum Face {
    /// A temporary table hides the folder's table of its name.
    Session,
    /// The last of these views of the folder, each of which reads the next. Nothing is hidden from it.
    Views(Arc<[Name]>),
}

#[derive(Debug, Clone)]
pub struct Catalogs {
    database: Arc<Database>,
    face: Face,
}

impl Catalogs {
    pub fn new(database: &Arc<Database>, face: Face) -> Self {
        let database = Arc::clone(database);
        Self { database, face }
    }
}

impl CatalogProviderList for Catalogs {
    fn register_catalog(
        &self,
        name: String,
        catalog: Arc<dyn CatalogProvider>,
    ) -> Option<Arc<dyn CatalogProvider>> {
        self.database.temporary.register_catalog(name, catalog)
    }

    fn catalog_names(&self) -> Vec<String> {
        self.database.temporary.catalog_names()
    }

    fn catalog(&self, name: &str) -> Option<Arc<dyn CatalogProvider>> {
        let temporary = self.database.temporary.catalog(name)?;
        let all = self.clone();
        Some(match name == self.database.catalog {
            true => Arc::new(Catalog { all, temporary }),
            false => temporary,
        })
    }
}

#[derive(Debug)]
struct Catalog {
    all: Catalogs,
    temporary: Arc<dyn CatalogProvider>,
}

impl CatalogProvider for Catalog {
    fn schema_names(&self) -> Vec<String> {
        self.temporary.schema_names()
    }

    fn schema(&self, name: &str) -> Option<Arc<dyn SchemaProvider>> {
        Some(Arc::new(Schema {
            database: Arc::clone(&self.all.database),
            face: self.all.face.clone(),
            name: name.to_owned(),
            temporary: self.temporary.schema(name)?,
        }))
    }

    fn register_schema(
        &self,
        name: &str,
        schema: Arc<dyn SchemaProvider>,
    ) -> Result<Option<Arc<dyn SchemaProvider>>> {
        self.temporary.register_schema(name, schema)
    }
}

#[derive(Debug)]
struct Schema {
    database: Arc<Database>,
    face: Face,
    name: String,
    temporary: Arc<dyn SchemaProvider>,
}

impl Schema {
    fn full(&self, table: &str) -> Name {
        Name {
            catalog: self.database.catalog.as_str().into(),
            schema: self.name.as_str().into(),
            table: table.into(),
        }
    }

    fn is_hidden(&self, table: &str) -> bool {
        matches!(self.face, Face::Session) && self.temporary.table_exist(table)
    }
}

#[async_trait]
impl SchemaProvider for Schema {
    fn table_names(&self) -> Vec<String> {
        // A front end may ask between two statements. The next one says what is wrong with a record.
        let record = self.database.read_record().unwrap_or_default();
        let mut names = BTreeSet::from_iter(self.temporary.table_names());
        let kept = record.schemas.get(&self.name).into_iter();
        names.extend(kept.flat_map(BTreeMap::keys).cloned());
        names.into_iter().collect()
    }

    async fn table(&self, name: &str) -> Result<Option<Arc<dyn TableProvider>>> {
        let full = self.full(name);
        let readers: &[Name] = match &self.face {
            Face::Session => &[],
            Face::Views(readers) => readers,
        };
        match self.database.entry(&full) {
            Some(entry) if !self.is_hidden(name) => {
                Ok(Some(self.database.table(&full, entry, readers).await))
            }
            _ => self.temporary.table(name).await,
        }
    }

    /// It opens nothing, so a list of many tables is quick.
    async fn table_type(&self, name: &str) -> Result<Option<TableType>> {
        match self.database.entry(&self.full(name)) {
            Some(entry) if !self.is_hidden(name) => Ok(Some(table_type(&entry))),
            _ => self.temporary.table_type(name).await,
        }
    }

    fn register_table(
        &self,
        name: String,
        table: Arc<dyn TableProvider>,
    ) -> Result<Option<Arc<dyn TableProvider>>> {
        self.temporary.register_table(name, table)
    }

    fn deregister_table(&self, name: &str) -> Result<Option<Arc<dyn TableProvider>>> {
        self.temporary.deregister_table(name)
    }

    fn table_exist(&self, name: &str) -> bool {
        self.temporary.table_exist(name) || self.database.entry(&self.full(name)).is_some()
    }
}

/// A session without tables, in which to make the one of this name and then take it out.
pub fn scratch(mut state: SessionState, name: &Name) -> Result<SessionContext> {
    let (catalogs, catalog) = (
        MemoryCatalogProviderList::new(),
        MemoryCatalogProvider::new(),
    );
    catalog.register_schema(&name.schema, Arc::new(MemorySchemaProvider::new()))?;
    catalogs.register_catalog(name.catalog.to_string(), Arc::new(catalog));
    state.register_catalog_list(Arc::new(catalogs));
    Ok(SessionContext::new_with_state(state))
}
