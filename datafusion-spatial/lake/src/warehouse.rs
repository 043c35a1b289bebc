//! A folder of `spatial.warehouse` that holds Delta tables by name.

use std::sync::Arc;

use datafusion::catalog::Session;
use datafusion::common::{Result, plan_err};
use datafusion::datasource::listing::ListingTableUrl;
use datafusion::execution::runtime_env::RuntimeEnv;
use datafusion_spatial_common::SpatialOptions;
use futures::TryStreamExt;
use object_store::path::Path;
use object_store::{ObjectMeta, ObjectStoreExt};

use crate::delta::own_files::{INNER_FOLDERS, REMOVED, is_own_file};
use crate::delta::{Log, Snapshot, folder_url, local};

const MAX_NAME_LENGTH: usize = 128;

pub(crate) struct WarehouseFolder {
    pub url: ListingTableUrl,
    /// What it holds, as in "an index".
    holds: &'static str,
    runtime: Arc<RuntimeEnv>,
}

impl WarehouseFolder {
    pub fn new(state: &dyn Session, folder: &str, holds: &'static str) -> Result<Self> {
        let location = SpatialOptions::of(state.config_options()).warehouse;
        Ok(Self {
            url: folder_url(&format!("{}{folder}", folder_url(&location)?.as_str()))?,
            holds,
            runtime: Arc::clone(state.runtime_env()),
        })
    }

    /// A name is that of a folder, on file systems that ignore case too.
    pub fn allows(name: &str) -> bool {
        let is_allowed = |c: char| matches!(c, 'a'..='z' | '0'..='9' | '_');
        (1..=MAX_NAME_LENGTH).contains(&name.len()) && name.chars().all(is_allowed)
    }

    /// Of the folders that may hold a table, in order.
    pub async fn names(&self) -> Result<Vec<String>> {
        let store = self.runtime.object_store(&self.url)?;
        let folders = (store.list_with_delimiter(Some(self.url.prefix())).await?).common_prefixes;
        let names = folders.iter().filter_map(Path::filename);
        let mut names: Vec<_> =
            (names.filter(|own| Self::allows(own)).map(str::to_owned)).collect();
        names.sort_unstable();
        Ok(names)
    }

    pub fn log(&self, name: &str) -> Result<Log> {
        if !Self::allows(name) {
            return plan_err!(
                "'{name}' cannot name {}: that takes 1 to {MAX_NAME_LENGTH} lower-case letters, \
                 digits and underscores",
                self.holds
            );
        }
        let url = folder_url(&format!("{}{name}", self.url.as_str()))?;
        Log::at(&self.runtime, url)
    }

    /// As [`Log::latest`], unless the table is being removed.
    pub async fn latest(log: &Log, known: Option<&Arc<Snapshot>>) -> Result<Option<Arc<Snapshot>>> {
        match log.head(&REMOVED.into()).await? {
            Some(_) => Ok(None),
            None => log.latest(known).await,
        }
    }

    /// Removes a table at one stroke. [`Self::finish_removal`] then deletes its files.
    pub async fn begin_removal(&self, name: &str) -> Result<()> {
        let folder = self.log(name)?.folder();
        folder.put(&REMOVED.into(), Default::default()).await?;
        Ok(())
    }

    /// Gives the files that it deleted, if a removal had begun. Those of others stay.
    pub async fn finish_removal(&self, name: &str) -> Result<Option<Vec<ObjectMeta>>> {
        let (log, marker) = (self.log(name)?, Path::from(REMOVED));
        if log.head(&marker).await?.is_none() {
            return Ok(None);
        }
        let mut files: Vec<_> = log.folder().list(None).try_collect().await?;
        files.retain(|file| file.location != marker && is_own_file(&file.location));
        log.delete(files.iter().map(|own| own.location.clone()).collect())
            .await?;
        for file in local::half_written(&log) {
            if is_own_file(&file.object.location) {
                files.push(file.delete()?);
            }
        }
        log.delete(vec![marker]).await?;
        // A local store leaves the folders. One that is not empty stays.
        if let Some(folder) = local::folder(&log) {
            for inner in INNER_FOLDERS {
                std::fs::remove_dir(folder.join(inner)).ok();
            }
            std::fs::remove_dir(folder).ok();
        }
        Ok(Some(files))
    }
}
