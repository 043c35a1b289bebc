//! Encoding one row group, while the rows of the next are read.

use std::sync::Arc;

use arrow_schema::SchemaRef;
use datafusion::arrow::array::{Array, ArrayRef, RecordBatch};
use datafusion::common::Result;
use datafusion_spatial_common::tasks::spawn;
use futures::FutureExt;
use futures::future::{self, BoxFuture, try_join_all};
use parquet::arrow::arrow_writer::{
    ArrowColumnChunk, ArrowColumnWriter, ArrowLeafColumn, ArrowRowGroupWriterFactory,
    compute_leaves,
};
use parquet::file::properties::WriterPropertiesPtr;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::types::SchemaDescriptor;

use super::columns::{Column, FileColumns};
use super::shapes::Summary;
use crate::covering;

/// Fewer bytes are not worth a task.
const PARALLEL_BYTES: usize = 32 << 10;

/// What all files of a write have in common.
pub struct Template {
    pub layout: FileColumns,
    pub schema: SchemaRef,
    pub parquet_schema: SchemaDescriptor,
    pub properties: WriterPropertiesPtr,
    pub embeds_schema: bool,
    pub threads: usize,
}

impl Template {
    pub fn file(&self, properties: WriterPropertiesPtr) -> Result<SerializedFileWriter<Vec<u8>>> {
        let root = self.parquet_schema.root_schema_ptr();
        Ok(SerializedFileWriter::new(Vec::new(), root, properties)?)
    }

    /// One for each leaf of a row group.
    pub fn writers(
        &self,
        properties: WriterPropertiesPtr,
        group: usize,
    ) -> Result<Vec<ArrowColumnWriter>> {
        let factory =
            ArrowRowGroupWriterFactory::new(&self.file(properties)?, Arc::clone(&self.schema));
        Ok(factory.create_column_writers(group)?)
    }
}

/// The most that a row group takes. Rows that still wait count as they are in memory.
#[derive(Debug, Clone, Copy, Default)]
pub struct Size {
    pub in_file: usize,
    pub in_memory: usize,
}

pub struct RowGroup {
    /// Ready when it has encoded all rows so far.
    columns: BoxFuture<'static, Result<Columns>>,
    pub rows: usize,
    /// Of its rows as they came.
    pub raw_bytes: usize,
    pub size: Size,
}

struct Columns {
    leaves: Vec<ArrowColumnWriter>,
    summaries: Vec<Summary>,
}

pub struct Encoded {
    pub chunks: Vec<ArrowColumnChunk>,
    /// For each geometry column.
    pub summaries: Vec<Summary>,
}

impl RowGroup {
    pub fn new(template: &Template, number: usize) -> Result<Self> {
        let columns = Columns {
            leaves: template.writers(Arc::clone(&template.properties), number)?,
            summaries: vec![Summary::EMPTY; template.layout.shapes.len()],
        };
        Ok(Self {
            columns: future::ok(columns).boxed(),
            rows: 0,
            raw_bytes: 0,
            size: Size::default(),
        })
    }

    /// Adds rows of so many bytes. They may not be encoded yet when it returns.
    pub async fn push(
        mut self,
        template: &Arc<Template>,
        rows: RecordBatch,
        bytes: usize,
    ) -> Result<Self> {
        self.rows += rows.num_rows();
        self.raw_bytes += bytes;
        let (template, earlier) = (Arc::clone(template), self.columns);
        let is_parallel = template.threads > 1 && bytes >= PARALLEL_BYTES;
        let work = async move {
            let mut columns = earlier.await?;
            let values = leaf_values(&template, &rows, &mut columns.summaries)?;
            let write = |(mut leaf, values): (ArrowColumnWriter, ArrowLeafColumn)| async move {
                leaf.write(&values)?;
                Ok(leaf)
            };
            let leaves = columns.leaves.into_iter().zip(values).map(write);
            columns.leaves = match is_parallel {
                true => try_join_all(leaves.map(spawn)).await?,
                false => try_join_all(leaves).await?,
            };
            Ok(columns)
        };
        if is_parallel {
            self.columns = spawn(work).boxed();
            self.size.in_file += bytes;
            self.size.in_memory += bytes;
            return Ok(self);
        }
        self.columns = work.boxed();
        self.catch_up().await
    }

    /// Waits for its rows to be encoded, and so learns its size.
    pub async fn catch_up(mut self) -> Result<Self> {
        let columns = self.columns.await?;
        let sum = |size: fn(&ArrowColumnWriter) -> usize| columns.leaves.iter().map(size).sum();
        self.size = Size {
            // Too high still, as open pages and dictionaries are not compressed yet.
            in_file: sum(ArrowColumnWriter::get_estimated_total_bytes),
            in_memory: sum(ArrowColumnWriter::memory_size),
        };
        self.columns = future::ok(columns).boxed();
        Ok(self)
    }

    pub fn finish(self) -> BoxFuture<'static, Result<Encoded>> {
        let work = async {
            let Columns { leaves, summaries } = self.columns.await?;
            let chunks = leaves.into_iter().map(ArrowColumnWriter::close);
            let chunks = chunks.collect::<Result<_, _>>()?;
            Ok(Encoded { chunks, summaries })
        };
        spawn(work).boxed()
    }
}

pub fn leaf_values(
    template: &Template,
    batch: &RecordBatch,
    summaries: &mut [Summary],
) -> Result<Vec<ArrowLeafColumn>> {
    let layout = &template.layout;
    let shapes = layout.shapes.iter().map(|column| column.read(batch));
    let shapes = shapes.collect::<Result<Vec<_>>>()?;
    for (summary, own) in summaries.iter_mut().zip(&shapes) {
        summary.add(&own.summary);
    }
    let mut leaves = Vec::new();
    for (column, field) in layout.columns.iter().zip(template.schema.fields()) {
        let array: ArrayRef = match *column {
            Column::Copied(input, _) => Arc::clone(batch.column(input)),
            Column::Shapes(index) => Arc::new(shapes[index].values.clone()),
            Column::Covering(index, _) => {
                let own = &shapes[index];
                covering::array(field, &own.boxes, own.values.nulls().cloned())?
            }
        };
        leaves.extend(compute_leaves(field, &array)?);
    }
    Ok(leaves)
}
