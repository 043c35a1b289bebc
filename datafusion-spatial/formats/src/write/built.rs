//! Writing the files of a format whose first bytes depend on all the rows.

use std::fmt;
use std::io::{self, BufWriter, Write};
use std::sync::{Arc, Weak};

use bytes::Bytes;
use datafusion::arrow::array::RecordBatch;
use datafusion::common::Result;
use datafusion::common::runtime::SpawnedTask;
use datafusion::datasource::file_format::write::demux::DemuxedStreamReceiver;
use datafusion::execution::TaskContext;
use datafusion_spatial_common::notices::Notices;
use datafusion_spatial_common::spill::Spilled;
use datafusion_spatial_common::tasks::joined;
use futures::{StreamExt, TryStreamExt, stream};
use object_store::path::Path;
use object_store::{ObjectStore, buffered};
use tokio::io::AsyncWriteExt;
use tokio::runtime::Handle;
use tokio::sync::mpsc::Receiver;

use crate::cause::{Outcome, fail, unwritable};

const BUFFER_BYTES: usize = 1 << 20;

/// Its methods run on a thread that may block.
pub trait FileBuilder: Send {
    fn add(&mut self, batch: &RecordBatch) -> Outcome;

    /// It is called only once the query has succeeded.
    fn finish(self: Box<Self>, out: &Outlet) -> Outcome;
}

type Start = dyn Fn(&Arc<TaskContext>) -> Box<dyn FileBuilder> + Send + Sync;

pub struct Built {
    /// For EXPLAIN.
    pub label: String,
    pub start: Box<Start>,
}

impl fmt::Debug for Built {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.label)
    }
}

impl Built {
    pub(super) async fn write(
        &self,
        context: &Arc<TaskContext>,
        routing: SpawnedTask<Result<()>>,
        mut files: DemuxedStreamReceiver,
        store: Arc<dyn ObjectStore>,
    ) -> Result<u64> {
        let filled: Vec<_> = stream::poll_fn(|context| files.poll_recv(context))
            .map(|(path, batches)| fill((self.start)(context), path, batches))
            .buffer_unordered(usize::MAX)
            .try_collect()
            .await?;
        // The batches also end when the query fails, which only the router knows.
        joined(routing).await?;
        let (interest, mut count) = (Arc::new(()), 0);
        for (builder, path, rows) in filled {
            let out = Outlet {
                path,
                context: Arc::clone(context),
                store: Arc::clone(&store),
                runtime: Handle::current(),
                interest: Arc::downgrade(&interest),
            };
            let finish =
                move || (builder.finish(&out)).map_err(|cause| unwritable(&out.path, cause));
            joined(SpawnedTask::spawn_blocking(finish)).await?;
            count += rows;
        }
        Ok(count)
    }
}

async fn fill(
    mut builder: Box<dyn FileBuilder>,
    path: Path,
    mut batches: Receiver<RecordBatch>,
) -> Result<(Box<dyn FileBuilder>, Path, u64)> {
    let mut rows = 0;
    while let Some(batch) = batches.recv().await {
        rows += batch.num_rows() as u64;
        let path = path.clone();
        let add = move || match builder.add(&batch) {
            Ok(()) => Ok(builder),
            Err(cause) => Err(unwritable(&path, cause)),
        };
        builder = joined(SpawnedTask::spawn_blocking(add)).await?;
    }
    Ok((builder, path, rows))
}

/// Where a builder puts its file.
pub struct Outlet {
    pub path: Path,
    pub context: Arc<TaskContext>,
    store: Arc<dyn ObjectStore>,
    runtime: Handle,
    /// It is gone once nobody waits for the file.
    interest: Weak<()>,
}

impl Outlet {
    /// The name of the file, without its extensions.
    pub fn stem(&self) -> &str {
        let name = self.path.filename().unwrap_or_default();
        let stem = name.rsplit_once('.').map_or(name, |own| own.0);
        Some(stem.trim_end_matches(".shp"))
            .filter(|own| !own.is_empty())
            .unwrap_or("features")
    }

    pub fn check_is_wanted(&self) -> Outcome {
        if self.interest.strong_count() == 0 {
            fail!("the query has stopped");
        }
        Ok(())
    }

    pub fn notify(&self, notice: impl fmt::Display) {
        Notices::send(self.context.session_config(), notice.to_string());
    }

    pub fn wait<T>(&self, work: impl Future<Output = T>) -> T {
        self.runtime.block_on(work)
    }

    /// Visits the batches that a builder has set aside.
    pub fn replay(&self, held: Spilled, mut visit: impl FnMut(RecordBatch) -> Outcome) -> Outcome {
        let mut batches = self.wait(async { held.into_batches() })?;
        while let Some(batch) = self.wait(batches.try_next())? {
            self.check_is_wanted()?;
            visit(batch)?;
        }
        Ok(())
    }

    pub fn write(&self, path: &Path, fill: impl FnOnce(&mut dyn Write) -> Outcome) -> Outcome {
        let upload = Upload {
            out: self,
            writer: buffered::BufWriter::new(Arc::clone(&self.store), path.clone()),
        };
        let mut file = BufWriter::with_capacity(BUFFER_BYTES, upload);
        fill(&mut file)?;
        let mut upload = file.into_inner().map_err(io::IntoInnerError::into_error)?;
        Ok(self.wait(upload.writer.shutdown())?)
    }

    /// Writes the file as a copy of a local one.
    pub fn copy(&self, mut local: &std::fs::File) -> Outcome {
        io::Seek::rewind(&mut local)?;
        let mut local = io::BufReader::with_capacity(BUFFER_BYTES, local);
        self.write(&self.path, |file| Ok(io::copy(&mut local, file).map(drop)?))
    }
}

struct Upload<'a> {
    out: &'a Outlet,
    writer: buffered::BufWriter,
}

impl Write for Upload<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.out.check_is_wanted().map_err(io::Error::other)?;
        let part = &bytes[..bytes.len().min(BUFFER_BYTES)];
        self.out
            .wait(self.writer.put(Bytes::copy_from_slice(part)))?;
        Ok(part.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
