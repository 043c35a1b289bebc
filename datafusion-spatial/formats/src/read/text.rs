//! Spatial values as the text of CSV and JSON files.

use std::sync::Arc;

use arrow_schema::{FieldRef, SchemaRef};
use datafusion::arrow::array::{AsArray, RecordBatch, StringViewArray};
use datafusion::catalog::Session;
use datafusion::common::{Result, internal_err, not_impl_err};
use datafusion::datasource::file_format::FileFormat;
use datafusion::datasource::listing::PartitionedFile;
use datafusion::datasource::physical_plan::{
    FileOpenFuture, FileOpener, FileScanConfig, FileScanConfigBuilder, FileSource,
};
use datafusion::datasource::source::DataSourceExec;
use datafusion::datasource::table_schema::TableSchema;
use datafusion::physical_expr::projection::ProjectionExprs;
use datafusion::physical_plan::ExecutionPlan;
use datafusion_spatial_types::{SpatialType, nested};
use futures::{FutureExt, StreamExt, TryStreamExt, stream};
use object_store::ObjectStore;

use super::output::conform;
use super::source::{Decoder, SpatialSource};
use crate::cause::{Outcome, unreadable};
use crate::write::wkt::schema_with_wkt;

/// Has `format` plan a scan of text, and parses what that gives.
pub async fn plan_scan(
    format: &dyn FileFormat,
    state: &dyn Session,
    mut scan: FileScanConfig,
) -> Result<Arc<dyn ExecutionPlan>> {
    let is_nested =
        |field: &&FieldRef| nested::holds_spatial(field) && !SpatialType::is_spatial(field);
    if let Some(field) = scan.file_schema().fields().iter().find(is_nested) {
        return not_impl_err!(
            "column '{}' has spatial values inside it; declare them as text, and cast them",
            field.name()
        );
    }
    let text = TableSchema::builder(schema_with_wkt(scan.file_schema())).build();
    let text = FileScanConfigBuilder::new(scan.object_store_url.clone(), format.file_source(text));
    let plan = format.create_physical_plan(state, text.build()).await?;
    let planned = (plan.downcast_ref::<DataSourceExec>())
        .and_then(|exec| exec.data_source().downcast_ref::<FileScanConfig>());
    let Some(planned) = planned else {
        return internal_err!("a file scan was planned as {}", plan.name());
    };
    let decoder = Decoder::Text(Arc::clone(&planned.file_source));
    scan.file_source = Arc::new(SpatialSource::replacing(&scan, decoder, state)?);
    scan.file_compression_type = planned.file_compression_type;
    Ok(DataSourceExec::from_data_source(scan))
}

pub struct TextOpener {
    stock: Arc<dyn FileOpener>,
    wanted: SchemaRef,
}

impl TextOpener {
    /// `columns` are the positions of `wanted` among those of `stock`.
    pub fn new(
        stock: Arc<dyn FileSource>,
        columns: &[usize],
        wanted: SchemaRef,
        store: Arc<dyn ObjectStore>,
        config: &FileScanConfig,
        partition: usize,
    ) -> Result<Self> {
        let projection = ProjectionExprs::from_indices(columns, stock.table_schema().file_schema());
        let Some(projected) = stock.try_pushdown_projection(&projection)? else {
            return internal_err!("a {} scan refused a projection", stock.file_type());
        };
        Ok(Self {
            stock: projected.create_file_opener(store, config, partition)?,
            wanted,
        })
    }
}

impl FileOpener for TextOpener {
    fn open(&self, file: PartitionedFile) -> Result<FileOpenFuture> {
        let (path, wanted) = (file.path().clone(), Arc::clone(&self.wanted));
        let batches = stream::once(self.stock.open(file)?)
            .try_flatten()
            .map(move |batch| parse(&batch?, &wanted))
            .map_err(move |cause| unreadable(&path, cause));
        Ok(std::future::ready(Ok(batches.boxed())).boxed())
    }
}

fn parse(batch: &RecordBatch, wanted: &SchemaRef) -> Outcome<RecordBatch> {
    let columns = batch.columns().iter().zip(wanted.fields());
    let columns = columns.map(|(column, field)| {
        if !SpatialType::is_spatial(field) {
            return Arc::clone(column);
        }
        let cells = column.as_string_view().iter();
        let filled = cells.map(|cell| cell.map(str::trim).filter(|text| !text.is_empty()));
        Arc::new(filled.collect::<StringViewArray>())
    });
    let fields = batch.schema_ref().fields().iter().map(AsRef::as_ref);
    conform(wanted, batch.num_rows(), columns.zip(fields).map(Some))
}
