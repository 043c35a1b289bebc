//! The indexes under `spatial.warehouse`.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use datafusion::arrow::datatypes::SchemaRef;
use datafusion::catalog::Session;
use datafusion::common::{Result, exec_err, plan_err};
use datafusion::datasource::listing::ListingTableUrl;
use deltalake_core::DeltaTableError;
use deltalake_core::kernel::{Action, MetadataExt};

use super::record::{Identity, Record};
use crate::delta::Snapshot;
use crate::delta::own_files::INDEX_PROPERTY;
use crate::relative::Roots;
use crate::warehouse::WarehouseFolder;

/// One version of an index.
pub(super) struct Index {
    pub name: String,
    pub snapshot: Arc<Snapshot>,
    pub record: Record,
    pub source_schema: SchemaRef,
    pub source_urls: Vec<ListingTableUrl>,
    pub ids: HashMap<Identity, i64>,
    roots: Arc<Roots>,
}

impl Index {
    fn new(name: &str, snapshot: Arc<Snapshot>, roots: &Arc<Roots>) -> Result<Self> {
        let Some(text) = snapshot.property(INDEX_PROPERTY) else {
            return exec_err!("it is a Delta table, but no index");
        };
        let record = Record::parse(text, roots)?;
        let ids = record.files.iter().map(|f| (f.identity.clone(), f.id));
        Ok(Self {
            name: name.to_owned(),
            source_schema: record.source_schema()?,
            source_urls: record.source.urls()?,
            ids: ids.collect(),
            roots: Arc::clone(roots),
            record,
            snapshot,
        })
    }

    pub fn text_of(&self, record: &Record) -> String {
        record.to_text(&self.roots)
    }

    /// Whether its record would be stored as it is. Version 1 has only absolute places.
    pub fn is_migrated(&self) -> bool {
        let json = |text: &str| serde_json::from_str::<serde_json::Value>(text).ok();
        self.snapshot.property(INDEX_PROPERTY).and_then(json) == json(&self.text_of(&self.record))
    }

    /// The action that gives it another record, if no other writer has come between.
    pub fn restated(&self, record: &Record, latest: Option<&Snapshot>) -> Result<Action> {
        let metadata = self.snapshot.state.metadata();
        if latest.is_none_or(|latest| latest.state.metadata() != metadata) {
            return exec_err!("another writer changed index '{}'; try again", self.name);
        }
        let metadata =
            (metadata.clone()).add_config_key(INDEX_PROPERTY.to_owned(), self.text_of(record));
        Ok(Action::Metadata(metadata.map_err(DeltaTableError::from)?))
    }

    pub fn bytes(&self) -> u64 {
        self.snapshot.files.iter().map(|file| file.size()).sum()
    }

    /// Those of the source files that it has the rows of.
    pub fn source_bytes(&self) -> u64 {
        self.record.files.iter().map(|f| f.identity.size).sum()
    }
}

/// The versions that a session has read, by URL. Each use checks that one is still the latest.
#[derive(Default)]
pub(crate) struct KnownIndexes(Mutex<HashMap<String, Arc<Index>>>);

impl KnownIndexes {
    fn lock(&self) -> MutexGuard<'_, HashMap<String, Arc<Index>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub(super) struct IndexCatalog {
    pub folder: WarehouseFolder,
    pub roots: Arc<Roots>,
    known: Arc<KnownIndexes>,
}

impl IndexCatalog {
    pub fn of(state: &dyn Session) -> Result<Self> {
        Ok(Self {
            folder: WarehouseFolder::new(state, "indexes", "an index")?,
            roots: Arc::new(Roots::of(state)?),
            known: state.config().get_extension().unwrap_or_default(),
        })
    }

    pub async fn find(&self, name: &str) -> Result<Option<Arc<Index>>> {
        let log = self.folder.log(name)?;
        let known = self.known.lock().get(log.url.as_str()).cloned();
        let Some(latest) =
            WarehouseFolder::latest(&log, known.as_ref().map(|own| &own.snapshot)).await?
        else {
            return Ok(None);
        };
        if let Some(known) = known.filter(|known| Arc::ptr_eq(&known.snapshot, &latest)) {
            return Ok(Some(known));
        }
        let index = Index::new(name, latest, &self.roots)
            .map_err(|cause| cause.context(format!("cannot read the index at {}", log.url)))?;
        let index = Arc::new(index);
        (self.known.lock()).insert(log.url.as_str().to_owned(), Arc::clone(&index));
        Ok(Some(index))
    }

    pub async fn get(&self, name: &str) -> Result<Arc<Index>> {
        match self.find(name).await? {
            Some(index) => Ok(index),
            None => plan_err!("there is no index '{name}' in {}", self.folder.url),
        }
    }
}
