//! Reading the latest version of a table, and committing the next.

use std::sync::Arc;

use datafusion::common::{Result, exec_err, plan_datafusion_err, plan_err};
use datafusion::datasource::listing::ListingTableUrl;
use datafusion::execution::runtime_env::RuntimeEnv;
use datafusion_spatial_types::panics::catch_in_future;
use deltalake_core::DeltaTableError;
use deltalake_core::kernel::transaction::{
    CommitBuilder, CommitProperties, TableReference, TransactionError,
};
use deltalake_core::kernel::{Action, Add, EagerSnapshot};
use deltalake_core::logstore::{
    LogStoreRef, StorageConfig, commit_uri_from_version, default_logstore,
};
use deltalake_core::protocol::DeltaOperation;
use futures::{StreamExt, stream};
use object_store::path::Path;
use object_store::prefix::PrefixStore;
use object_store::{ObjectMeta, ObjectStore, ObjectStoreExt};
use url::Url;

use super::Snapshot;

/// Each attempt that fails is another writer's commit.
const COMMIT_ATTEMPTS: usize = 200;

/// Clearing the log lists all of it, so only some commits do.
const COMMITS_PER_CLEARING: u64 = 10;

/// A location as the URL of a folder. No character in it is a wildcard.
pub(crate) fn folder_url(location: &str) -> Result<ListingTableUrl> {
    let invalid = || plan_datafusion_err!("'{location}' is not a valid location");
    let path = std::path::Path::new(location);
    let url = match Url::parse(location) {
        Ok(url) if !path.is_absolute() => url,
        _ => {
            let path = std::path::absolute(path).map_err(|_| invalid())?;
            let url = Url::from_directory_path(path).map_err(|()| invalid())?;
            // Parsing resolves `..`.
            Url::parse(url.as_str()).map_err(|_| invalid())?
        }
    };
    if url.cannot_be_a_base() {
        return Err(invalid());
    }
    ListingTableUrl::try_new(deltalake_core::table::normalize_table_url(&url), None)
}

/// The log of a table that may not exist yet.
#[derive(Clone)]
pub(crate) struct Log {
    pub url: ListingTableUrl,
    pub store: LogStoreRef,
}

impl Log {
    /// It goes through the session's object store, which must be able to create a file exclusively.
    pub fn at(runtime: &RuntimeEnv, url: ListingTableUrl) -> Result<Self> {
        let root = runtime.object_store(&url)?;
        let folder = Arc::new(PrefixStore::new(Arc::clone(&root), url.prefix().clone()));
        let store = default_logstore(folder, root, url.get_url(), &StorageConfig::default());
        Ok(Self { url, store })
    }

    /// The store whose root is the table's folder.
    pub fn folder(&self) -> Arc<dyn ObjectStore> {
        self.store.object_store(None)
    }

    /// The latest version, if there is a table. It is `known` itself unless that is out of date.
    pub async fn latest(&self, known: Option<&Arc<Snapshot>>) -> Result<Option<Arc<Snapshot>>> {
        // The same number may be that of another table, made anew in the same place.
        if let Some(known) = known.filter(|known| known.commit_file.is_some())
            && self.commit_file(known.version() + 1).await?.is_none()
            && self.commit_file(known.version()).await? == known.commit_file
        {
            return Ok(Some(Arc::clone(known)));
        }
        if !self.store.is_delta_table_location().await? {
            return Ok(None);
        }
        let read = async {
            let state = EagerSnapshot::try_new(self.store.as_ref(), None).await?;
            let commit_file = self.commit_file(state.version()).await?;
            Snapshot::new(self.clone(), state, commit_file)
        };
        match catch_in_future("reading its log", read).await {
            Ok(snapshot) => Ok(Some(Arc::new(snapshot))),
            Err(cause) => {
                Err(cause.context(format!("cannot read the Delta table at {}", self.url)))
            }
        }
    }

    pub async fn existing(&self, known: Option<&Arc<Snapshot>>) -> Result<Arc<Snapshot>> {
        match self.latest(known).await? {
            Some(snapshot) => Ok(snapshot),
            None => plan_err!("there is no Delta table at {}", self.url),
        }
    }

    async fn commit_file(&self, version: u64) -> Result<Option<ObjectMeta>> {
        self.head(&commit_uri_from_version(Some(version))).await
    }

    pub async fn head(&self, path: &Path) -> Result<Option<ObjectMeta>> {
        match self.folder().head(path).await {
            Ok(file) => Ok(Some(file)),
            Err(object_store::Error::NotFound { .. }) => Ok(None),
            Err(other) => Err(other.into()),
        }
    }

    /// Commits new files, with the actions that `prepare` gives for the version before.
    ///
    /// If another writer comes first, `prepare` is asked again about that writer's version. If it
    /// refuses, the new files are deleted.
    pub async fn commit(
        &self,
        known: Option<&Arc<Snapshot>>,
        operation: DeltaOperation,
        added: Vec<Add>,
        prepare: impl Fn(Option<&Snapshot>) -> Result<Vec<Action>>,
    ) -> Result<()> {
        for _ in 0..COMMIT_ATTEMPTS {
            let latest = self.latest(known).await?;
            let mut actions = match prepare(latest.as_deref()) {
                Ok(actions) => actions,
                Err(refusal) => {
                    self.discard(&added).await;
                    return Err(refusal);
                }
            };
            actions.extend(added.iter().cloned().map(Action::Add));
            let before = latest.as_ref().map(|own| &own.state as &dyn TableReference);
            let mut properties = CommitProperties::default().with_max_retries(0);
            if latest
                .as_ref()
                .is_none_or(|own| own.version() % COMMITS_PER_CLEARING != 0)
            {
                properties = properties.with_cleanup_expired_logs(Some(false));
            }
            let commit = CommitBuilder::from(properties).with_actions(actions).build(
                before,
                Arc::clone(&self.store),
                operation.clone(),
            );
            match commit.into_prepared_commit_future().await?.await {
                Ok(housekeeping) => {
                    // The commit stands, even if its checkpoint or the clearing of the log fails.
                    housekeeping.await.ok();
                    return Ok(());
                }
                Err(DeltaTableError::Transaction {
                    source: TransactionError::MaxCommitAttempts(_),
                }) => {}
                // The commit may have been written, so its files must stay.
                Err(other) => return Err(other.into()),
            }
        }
        self.discard(&added).await;
        exec_err!(
            "other writers to {} came first {COMMIT_ATTEMPTS} times",
            self.url
        )
    }

    /// Deletes files that were never committed. Any that stay are left to VACUUM.
    pub async fn discard(&self, files: &[Add]) {
        let paths = files.iter().filter_map(|add| Path::parse(&add.path).ok());
        self.delete(paths.collect()).await.ok();
    }

    /// The paths are within the table's folder. A file that is gone already is no error.
    pub async fn delete(&self, paths: Vec<Path>) -> Result<()> {
        let mut deleted = (self.folder()).delete_stream(stream::iter(paths).map(Ok).boxed());
        while let Some(result) = deleted.next().await {
            match result {
                Ok(_) | Err(object_store::Error::NotFound { .. }) => {}
                Err(other) => return Err(other.into()),
            }
        }
        Ok(())
    }
}
