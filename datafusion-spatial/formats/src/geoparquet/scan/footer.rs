//! A way to a file's footer for code that cannot wait for one.

use std::sync::Arc;

use datafusion::catalog::Session;
use datafusion::datasource::listing::PartitionedFile;
use datafusion::datasource::physical_plan::FileScanConfig;
use datafusion::datasource::physical_plan::parquet::metadata::CachedParquetMetaData;
use datafusion::execution::cache::cache_manager::FileMetadataCache;
use datafusion_spatial_common::SpatialOptions;
use parquet::file::metadata::ParquetMetaData;

/// The session's cache, in which planning has usually left the footers that it read.
#[derive(Clone)]
pub struct CachedFooter {
    cache: Arc<FileMetadataCache>,
    /// The setting `spatial.trust_file_bbox`.
    trusts_bbox: bool,
}

impl CachedFooter {
    pub fn attach(scan: &mut FileScanConfig, state: &dyn Session) {
        let cache = Self {
            cache: state.runtime_env().cache_manager.get_file_metadata_cache(),
            trusts_bbox: SpatialOptions::of(state.config_options()).trust_file_bbox,
        };
        for group in &mut scan.file_groups {
            for file in 0..group.len() {
                group[file].extensions.insert(cache.clone());
            }
        }
    }

    pub(super) fn trusts_bbox(file: &PartitionedFile) -> bool {
        file.extension::<Self>().is_some_and(|own| own.trusts_bbox)
    }

    pub(super) fn of(file: &PartitionedFile) -> Option<Arc<ParquetMetaData>> {
        let entry = file.extension::<Self>()?.cache.get(file.path())?;
        let footer = entry
            .file_metadata
            .as_any()
            .downcast_ref::<CachedParquetMetaData>()?;
        entry
            .is_valid_for(&file.object_meta)
            .then(|| Arc::clone(footer.parquet_metadata()))
    }
}
