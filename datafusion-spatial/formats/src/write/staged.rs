//! A store whose files no reader sees until they are committed.

use std::fmt;
use std::sync::{Arc, OnceLock};

use async_trait::async_trait;
use datafusion::common::{DataFusionError, Result, exec_datafusion_err};
use futures::future::BoxFuture;
use futures::stream::{self, BoxStream};
use futures::{FutureExt, StreamExt};
use object_store::path::Path;
use object_store::{
    CopyOptions, GetOptions, GetResult, ListResult, MultipartUpload, ObjectMeta, ObjectStore,
    PutMultipartOptions, PutOptions, PutPayload, PutResult, UploadPart,
};

use super::Target;
use super::local::LocalArea;
use super::remote::RemoteArea;

pub type Stored<T = ()> = object_store::Result<T>;

/// What is said of a file that has no place in the store yet.
const UNPUBLISHED: PutResult = PutResult {
    e_tag: None,
    version: None,
};

/// Takes the parts of one file, in order.
pub type Parts = Box<dyn FnMut(PutPayload) -> UploadPart + Send>;

/// Where the files wait.
#[async_trait]
pub trait Area: fmt::Debug + Send + Sync {
    async fn put(&self, path: &Path, bytes: PutPayload) -> Stored;

    async fn upload(&self, path: &Path) -> Stored<Parts>;

    /// Shows the new files, and then removes those that they replace.
    async fn commit(self: Arc<Self>, target: &Target) -> Result<()>;

    /// Removes what was not committed. Writers that are still running then fail.
    fn discard(&self) -> BoxFuture<'static, ()>;
}

/// Dropping it, as a cancelled query does, discards the files too.
pub struct Staged(Arc<Waiting>);

#[derive(Debug)]
struct Waiting {
    area: Arc<dyn Area>,
    failure: Failure,
}

/// The first error of the store.
#[derive(Debug, Clone, Default)]
struct Failure(Arc<OnceLock<String>>);

impl Failure {
    fn note<T>(&self, path: &Path, outcome: Stored<T>) -> Stored<T> {
        outcome.inspect_err(|cause| drop(self.0.set(format!("cannot write '{path}': {cause}"))))
    }
}

impl Staged {
    /// Runs to its end even if the query is cancelled, since only a whole `Staged` clears up.
    pub async fn begin(store: Arc<dyn ObjectStore>, target: &Target) -> Result<Self> {
        let begun = tokio::spawn(Self::open(store, target.clone())).await;
        begun.map_err(object_store::Error::from)?
    }

    async fn open(store: Arc<dyn ObjectStore>, target: Target) -> Result<Self> {
        let area: Arc<dyn Area> = match LocalArea::begin(&store, &target).await? {
            Some(local) => Arc::new(local),
            None => Arc::new(RemoteArea::new(store)),
        };
        let failure = Failure::default();
        Ok(Self(Arc::new(Waiting { area, failure })))
    }

    pub fn store(&self) -> Arc<dyn ObjectStore> {
        Arc::clone(&self.0) as _
    }

    pub fn failure(&self) -> Option<DataFusionError> {
        (self.0.failure.0.get()).map(|cause| exec_datafusion_err!("{cause}"))
    }

    pub async fn commit(&self, target: &Target) -> Result<()> {
        Arc::clone(&self.0.area).commit(target).await
    }

    pub async fn end(self) {
        self.0.area.discard().await;
    }
}

impl Drop for Staged {
    fn drop(&mut self) {
        let rest = self.0.area.discard();
        if let Ok(runtime) = tokio::runtime::Handle::try_current() {
            runtime.spawn(rest);
        }
    }
}

impl fmt::Display for Waiting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("staged files")
    }
}

fn only_written<T>() -> Stored<T> {
    let source = "staged files can only be written".into();
    Err(object_store::Error::NotSupported { source })
}

#[async_trait]
impl ObjectStore for Waiting {
    async fn put_opts(&self, path: &Path, bytes: PutPayload, _: PutOptions) -> Stored<PutResult> {
        self.failure.note(path, self.area.put(path, bytes).await)?;
        Ok(UNPUBLISHED)
    }

    async fn put_multipart_opts(
        &self,
        path: &Path,
        _: PutMultipartOptions,
    ) -> Stored<Box<dyn MultipartUpload>> {
        Ok(Box::new(Upload {
            parts: self.failure.note(path, self.area.upload(path).await)?,
            path: path.clone(),
            failure: self.failure.clone(),
        }))
    }

    async fn get_opts(&self, _: &Path, _: GetOptions) -> Stored<GetResult> {
        only_written()
    }

    fn delete_stream(
        &self,
        _: BoxStream<'static, Stored<Path>>,
    ) -> BoxStream<'static, Stored<Path>> {
        stream::iter([only_written()]).boxed()
    }

    fn list(&self, _: Option<&Path>) -> BoxStream<'static, Stored<ObjectMeta>> {
        stream::iter([only_written()]).boxed()
    }

    async fn list_with_delimiter(&self, _: Option<&Path>) -> Stored<ListResult> {
        only_written()
    }

    async fn copy_opts(&self, _: &Path, _: &Path, _: CopyOptions) -> Stored {
        only_written()
    }
}

struct Upload {
    parts: Parts,
    path: Path,
    failure: Failure,
}

impl fmt::Debug for Upload {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Upload({})", self.path)
    }
}

#[async_trait]
impl MultipartUpload for Upload {
    fn put_part(&mut self, bytes: PutPayload) -> UploadPart {
        let (path, failure) = (self.path.clone(), self.failure.clone());
        let part = (self.parts)(bytes);
        part.map(move |outcome| failure.note(&path, outcome))
            .boxed()
    }

    /// The area completes it, when it commits.
    async fn complete(&mut self) -> Stored<PutResult> {
        Ok(UNPUBLISHED)
    }

    async fn abort(&mut self) -> Stored {
        Ok(())
    }
}
