//! Spatial columns in DataFusion's own CSV, JSON and Arrow formats.
//!
//! A table or a result without one is scanned and written by DataFusion alone.

mod csv;
mod sink;
mod text;

use std::collections::HashMap;
use std::sync::Arc;

use arrow_schema::{Schema, SchemaRef};
use async_trait::async_trait;
use datafusion::catalog::Session;
use datafusion::common::{GetExt, Result, Statistics};
use datafusion::datasource::file_format::arrow::ArrowFormatFactory;
use datafusion::datasource::file_format::csv::{CsvFormat, CsvFormatFactory};
use datafusion::datasource::file_format::file_compression_type::FileCompressionType;
use datafusion::datasource::file_format::json::JsonFormatFactory;
use datafusion::datasource::file_format::{FileFormat, FileFormatFactory};
use datafusion::datasource::physical_plan::{FileScanConfig, FileSinkConfig, FileSource};
use datafusion::datasource::table_schema::TableSchema;
use datafusion::execution::SessionStateBuilder;
use datafusion::physical_expr::LexRequirement;
use datafusion::physical_plan::ExecutionPlan;
use datafusion_spatial_types::{SpatialType, nested};
use object_store::{ObjectMeta, ObjectStore};
pub use text::TextOpener;
#[cfg(feature = "gis-formats")]
pub use text::with_wkt;

use super::arrow::GeoArrow;
use super::format::ReaderFormat;
use super::schema;

/// Wraps DataFusion's factories. One of the host's own making is left as it is.
pub fn install(builder: &mut SessionStateBuilder) {
    for factory in builder.file_formats().iter_mut().flatten() {
        let is_text = factory.is::<CsvFormatFactory>() || factory.is::<JsonFormatFactory>();
        if is_text || factory.is::<ArrowFormatFactory>() {
            let stock = Arc::clone(factory);
            *factory = Arc::new(StockFactory { stock, is_text });
        }
    }
}

#[derive(Debug)]
struct StockFactory {
    stock: Arc<dyn FileFormatFactory>,
    is_text: bool,
}

impl StockFactory {
    fn wrap(&self, stock: Arc<dyn FileFormat>) -> Arc<dyn FileFormat> {
        let arrow = (!self.is_text).then(|| ReaderFormat(Arc::new(GeoArrow)));
        Arc::new(StockFormat { stock, arrow })
    }
}

impl GetExt for StockFactory {
    fn get_ext(&self) -> String {
        self.stock.get_ext()
    }
}

impl FileFormatFactory for StockFactory {
    fn default(&self) -> Arc<dyn FileFormat> {
        self.wrap(self.stock.default())
    }

    fn create(
        &self,
        state: &dyn Session,
        options: &HashMap<String, String>,
    ) -> Result<Arc<dyn FileFormat>> {
        Ok(self.wrap(self.stock.create(state, options)?))
    }
}

#[derive(Debug)]
struct StockFormat {
    stock: Arc<dyn FileFormat>,
    /// What reads the spatial tables, unless this is a format of text.
    arrow: Option<ReaderFormat>,
}

fn has_spatial_column(schema: &Schema) -> bool {
    (schema.fields().iter()).any(|field| SpatialType::is_spatial(field))
}

fn holds_spatial(schema: &Schema) -> bool {
    (schema.fields().iter()).any(|field| nested::holds_spatial(field))
}

#[async_trait]
impl FileFormat for StockFormat {
    async fn infer_schema(
        &self,
        state: &dyn Session,
        store: &Arc<dyn ObjectStore>,
        objects: &[ObjectMeta],
    ) -> Result<SchemaRef> {
        if let Some(arrow) = &self.arrow {
            let files = arrow.describe(state, store, objects).await?;
            if (files.iter().flat_map(|(_, fields)| fields)).any(SpatialType::is_spatial) {
                return schema::merge(&files).map(Arc::new);
            }
        }
        match self.stock.downcast_ref::<CsvFormat>() {
            Some(stock) => csv::infer_schema(stock, state, store, objects).await,
            None => self.stock.infer_schema(state, store, objects).await,
        }
    }

    async fn create_physical_plan(
        &self,
        state: &dyn Session,
        scan: FileScanConfig,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        match &self.arrow {
            Some(arrow) if has_spatial_column(scan.file_schema()) => {
                arrow.create_physical_plan(state, scan).await
            }
            None if holds_spatial(scan.file_schema()) => {
                text::plan_scan(self.stock.as_ref(), state, scan).await
            }
            _ => self.stock.create_physical_plan(state, scan).await,
        }
    }

    async fn create_writer_physical_plan(
        &self,
        input: Arc<dyn ExecutionPlan>,
        state: &dyn Session,
        mut config: FileSinkConfig,
        order: Option<LexRequirement>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let (typed, is_text) = (Arc::clone(config.output_schema()), self.arrow.is_none());
        if is_text {
            config.output_schema = text::schema_with_wkt(&typed);
        }
        let plan = (self.stock)
            .create_writer_physical_plan(input, state, config, order)
            .await?;
        if holds_spatial(&typed) {
            sink::wrap(&plan, typed, is_text)
        } else {
            Ok(plan)
        }
    }

    async fn infer_stats(
        &self,
        state: &dyn Session,
        store: &Arc<dyn ObjectStore>,
        schema: SchemaRef,
        object: &ObjectMeta,
    ) -> Result<Statistics> {
        self.stock.infer_stats(state, store, schema, object).await
    }

    fn file_source(&self, schema: TableSchema) -> Arc<dyn FileSource> {
        self.stock.file_source(schema)
    }

    fn compression_type(&self) -> Option<FileCompressionType> {
        self.stock.compression_type()
    }

    fn get_ext_with_compression(&self, compression: &FileCompressionType) -> Result<String> {
        self.stock.get_ext_with_compression(compression)
    }

    fn get_ext(&self) -> String {
        self.stock.get_ext()
    }
}
