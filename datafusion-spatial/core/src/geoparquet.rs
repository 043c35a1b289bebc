//! GeoParquet tables from Rust. DataFusion's `read_parquet` never asks the session for its format.

use std::sync::Arc;

use datafusion::common::{Result, TableReference};
use datafusion::datasource::file_format::options::ReadOptions;
use datafusion::prelude::{ParquetReadOptions, SessionContext};
use datafusion_spatial_formats::geoparquet::GeoParquetFormat;
use datafusion_spatial_formats::location::Location;
use datafusion_spatial_formats::table::{FileTable, Recipe};

pub(crate) async fn table(
    ctx: &SessionContext,
    name: Option<TableReference>,
    locations: Vec<Location>,
    options: ParquetReadOptions<'_>,
) -> Result<Arc<FileTable>> {
    let state = ctx.state();
    let mut listing = options.to_listing_options(state.config(), state.default_table_options());
    listing.format = GeoParquetFormat::wrap(listing.format);
    let recipe = Recipe {
        name,
        options: listing,
        columns: options.schema.cloned().map(Arc::new),
    };
    Ok(Arc::new(FileTable::open(&state, locations, recipe).await?))
}
