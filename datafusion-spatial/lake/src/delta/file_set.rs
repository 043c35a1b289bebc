//! A scan of chosen Parquet files.

use std::sync::Arc;

use datafusion::arrow::datatypes::{DataType, Field, FieldRef, Schema, SchemaRef};
use datafusion::catalog::Session;
use datafusion::common::config::TableParquetOptions;
use datafusion::common::stats::Precision;
use datafusion::common::{Result, Statistics};
use datafusion::datasource::listing::PartitionedFile;
use datafusion::datasource::physical_plan::parquet::CachedParquetFileReaderFactory;
use datafusion::datasource::physical_plan::{
    FileGroup, FileScanConfig, FileScanConfigBuilder, ParquetSource,
};
use datafusion::datasource::source::DataSourceExec;
use datafusion::datasource::table_schema::TableSchema;
use datafusion::execution::object_store::ObjectStoreUrl;
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::empty::EmptyExec;
use datafusion::physical_plan::union::UnionExec;
use datafusion_spatial_formats::geoparquet::CachedFooter;
use parquet::arrow::RowNumber;

use crate::delta::Deletions;

#[derive(Clone)]
pub(crate) struct FileSet {
    pub store: ObjectStoreUrl,
    pub file_schema: SchemaRef,
    /// The columns whose values are the files' `partition_values`.
    pub constants: Vec<FieldRef>,
    pub options: TableParquetOptions,
    pub files: Vec<PartitionedFile>,
    /// Whether it also has the column [`ROW_NUMBER`].
    pub numbers_rows: bool,
}

/// The place of a row in its file, from 0. Deleted rows count.
pub(crate) const ROW_NUMBER: &str = "__row_number";

/// An extension of a file: how many rows it has, less those that are deleted.
pub(crate) struct LiveRows(pub usize);

impl FileSet {
    pub fn rows(&self) -> Option<usize> {
        rows_of(&self.files)
    }

    /// Scans that give the named columns between them. Files with deleted rows have one of their
    /// own, since nothing within those is pruned by boxes.
    pub async fn scans(
        &self,
        state: &dyn Session,
        columns: &[&str],
        partitions: usize,
    ) -> Result<Vec<FileScanConfig>> {
        let (mut whole, mut holed) = (Vec::new(), Vec::new());
        for file in self.files.iter().cloned() {
            match file.extensions.get_arc::<Deletions>() {
                Some(deletions) => holed.push(file.with_extension(deletions.read().await?)),
                None => whole.push(file),
            }
        }
        let groups = [whole, holed].into_iter().filter(|own| !own.is_empty());
        (groups.map(|files| self.scan(state, files, columns, partitions))).collect()
    }

    pub async fn plan(
        &self,
        state: &dyn Session,
        columns: &[&str],
        partitions: usize,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        self.union(self.scans(state, columns, partitions).await?, columns)
    }

    pub fn union(
        &self,
        scans: Vec<FileScanConfig>,
        columns: &[&str],
    ) -> Result<Arc<dyn ExecutionPlan>> {
        if scans.is_empty() {
            let schema = self.schema();
            let schema = schema.table_schema();
            let schema = schema.project(&positions(schema, columns)?)?;
            return Ok(Arc::new(EmptyExec::new(Arc::new(schema))));
        }
        let scans = scans.into_iter().map(DataSourceExec::from_data_source);
        UnionExec::try_new(scans.map(|scan| scan as _).collect())
    }

    fn schema(&self) -> TableSchema {
        let number = Field::new(ROW_NUMBER, DataType::Int64, false).with_extension_type(RowNumber);
        TableSchema::builder(Arc::clone(&self.file_schema))
            .with_virtual_columns(Vec::from_iter(self.numbers_rows.then(|| Arc::new(number))))
            .with_table_partition_cols(self.constants.clone())
            .build()
    }

    fn scan(
        &self,
        state: &dyn Session,
        files: Vec<PartitionedFile>,
        columns: &[&str],
        partitions: usize,
    ) -> Result<FileScanConfig> {
        let (schema, runtime) = (self.schema(), state.runtime_env());
        let projection = positions(schema.table_schema(), columns)?;
        let mut statistics = Statistics::new_unknown(schema.table_schema());
        statistics.num_rows = rows_of(&files).map_or(Precision::Absent, Precision::Exact);
        let bytes: u64 = files.iter().map(|file| file.object_meta.size).sum();
        statistics.total_byte_size = Precision::Inexact(bytes as usize);

        let readers = CachedParquetFileReaderFactory::new(
            runtime.object_store(&self.store)?,
            runtime.cache_manager.get_file_metadata_cache(),
        );
        let mut source = ParquetSource::new(schema)
            .with_table_parquet_options(self.options.clone())
            .with_parquet_file_reader_factory(Arc::new(readers));
        if let Some(bytes) = self.options.global.metadata_size_hint {
            source = source.with_metadata_size_hint(bytes);
        }
        let mut scan = FileScanConfigBuilder::new(self.store.clone(), Arc::new(source))
            .with_file_groups(in_groups(files, partitions))
            .with_statistics(statistics)
            .with_projection_indices(Some(projection))?
            .build();
        CachedFooter::attach(&mut scan, state);
        Ok(scan)
    }
}

/// At least one group, and at most `count`. The files keep their order.
pub(crate) fn in_groups(files: Vec<PartitionedFile>, count: usize) -> Vec<FileGroup> {
    let mut groups = vec![FileGroup::default(); count.min(files.len()).max(1)];
    let (total, count) = (files.len(), groups.len());
    for (position, file) in files.into_iter().enumerate() {
        groups[position * count / total].push(file);
    }
    groups
}

pub(crate) fn names_of(schema: &Schema) -> Vec<&str> {
    schema.fields().iter().map(|f| f.name().as_str()).collect()
}

fn positions(schema: &Schema, columns: &[&str]) -> Result<Vec<usize>> {
    columns
        .iter()
        .map(|own| Ok(schema.index_of(own)?))
        .collect()
}

fn rows_of(files: &[PartitionedFile]) -> Option<usize> {
    let rows = |file: &PartitionedFile| Some(file.extension::<LiveRows>()?.0);
    files.iter().map(rows).sum()
}
