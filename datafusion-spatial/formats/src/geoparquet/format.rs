//! DataFusion's Parquet format, with spatial types inferred and checked.

use std::sync::Arc;

use arrow_schema::{Schema, SchemaRef};
use async_trait::async_trait;
use datafusion::catalog::Session;
use datafusion::common::{Result, Statistics};
use datafusion::datasource::file_format::file_compression_type::FileCompressionType;
use datafusion::datasource::file_format::parquet::ParquetFormat;
use datafusion::datasource::file_format::{FileFormat, FileMeta};
use datafusion::datasource::physical_plan::{FileScanConfig, FileSinkConfig, FileSource};
use datafusion::datasource::table_schema::TableSchema;
use datafusion::physical_expr::{LexOrdering, LexRequirement};
use datafusion::physical_plan::ExecutionPlan;
use datafusion_spatial_common::panics::catch_in_future;
use datafusion_spatial_types::nested;
use futures::{StreamExt, TryStreamExt, stream};
use object_store::{ObjectMeta, ObjectStore};

use super::file::GeoFile;
use super::scan::{CachedFooter, with_local_reads};
use super::write::{self, WriteOptions};
use super::{declared, table};
use crate::indexes;
use crate::write::Target;

/// Reads and writes GeoParquet and Parquet's own spatial types. Other columns are left to [`ParquetFormat`].
#[derive(Debug)]
pub struct GeoParquetFormat {
    parquet: ParquetFormat,
    writing: WriteOptions,
}

impl GeoParquetFormat {
    /// Takes over from DataFusion's Parquet format, with its options. Any other is left as it is.
    pub fn wrap(format: Arc<dyn FileFormat>) -> Arc<dyn FileFormat> {
        Self::over(format.as_ref(), WriteOptions::default()).unwrap_or(format)
    }

    pub(super) fn over(
        format: &dyn FileFormat,
        writing: WriteOptions,
    ) -> Option<Arc<dyn FileFormat>> {
        let stock = format.downcast_ref::<ParquetFormat>()?;
        let parquet = ParquetFormat::new().with_options(stock.options().clone());
        Some(Arc::new(Self { parquet, writing }))
    }

    /// The files in the order of their names, which fixes the order of a table's columns.
    async fn read_files(
        &self,
        state: &dyn Session,
        store: &Arc<dyn ObjectStore>,
        mut objects: Vec<&ObjectMeta>,
    ) -> Result<Vec<GeoFile>> {
        objects.sort_unstable_by_key(|object| &object.location);
        let execution = &state.config_options().execution;
        stream::iter(objects)
            .map(|object| GeoFile::read(state, store, object, self.parquet.options()))
            .map(|file| catch_in_future("reading a Parquet footer", file))
            .boxed()
            .buffered(execution.meta_fetch_concurrency.get())
            .try_collect()
            .await
    }
}

#[async_trait]
impl FileFormat for GeoParquetFormat {
    async fn infer_schema(
        &self,
        state: &dyn Session,
        store: &Arc<dyn ObjectStore>,
        objects: &[ObjectMeta],
    ) -> Result<SchemaRef> {
        let objects = objects.iter().collect();
        let files = self.read_files(state, store, objects).await?;
        table::merge_schemas(&files, &self.parquet).map(Arc::new)
    }

    async fn create_physical_plan(
        &self,
        state: &dyn Session,
        mut scan: FileScanConfig,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let (schema, mut stored) = (scan.file_schema(), Schema::empty());
        if schema.fields().iter().any(|f| nested::holds_spatial(f)) {
            let store = state.runtime_env().object_store(&scan.object_store_url)?;
            let files = scan.file_groups.iter().flat_map(|group| group.iter());
            let objects = files.map(|file| &file.object_meta).collect();
            let files = self.read_files(state, &store, objects).await?;
            stored = declared::as_stored(schema, &files);
            table::check_files(&stored, &files)?;
        }
        CachedFooter::attach(&mut scan, state);
        indexes::offer(state, &mut scan).await?;
        let scan = self.parquet.create_physical_plan(state, scan).await?;
        declared::with_srids(with_local_reads(scan, state)?, &stored, state)
    }

    fn get_ext(&self) -> String {
        self.parquet.get_ext()
    }

    fn get_ext_with_compression(&self, compression: &FileCompressionType) -> Result<String> {
        self.parquet.get_ext_with_compression(compression)
    }

    fn compression_type(&self) -> Option<FileCompressionType> {
        self.parquet.compression_type()
    }

    async fn infer_stats(
        &self,
        state: &dyn Session,
        store: &Arc<dyn ObjectStore>,
        schema: SchemaRef,
        object: &ObjectMeta,
    ) -> Result<Statistics> {
        self.parquet.infer_stats(state, store, schema, object).await
    }

    async fn infer_ordering(
        &self,
        state: &dyn Session,
        store: &Arc<dyn ObjectStore>,
        schema: SchemaRef,
        object: &ObjectMeta,
    ) -> Result<Option<LexOrdering>> {
        self.parquet
            .infer_ordering(state, store, schema, object)
            .await
    }

    async fn infer_stats_and_ordering(
        &self,
        state: &dyn Session,
        store: &Arc<dyn ObjectStore>,
        schema: SchemaRef,
        object: &ObjectMeta,
    ) -> Result<FileMeta> {
        self.parquet
            .infer_stats_and_ordering(state, store, schema, object)
            .await
    }

    async fn create_writer_physical_plan(
        &self,
        input: Arc<dyn ExecutionPlan>,
        state: &dyn Session,
        sink: FileSinkConfig,
        order: Option<LexRequirement>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let options = self.parquet.options();
        let target = Target::new(&sink, self.writing.mode)?;
        if !write::takes_over(&sink, &self.writing, options)? {
            let stock = (self.parquet)
                .create_writer_physical_plan(input, state, sink.clone(), order.clone())
                .await?;
            return write::plan_plain(&stock, sink, order, target);
        }
        let store = state.runtime_env().object_store(&sink.object_store_url)?;
        let objects = sink.file_group.iter().map(|file| &file.object_meta);
        let files = self.read_files(state, &store, objects.collect()).await?;
        table::check_files(&declared::as_stored(&sink.output_schema, &files), &files)?;
        write::plan(input, sink, order, target, &files, &self.writing, options)
    }

    fn file_source(&self, schema: TableSchema) -> Arc<dyn FileSource> {
        self.parquet.file_source(schema)
    }
}
