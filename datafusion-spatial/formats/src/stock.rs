//! What takes the place of DataFusion's own CSV, JSON and Arrow formats, with their options.
//!
//! CSV and Arrow are read by our readers, which find columns by name. JSON is read by DataFusion,
//! with spatial columns as text.

use std::collections::HashMap;
use std::sync::Arc;

use arrow_schema::SchemaRef;
use async_trait::async_trait;
use datafusion::catalog::Session;
use datafusion::common::{GetExt, Result, Statistics, not_impl_err};
use datafusion::datasource::file_format::arrow::ArrowFormatFactory;
use datafusion::datasource::file_format::csv::{CsvFormat, CsvFormatFactory};
use datafusion::datasource::file_format::file_compression_type::FileCompressionType;
use datafusion::datasource::file_format::json::{JsonFormat, JsonFormatFactory};
use datafusion::datasource::file_format::{FileFormat, FileFormatFactory};
use datafusion::datasource::listing::ListingTableUrl;
use datafusion::datasource::physical_plan::{FileScanConfig, FileSinkConfig, FileSource};
use datafusion::datasource::table_schema::TableSchema;
use datafusion::execution::{SessionState, SessionStateBuilder};
use datafusion::logical_expr::dml::InsertOp;
use datafusion::physical_expr::LexRequirement;
use datafusion::physical_plan::ExecutionPlan;
use datafusion_spatial_types::nested;
use object_store::{ObjectMeta, ObjectStore};

use super::arrow::GeoArrow;
use super::csv::{self, Csv, Naming};
use crate::location::kind::Kind;
use crate::read::file::File;
use crate::read::format::{ReaderFormat, describe_each};
use crate::write::route::{Files, Kept, Routed};
use crate::write::{self, Mode, Target};

/// Wraps DataFusion's factories. One of the host's own making is left as it is.
pub fn install(builder: &mut SessionStateBuilder) {
    for factory in builder.file_formats().iter_mut().flatten() {
        if factory.is::<CsvFormatFactory>()
            || factory.is::<JsonFormatFactory>()
            || factory.is::<ArrowFormatFactory>()
        {
            *factory = Arc::new(StockFactory(Arc::clone(factory)));
        }
    }
}

#[derive(Debug)]
struct StockFactory(Arc<dyn FileFormatFactory>);

impl GetExt for StockFactory {
    fn get_ext(&self) -> String {
        self.0.get_ext()
    }
}

impl FileFormatFactory for StockFactory {
    fn default(&self) -> Arc<dyn FileFormat> {
        StockFormat::over(self.0.default(), None)
    }

    fn create(
        &self,
        state: &dyn Session,
        options: &HashMap<String, String>,
    ) -> Result<Arc<dyn FileFormat>> {
        let mut others = options.clone();
        let mode = Mode::take_from(&mut others)?;
        Ok(StockFormat::over(self.0.create(state, &others)?, mode))
    }
}

#[derive(Debug, Clone)]
struct StockFormat {
    stock: Arc<dyn FileFormat>,
    mode: Option<Mode>,
    /// Of a CSV table.
    naming: Naming,
}

impl StockFormat {
    fn over(stock: Arc<dyn FileFormat>, mode: Option<Mode>) -> Arc<dyn FileFormat> {
        let naming = Naming::Inferred;
        Arc::new(Self {
            stock,
            mode,
            naming,
        })
    }

    fn csv(&self, state: &dyn Session) -> Result<Option<Csv>> {
        let stock = self.stock.downcast_ref::<CsvFormat>();
        (stock.map(|own| Csv::new(own.options(), self.naming.clone(), state))).transpose()
    }
}

/// The format of a table whose columns were declared, given its first file.
pub async fn with_column_list(
    format: Arc<dyn FileFormat>,
    state: &dyn Session,
    store: &Arc<dyn ObjectStore>,
    first: Option<&ObjectMeta>,
) -> Result<Arc<dyn FileFormat>> {
    let Some(mut own) = format.downcast_ref::<StockFormat>().cloned() else {
        return Ok(format);
    };
    if let Some(csv) = own.csv(state)? {
        let files = first.into_iter().cloned().collect();
        let mut headers = describe_each(state, store, files, move |file| csv.header(file)).await?;
        let first_header = headers.pop().and_then(|(_, header)| header);
        own.naming = Naming::Declared { first_header };
    }
    Ok(Arc::new(own))
}

/// The format of a file, since GeoJSON is often named `.json`.
pub async fn by_content<'a>(
    state: &SessionState,
    url: &ListingTableUrl,
    file: &ObjectMeta,
    kind: &'a Kind,
) -> Result<&'a str> {
    const GEOJSON: &str = "geojson";
    if kind.format != "json" || state.get_file_format_factory(GEOJSON).is_none() {
        return Ok(&kind.format);
    }
    let store = state.runtime_env().object_store(url)?;
    let compression = kind.compression.unwrap_or_default().parse()?;
    let test = move |file: &File| crate::json::is_geojson(file, compression);
    let verdicts = describe_each(state, &store, vec![file.clone()], test).await?;
    Ok(match verdicts[..] {
        [(_, true)] => GEOJSON,
        _ => &kind.format,
    })
}

#[async_trait]
impl FileFormat for StockFormat {
    async fn infer_schema(
        &self,
        state: &dyn Session,
        store: &Arc<dyn ObjectStore>,
        objects: &[ObjectMeta],
    ) -> Result<SchemaRef> {
        if let Some((csv, stock)) = self.csv(state)?.zip(self.stock.downcast_ref::<CsvFormat>()) {
            let rows = stock.options().schema_infer_max_rec;
            return csv::infer_schema(csv, rows, state, store, objects).await;
        }
        if let Some(stock) = self.stock.downcast_ref::<JsonFormat>() {
            return crate::json::infer_schema(stock, state, store, objects).await;
        }
        let arrow = ReaderFormat::new(Arc::new(GeoArrow));
        arrow.infer_schema(state, store, objects).await
    }

    async fn create_physical_plan(
        &self,
        state: &dyn Session,
        scan: FileScanConfig,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let fields = scan.file_schema().fields();
        let reader = match self.csv(state)? {
            Some(csv) => ReaderFormat::new(Arc::new(csv)),
            None if !self.stock.is::<JsonFormat>() => ReaderFormat::new(Arc::new(GeoArrow)),
            None if fields.iter().any(|field| nested::holds_spatial(field)) => {
                return crate::read::text::plan_scan(self.stock.as_ref(), state, scan).await;
            }
            None => return self.stock.create_physical_plan(state, scan).await,
        };
        reader.create_physical_plan(state, scan).await
    }

    async fn create_writer_physical_plan(
        &self,
        input: Arc<dyn ExecutionPlan>,
        state: &dyn Session,
        config: FileSinkConfig,
        order: Option<LexRequirement>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        if config.insert_op != InsertOp::Append {
            return not_impl_err!("a table of .{} files can only be added to", self.get_ext());
        }
        let target = Target::new(&config, self.mode)?;
        let is_csv = self.stock.is::<CsvFormat>();
        let kept = match is_csv {
            true => Kept::without_coverings(&config)?,
            false => Kept::new(&config)?,
        };
        let files = if is_csv || self.stock.is::<JsonFormat>() {
            let stock = (self.stock)
                .create_writer_physical_plan(Arc::clone(&input), state, config.clone(), None)
                .await?;
            Files::stock(&stock, true)?
        } else {
            Files::Own(crate::arrow::write::encoded(&kept.schema, &target))
        };
        let writer = Arc::new(Routed { kept, files });
        Ok(write::plan(input, config, order, target, writer))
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
