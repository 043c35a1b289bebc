//! A store in memory whose answers to commits are as a network may make them.

use std::collections::VecDeque;
use std::fmt;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use async_trait::async_trait;
use datafusion::object_store::memory::InMemory;
use datafusion::object_store::path::Path;
use datafusion::object_store::{
    CopyOptions, Error, GetOptions, GetResult, ListResult, MultipartUpload, ObjectMeta,
    ObjectStore, ObjectStoreExt, PutMode, PutMultipartOptions, PutOptions, PutPayload, PutResult,
    Result,
};
use futures::stream::BoxStream;
use tokio::sync::Notify;

/// What becomes of the request.
#[derive(Debug, Clone, Copy)]
pub enum Fate {
    Lands,
    /// And the store can then not be read.
    LandsUnseen,
    /// It waits in [`FaultyStore::late`].
    IsDelayed,
    /// Another writer's commit is there first.
    IsBeaten,
    /// The same, with these actions.
    IsBeatenBy(&'static str),
}

#[derive(Debug, Clone, Copy)]
pub enum Reply {
    AlreadyExists,
    Precondition,
    Timeout,
    Denied,
    Never,
}

#[derive(Debug, Default)]
pub struct FaultyStore {
    pub inner: InMemory,
    /// For the next commits.
    pub faults: Mutex<VecDeque<(Fate, Reply)>>,
    pub late: Mutex<Option<(Path, PutPayload)>>,
    pub is_unreadable: AtomicBool,
    pub hangs: Notify,
    /// Of the files in the folder `in`.
    pub inbox_reads: AtomicUsize,
    /// Of the files in any Delta log.
    pub log_reads: AtomicUsize,
}

fn timeout() -> Error {
    let (store, source) = ("faulty", "timed out".into());
    Error::Generic { store, source }
}

impl fmt::Display for FaultyStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("FaultyStore")
    }
}

#[async_trait]
impl ObjectStore for FaultyStore {
    async fn put_opts(
        &self,
        path: &Path,
        bytes: PutPayload,
        options: PutOptions,
    ) -> Result<PutResult> {
        let is_commit = options.mode == PutMode::Create && path.extension() == Some("json");
        let fault = is_commit.then(|| self.faults.lock().unwrap().pop_front());
        let Some((fate, reply)) = fault.flatten() else {
            return self.inner.put_opts(path, bytes, options).await;
        };
        match fate {
            Fate::Lands | Fate::LandsUnseen => {
                drop(self.inner.put_opts(path, bytes, options).await)
            }
            Fate::IsDelayed => *self.late.lock().unwrap() = Some((path.clone(), bytes)),
            Fate::IsBeaten => drop(self.inner.put(path, r#"{"commitInfo":{}}"#.into()).await?),
            Fate::IsBeatenBy(actions) => drop(self.inner.put(path, actions.into()).await?),
        }
        (self.is_unreadable).store(matches!(fate, Fate::LandsUnseen), Ordering::SeqCst);
        let (path, source) = (path.to_string(), "injected".into());
        Err(match reply {
            Reply::AlreadyExists => Error::AlreadyExists { path, source },
            Reply::Precondition => Error::Precondition { path, source },
            Reply::Denied => Error::PermissionDenied { path, source },
            Reply::Timeout => timeout(),
            Reply::Never => {
                self.hangs.notify_one();
                std::future::pending().await
            }
        })
    }

    async fn put_multipart_opts(
        &self,
        path: &Path,
        options: PutMultipartOptions,
    ) -> Result<Box<dyn MultipartUpload>> {
        self.inner.put_multipart_opts(path, options).await
    }

    async fn get_opts(&self, path: &Path, options: GetOptions) -> Result<GetResult> {
        if self.is_unreadable.load(Ordering::SeqCst) {
            return Err(timeout());
        }
        let is_read = path.as_ref().starts_with("in/") && !options.head;
        self.inbox_reads.fetch_add(is_read.into(), Ordering::SeqCst);
        let is_of_log = path.as_ref().contains("_delta_log/") && !options.head;
        self.log_reads.fetch_add(is_of_log.into(), Ordering::SeqCst);
        self.inner.get_opts(path, options).await
    }

    fn delete_stream(
        &self,
        paths: BoxStream<'static, Result<Path>>,
    ) -> BoxStream<'static, Result<Path>> {
        self.inner.delete_stream(paths)
    }

    fn list(&self, prefix: Option<&Path>) -> BoxStream<'static, Result<ObjectMeta>> {
        self.inner.list(prefix)
    }

    async fn list_with_delimiter(&self, prefix: Option<&Path>) -> Result<ListResult> {
        self.inner.list_with_delimiter(prefix).await
    }

    async fn copy_opts(&self, from: &Path, to: &Path, options: CopyOptions) -> Result<()> {
        self.inner.copy_opts(from, to, options).await
    }
}
