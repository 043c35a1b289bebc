//! Writing the files of a format that turns each batch into bytes.

use std::fmt;
use std::sync::Arc;

use datafusion::arrow::array::RecordBatch;
use datafusion::common::Result;
use datafusion::common::runtime::SpawnedTask;
use datafusion::datasource::file_format::file_compression_type::FileCompressionType;
use datafusion::datasource::file_format::write::ObjectWriterBuilder;
use datafusion::datasource::file_format::write::demux::DemuxedStreamReceiver;
use datafusion::execution::TaskContext;
use datafusion_spatial_common::tasks::joined;
use futures::{StreamExt, TryStreamExt, future, stream};
use object_store::ObjectStore;
use object_store::path::Path;
use tokio::io::AsyncWriteExt;
use tokio::sync::mpsc::Receiver;

use crate::cause::{Outcome, unwritable};

/// Gives the bytes of one file, piece by piece.
pub trait FileEncoder: Send {
    fn encode(&mut self, batch: &RecordBatch) -> Outcome<Vec<u8>>;

    fn finish(&mut self) -> Outcome<Vec<u8>>;
}

type Start = dyn Fn(&TaskContext) -> Result<Box<dyn FileEncoder>> + Send + Sync;

pub struct Encoded {
    /// For EXPLAIN.
    pub label: String,
    pub compression: FileCompressionType,
    pub start: Box<Start>,
}

impl fmt::Debug for Encoded {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.label)
    }
}

impl Encoded {
    pub(super) async fn write(
        &self,
        context: &TaskContext,
        routing: SpawnedTask<Result<()>>,
        mut files: DemuxedStreamReceiver,
        store: Arc<dyn ObjectStore>,
    ) -> Result<u64> {
        let rows = stream::poll_fn(|context| files.poll_recv(context))
            .map(|(path, batches)| self.write_file(path, batches, &store, context))
            .buffer_unordered(usize::MAX)
            .try_fold(0, |sum, rows| future::ok(sum + rows))
            .await?;
        // The batches also end when the query fails, which only the router knows.
        joined(routing).await?;
        Ok(rows)
    }

    async fn write_file(
        &self,
        path: Path,
        mut batches: Receiver<RecordBatch>,
        store: &Arc<dyn ObjectStore>,
        context: &TaskContext,
    ) -> Result<u64> {
        let execution = &context.session_config().options().execution;
        let mut writer = ObjectWriterBuilder::new(self.compression, &path, Arc::clone(store))
            .with_buffer_size(Some(execution.objectstore_writer_buffer_size))
            .build()?;
        let unwritable = |cause| unwritable(&path, cause);
        let (mut encoder, mut rows) = ((self.start)(context)?, 0);
        while let Some(batch) = batches.recv().await {
            let bytes = encoder.encode(&batch).map_err(unwritable)?;
            writer.write_all(&bytes).await?;
            rows += batch.num_rows() as u64;
        }
        let bytes = encoder.finish().map_err(unwritable)?;
        writer.write_all(&bytes).await?;
        writer.shutdown().await?;
        Ok(rows)
    }
}
