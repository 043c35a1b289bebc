//! Reading a version of a table, usually the latest.

use std::sync::Arc;

use datafusion::common::{Result, TableReference, plan_datafusion_err, plan_err};
use datafusion::datasource::listing::ListingTableUrl;
use datafusion::execution::SessionState;
use datafusion::execution::runtime_env::RuntimeEnv;
use datafusion_spatial_common::panics::catch_in_future;
use deltalake_core::kernel::EagerSnapshot;
use deltalake_core::logstore::{
    LogStoreRef, StorageConfig, commit_uri_from_version, default_logstore,
};
use futures::{FutureExt, StreamExt, stream};
use object_store::path::Path;
use object_store::prefix::PrefixStore;
use object_store::{ObjectMeta, ObjectStore, ObjectStoreExt};
use url::Url;

use super::Snapshot;
use super::log_store::FewAtATime;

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

/// The location in ``delta.`location` ``. The tables of a schema that is called `delta` come first.
pub fn path_in_name<'a>(state: &SessionState, name: &'a TableReference) -> Option<&'a str> {
    let TableReference::Partial { schema, table } = name else {
        return None;
    };
    let is_path = match state.schema_for_ref(name.clone()) {
        Ok(tables) => table.contains('/') && !tables.table_exist(table),
        Err(_) => true,
    };
    (is_path && schema.eq_ignore_ascii_case(super::FORMAT)).then_some(table)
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
        let store = Arc::new(FewAtATime(store));
        Ok(Self { url, store })
    }

    /// The store whose root is the table's folder.
    pub fn folder(&self) -> Arc<dyn ObjectStore> {
        self.store.object_store(None)
    }

    /// The table's folder for a user to read: a local path, or else a URL.
    pub fn location(&self) -> String {
        let url = format!("{}{}", self.url.object_store(), self.url.prefix());
        url.strip_prefix("file://").unwrap_or(&url).to_owned()
    }

    /// The latest version, if there is a table. It is `known` itself unless that is out of date.
    pub async fn latest(&self, known: Option<&Arc<Snapshot>>) -> Result<Option<Arc<Snapshot>>> {
        if let Some(known) = known
            && let Some(commit_file) = &known.commit_file
            && self.is_latest(known.version(), commit_file).await?
        {
            return Ok(Some(Arc::clone(known)));
        }
        if !self.store.is_delta_table_location().await? {
            return Ok(None);
        }
        self.read(None).await.map(Some)
    }

    /// That version, or else the latest.
    pub(super) async fn read(&self, version: Option<u64>) -> Result<Arc<Snapshot>> {
        let read = async {
            let state = EagerSnapshot::try_new(self.store.as_ref(), version).await?;
            let commit_file = self.commit_file(state.version()).await?;
            Snapshot::new(self.clone(), state, commit_file).map(Arc::new)
        };
        // As a trait object, it adds nothing to the depth of its callers' types.
        catch_in_future("reading its log", read.boxed())
            .await
            .map_err(|cause| {
                let version = version.map_or(String::new(), |own| format!("version {own} of "));
                cause.context(format!(
                    "cannot read {version}the Delta table at {}",
                    self.url
                ))
            })
    }

    pub async fn existing(&self, known: Option<&Arc<Snapshot>>) -> Result<Arc<Snapshot>> {
        match self.latest(known).await? {
            Some(snapshot) => Ok(snapshot),
            None => plan_err!("there is no Delta table at {}", self.url),
        }
    }

    /// The latest version, if all that came after `known` are appends of this process.
    ///
    /// `known` then lacks their files, but says all else that a further append needs.
    pub async fn latest_append(&self, known: &Snapshot) -> Result<Option<u64>> {
        let Some((version, commit_file)) = known.last_append().clone() else {
            return Ok(None);
        };
        Ok((self.is_latest(version, &commit_file).await?).then_some(version))
    }

    /// The same number may be that of another table, made anew in the same place.
    async fn is_latest(&self, version: u64, commit_file: &ObjectMeta) -> Result<bool> {
        Ok(self.commit_file(version + 1).await?.is_none()
            && self.commit_file(version).await?.as_ref() == Some(commit_file))
    }

    pub(super) async fn commit_file(&self, version: u64) -> Result<Option<ObjectMeta>> {
        self.head(&commit_uri_from_version(Some(version))).await
    }

    pub async fn head(&self, path: &Path) -> Result<Option<ObjectMeta>> {
        match self.folder().head(path).await {
            Ok(file) => Ok(Some(file)),
            Err(object_store::Error::NotFound { .. }) => Ok(None),
            Err(other) => Err(other.into()),
        }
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
