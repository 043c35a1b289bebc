//! Staging in an object store, which cannot rename: uploads that are not yet completed.
//!
//! No reader sees one, and a file of the same name stays as it is.

use std::mem::take;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use async_trait::async_trait;
use datafusion::common::{Result, exec_datafusion_err};
use futures::future::{BoxFuture, ready};
use futures::{FutureExt, StreamExt, TryStreamExt, stream};
use object_store::path::Path;
use object_store::{MultipartUpload, ObjectStore, ObjectStoreExt, PutPayload};

use super::Target;
use super::staged::{Area, Parts, Stored};

/// Up to this, small files wait in memory, which saves each of them two requests.
const MAX_HELD_BYTES: usize = 16 << 20;

const CONCURRENT_REQUESTS: usize = 16;

#[derive(Debug)]
pub struct RemoteArea {
    store: Arc<dyn ObjectStore>,
    files: Arc<Mutex<Files>>,
}

#[derive(Debug, Default)]
struct Files {
    waiting: Vec<(Path, Content)>,
    held_bytes: usize,
}

#[derive(Debug)]
enum Content {
    Held(PutPayload),
    Sent(Box<dyn MultipartUpload>),
}

fn locked(files: &Mutex<Files>) -> MutexGuard<'_, Files> {
    files.lock().unwrap_or_else(PoisonError::into_inner)
}

impl RemoteArea {
    pub fn new(store: Arc<dyn ObjectStore>) -> Self {
        let files = Arc::default();
        Self { store, files }
    }
}

async fn publish(
    store: Arc<dyn ObjectStore>,
    mut files: Vec<(Path, Content)>,
    is_one_file: bool,
    mut old: Vec<Path>,
) -> Result<()> {
    if is_one_file {
        old.retain(|own| files.iter().all(|(new, _)| new != own));
    }
    let mut requests = Vec::new();
    for (path, content) in &mut files {
        requests.push(match content {
            Content::Held(bytes) => store.put(path, bytes.clone()).boxed(),
            Content::Sent(upload) => upload.complete(),
        });
    }
    // All are awaited, so that none can land after the others have been taken back.
    let outcomes = stream::iter(requests).buffer_unordered(CONCURRENT_REQUESTS);
    let outcomes: Vec<_> = outcomes.collect().await;
    if let Some(error) = outcomes.into_iter().find_map(Result::err) {
        let paths = files.iter().map(|(path, _)| Ok(path.clone()));
        // One file has either replaced the old one whole, or not at all.
        let paths: Vec<_> = paths.filter(|_| !is_one_file).collect();
        abort(files).await;
        store
            .delete_stream(stream::iter(paths).boxed())
            .count()
            .await;
        return Err(error.into());
    }
    let deleted = store.delete_stream(stream::iter(old).map(Ok).boxed());
    deleted
        .try_for_each(|_| ready(Ok(())))
        .await
        .map_err(|cause| {
            exec_datafusion_err!("the new files are there, but some old ones remain: {cause}")
        })
}

/// Its errors are dropped, since the one that made the write fail matters more.
async fn abort(files: Vec<(Path, Content)>) {
    for (_, content) in files {
        if let Content::Sent(mut upload) = content {
            upload.abort().await.ok();
        }
    }
}

#[async_trait]
impl Area for RemoteArea {
    async fn put(&self, path: &Path, bytes: PutPayload) -> Stored {
        {
            let (mut files, size) = (locked(&self.files), bytes.content_length());
            if files.held_bytes + size <= MAX_HELD_BYTES {
                files.held_bytes += size;
                files.waiting.push((path.clone(), Content::Held(bytes)));
                return Ok(());
            }
        }
        let part = self.upload(path).await?(bytes);
        part.await
    }

    async fn upload(&self, path: &Path) -> Stored<Parts> {
        let upload = Content::Sent(self.store.put_multipart(path).await?);
        let (shared, mut files) = (Arc::clone(&self.files), locked(&self.files));
        let number = files.waiting.len();
        files.waiting.push((path.clone(), upload));
        Ok(Box::new(move |bytes| {
            match locked(&shared).waiting.get_mut(number) {
                Some((_, Content::Sent(upload))) => upload.put_part(bytes),
                _ => {
                    let source = "the write has stopped".into();
                    ready(Err(object_store::Error::NotSupported { source })).boxed()
                }
            }
        }))
    }

    async fn commit(self: Arc<Self>, target: &Target) -> Result<()> {
        let old = target.files_to_replace(self.store.as_ref()).await?;
        let (store, files) = (
            Arc::clone(&self.store),
            take(&mut locked(&self.files).waiting),
        );
        // Once begun, it runs to its end even if the query is cancelled.
        let publish = tokio::spawn(publish(store, files, target.is_one_file, old));
        publish.await.map_err(object_store::Error::from)?
    }

    fn discard(&self) -> BoxFuture<'static, ()> {
        abort(take(&mut locked(&self.files).waiting)).boxed()
    }
}
