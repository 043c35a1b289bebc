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
use super::csv::{self, Csv, Naming, Spelling};
use crate::location::kind::Kind;
use crate::read::file::File;
use crate::read::format::{ReaderFormat, describe_each};
use crate::write::route::{Files, Kept, Routed};
use crate::write::{self, Mode, Target};

/// CSV whose delimiter is a tab, unless an option says otherwise.
pub const TSV: &str = "tsv";

/// Wraps DataFusion's factories. One of the host's own making is left as it is.
pub fn install(builder: &mut SessionStateBuilder) {
    for factory in builder.file_formats().iter_mut().flatten() {
        if factory.is::<CsvFormatFactory>()
            || factory.is::<JsonFormatFactory>()
            || factory.is::<ArrowFormatFactory>()
        {
            let (stock, extension) = (Arc::clone(factory), factory.get_ext());
            *factory = Arc::new(StockFactory { stock, extension });
        }
    }
    let formats = builder.file_formats().get_or_insert_default();
    let others: [(_, Arc<dyn FileFormatFactory>); 2] = [
        (TSV, Arc::new(CsvFormatFactory::new())),
        ("feather", Arc::new(ArrowFormatFactory::new())),
    ];
    for (extension, stock) in others {
        if formats.iter().all(|own| own.get_ext() != extension) {
            formats.push(Arc::new(StockFactory {
                stock,
                extension: extension.to_owned(),
            }));
        }
    }
}

#[derive(Debug)]
struct StockFactory {
    stock: Arc<dyn FileFormatFactory>,
    extension: String,
}

impl GetExt for StockFactory {
    fn get_ext(&self) -> String {
        self.extension.clone()
    }
}

impl FileFormatFactory for StockFactory {
    fn default(&self) -> Arc<dyn FileFormat> {
        let stock = match self.extension == TSV {
            true => Arc::new(CsvFormat::default().with_delimiter(b'\t')),
            false => self.stock.default(),
        };
        self.format(stock, None, Spelling::default())
    }

    fn create(
        &self,
        state: &dyn Session,
        options: &HashMap<String, String>,
    ) -> Result<Arc<dyn FileFormat>> {
        let mut others = options.clone();
        let mode = Mode::take_from(&mut others)?;
        if self.extension == TSV {
            (others.entry("format.delimiter".to_owned())).or_insert_with(|| "\t".to_owned());
        }
        let spelling = match self.stock.is::<CsvFormatFactory>() {
            true => Spelling::take_from(&mut others)?,
            false => Spelling::default(),
        };
        Ok(self.format(self.stock.create(state, &others)?, mode, spelling))
    }
}

impl StockFactory {
    fn format(
        &self,
        stock: Arc<dyn FileFormat>,
        mode: Option<Mode>,
        spelling: Spelling,
    ) -> Arc<dyn FileFormat> {
        Arc::new(StockFormat {
            stock,
            extension: self.extension.clone(),
            mode,
            naming: Naming::Inferred,
            spelling,
        })
    }
}

#[derive(Debug, Clone)]
struct StockFormat {
    stock: Arc<dyn FileFormat>,
    extension: String,
    mode: Option<Mode>,
    /// Of a CSV table.
    naming: Naming,
    spelling: Spelling,
}

impl StockFormat {
    fn csv(&self, state: &dyn Session) -> Result<Option<Csv>> {
        let stock = self.stock.downcast_ref::<CsvFormat>();
        (stock.map(|own| {
            Csv::new(
                own.options(),
                self.naming.clone(),
                self.spelling.clone(),
                state,
            )
        }))
        .transpose()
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
        if self.spelling.is_only_for_reading() {
            return not_impl_err!(
                "encoding, skip and decimal_separator are for reading CSV, not for writing it"
            );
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
        let whole = self.stock.get_ext_with_compression(compression)?;
        Ok(whole.replacen(&self.stock.get_ext(), &self.extension, 1))
    }

    fn get_ext(&self) -> String {
        self.extension.clone()
    }
}
