//! The indexes under `spatial.warehouse`.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use datafusion::arrow::datatypes::SchemaRef;
use datafusion::catalog::Session;
use datafusion::common::{Result, exec_err, plan_err};
use datafusion::datasource::listing::ListingTableUrl;
use datafusion::execution::runtime_env::RuntimeEnv;
use datafusion_spatial_types::SpatialOptions;
use deltalake_core::DeltaTableError;
use deltalake_core::kernel::{Action, MetadataExt};
use futures::TryStreamExt;
use object_store::path::Path;
use object_store::{ObjectMeta, ObjectStoreExt};

use super::record::{Identity, PROPERTY, Record};
use crate::delta::{Log, Snapshot, folder_url};

const MAX_NAME_LENGTH: usize = 128;

/// An index whose folder has this file is gone, however much of it is left.
const REMOVED: &str = "_removed";

/// One version of an index.
pub(super) struct Index {
    pub name: String,
    pub snapshot: Arc<Snapshot>,
    pub record: Record,
    pub source_schema: SchemaRef,
    pub source_urls: Vec<ListingTableUrl>,
    pub ids: HashMap<Identity, i64>,
}

impl Index {
    fn new(name: &str, snapshot: Arc<Snapshot>) -> Result<Self> {
        let Some(text) = snapshot.state.metadata().configuration().get(PROPERTY) else {
            return exec_err!("it is a Delta table, but no index");
        };
        let record = Record::parse(text)?;
        let ids = record.files.iter().map(|f| (f.identity.clone(), f.id));
        Ok(Self {
            name: name.to_owned(),
            source_schema: record.source_schema()?,
            source_urls: record.source.urls()?,
            ids: ids.collect(),
            record,
            snapshot,
        })
    }

    /// The action that gives it another record, if no other writer has come between.
    pub fn restated(&self, record: &Record, latest: Option<&Snapshot>) -> Result<Action> {
        let metadata = self.snapshot.state.metadata();
        if latest.is_none_or(|latest| latest.state.metadata() != metadata) {
            return exec_err!("another writer changed index '{}'; try again", self.name);
        }
        let metadata = (metadata.clone()).add_config_key(PROPERTY.to_owned(), record.to_text());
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

pub(super) struct Warehouse {
    url: ListingTableUrl,
    runtime: Arc<RuntimeEnv>,
    known: Arc<KnownIndexes>,
}

impl Warehouse {
    pub fn of(state: &dyn Session) -> Result<Self> {
        let location = SpatialOptions::of(state.config_options()).warehouse;
        Ok(Self {
            url: folder_url(&format!("{}indexes", folder_url(&location)?.as_str()))?,
            runtime: Arc::clone(state.runtime_env()),
            known: state.config().get_extension().unwrap_or_default(),
        })
    }

    /// Of the folders that may hold an index, in order.
    pub async fn names(&self) -> Result<Vec<String>> {
        let store = self.runtime.object_store(&self.url)?;
        let folders = (store.list_with_delimiter(Some(self.url.prefix())).await?).common_prefixes;
        let names = folders.iter().filter_map(Path::filename);
        let mut names: Vec<_> = (names.filter(|own| is_valid(own)).map(str::to_owned)).collect();
        names.sort_unstable();
        Ok(names)
    }

    pub fn log(&self, name: &str) -> Result<Log> {
        if !is_valid(name) {
            return plan_err!(
                "'{name}' cannot name an index: that takes 1 to {MAX_NAME_LENGTH} lower-case \
                 letters, digits and underscores"
            );
        }
        let url = folder_url(&format!("{}{name}", self.url.as_str()))?;
        Log::at(&self.runtime, url)
    }

    pub async fn find(&self, name: &str) -> Result<Option<Arc<Index>>> {
        let log = self.log(name)?;
        if log.head(&REMOVED.into()).await?.is_some() {
            return Ok(None);
        }
        let known = self.known.lock().get(log.url.as_str()).cloned();
        let Some(latest) = log.latest(known.as_ref().map(|own| &own.snapshot)).await? else {
            return Ok(None);
        };
        if let Some(known) = known.filter(|known| Arc::ptr_eq(&known.snapshot, &latest)) {
            return Ok(Some(known));
        }
        let index = Index::new(name, latest)
            .map_err(|cause| cause.context(format!("cannot read the index at {}", log.url)))?;
        let index = Arc::new(index);
        (self.known.lock()).insert(log.url.as_str().to_owned(), Arc::clone(&index));
        Ok(Some(index))
    }

    pub async fn get(&self, name: &str) -> Result<Arc<Index>> {
        match self.find(name).await? {
            Some(index) => Ok(index),
            None => plan_err!("there is no index '{name}' in {}", self.url),
        }
    }

    /// Removes an index at one stroke. [`Self::finish_removal`] then deletes its files.
    pub async fn begin_removal(&self, name: &str) -> Result<()> {
        let folder = self.log(name)?.folder();
        folder.put(&REMOVED.into(), Default::default()).await?;
        Ok(())
    }

    /// Gives the files that it deleted, if a removal had begun.
    pub async fn finish_removal(&self, name: &str) -> Result<Option<Vec<ObjectMeta>>> {
        let (log, marker) = (self.log(name)?, Path::from(REMOVED));
        if log.head(&marker).await?.is_none() {
            return Ok(None);
        }
        let mut files: Vec<_> = log.folder().list(None).try_collect().await?;
        files.retain(|file| file.location != marker);
        log.delete(files.iter().map(|own| own.location.clone()).collect())
            .await?;
        log.delete(vec![marker]).await?;
        // A local store leaves the folders. One that is not empty has a new index in it.
        if log.url.scheme() == "file"
            && let Ok(folder) = log.url.get_url().to_file_path()
        {
            std::fs::remove_dir(folder.join("_delta_log")).ok();
            std::fs::remove_dir(folder).ok();
        }
        Ok(Some(files))
    }
}

/// A name is that of a folder, on file systems that ignore case too.
fn is_valid(name: &str) -> bool {
    let is_allowed = |c: char| matches!(c, 'a'..='z' | '0'..='9' | '_');
    (1..=MAX_NAME_LENGTH).contains(&name.len()) && name.chars().all(is_allowed)
}
