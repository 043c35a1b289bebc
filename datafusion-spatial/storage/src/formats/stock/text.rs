//! Spatial values as the text of CSV and JSON files.

use std::sync::Arc;

use arrow_schema::{DataType, Field, FieldRef, Schema, SchemaRef};
use datafusion::arrow::array::{
    Array, ArrayRef, AsArray, RecordBatch, RecordBatchOptions, StringViewArray, StringViewBuilder,
};
use datafusion::catalog::Session;
use datafusion::common::{Result, exec_datafusion_err, internal_err, not_impl_err};
use datafusion::datasource::file_format::FileFormat;
use datafusion::datasource::listing::PartitionedFile;
use datafusion::datasource::physical_plan::{
    FileOpenFuture, FileOpener, FileScanConfig, FileScanConfigBuilder, FileSource,
};
use datafusion::datasource::source::DataSourceExec;
use datafusion::datasource::table_schema::TableSchema;
use datafusion::physical_expr::projection::ProjectionExprs;
use datafusion::physical_plan::ExecutionPlan;
use datafusion_spatial_geometry::Wkb;
use datafusion_spatial_geometry::io::wkt;
use datafusion_spatial_types::{Crs, SpatialType, nested, to_wkb_array};
use futures::{FutureExt, StreamExt, TryStreamExt, stream};
use object_store::ObjectStore;

use crate::formats::output::conform;
use crate::formats::reader::{Outcome, unreadable};
use crate::formats::source::{Decoder, SpatialSource};

fn schema_with_wkt(schema: &Schema) -> SchemaRef {
    let fields: Vec<_> = schema.fields().iter().map(field_with_wkt).collect();
    Arc::new(Schema::new_with_metadata(fields, schema.metadata().clone()))
}

fn field_with_wkt(field: &FieldRef) -> FieldRef {
    if SpatialType::is_spatial(field) {
        return Arc::new(Field::new(field.name(), DataType::Utf8View, true));
    }
    let children = nested::children_of(field.data_type());
    let children = children.iter().map(field_with_wkt).collect();
    let data_type = nested::with_children(field.data_type(), children);
    Arc::new(field.as_ref().clone().with_data_type(data_type))
}

/// Turns spatial values into text that reads back as the same: every digit, and a value's own SRID.
pub fn with_wkt(batch: &RecordBatch, typed: &Schema) -> Result<RecordBatch> {
    let (columns, fields): (_, Vec<_>) = (batch.columns().iter().zip(typed.fields()))
        .map(|(column, field)| nested::map_spatial(column, field, &to_wkt))
        .collect::<Result<_>>()?;
    let rows = RecordBatchOptions::new().with_row_count(Some(batch.num_rows()));
    let schema = Arc::new(Schema::new(fields));
    Ok(RecordBatch::try_new_with_options(schema, columns, &rows)?)
}

fn to_wkt(array: &ArrayRef, field: &FieldRef) -> Result<(ArrayRef, FieldRef)> {
    let has_own_srids = SpatialType::of(field)?.is_some_and(|own| own.crs == Crs::PerValue);
    let mut texts = StringViewBuilder::with_capacity(array.len());
    let mut text = Vec::new();
    let mut append = |value: Option<Wkb>| -> Outcome {
        let Some(value) = value else {
            texts.append_null();
            return Ok(());
        };
        text.clear();
        match (value.header()?.srid, value.to_geometry()?) {
            (Some(srid), geometry) if has_own_srids => {
                wkt::write_extended(&geometry, srid, usize::MAX, &mut text);
            }
            (_, geometry) => wkt::write(&geometry, usize::MAX, &mut text),
        }
        Ok(texts.try_append_value(str::from_utf8(&text)?)?)
    };
    for value in &to_wkb_array(array, field)? {
        append(value.map(Wkb::new)).map_err(|cause| {
            exec_datafusion_err!("cannot write column '{}': {cause}", field.name())
        })?;
    }
    Ok((Arc::new(texts.finish()), field_with_wkt(field)))
}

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
