//! Files that no reader sees until the write has succeeded.
//!
//! A small file waits in memory. A large one waits as a multipart upload that is not completed,
//! which needs no rename, and leaves a file of the same name untouched.

use std::collections::{HashMap, VecDeque};
use std::mem::take;
use std::sync::Arc;

use bytes::Bytes;
use datafusion::common::Result;
use futures::future::try_join_all;
use futures::{StreamExt, stream};
use object_store::path::Path;
use object_store::{MultipartUpload, ObjectStore, ObjectStoreExt};
use tokio::runtime::Handle;

/// Beyond either of these, the oldest file is published early: a local upload keeps a file open.
const MAX_WAITING_FILES: usize = 256;
const MAX_WAITING_BYTES: usize = 256 << 20;

const CONCURRENT_REQUESTS: usize = 8;

/// Dropping it, as a cancelled query does, rolls back in the background.
pub struct Staging {
    store: Arc<dyn ObjectStore>,
    part_bytes: usize,
    /// Whether the paths are new, so that deleting one destroys nothing.
    has_new_paths: bool,
    open: HashMap<Path, Upload>,
    waiting: VecDeque<(Path, Upload)>,
    published: Vec<Path>,
}

#[derive(Default)]
struct Upload {
    unsent: Vec<u8>,
    multipart: Option<Box<dyn MultipartUpload>>,
}

impl Staging {
    pub fn new(store: Arc<dyn ObjectStore>, part_bytes: usize, has_new_paths: bool) -> Self {
        Self {
            store,
            part_bytes: part_bytes.max(1),
            has_new_paths,
            open: HashMap::new(),
            waiting: VecDeque::new(),
            published: Vec::new(),
        }
    }

    pub async fn append(&mut self, path: &Path, bytes: Vec<u8>) -> Result<()> {
        if bytes.is_empty() {
            return Ok(());
        }
        let upload = self.open.entry(path.clone()).or_default();
        upload.unsent.extend(bytes);
        if upload.unsent.len() < self.part_bytes {
            return Ok(());
        }
        let multipart = match &mut upload.multipart {
            Some(multipart) => multipart,
            none => none.insert(self.store.put_multipart(path).await?),
        };
        // Some stores want all parts but the last to be of one size.
        let (mut unsent, mut parts) = (Bytes::from(take(&mut upload.unsent)), Vec::new());
        while unsent.len() >= self.part_bytes {
            parts.push(multipart.put_part(unsent.split_to(self.part_bytes).into()));
        }
        upload.unsent = unsent.to_vec();
        try_join_all(parts).await?;
        Ok(())
    }

    /// Takes a file's last bytes.
    pub async fn close(&mut self, path: &Path, bytes: Vec<u8>) -> Result<()> {
        self.append(path, bytes).await?;
        if let Some(upload) = self.open.get_mut(path)
            && let Some(multipart) = &mut upload.multipart
            && !upload.unsent.is_empty()
        {
            multipart.put_part(take(&mut upload.unsent).into()).await?;
        }
        self.waiting.extend(self.open.remove_entry(path));
        while self.has_new_paths
            && (self.waiting.len() > MAX_WAITING_FILES || self.waiting_bytes() > MAX_WAITING_BYTES)
        {
            self.publish(1).await?;
        }
        Ok(())
    }

    /// The memory that an open file takes.
    pub fn unsent_bytes(&self, path: &Path) -> usize {
        self.open.get(path).map_or(0, |upload| upload.unsent.len())
    }

    /// The memory that the closed files take.
    pub fn waiting_bytes(&self) -> usize {
        self.waiting.iter().map(|(_, own)| own.unsent.len()).sum()
    }

    /// Lets readers see this many of the closed files. A rollback deletes them again.
    pub async fn publish(&mut self, files: usize) -> Result<()> {
        let files = files.min(self.waiting.len());
        let mut requests = Vec::with_capacity(files);
        for (path, upload) in self.waiting.iter_mut().take(files) {
            self.published
                .extend(self.has_new_paths.then(|| path.clone()));
            requests.push(upload.publish(&self.store, path));
        }
        // All are awaited, so that none can land after a rollback.
        let outcomes = stream::iter(requests).buffer_unordered(CONCURRENT_REQUESTS);
        let outcomes: Vec<_> = outcomes.collect().await;
        outcomes.into_iter().collect::<Result<()>>()?;
        self.waiting.drain(..files);
        Ok(())
    }

    pub async fn commit(&mut self) -> Result<()> {
        self.publish(usize::MAX).await?;
        self.published.clear();
        Ok(())
    }

    /// Its own errors are dropped, since the one that made the write fail matters more.
    pub fn roll_back(&mut self) -> impl Future<Output = ()> + use<> {
        let uploads = self.open.drain().chain(self.waiting.drain(..));
        let multiparts: Vec<_> = uploads.filter_map(|(_, own)| own.multipart).collect();
        let (store, published) = (Arc::clone(&self.store), take(&mut self.published));
        async move {
            for mut multipart in multiparts {
                multipart.abort().await.ok();
            }
            for path in published {
                store.delete(&path).await.ok();
            }
        }
    }
}

impl Upload {
    async fn publish(&mut self, store: &Arc<dyn ObjectStore>, path: &Path) -> Result<()> {
        match &mut self.multipart {
            Some(multipart) => multipart.complete().await?,
            None => store.put(path, take(&mut self.unsent).into()).await?,
        };
        self.multipart = None;
        Ok(())
    }
}

impl Drop for Staging {
    fn drop(&mut self) {
        if self.open.len() + self.waiting.len() + self.published.len() > 0
            && let Ok(runtime) = Handle::try_current()
        {
            runtime.spawn(self.roll_back());
        }
    }
}
