//! The bytes of the open files, on their way to a store in parts of one size.

use std::collections::HashMap;
use std::mem::take;
use std::sync::Arc;

use bytes::Bytes;
use datafusion::common::Result;
use futures::future::try_join_all;
use object_store::path::Path;
use object_store::{MultipartUpload, ObjectStore, ObjectStoreExt, PutPayload};

pub struct Uploads {
    store: Arc<dyn ObjectStore>,
    part_bytes: usize,
    open: HashMap<Path, Upload>,
}

#[derive(Default)]
struct Upload {
    unsent: Vec<u8>,
    multipart: Option<Box<dyn MultipartUpload>>,
}

impl Uploads {
    pub fn new(store: Arc<dyn ObjectStore>, part_bytes: usize) -> Self {
        Self {
            store,
            part_bytes: part_bytes.max(1),
            open: HashMap::new(),
        }
    }

    pub async fn append(&mut self, path: &Path, bytes: Vec<u8>) -> Result<()> {
        if bytes.is_empty() {
            return Ok(());
        }
        let upload = self.open.entry(path.clone()).or_default();
        if upload.unsent.len() + bytes.len() < self.part_bytes {
            upload.unsent.extend(bytes);
            return Ok(());
        }
        let multipart = match &mut upload.multipart {
            Some(multipart) => multipart,
            none => none.insert(self.store.put_multipart(path).await?),
        };
        // Some stores want all parts but the last to be of one size.
        let (earlier, mut rest) = (Bytes::from(take(&mut upload.unsent)), Bytes::from(bytes));
        let completion = rest.split_to(self.part_bytes - earlier.len());
        let mut parts = vec![multipart.put_part(PutPayload::from_iter([earlier, completion]))];
        while rest.len() >= self.part_bytes {
            parts.push(multipart.put_part(rest.split_to(self.part_bytes).into()));
        }
        upload.unsent = rest.to_vec();
        try_join_all(parts).await?;
        Ok(())
    }

    /// Takes a file's last bytes.
    pub async fn close(&mut self, path: &Path, bytes: Vec<u8>) -> Result<()> {
        self.append(path, bytes).await?;
        let Upload { unsent, multipart } = self.open.remove(path).unwrap_or_default();
        let Some(mut multipart) = multipart else {
            self.store.put(path, unsent.into()).await?;
            return Ok(());
        };
        if !unsent.is_empty() {
            multipart.put_part(unsent.into()).await?;
        }
        multipart.complete().await?;
        Ok(())
    }

    /// The memory that an open file takes.
    pub fn unsent_bytes(&self, path: &Path) -> usize {
        self.open.get(path).map_or(0, |upload| upload.unsent.len())
    }
}
