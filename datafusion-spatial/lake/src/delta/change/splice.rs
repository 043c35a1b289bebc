//! The quick way to change a file: the column chunks in which nothing changes are copied as bytes.
//!
//! So deleting a few rows encodes a few row groups, and setting a column encodes only that column.

use std::collections::{BTreeSet, HashSet, VecDeque};
use std::io::Cursor;
use std::sync::Arc;

use bytes::Bytes;
use chrono::Utc;
use datafusion::common::{Result, internal_datafusion_err};
use datafusion::datasource::physical_plan::ParquetFileReaderFactory;
use datafusion::datasource::physical_plan::parquet::{
    DefaultParquetFileReaderFactory, ParquetAccessPlan,
};
use datafusion::execution::TaskContext;
use datafusion::execution::memory_pool::{MemoryConsumer, MemoryReservation};
use datafusion::physical_plan::execute_stream;
use datafusion::physical_plan::metrics::ExecutionPlanMetricsSet;
use datafusion_spatial_common::change::{Changes, Clause, Patch};
use datafusion_spatial_common::spill::{Batches, memory_limit};
use datafusion_spatial_common::tasks::spawn;
use deltalake_core::kernel::Add;
use futures::future::BoxFuture;
use futures::{FutureExt, StreamExt, TryStreamExt};
use object_store::buffered::BufWriter;
use object_store::path::Path;
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_reader::ArrowReaderOptions;
use parquet::arrow::arrow_writer::{ArrowColumnChunk, ArrowColumnWriter, compute_leaves};
use parquet::arrow::async_reader::AsyncFileReader;
use parquet::column::writer::ColumnCloseResult;
use parquet::file::metadata::{PageIndexPolicy, ParquetMetaData};
use parquet::file::page_index::column_index::ColumnIndexMetaData;
use parquet::file::reader::{ChunkReader, Length};
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::types::{ColumnDescPtr, SchemaDescriptor};
use tokio::io::AsyncWriteExt;
use uuid::Uuid;

use super::file_statistics::statistics_of;
use super::{TableVersion, first_address};
use crate::delta::Writer;
use crate::delta::file_set::FileSet;
use crate::delta::statistics::Srids;
use crate::delta::stored::{Stored, is_tagged_as_points};

/// Under a memory limit, the row groups that are under way may take one part in so many of it.
const PART_OF_MEMORY: usize = 4;

/// A row group of the new file.
struct RowGroup {
    /// Its number in the old file.
    number: usize,
    /// For each leaf of the new file. The others are copied.
    encoded: Vec<Option<ArrowColumnChunk>>,
    /// The geometry columns that got a value which is no point.
    has_shapes: Vec<String>,
    srids: Srids,
    _memory: MemoryReservation,
}

struct OldFile {
    /// Of this file alone.
    set: FileSet,
    reader: Box<dyn AsyncFileReader + Send>,
    footer: Arc<ParquetMetaData>,
}

impl TableVersion {
    /// Declines, having taken no change, unless the file is one of ours and all its rows stay together.
    pub(super) async fn splice(
        &self,
        position: usize,
        changes: &mut Changes,
        writer: &mut Writer,
        context: &Arc<TaskContext>,
    ) -> Result<bool> {
        let add = &self.snapshot.files[position].add;
        let path = self.snapshot.path_in_folder(&add.path);
        let is_in_folder = path.is_some_and(|own| own.as_ref() == add.path);
        if !is_in_folder || add.deletion_vector.is_some() || self.moves_rows() {
            return Ok(false);
        }
        let mut old = self.open(position).await?;
        let groups = old.footer.row_groups().iter();
        let largest = groups.map(|own| own.total_byte_size() as usize).max();
        let room = memory_limit(context).map_or(usize::MAX, |limit| limit / PART_OF_MEMORY);
        let at_once = (room / largest.unwrap_or(0).max(1))
            .min(2 * context.session_config().target_partitions());
        let maker = old.footer.file_metadata().created_by();
        if at_once == 0 || !maker.is_some_and(|own| own.starts_with("parquet-rs")) {
            return Ok(false);
        }

        let folder = add.path.rfind('/').map_or("", |end| &add.path[..=end]);
        let name = format!("{folder}part-00000-{}-c000.snappy.parquet", Uuid::new_v4());
        let (schema, properties) = (writer.stored.in_files()?, writer.properties.clone());
        let (file, encoders) =
            ArrowWriter::try_new(Vec::new(), schema, Some(properties))?.into_serialized_writer()?;
        let mut new = NewFile {
            file,
            upload: BufWriter::new(writer.files.store(), Path::parse(&name)?),
            has_shapes: HashSet::new(),
            srids: Vec::new(),
        };
        let leaves = new.file.schema_descr().clone();
        let kept = self.kept_columns(&writer.stored, &leaves);
        let lacking = self.lacking_columns(&kept, &old, &writer.stored, &leaves);

        let (mut end, mut started) = (first_address(position), VecDeque::new());
        for number in 0..old.footer.num_row_groups() {
            let group = old.footer.row_group(number);
            let (first, rows) = (end, group.num_rows());
            end += rows;
            let patch = changes.before(end).await?;
            let columns = match patch.deleted() {
                all if all as i64 == rows => continue,
                0 => &(&patch.set_columns() & &kept) | &lacking,
                _ => kept.clone(),
            };
            let memory = MemoryConsumer::new("DeltaWriter").register(context.memory_pool());
            memory.try_grow(group.total_byte_size() as usize)?;
            let work = Encoding {
                columns: Vec::from_iter(columns),
                patch,
                first,
                writers: encoders.create_column_writers(number)?,
                leaves: leaves.clone(),
                group: RowGroup {
                    number,
                    encoded: Vec::new(),
                    has_shapes: Vec::new(),
                    srids: Srids::default(),
                    _memory: memory,
                },
            };
            started.push_back(self.start(work, old.row_group(number), context).await?);
            if started.len() >= at_once
                && let Some(group) = started.pop_front()
            {
                new.append(group.await?, &mut old).await?;
                writer.files.check()?;
            }
        }
        for group in started {
            new.append(group.await?, &mut old).await?;
        }
        if new.file.flushed_row_groups().is_empty() {
            return Ok(true);
        }

        let statistics = statistics_of(&new.file.finish()?);
        new.send().await?;
        new.upload.shutdown().await?;
        writer.files.check()?;
        let only_points = |column: &str| {
            is_tagged_as_points(&self.snapshot.files[position], column)
                && !new.has_shapes.contains(column)
        };
        let mut tags = writer.stored.box_tags(&statistics, only_points);
        let (coverings, copied) = (&writer.stored.coverings, &self.snapshot.files[position]);
        tags.extend(Srids::of_spliced(&new.srids, coverings, copied).tags());
        writer.files.added.push(Add {
            path: name,
            partition_values: add.partition_values.clone(),
            size: new.file.bytes_written() as i64,
            modification_time: Utc::now().timestamp_millis(),
            data_change: true,
            tags: Some(tags),
            stats: Some(statistics.to_string()),
            ..Add::default()
        });
        Ok(true)
    }

    /// Whether a partition column is set.
    fn moves_rows(&self) -> bool {
        let is_partition = |&column: &usize| {
            (self.columns.partitioned_by).contains(self.columns.shown.field(column).name())
        };
        (self.change.clauses.iter())
            .any(|clause| matches!(clause, Clause::Update(set) if set.iter().any(is_partition)))
    }

    async fn open(&self, position: usize) -> Result<OldFile> {
        let set = (self.snapshot).file_set(&self.state, &self.columns.shown, [position])?;
        let store = self.state.runtime_env().object_store(&set.store)?;
        let (file, metrics) = (set.files[0].clone(), ExecutionPlanMetricsSet::new());
        let readers = DefaultParquetFileReaderFactory::new(store);
        let mut reader = readers.create_reader(0, file, None, &metrics)?;
        let options = ArrowReaderOptions::new().with_page_index_policy(PageIndexPolicy::Optional);
        let footer = reader.get_metadata(Some(&options)).await?;
        Ok(OldFile {
            set,
            reader,
            footer,
        })
    }

    /// The leaves that hold a column of the table, and its covering.
    fn leaves_of<'a>(
        &'a self,
        column: usize,
        stored: &'a Stored,
        leaves: &'a SchemaDescriptor,
    ) -> impl Iterator<Item = usize> + 'a {
        let name = self.columns.shown.field(column).name().as_str();
        let roots = [Some(name), stored.covering_of(name)];
        (0..leaves.num_columns())
            .filter(move |&leaf| roots.contains(&Some(leaves.get_column_root(leaf).name())))
    }

    /// The columns of the table that files hold.
    fn kept_columns(&self, stored: &Stored, leaves: &SchemaDescriptor) -> BTreeSet<usize> {
        (0..self.columns.shown.fields().len())
            .filter(|&column| self.leaves_of(column, stored, leaves).next().is_some())
            .collect()
    }

    /// Those whose chunks an old file lacks, or has in another form.
    fn lacking_columns(
        &self,
        kept: &BTreeSet<usize>,
        old: &OldFile,
        stored: &Stored,
        leaves: &SchemaDescriptor,
    ) -> BTreeSet<usize> {
        let is_lacking = |column: &usize| {
            let mut own = self.leaves_of(*column, stored, leaves);
            own.any(|leaf| old.leaf_like(&leaves.column(leaf)).is_none())
        };
        kept.iter().copied().filter(is_lacking).collect()
    }

    async fn start(
        &self,
        work: Encoding,
        set: FileSet,
        context: &Arc<TaskContext>,
    ) -> Result<BoxFuture<'static, Result<RowGroup>>> {
        if work.columns.is_empty() {
            return Ok(async { Ok(work.group) }.boxed());
        }
        let name = |&column: &usize| self.columns.shown.field(column).name().as_str();
        let names = Vec::from_iter(work.columns.iter().map(name));
        let rows = execute_stream(set.plan(&self.state, &names, 1).await?, Arc::clone(context))?;
        let stored = Stored::new(&self.columns.project(&work.columns)?)?;
        Ok(spawn(work.run(rows.boxed(), stored)).boxed())
    }
}

/// The encoding of some columns of one row group.
struct Encoding {
    columns: Vec<usize>,
    patch: Patch,
    /// The address of its first row.
    first: i64,
    writers: Vec<ArrowColumnWriter>,
    leaves: SchemaDescriptor,
    group: RowGroup,
}

impl Encoding {
    async fn run(mut self, mut rows: Batches, mut stored: Stored) -> Result<RowGroup> {
        let schema = Arc::clone(&stored.schema);
        let root_of = |leaf: usize| self.leaves.get_column_root(leaf).name();
        while let Some(batch) = rows.try_next().await? {
            let patched = self.patch.apply(&batch, &self.columns, self.first..)?;
            self.first += batch.num_rows() as i64;
            for (field, values) in schema.fields().iter().zip(stored.rows(&patched)?.columns()) {
                let writers = self.writers.iter_mut().enumerate();
                let writers = writers.filter(|(leaf, _)| root_of(*leaf) == field.name());
                for ((_, writer), leaf) in writers.zip(compute_leaves(field, values)?) {
                    writer.write(&leaf)?;
                }
            }
        }
        for (leaf, writer) in self.writers.into_iter().enumerate() {
            let was_written = schema.column_with_name(root_of(leaf)).is_some();
            (self.group.encoded).push(was_written.then(|| writer.close()).transpose()?);
        }
        self.group.has_shapes = stored.columns_with_shapes();
        self.group.srids = Srids::seen_by(&stored.coverings);
        Ok(self.group)
    }
}

impl OldFile {
    fn row_group(&self, number: usize) -> FileSet {
        let mut access = ParquetAccessPlan::new_none(self.footer.num_row_groups());
        access.scan(number);
        let mut set = self.set.clone();
        set.files[0].extensions.insert(access);
        set
    }

    fn leaf_like(&self, wanted: &ColumnDescPtr) -> Option<usize> {
        let leaves = self.footer.file_metadata().schema_descr().columns();
        leaves.iter().position(|own| own == wanted)
    }

    async fn chunk(
        &mut self,
        group: usize,
        wanted: &ColumnDescPtr,
    ) -> Result<(Fetched, ColumnCloseResult)> {
        let leaf = (self.leaf_like(wanted))
            .ok_or_else(|| internal_datafusion_err!("a file lacks {}", wanted.path()))?;
        let (footer, rows) = (&self.footer, self.footer.row_group(group));
        let (start, length) = rows.column(leaf).byte_range();
        let values = footer.column_index().map(|own| own[group][leaf].clone());
        let close = ColumnCloseResult {
            bytes_written: length,
            rows_written: rows.num_rows() as u64,
            metadata: rows.column(leaf).clone(),
            bloom_filter: None,
            column_index: values.filter(|own| !matches!(own, ColumnIndexMetaData::NONE)),
            offset_index: footer.offset_index().map(|own| own[group][leaf].clone()),
        };
        let bytes = self.reader.get_bytes(start..start + length).await?;
        Ok((Fetched { start, bytes }, close))
    }
}

struct NewFile {
    file: SerializedFileWriter<Vec<u8>>,
    upload: BufWriter,
    has_shapes: HashSet<String>,
    /// Of each row group.
    srids: Vec<Srids>,
}

impl NewFile {
    async fn append(&mut self, mut group: RowGroup, old: &mut OldFile) -> Result<()> {
        let leaves = self.file.schema_descr().columns().to_vec();
        group.encoded.resize_with(leaves.len(), || None);
        let mut copied = VecDeque::new();
        for (leaf, encoded) in leaves.iter().zip(&mut group.encoded) {
            if encoded.is_none() {
                copied.push_back(old.chunk(group.number, leaf).await?);
            }
        }
        let mut writer = self.file.next_row_group()?;
        for encoded in group.encoded {
            if let Some(chunk) = encoded {
                chunk.append_to_row_group(&mut writer)?;
            } else if let Some((bytes, close)) = copied.pop_front() {
                writer.append_column(&bytes, close)?;
            }
        }
        writer.close()?;
        self.has_shapes.extend(group.has_shapes);
        self.srids.push(group.srids);
        self.send().await
    }

    async fn send(&mut self) -> Result<()> {
        let bytes = std::mem::take(self.file.inner_mut());
        Ok(self.upload.put(bytes.into()).await?)
    }
}

/// The bytes of a file from an offset on.
struct Fetched {
    start: u64,
    bytes: Bytes,
}

impl Length for Fetched {
    fn len(&self) -> u64 {
        self.start + self.bytes.len() as u64
    }
}

impl ChunkReader for Fetched {
    type T = Cursor<Bytes>;

    fn get_read(&self, start: u64) -> parquet::errors::Result<Self::T> {
        (self.get_bytes(start, (self.len() - start) as usize)).map(Cursor::new)
    }

    fn get_bytes(&self, start: u64, length: usize) -> parquet::errors::Result<Bytes> {
        self.bytes.get_bytes(start - self.start, length)
    }
}
