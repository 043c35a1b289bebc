//! Writing a table's data files.

use std::collections::HashMap;
use std::num::NonZeroU64;
use std::sync::Arc;

use datafusion::arrow::array::{AsArray, RecordBatch};
use datafusion::arrow::datatypes::{DataType, Field, FieldRef, Fields, Schema, SchemaRef};
use datafusion::common::{Result, exec_err, not_impl_err};
use datafusion::execution::memory_pool::{MemoryConsumer, MemoryLimit, MemoryReservation};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion_spatial_formats::geoparquet::Coverings;
use datafusion_spatial_types::nested;
use delta_kernel::table_properties::DataSkippingNumIndexedCols;
use deltalake_core::datafile::writer::{DeltaWriter, WriterConfig};
use deltalake_core::kernel::cast_record_batch;
use futures::TryStreamExt;
use parquet::basic::Compression;
use parquet::file::properties::WriterProperties;
use parquet::schema::types::ColumnPath;
use serde_json::Value;

use super::columns::plain;
use super::statistics::{BOX_TAG, EMPTY_BOX, ONLY_POINTS};
use super::{Columns, Log, NewFiles};

const ROW_GROUP_ROWS: usize = 1 << 17;
const ROW_GROUP_BYTES: usize = 64 << 20;
const PAGE_ROWS: usize = 1 << 12;

/// Where one file ends and the next begins.
#[derive(Clone, Copy)]
pub(crate) enum Cut {
    Bytes(u64),
    Rows(usize),
}

/// The files are GeoParquet. Their coverings are no columns of the table, so no other writer has
/// to keep them right.
pub(crate) struct Writer {
    partitioned_by: Vec<String>,
    coverings: Coverings,
    /// Those of the table's columns, and then of the coverings.
    names: Vec<String>,
    /// The same columns, but for those of type `void`.
    schema: SchemaRef,
    properties: WriterProperties,
    tags: HashMap<String, Option<String>>,
    files: NewFiles,
    _row_group: MemoryReservation,
}

impl Writer {
    pub fn new(log: &Log, columns: &Columns, context: &TaskContext) -> Result<Self> {
        let coverings = Coverings::new(&columns.shown)?;
        let untagged = |field: &FieldRef| {
            let data_type = plain(field.data_type(), false);
            Field::new(field.name(), data_type, field.is_nullable())
        };
        let fields = columns.logged.fields().iter().map(untagged);
        let fields: Vec<_> = fields.chain(coverings.fields().cloned()).collect();
        let written = fields
            .iter()
            .filter_map(|own| without_void(own).transpose());
        let schema = Schema::new(written.collect::<Result<Vec<_>>>()?);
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
            .set_key_value_metadata(coverings.geo_key().map(|key| vec![key]));
        // Coordinates seldom repeat, and reading one page would fetch their whole dictionary.
        for path in schema.fields().iter().flat_map(|f| coordinate_leaves(f)) {
            properties = properties.set_column_dictionary_enabled(ColumnPath::new(path), false);
        }
        Ok(Self {
            partitioned_by: columns.partitioned_by.clone(),
            coverings,
            names: fields.iter().map(|own| own.name().clone()).collect(),
            schema: Arc::new(schema),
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

    /// Writes rows that have the table's columns in order, and counts them.
    ///
    /// On an error, the files of earlier calls are deleted too.
    pub async fn write(
        &mut self,
        rows: impl Future<Output = Result<SendableRecordBatchStream>>,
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
            Arc::clone(&self.schema),
            self.partitioned_by.clone(),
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
        mut rows: SendableRecordBatchStream,
        cut: Cut,
    ) -> Result<u64> {
        let file_rows = match cut {
            Cut::Rows(rows) => rows.max(1),
            Cut::Bytes(_) => usize::MAX,
        };
        let mut count = 0;
        while let Some(batch) = rows.try_next().await? {
            let mut rest = self.stored(&batch)?;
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
        Ok(count as u64)
    }

    fn stored(&mut self, batch: &RecordBatch) -> Result<RecordBatch> {
        let columns = self.coverings.append_to(batch)?;
        let named = self.names.iter().zip(columns);
        let written = named.filter(|(name, _)| self.schema.column_with_name(name).is_some());
        let batch = RecordBatch::try_from_iter(written)?;
        for (field, values) in self.schema.fields().iter().zip(batch.columns()) {
            if !field.is_nullable() && values.logical_null_count() > 0 {
                return exec_err!("column '{}' is NOT NULL, but got a NULL", field.name());
            }
        }
        let batch = cast_record_batch(&batch, Arc::clone(&self.schema), false, false)?;
        for name in &self.partitioned_by {
            let texts = batch.column_by_name(name);
            let texts = texts.and_then(|own| own.as_string_opt::<i32>());
            if texts.is_some_and(|texts| texts.iter().any(|text| text == Some(""))) {
                return exec_err!(
                    "partition column '{name}' has an empty string, which Delta would read as NULL"
                );
            }
        }
        Ok(batch)
    }

    async fn close(&mut self, open: &mut DeltaWriter, cut: Cut) -> Result<()> {
        let added = std::mem::replace(open, self.open(cut)).close().await?;
        self.files.check()?;
        for mut add in added {
            let statistics = add.stats.as_deref().map(serde_json::from_str::<Value>);
            let statistics = statistics.and_then(Result::ok);
            let boxes = self.coverings.columns().filter_map(|column| {
                let sides = box_tag(statistics.as_ref()?, column.covering, column.only_points)?;
                Some((format!("{BOX_TAG}{}", column.name), Some(sides)))
            });
            let tags: HashMap<_, _> = boxes.chain(self.tags.clone()).collect();
            add.tags = Some(tags).filter(|tags| !tags.is_empty());
            self.files.added.push(add);
        }
        Ok(())
    }
}

/// Delta keeps no values of the type `void` in its files. `None` if nothing else is left of a column.
fn without_void(field: &Field) -> Result<Option<Field>> {
    fn has_void(data_type: &DataType) -> bool {
        match data_type {
            DataType::Null => true,
            DataType::Map(entries, _) => has_void(entries.data_type()),
            other => (nested::children_of(other).iter()).any(|own| has_void(own.data_type())),
        }
    }
    let refusal = || not_impl_err!("cannot write '{}', whose values are void", field.name());
    match field.data_type() {
        DataType::Null => Ok(None),
        DataType::Struct(members) if has_void(field.data_type()) => {
            let members = members
                .iter()
                .filter_map(|own| without_void(own).transpose());
            match members.collect::<Result<Fields>>()? {
                members if members.is_empty() => refusal(),
                members => Ok(Some(
                    field.clone().with_data_type(DataType::Struct(members)),
                )),
            }
        }
        other if has_void(other) => refusal(),
        _ => Ok(Some(field.clone())),
    }
}

/// A file's box, from the statistics of its covering. An infinite side is null there.
fn box_tag(statistics: &Value, covering: &str, only_points: bool) -> Option<String> {
    let (min, max) = (&statistics["minValues"], &statistics["maxValues"]);
    let sides = [(min, "xmin"), (min, "ymin"), (max, "xmax"), (max, "ymax")];
    let sides = sides.map(|(group, side)| group[covering].get(side));
    let was_counted = statistics["nullCount"][covering]["xmin"].is_number();
    if was_counted && sides.iter().all(Option::is_none) {
        return Some(EMPTY_BOX.to_owned());
    }
    let [xmin, ymin, xmax, ymax] = sides.map(|side| side?.as_f64());
    let kind = if only_points { ONLY_POINTS } else { "" };
    Some(format!("{} {} {} {}{kind}", xmin?, ymin?, xmax?, ymax?))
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
