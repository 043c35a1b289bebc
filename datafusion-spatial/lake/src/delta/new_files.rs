//! The files of a write, from their first byte until a commit names them.

use std::fmt;
use std::fs::File;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use async_trait::async_trait;
use deltalake_core::kernel::Add;
use futures::FutureExt;
use futures::stream::BoxStream;
use object_store::path::Path;
use object_store::{
    CopyOptions, GetOptions, GetResult, ListResult, MultipartUpload, ObjectMeta, ObjectStore,
    PutMultipartOptions, PutOptions, PutPayload, PutResult, Result, UploadPart,
};
use tokio::runtime::Handle;

use super::{Log, local};

const NOT_WRITTEN: PutResult = PutResult {
    e_tag: None,
    version: None,
};

/// Dropping it deletes the files, finished or not, unless a commit may name them.
pub(crate) struct NewFiles {
    /// Those that are finished.
    pub added: Vec<Add>,
    pub(super) may_be_committed: bool,
    log: Log,
    uploads: Arc<Mutex<Uploads>>,
    _lock: Option<File>,
}

#[derive(Debug, Default)]
struct Uploads {
    begun: Vec<Path>,
    has_failed: bool,
    /// The first, until it is reported.
    failure: Option<object_store::Error>,
}

fn lock(uploads: &Mutex<Uploads>) -> MutexGuard<'_, Uploads> {
    uploads.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Notes an error in place of returning it.
fn noted<T>(uploads: &Mutex<Uploads>, outcome: Result<T>) -> Option<T> {
    let note = |cause| {
        let mut uploads = lock(uploads);
        uploads.has_failed = true;
        uploads.failure.get_or_insert(cause);
    };
    outcome.map_err(note).ok()
}

impl NewFiles {
    pub fn none(log: &Log) -> Self {
        Self {
            added: Vec::new(),
            may_be_committed: false,
            log: log.clone(),
            uploads: Arc::default(),
            _lock: local::announce_writer(log),
        }
    }

    /// The table's folder, to write the files to. Call [`Self::check`] after each use.
    ///
    /// It does not pass on the error of an upload, on which deltalake-core's writer would panic.
    pub(super) fn store(&self) -> Arc<dyn ObjectStore> {
        Arc::new(Recorder {
            folder: self.log.folder(),
            uploads: Arc::clone(&self.uploads),
        })
    }

    pub(super) fn check(&self) -> Result<()> {
        lock(&self.uploads).failure.take().map_or(Ok(()), Err)
    }

    /// As dropping, but it waits. Any file that stays is left to VACUUM.
    pub(super) async fn discard(&mut self) {
        let paths = self.abandon();
        self.log.delete(paths).await.ok();
    }

    /// Deletes local files at once, since the process may be about to end. Gives the others.
    fn abandon(&mut self) -> Vec<Path> {
        if self.may_be_committed {
            return Vec::new();
        }
        self.added.clear();
        let mut paths = std::mem::take(&mut lock(&self.uploads).begun);
        paths.retain(|path| !local::delete_upload(&self.log, path));
        paths
    }
}

impl Drop for NewFiles {
    fn drop(&mut self) {
        let (paths, log) = (self.abandon(), self.log.clone());
        if let (false, Ok(runtime)) = (paths.is_empty(), Handle::try_current()) {
            runtime.spawn(async move { log.delete(paths).await });
        }
    }
}

#[derive(Debug)]
struct Recorder {
    folder: Arc<dyn ObjectStore>,
    uploads: Arc<Mutex<Uploads>>,
}

impl fmt::Display for Recorder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.folder, f)
    }
}

#[async_trait]
impl ObjectStore for Recorder {
    async fn put_opts(
        &self,
        path: &Path,
        bytes: PutPayload,
        options: PutOptions,
    ) -> Result<PutResult> {
        lock(&self.uploads).begun.push(path.clone());
        let outcome = self.folder.put_opts(path, bytes, options).await;
        Ok(noted(&self.uploads, outcome).unwrap_or(NOT_WRITTEN))
    }

    async fn put_multipart_opts(
        &self,
        path: &Path,
        options: PutMultipartOptions,
    ) -> Result<Box<dyn MultipartUpload>> {
        lock(&self.uploads).begun.push(path.clone());
        let outcome = self.folder.put_multipart_opts(path, options).await;
        Ok(Box::new(Upload {
            unfinished: noted(&self.uploads, outcome),
            uploads: Arc::clone(&self.uploads),
        }))
    }

    async fn get_opts(&self, path: &Path, options: GetOptions) -> Result<GetResult> {
        self.folder.get_opts(path, options).await
    }

    fn delete_stream(
        &self,
        paths: BoxStream<'static, Result<Path>>,
    ) -> BoxStream<'static, Result<Path>> {
        self.folder.delete_stream(paths)
    }

    fn list(&self, prefix: Option<&Path>) -> BoxStream<'static, Result<ObjectMeta>> {
        self.folder.list(prefix)
    }

    async fn list_with_delimiter(&self, prefix: Option<&Path>) -> Result<ListResult> {
        self.folder.list_with_delimiter(prefix).await
    }

    async fn copy_opts(&self, from: &Path, to: &Path, options: CopyOptions) -> Result<()> {
        self.folder.copy_opts(from, to, options).await
    }
}

#[derive(Debug)]
struct Upload {
    unfinished: Option<Box<dyn MultipartUpload>>,
    uploads: Arc<Mutex<Uploads>>,
}

#[async_trait]
impl MultipartUpload for Upload {
    fn put_part(&mut self, bytes: PutPayload) -> UploadPart {
        let part = self.unfinished.as_mut().map(|own| own.put_part(bytes));
        let uploads = Arc::clone(&self.uploads);
        let put = async move {
            if let Some(part) = part {
                noted(&uploads, part.await);
            }
            Ok(())
        };
        put.boxed()
    }

    async fn complete(&mut self) -> Result<PutResult> {
        let has_failed = lock(&self.uploads).has_failed;
        if let Some(upload) = self.unfinished.as_mut().filter(|_| !has_failed)
            && let Some(written) = noted(&self.uploads, upload.complete().await)
        {
            self.unfinished = None;
            return Ok(written);
        }
        self.abort().await.map(|()| NOT_WRITTEN)
    }

    async fn abort(&mut self) -> Result<()> {
        if let Some(mut upload) = self.unfinished.take() {
            upload.abort().await.ok();
        }
        Ok(())
    }
}

/// S3 would keep the parts, and charge for them.
impl Drop for Upload {
    fn drop(&mut self) {
        if let (Some(mut upload), Ok(runtime)) = (self.unfinished.take(), Handle::try_current()) {
            runtime.spawn(async move { upload.abort().await });
        }
    }
}
