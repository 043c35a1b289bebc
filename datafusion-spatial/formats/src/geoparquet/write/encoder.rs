//! Rows in, the bytes of one file out.

use std::sync::Arc;

use arrow_schema::SchemaRef;
use datafusion::arrow::array::{Array, ArrayRef, RecordBatch};
use datafusion::common::runtime::SpawnedTask;
use datafusion::common::{DataFusionError, Result};
use datafusion_spatial_types::Kind;
use parquet::arrow::arrow_writer::{
    ArrowColumnWriter, ArrowLeafColumn, ArrowRowGroupWriterFactory, compute_leaves,
};
use parquet::file::properties::WriterPropertiesPtr;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::types::SchemaDescriptor;

use super::columns::{Column, FileColumns};
use super::footer;
use super::options::Version;
use super::shapes::Summary;
use crate::covering;
use crate::geoparquet::geo_key;

/// A row group starts with this many rows, to learn their size.
const PROBE_ROWS: usize = 64;

/// Fewer rows are not worth a task for each column.
const PARALLEL_ROWS: usize = 1024;

/// What all files of a write have in common.
pub struct Template {
    pub layout: FileColumns,
    pub schema: SchemaRef,
    pub parquet_schema: SchemaDescriptor,
    pub properties: WriterPropertiesPtr,
    pub embeds_schema: bool,
    pub is_parallel: bool,
}

pub struct Encoder {
    template: Arc<Template>,
    file: SerializedFileWriter<Vec<u8>>,
    factory: ArrowRowGroupWriterFactory,
    group: Option<RowGroup>,
    /// For each geometry column, over the row groups that have ended.
    summaries: Vec<Summary>,
    pub rows: usize,
}

struct RowGroup {
    leaves: Vec<ArrowColumnWriter>,
    summaries: Vec<Summary>,
    rows: usize,
}

impl RowGroup {
    /// Too high, as open pages and dictionaries are not compressed yet.
    fn estimated_bytes(&self) -> usize {
        let leaves = self.leaves.iter();
        leaves.map(|leaf| leaf.get_estimated_total_bytes()).sum()
    }
}

impl Encoder {
    pub fn new(template: &Arc<Template>) -> Result<Self> {
        let root = template.parquet_schema.root_schema_ptr();
        let file = SerializedFileWriter::new(Vec::new(), root, Arc::clone(&template.properties))?;
        Ok(Self {
            template: Arc::clone(template),
            factory: ArrowRowGroupWriterFactory::new(&file, Arc::clone(&template.schema)),
            file,
            group: None,
            summaries: vec![Summary::EMPTY; template.layout.shapes.len()],
            rows: 0,
        })
    }

    /// Writes the first rows of a batch, and says how many. It ends a row group that is full, or
    /// that would bring the file to `file_bytes`.
    pub async fn write_some(&mut self, batch: &RecordBatch, file_bytes: usize) -> Result<usize> {
        let properties = &self.template.properties;
        let max_rows = properties.max_row_group_row_count().unwrap_or(usize::MAX);
        let max_bytes = (properties.max_row_group_bytes().unwrap_or(usize::MAX))
            .min(file_bytes.saturating_sub(self.ended_bytes()));
        let mut group = match self.group.take() {
            Some(group) => group,
            None => RowGroup {
                leaves: (self.factory)
                    .create_column_writers(self.file.flushed_row_groups().len())?,
                summaries: vec![Summary::EMPTY; self.summaries.len()],
                rows: 0,
            },
        };
        let bytes = group.estimated_bytes();
        let fitting = match bytes.checked_div(group.rows) {
            Some(row_bytes) => max_bytes.saturating_sub(bytes) / (row_bytes + 1) + 1,
            None => PROBE_ROWS,
        };
        let rows = batch.num_rows().min(fitting).min(max_rows - group.rows);

        let values = leaf_values(&self.template, &batch.slice(0, rows), &mut group.summaries)?;
        if self.template.is_parallel && rows >= PARALLEL_ROWS {
            group.leaves = write_in_parallel(group.leaves, values).await?;
        } else {
            for (leaf, values) in group.leaves.iter_mut().zip(&values) {
                leaf.write(values)?;
            }
        }
        group.rows += rows;
        self.rows += rows;
        let is_full = group.rows >= max_rows || group.estimated_bytes() >= max_bytes;
        self.group = Some(group);
        if is_full {
            self.end_row_group()?;
        }
        Ok(rows)
    }

    /// Says whether there was one.
    pub fn end_row_group(&mut self) -> Result<bool> {
        let Some(group) = self.group.take() else {
            return Ok(false);
        };
        let layout = &self.template.layout;
        let mut writer = self.file.next_row_group()?;
        for (index, leaf) in group.leaves.into_iter().enumerate() {
            let mut chunk = leaf.close()?;
            let root = self.template.parquet_schema.get_column_root_idx(index);
            if let Column::Shapes(shapes) = layout.columns[root]
                && layout.version == Version::Two
                && layout.shapes[shapes].stored.kind == Kind::Geography
            {
                let statistics = Box::new(footer::native_statistics(&group.summaries[shapes]));
                let metadata = &mut chunk.close_mut().metadata;
                let builder = metadata.clone().into_builder();
                *metadata = builder.set_geo_statistics(statistics).build()?;
            }
            chunk.append_to_row_group(&mut writer)?;
        }
        writer.close()?;
        for (whole, own) in self.summaries.iter_mut().zip(&group.summaries) {
            whole.add(own);
        }
        Ok(true)
    }

    /// The size of the file without its open row group.
    pub fn ended_bytes(&self) -> usize {
        self.file.bytes_written()
    }

    /// What the open row group holds.
    pub fn memory_size(&self) -> usize {
        let leaves = self.group.iter().flat_map(|group| &group.leaves);
        leaves.map(ArrowColumnWriter::memory_size).sum()
    }

    /// The next bytes of the file.
    pub fn take_bytes(&mut self) -> Vec<u8> {
        std::mem::take(self.file.inner_mut())
    }

    /// The last bytes of the file.
    pub fn finish(mut self) -> Result<Vec<u8>> {
        self.end_row_group()?;
        let template = &self.template;
        let stamp = geo_key::stamp(
            template.properties.created_by(),
            self.file.flushed_row_groups(),
        );
        for key in footer::keys(
            &template.layout,
            &self.summaries,
            template.embeds_schema,
            Some(stamp),
        ) {
            self.file.append_key_value_metadata(key);
        }
        Ok(self.file.into_inner()?)
    }
}

fn leaf_values(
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

async fn write_in_parallel(
    leaves: Vec<ArrowColumnWriter>,
    values: Vec<ArrowLeafColumn>,
) -> Result<Vec<ArrowColumnWriter>> {
    let spawn = |(mut leaf, values): (ArrowColumnWriter, ArrowLeafColumn)| {
        SpawnedTask::spawn(async move { leaf.write(&values).map(|()| leaf) })
    };
    let tasks: Vec<_> = leaves.into_iter().zip(values).map(spawn).collect();
    let mut leaves = Vec::with_capacity(tasks.len());
    for task in tasks {
        let joined = task.join().await;
        leaves.push(joined.map_err(|error| DataFusionError::ExecutionJoin(Box::new(error)))??);
    }
    Ok(leaves)
}
