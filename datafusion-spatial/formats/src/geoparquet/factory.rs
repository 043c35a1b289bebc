//! Putting [`GeoParquetFormat`] behind `STORED AS PARQUET` and `FROM 'file.parquet'`.

use std::collections::HashMap;
use std::sync::Arc;

use datafusion::catalog::Session;
use datafusion::common::{GetExt, Result};
use datafusion::datasource::file_format::parquet::ParquetFormatFactory;
use datafusion::datasource::file_format::{FileFormat, FileFormatFactory};
use datafusion::execution::SessionStateBuilder;

use super::GeoParquetFormat;
use super::write::WriteOptions;

/// Wraps the builder's Parquet factory, whose options stay. A second call changes nothing.
pub fn install(builder: &mut SessionStateBuilder) {
    let stock = ParquetFormatFactory::new();
    let factories = builder.file_formats().get_or_insert_default();
    // The first of an extension is the one that the session uses.
    let position = factories
        .iter()
        .position(|factory| factory.get_ext().eq_ignore_ascii_case(&stock.get_ext()));
    match position.map(|position| &mut factories[position]) {
        Some(factory) if factory.is::<GeoParquetFactory>() => {}
        Some(factory) => *factory = Arc::new(GeoParquetFactory(Arc::clone(factory))),
        None => factories.push(Arc::new(GeoParquetFactory(Arc::new(stock)))),
    }
}

#[derive(Debug)]
pub struct GeoParquetFactory(pub Arc<dyn FileFormatFactory>);

impl GetExt for GeoParquetFactory {
    fn get_ext(&self) -> String {
        self.0.get_ext()
    }
}

impl FileFormatFactory for GeoParquetFactory {
    fn create(
        &self,
        state: &dyn Session,
        options: &HashMap<String, String>,
    ) -> Result<Arc<dyn FileFormat>> {
        let mut others = options.clone();
        let writing = WriteOptions::take_from(&mut others)?;
        match GeoParquetFormat::over(self.0.create(state, &others)?.as_ref(), writing) {
            Some(format) => Ok(format),
            // A host's own format must refuse the options that it does not know.
            None => self.0.create(state, options),
        }
    }

    fn default(&self) -> Arc<dyn FileFormat> {
        GeoParquetFormat::wrap(self.0.default())
    }
}
