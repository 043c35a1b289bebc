//! The work of reading some columns of files from end to end.

use datafusion::arrow::datatypes::Schema;
use datafusion::catalog::Session;
use datafusion::datasource::listing::PartitionedFile;
use datafusion::datasource::physical_plan::parquet::metadata::DFParquetMetadata;
use datafusion::execution::object_store::ObjectStoreUrl;
use datafusion_spatial_common::panics::catch_in_future;
use parquet::file::metadata::PageIndexPolicy;

/// Opening a file counts as this many bytes.
const OPENING: f64 = 65_536.0;

/// In bytes that are fetched, plus bytes that are decoded. The largest file stands for all, so that
/// planning reads one footer. `None` if it cannot be read.
pub(super) async fn of_reading<'a>(
    state: &dyn Session,
    store: &ObjectStoreUrl,
    files: Vec<&'a PartitionedFile>,
    columns: &Schema,
) -> Option<f64> {
    let size = |file: &'a PartitionedFile| file.object_meta.size;
    let largest = files.iter().copied().max_by_key(|&own| size(own))?;
    let runtime = state.runtime_env();
    let store = runtime.object_store(store).ok()?;
    let footer = DFParquetMetadata::new(store.as_ref(), &largest.object_meta)
        .with_metadata_size_hint(state.config_options().execution.parquet.metadata_size_hint)
        .with_file_metadata_cache(Some(runtime.cache_manager.get_file_metadata_cache()))
        .with_page_index_policy(Some(PageIndexPolicy::Skip));
    let footer = catch_in_future("reading a Parquet footer", footer.fetch_metadata());
    let footer = footer.await.ok()?;

    let chunks = footer.row_groups().iter().flat_map(|own| own.columns());
    let read = chunks.filter(|chunk| {
        let name = chunk.column_path().parts().first();
        name.is_some_and(|name| columns.column_with_name(name).is_some())
    });
    let bytes = read.map(|own| own.compressed_size() as f64 + own.uncompressed_size() as f64);
    let share = bytes.sum::<f64>() / size(largest).max(1) as f64;
    let costs = files
        .into_iter()
        .map(|own| OPENING + share * size(own) as f64);
    Some(costs.sum())
}
