//! GeoParquet tables from Rust. DataFusion's `read_parquet` never asks the session for its format.

use std::sync::Arc;

use datafusion::common::{Result, plan_err};
use datafusion::datasource::file_format::options::ReadOptions;
use datafusion::datasource::listing::{ListingTable, ListingTableConfig, ListingTableUrl};
use datafusion::prelude::{ParquetReadOptions, SessionContext};
use datafusion_spatial_storage::GeoParquetFormat;

pub(crate) async fn table(
    ctx: &SessionContext,
    paths: Vec<ListingTableUrl>,
    options: ParquetReadOptions<'_>,
) -> Result<Arc<ListingTable>> {
    let state = ctx.state();
    let mut listing = options.to_listing_options(state.config(), state.default_table_options());
    listing.format = GeoParquetFormat::wrap(listing.format);

    if paths.is_empty() {
        return plan_err!("no path to read GeoParquet from was given");
    }
    // The listing would skip such a file without a word.
    let extension = &listing.file_extension;
    let is_skipped =
        |path: &&ListingTableUrl| !path.is_collection() && !path.as_str().ends_with(extension);
    if let Some(path) = paths.iter().find(is_skipped) {
        return plan_err!(
            "'{path}' does not end in '{extension}'; set ParquetReadOptions::file_extension"
        );
    }

    let execution = &state.config_options().execution;
    let infers_partitions =
        listing.table_partition_cols.is_empty() && execution.listing_table_factory_infer_partitions;
    let config = ListingTableConfig::new_with_multi_paths(paths).with_listing_options(listing);
    let config = match options.schema {
        Some(schema) => config.with_schema(Arc::new(schema.clone())),
        None if infers_partitions => {
            let config = config.infer_partitions_from_path(&state).await?;
            config.infer_schema(&state).await?
        }
        None => config.infer_schema(&state).await?,
    };
    let statistics = state.runtime_env().cache_manager.get_file_statistic_cache();
    Ok(Arc::new(
        ListingTable::try_new(config)?.with_cache(statistics),
    ))
}
