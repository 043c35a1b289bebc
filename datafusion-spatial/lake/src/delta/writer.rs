//! Writing a table's data files.

use std::collections::HashMap;
use std::num::NonZeroU64;
use std::sync::Arc;

use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::datatypes::{DataType, Field};
use datafusion::common::{Result, not_impl_err};
use datafusion::execution::TaskContext;
use datafusion::execution::memory_pool::{MemoryConsumer, MemoryLimit, MemoryReservation};
use delta_kernel::table_properties::DataSkippingNumIndexedCols;
use deltalake_core::datafile::writer::{DeltaWriter, WriterConfig};
use futures::{Stream, TryStreamExt};
use parquet::basic::Compression;
use parquet::file::properties::WriterProperties;
use parquet::schema::types::ColumnPath;
use serde_json::Value;

use super::statistics::Srids;
use super::stored::Stored;
use super::{Columns, Log, NewFiles};

const ROW_GROUP_ROWS: usize = 1 << 17;
const ROW_GROUP_BYTES: usize = 64 << 20;
const PAGE_ROWS: usize = 1 << 12;
const SMALL_DICTIONARY_BYTES: usize = 128 << 10;

/// Where one file ends and the next begins.
#[derive(Clone, Copy)]
pub(crate) enum Cut {
    Bytes(u64),
    Rows(usize),
}

pub(crate) struct Writer {
    pub(super) stored: Stored,
    pub(super) properties: WriterProperties,
    tags: HashMap<String, Option<String>>,
    pub(super) files: NewFiles,
    _row_group: MemoryReservation,
}

impl Writer {
    pub fn new(log: &Log, columns: &Columns, context: &TaskContext) -> Result<Self> {
        let stored = Stored::new(columns)?;
        let (schema, coverings) = (&stored.schema, &stored.coverings);
        if schema.fields().len() <= columns.partitioned_by.len() {
            return not_impl_err!("cannot write {}, which has only void columns", log.url);
        }

        let row_group_bytes = match context.memory_pool().memory_limit() {
            MemoryLimit::Finite(limit) => (limit / 16).clamp(1, ROW_GROUP_BYTES),
            _ => ROW_GROUP_BYTES,
        };
        let row_group = MemoryConsumer::new("DeltaWriter").register(context.memory_pool());
        row_group.try_grow(row_group_bytes)?;
        let mut properties = WriterProperties::builder()
            .set_compression(Compression::SNAPPY)
            .set_max_row_group_row_count(Some(ROW_GROUP_ROWS))
            .set_max_row_group_bytes(Some(row_group_bytes))
            .set_data_page_row_count_limit(PAGE_ROWS)
            .set_key_value_metadata(Some(coverings.keys()));
        // Coordinates seldom repeat, and reading one page would fetch their whole dictionary.
        for path in schema.fields().iter().flat_map(|f| coordinate_leaves(f)) {
            properties = properties.set_column_dictionary_enabled(ColumnPath::new(path), false);
        }
        Ok(Self {
            stored,
            properties: properties.build(),
            tags: HashMap::new(),
            files: NewFiles::none(log),
            _row_group: row_group,
        })
    }

    /// Sets a tag of the files that are yet to be written.
    pub fn tag(&mut self, name: &str, value: String) {
        self.tags.insert(name.to_owned(), Some(value));
    }

    /// Lets columns of floats that are no coordinates have a dictionary, for as long as it is small.
    pub fn encode_repeats(&mut self, columns: &[String]) {
        let mut properties = self.properties.clone().into_builder();
        for field in self.stored.schema.fields() {
            if field.data_type().is_floating() && columns.contains(field.name()) {
                let path = ColumnPath::new(vec![field.name().clone()]);
                properties = properties
                    .set_column_dictionary_enabled(path.clone(), true)
                    .set_column_dictionary_page_size_limit(path, SMALL_DICTIONARY_BYTES);
            }
        }
        self.properties = properties.build();
    }

    /// Writes rows that have the table's columns in order, and counts them.
    ///
    /// On an error, the files of earlier calls are deleted too.
    pub async fn write(
        &mut self,
        rows: impl Future<Output = Result<impl Stream<Item = Result<RecordBatch>> + Unpin>>,
        cut: Cut,
    ) -> Result<u64> {
        let mut open = self.open(cut);
        let result = async { self.write_to(&mut open, rows.await?, cut).await }.await;
        if result.is_err() {
            open.abort().await.ok();
            self.files.discard().await;
        }
        result
    }

    /// The files, for a commit.
    pub fn finish(self) -> NewFiles {
        self.files
    }

    fn open(&self, cut: Cut) -> DeltaWriter {
        let bytes = match cut {
            Cut::Bytes(bytes) => NonZeroU64::new(bytes),
            Cut::Rows(_) => None,
        };
        let config = WriterConfig::new(
            Arc::clone(&self.stored.schema),
            self.stored.partitioned_by.clone(),
            Some(self.properties.clone()),
            bytes,
            None,
            DataSkippingNumIndexedCols::AllColumns,
            None,
        );
        DeltaWriter::new(self.files.store(), config)
    }

    async fn write_to(
        &mut self,
        open: &mut DeltaWriter,
        mut rows: impl Stream<Item = Result<RecordBatch>> + Unpin,
        cut: Cut,
    ) -> Result<u64> {
        let file_rows = match cut {
            Cut::Rows(rows) => rows.max(1),
            Cut::Bytes(_) => usize::MAX,
        };
        let mut count = 0;
        while let Some(batch) = rows.try_next().await? {
            let mut rest = self.stored.rows(&batch)?;
            while rest.num_rows() > 0 {
                let taken = rest.num_rows().min(file_rows - count % file_rows);
                open.write(&rest.slice(0, taken)).await?;
                self.files.check()?;
                rest = rest.slice(taken, rest.num_rows() - taken);
                count += taken;
                if count % file_rows == 0 {
                    self.close(open, cut).await?;
                }
            }
        }
        self.close(open, cut).await?;
        self.stored.coverings.forget_srids();
        Ok(count as u64)
    }

    async fn close(&mut self, open: &mut DeltaWriter, cut: Cut) -> Result<()> {
        let added = std::mem::replace(open, self.open(cut)).close().await?;
        self.files.check()?;
        for mut add in added {
            let statistics = add.stats.as_deref().map(serde_json::from_str::<Value>);
            let statistics = statistics.and_then(Result::ok);
            let boxes = statistics.map(|own| self.stored.box_tags(&own, |_| true));
            let mut tags = boxes.unwrap_or_default();
            tags.extend(Srids::seen_by(&self.stored.coverings).tags());
            tags.extend(self.tags.clone());
            add.tags = Some(tags).filter(|tags| !tags.is_empty());
            self.files.added.push(add);
        }
        Ok(())
    }
}

/// The paths of the floats and bytes that are not in a list.
fn coordinate_leaves(field: &Field) -> Vec<Vec<String>> {
    let mut paths = match field.data_type() {
        DataType::Float32 | DataType::Float64 | DataType::Binary => vec![Vec::new()],
        DataType::Struct(members) => members.iter().flat_map(|f| coordinate_leaves(f)).collect(),
        _ => Vec::new(),
    };
    for path in &mut paths {
        path.insert(0, field.name().clone());
    }
    paths
}
