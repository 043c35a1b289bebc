//! A Parquet file, read in its own types and then brought to the wanted ones.

use std::sync::Arc;

use arrow_schema::SchemaRef;
use datafusion::arrow::array::RecordBatch;
use datafusion::catalog::Session;
use datafusion::common::{DataFusionError, Result};
use datafusion::datasource::file_format::FileFormat;
use datafusion::datasource::file_format::parquet::ParquetFormat;
use datafusion::datasource::listing::PartitionedFile;
use datafusion::datasource::physical_plan::FileScanConfigBuilder;
use datafusion::datasource::table_schema::TableSchema;
use datafusion::physical_plan::execute_stream;
use futures::StreamExt;
use futures::stream::BoxStream;
use object_store::ObjectMeta;
use object_store::path::Path;

use super::{FolderReader, Malformed, Portion, causes};
use crate::geoparquet::GeoParquetFormat;
use crate::read::output::conform;
use datafusion_spatial_common::columns::column_named;

fn format(state: &dyn Session) -> Arc<dyn FileFormat> {
    let format = ParquetFormat::new().with_options(state.default_table_options().parquet);
    GeoParquetFormat::wrap(Arc::new(format))
}

pub async fn infer_schema(reader: &FolderReader, portions: &[Portion]) -> Result<SchemaRef> {
    let (state, store) = (reader.state.as_ref(), reader.storage()?.store);
    let files: Vec<_> = portions.iter().map(|own| own.object.clone()).collect();
    format(state).infer_schema(state, &store, &files).await
}

pub async fn read(
    reader: FolderReader,
    file: ObjectMeta,
    wanted: SchemaRef,
) -> Result<BoxStream<'static, Result<RecordBatch>>> {
    let (state, path): (&dyn Session, _) = (reader.state.as_ref(), file.location.clone());
    let format = format(state);
    let (store, files) = (reader.storage()?.store, std::slice::from_ref(&file));
    let stored = format.infer_schema(state, &store, files).await;
    let stored = stored.map_err(|error| blamed(&path, error))?;

    let found = wanted.fields().iter();
    let found: Vec<_> = (found.map(|own| column_named(&stored, own.name()).ok())).collect();
    let source = format.file_source(TableSchema::builder(Arc::clone(&stored)).build());
    let scan = FileScanConfigBuilder::new(reader.store.clone(), source)
        .with_file(PartitionedFile::new_from_meta(file))
        .with_projection_indices(Some(found.iter().flatten().copied().collect()))?;
    let scan = format.create_physical_plan(state, scan.build()).await?;
    let batches = execute_stream(scan, state.task_ctx())?.map(move |batch| {
        let batch = batch.map_err(|error| blamed(&path, error))?;
        let mut read = batch.columns().iter().cloned();
        let columns =
            (found.iter()).map(|own| own.and_then(|own| Some((read.next()?, stored.field(own)))));
        conform(&wanted, batch.num_rows(), columns)
            .map_err(|cause| Malformed::error(&path, cause.to_string()))
    });
    Ok(batches.boxed())
}

/// What is not the fault of the store or of the memory limit is that of the file.
fn blamed(path: &Path, error: DataFusionError) -> DataFusionError {
    let is_passing = causes(&error).any(|cause| {
        cause.is::<object_store::Error>()
            || matches!(
                cause.downcast_ref(),
                Some(DataFusionError::ResourcesExhausted(_))
            )
    });
    match is_passing {
        true => error.context(format!("cannot read '{path}'")),
        false => Malformed::error(path, error.find_root().to_string()),
    }
}
