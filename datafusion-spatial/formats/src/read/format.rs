//! Any [`Reader`] as a DataFusion file format.

use std::sync::Arc;

use arrow_schema::{Field, SchemaRef};
use async_trait::async_trait;
use datafusion::catalog::Session;
use datafusion::common::{GetExt, Result, Statistics, not_impl_err, plan_err};
use datafusion::datasource::file_format::FileFormat;
use datafusion::datasource::file_format::file_compression_type::FileCompressionType;
use datafusion::datasource::listing::PartitionedFile;
use datafusion::datasource::physical_plan::{FileScanConfig, FileSinkConfig, FileSource};
use datafusion::datasource::source::DataSourceExec;
use datafusion::datasource::table_schema::TableSchema;
use datafusion::logical_expr::dml::InsertOp;
use datafusion::physical_expr::LexRequirement;
use datafusion::physical_plan::ExecutionPlan;
use futures::{StreamExt, TryStreamExt, stream};
use object_store::path::Path;
use object_store::{ObjectMeta, ObjectStore};

use super::file::{File, Sharing, Storage};
use super::reader::Reader;
use super::schema;
use super::source::{Decoder, SpatialSource};
use crate::cause::Outcome;
use crate::write::{self, Mode, Target};

#[derive(Debug)]
pub struct ReaderFormat {
    pub reader: Arc<dyn Reader>,
    pub mode: Option<Mode>,
}

impl ReaderFormat {
    pub fn new(reader: Arc<dyn Reader>) -> Self {
        Self { reader, mode: None }
    }

    /// The columns of each file.
    async fn describe(
        &self,
        state: &dyn Session,
        store: &Arc<dyn ObjectStore>,
        objects: &[ObjectMeta],
    ) -> Result<Vec<(Path, Vec<Field>)>> {
        let (mut objects, reader) = (objects.to_vec(), Arc::clone(&self.reader));
        objects.retain(|object| !reader.is_companion(&object.location));
        describe_each(state, store, objects, move |file| reader.describe(file)).await
    }
}

/// Looks into each file. The order of their names fixes that of a table's columns.
pub async fn describe_each<T: Send + 'static>(
    state: &dyn Session,
    store: &Arc<dyn ObjectStore>,
    mut objects: Vec<ObjectMeta>,
    describe: impl Fn(&File) -> Outcome<T> + Send + Sync + 'static,
) -> Result<Vec<(Path, T)>> {
    let storage = Storage {
        store: Arc::clone(store),
        pool: Arc::clone(&state.runtime_env().memory_pool),
        sharing: Sharing::of(state, objects.len()),
    };
    objects.sort_unstable_by(|a, b| a.location.cmp(&b.location));
    let describe = Arc::new(describe);
    let describe = |object: ObjectMeta| {
        let describe = Arc::clone(&describe);
        let described = storage.run(&object, move |file, send| {
            send((file.path().clone(), describe(file)?))
        });
        described.try_collect::<Vec<_>>()
    };
    let concurrency = state.config_options().execution.meta_fetch_concurrency;
    let described = stream::iter(objects).map(describe);
    described.buffered(concurrency.get()).try_concat().await
}

#[async_trait]
impl FileFormat for ReaderFormat {
    fn get_ext(&self) -> String {
        self.reader.extension().to_owned()
    }

    fn get_ext_with_compression(&self, compression: &FileCompressionType) -> Result<String> {
        Ok(self.get_ext() + &compression.get_ext())
    }

    /// Without one, DataFusion would look in a folder for `*.shapefile` and the like.
    fn compression_type(&self) -> Option<FileCompressionType> {
        Some(self.reader.compression())
    }

    async fn infer_schema(
        &self,
        state: &dyn Session,
        store: &Arc<dyn ObjectStore>,
        objects: &[ObjectMeta],
    ) -> Result<SchemaRef> {
        let files = self.describe(state, store, objects).await?;
        if files.is_empty() {
            return plan_err!(
                "the location has no .{} file, or only empty ones",
                self.get_ext()
            );
        }
        schema::merge(&files).map(Arc::new)
    }

    async fn infer_stats(
        &self,
        _: &dyn Session,
        _: &Arc<dyn ObjectStore>,
        schema: SchemaRef,
        _: &ObjectMeta,
    ) -> Result<Statistics> {
        Ok(Statistics::new_unknown(&schema))
    }

    async fn create_physical_plan(
        &self,
        state: &dyn Session,
        mut scan: FileScanConfig,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let is_data = |file: &&PartitionedFile| !self.reader.is_companion(file.path());
        for group in &mut scan.file_groups {
            *group = group.iter().filter(is_data).cloned().collect();
        }
        let decoder = Decoder::Own(Arc::clone(&self.reader));
        scan.file_source = Arc::new(SpatialSource::replacing(&scan, decoder, state)?);
        Ok(DataSourceExec::from_data_source(scan))
    }

    async fn create_writer_physical_plan(
        &self,
        input: Arc<dyn ExecutionPlan>,
        _: &dyn Session,
        mut config: FileSinkConfig,
        order: Option<LexRequirement>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        if config.insert_op != InsertOp::Append {
            return not_impl_err!("a table of .{} files can only be added to", self.get_ext());
        }
        config.file_extension = self.get_ext_with_compression(&self.reader.compression())?;
        let target = Target::new(&config, self.mode)?;
        let writer = self.reader.writer(&config, &target)?;
        Ok(write::plan(input, config, order, target, writer))
    }

    fn file_source(&self, schema: TableSchema) -> Arc<dyn FileSource> {
        Arc::new(SpatialSource::new(
            schema,
            Decoder::Own(Arc::clone(&self.reader)),
        ))
    }
}
