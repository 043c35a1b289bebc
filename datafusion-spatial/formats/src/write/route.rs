//! Dividing rows among files, for DataFusion's writers and for our own.
//!
//! DataFusion's own routing deals the batches of a folder among several files, which loses their
//! order, and writes a NULL key as 0.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::fmt;
use std::sync::Arc;

use arrow_schema::SchemaRef;
use async_trait::async_trait;
use datafusion::arrow::array::RecordBatch;
use datafusion::common::runtime::SpawnedTask;
use datafusion::common::{Result, exec_datafusion_err, internal_datafusion_err};
use datafusion::datasource::file_format::csv::CsvSink;
use datafusion::datasource::file_format::json::JsonSink;
use datafusion::datasource::file_format::parquet::ParquetSink;
use datafusion::datasource::physical_plan::{FileSink, FileSinkConfig};
use datafusion::datasource::sink::DataSinkExec;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_plan::metrics::MetricsSet;
use datafusion::physical_plan::{DisplayAs, DisplayFormatType, ExecutionPlan};
use futures::TryStreamExt;
use object_store::ObjectStore;
use object_store::path::Path;
use tokio::sync::mpsc::{self, Receiver, Sender, UnboundedSender};

use super::built::Built;
use super::wkt::with_wkt;
use super::{Encoded, Target, Writer};
use crate::covering::is_unrenamed_covering;

/// The columns of the input that go in the files.
#[derive(Debug, Clone)]
pub struct Kept {
    positions: Vec<usize>,
    /// With the tags that batches may have lost.
    pub schema: SchemaRef,
}

impl Kept {
    pub fn new(config: &FileSinkConfig) -> Result<Self> {
        Self::among(config, |_| true)
    }

    /// For a format that has no use for the boxes of GeoParquet.
    pub fn without_coverings(config: &FileSinkConfig) -> Result<Self> {
        let fields = config.output_schema.fields();
        match Self::among(config, |own| !is_unrenamed_covering(&fields[own]))? {
            kept if kept.positions.is_empty() => Self::new(config),
            kept => Ok(kept),
        }
    }

    fn among(config: &FileSinkConfig, is_wanted: impl Fn(usize) -> bool) -> Result<Self> {
        let (schema, keys) = (&config.output_schema, &config.table_partition_cols);
        let is_key = |own| keys.iter().any(|(key, _)| key == schema.field(own).name());
        let positions: Vec<_> = (0..schema.fields().len())
            .filter(|&own| is_wanted(own) && (config.keep_partition_by_columns || !is_key(own)))
            .collect();
        let schema = Arc::new(schema.project(&positions)?);
        Ok(Self { positions, schema })
    }

    fn of(&self, batch: &RecordBatch) -> Result<RecordBatch> {
        Ok(batch.project(&self.positions)?)
    }
}

#[derive(Debug)]
pub struct Routed {
    pub kept: Kept,
    pub files: Files,
}

/// What writes the batches of each file.
#[derive(Debug)]
pub enum Files {
    /// The plan of DataFusion's writer, which does not hand its sink over.
    Stock {
        plan: DataSinkExec,
        is_text: bool,
    },
    Own(Encoded),
    Built(Built),
}

impl Files {
    pub fn stock(plan: &Arc<dyn ExecutionPlan>, is_text: bool) -> Result<Self> {
        let exec = plan.downcast_ref::<DataSinkExec>().cloned();
        let exec = exec.ok_or_else(|| internal_datafusion_err!("{} writes no files", plan.name()));
        exec.map(|plan| Self::Stock { plan, is_text })
    }
}

fn file_sink(plan: &DataSinkExec) -> Result<&dyn FileSink> {
    let sink = plan.sink();
    (sink.downcast_ref::<ParquetSink>().map(|own| own as _))
        .or_else(|| sink.downcast_ref::<CsvSink>().map(|own| own as _))
        .or_else(|| sink.downcast_ref::<JsonSink>().map(|own| own as _))
        .ok_or_else(|| internal_datafusion_err!("{sink:?} is not a writer that is known"))
}

#[async_trait]
impl Writer for Routed {
    async fn write(
        &self,
        rows: SendableRecordBatchStream,
        target: &Target,
        store: Arc<dyn ObjectStore>,
        context: &Arc<TaskContext>,
    ) -> Result<u64> {
        let execution = &context.session_config().options().execution;
        let (started, files) = mpsc::unbounded_channel();
        let router = Router {
            target: target.clone(),
            kept: self.kept.clone(),
            is_text: matches!(self.files, Files::Stock { is_text: true, .. }),
            max_rows: match target.is_one_file {
                true => usize::MAX,
                false => execution.soft_max_rows_per_output_file.get(),
            },
            max_batches: execution.max_buffered_batches_per_output_file.get(),
            open: HashMap::new(),
            count: 0,
            started,
        };
        let routing = SpawnedTask::spawn(router.run(rows));
        match &self.files {
            Files::Stock { plan, .. } => {
                let sink = file_sink(plan)?;
                (sink.spawn_writer_tasks_and_join(context, routing, files, store)).await
            }
            Files::Own(encoded) => encoded.write(context, routing, files, store).await,
            Files::Built(built) => built.write(context, routing, files, store).await,
        }
    }

    fn metrics(&self) -> Option<MetricsSet> {
        match &self.files {
            Files::Stock { plan, .. } => plan.sink().metrics(),
            Files::Own(_) | Files::Built(_) => None,
        }
    }
}

impl DisplayAs for Routed {
    fn fmt_as(&self, format: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        match &self.files {
            Files::Stock { plan, .. } => plan.sink().fmt_as(format, f),
            Files::Own(encoded) => f.write_str(&encoded.label),
            Files::Built(built) => f.write_str(&built.label),
        }
    }
}

struct Router {
    target: Target,
    kept: Kept,
    is_text: bool,
    max_rows: usize,
    max_batches: usize,
    /// The file of each folder, and its rows so far.
    open: HashMap<Path, (Sender<RecordBatch>, usize)>,
    count: usize,
    started: UnboundedSender<(Path, Receiver<RecordBatch>)>,
}

impl Router {
    async fn run(mut self, mut rows: SendableRecordBatchStream) -> Result<()> {
        let (root, schema) = (self.target.root().clone(), rows.schema());
        while let Some(batch) = rows.try_next().await? {
            if batch.num_rows() == 0 {
                continue;
            }
            for (folder, batch) in self.target.partitions.split(batch, &root)? {
                self.send(folder, &batch).await?;
            }
        }
        // Without rows, one file still has its header.
        if self.count == 0 && self.target.is_one_file {
            self.send(root, &RecordBatch::new_empty(schema)).await?;
        }
        Ok(())
    }

    async fn send(&mut self, folder: Path, batch: &RecordBatch) -> Result<()> {
        // The writer's own error is the one that is reported.
        let stopped = || exec_datafusion_err!("the writing of a file has stopped");
        let mut file = match self.open.entry(folder) {
            Entry::Occupied(file) => file,
            Entry::Vacant(folder) => {
                let (batches, receiver) = mpsc::channel(self.max_batches);
                let path = self.target.file_in(folder.key(), self.count);
                self.started.send((path, receiver)).map_err(|_| stopped())?;
                self.count += 1;
                folder.insert_entry((batches, 0))
            }
        };
        let mut batch = self.kept.of(batch)?;
        if self.is_text {
            batch = with_wkt(&batch, &self.kept.schema)?;
        }
        let (batches, rows) = file.get_mut();
        *rows += batch.num_rows();
        batches.send(batch).await.map_err(|_| stopped())?;
        if *rows >= self.max_rows {
            file.remove();
        }
        Ok(())
    }
}
