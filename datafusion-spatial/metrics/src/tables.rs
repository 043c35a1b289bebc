//! Finding a table by its name or location, and the layout of a folder of Parquet files.

use std::sync::Arc;

use datafusion::catalog::{Session, TableProvider};
use datafusion::common::pruning::PrunableStatistics;
use datafusion::common::stats::Precision;
use datafusion::common::{Result, ScalarValue, TableReference, plan_err};
use datafusion::datasource::file_format::parquet::ParquetFormat;
use datafusion::datasource::listing::ListingOptions;
use futures::{StreamExt, TryStreamExt, stream};

use super::Layout;
use crate::InstalledLake;
use datafusion_spatial_formats::geoparquet::GeoParquetFormat;
use datafusion_spatial_formats::location::Location;
use datafusion_spatial_formats::table::{FileTable, Recipe, list_files};

/// The table of that name or else, taking it for a location, the Delta table or Parquet files there.
pub async fn find_table(state: &dyn Session, name: &str) -> Result<Arc<dyn TableProvider>> {
    let defaults = &state.config_options().catalog;
    let full = TableReference::parse_str(name)
        .resolve(&defaults.default_catalog, &defaults.default_schema);
    let catalog = state.catalog_list().catalog(&full.catalog);
    if let Some(schema) = catalog.and_then(|catalog| catalog.schema(&full.schema))
        && schema.table_exist(&full.table)
        && let Some(table) = schema.table(&full.table).await?
    {
        return Ok(table);
    }
    if name.is_empty() {
        return plan_err!("the name or location of a table cannot be empty");
    }
    if let Some(lake) = InstalledLake::of(state)
        && let Some(table) = lake.table_at(state, name).await?
    {
        return Ok(table);
    }

    let locations = vec![Location::parse(name)?];
    let format = ParquetFormat::new().with_options(state.default_table_options().parquet);
    let options = ListingOptions::new(GeoParquetFormat::wrap(Arc::new(format)));
    let files = list_files(state, &locations, &options.file_extension, &[]).await?;
    if files.is_empty() {
        return plan_err!("'{name}' is neither a table nor a location with Parquet files");
    }
    let recipe = Recipe {
        name: None,
        options,
        columns: None,
    };
    Ok(Arc::new(FileTable::open(state, locations, recipe).await?))
}

/// It may be a table of DataFusion's own, as `register_parquet` makes.
pub fn as_parquet_folder(table: &dyn TableProvider) -> Option<FileTable> {
    FileTable::like(table).filter(|own| own.options().format.get_ext() == "parquet")
}

impl Layout {
    pub(crate) async fn of(state: &dyn Session, name: &str) -> Result<Self> {
        let table = find_table(state, name).await?;
        if let Some(folder) = as_parquet_folder(table.as_ref()) {
            return Self::of_folder(state, &folder).await;
        }
        if let Some(lake) = InstalledLake::of(state)
            && let Some(layout) = lake.layout_of(table.as_ref()).await?
        {
            return Ok(layout);
        }
        plan_err!(
            "'{name}' has no layout to measure: it is neither Parquet files nor a Delta table"
        )
    }

    async fn of_folder(state: &dyn Session, folder: &FileTable) -> Result<Self> {
        let (options, files) = (folder.options(), folder.files(state).await?);
        let partitions = &options.table_partition_cols;
        let store_url = folder.locations()[0].url().object_store();
        let store = state.runtime_env().object_store(&store_url)?;
        let (schema, stored) = (folder.schema(), Arc::clone(folder.file_schema()));

        let reads = files.iter().map(|file| {
            (options.format).infer_stats(state, &store, Arc::clone(&stored), &file.object_meta)
        });
        let statistics = stream::iter(reads.collect::<Vec<_>>())
            .buffered(
                state
                    .config_options()
                    .execution
                    .meta_fetch_concurrency
                    .get(),
            )
            .map_ok(|mut file| {
                for (column, field) in file.column_statistics.iter_mut().zip(stored.fields()) {
                    // A string that was cut short still bounds the file.
                    for end in [&mut column.min_value, &mut column.max_value] {
                        let value = end.get_value().map(|own| own.cast_to(field.data_type()));
                        let null = || ScalarValue::try_from(field.data_type()).ok();
                        let value = value.and_then(Result::ok).or_else(null);
                        *end = value.map_or(Precision::Absent, Precision::Exact);
                    }
                }
                Arc::new(file)
            })
            .try_collect()
            .await?;
        Ok(Self {
            schema,
            partition_columns: partitions.iter().map(|(name, _)| name.clone()).collect(),
            store: store_url,
            files,
            statistics: Arc::new(PrunableStatistics::new(statistics, stored)),
        })
    }
}
