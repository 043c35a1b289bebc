//! The physical optimizer rules that prune Parquet scans.

use std::collections::HashMap;
use std::sync::Arc;

use arrow_schema::Schema;
use datafusion::common::Result;
use datafusion::config::ConfigOptions;
use datafusion::datasource::listing::PartitionedFile;
use datafusion::datasource::physical_plan::parquet::{ParquetAccessPlan, ParquetRowSelection};
use datafusion::datasource::physical_plan::{FileGroup, FileScanConfig, FileSource, ParquetSource};
use datafusion::physical_optimizer::PhysicalOptimizerRule;
use datafusion::physical_plan::ExecutionPlan;
use datafusion_spatial_common::SpatialOptions;
use datafusion_spatial_types::SpatialType;

use super::CachedFooter;
use super::boxes::{FileBoxes, in_file};
use super::metrics::ScanMetrics;
use super::shares::splits_a_row_group;
use super::source::PruningSource;
use datafusion_spatial_pruning::{Criteria, Hint, HintSearch, LoggedBoxes};

/// Skips what cannot match in Parquet scans.
#[derive(Debug)]
pub enum Pruning {
    /// Drops whole files.
    Files(HintSearch),
    /// Skips within files. Its scans cannot be serialized, so a cluster applies it where they run.
    Scans(HintSearch),
}

impl PhysicalOptimizerRule for Pruning {
    fn optimize(
        &self,
        plan: Arc<dyn ExecutionPlan>,
        config: &ConfigOptions,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        if !SpatialOptions::of(config).enable_pruning {
            return Ok(plan);
        }
        let (Self::Files(search) | Self::Scans(search)) = self;
        search.with_hints(plan, config, |exec, hints| {
            let (scan, parquet) = exec.downcast_to_file_source::<ParquetSource>()?;
            let is_spatial = is_spatial(scan, hints);
            let hints = hints_on_table(parquet, hints);
            let is_shared =
                || is_spatial && files(scan).any(splits_a_row_group) && reads_whole_files(scan);
            let is_prunable = || is_prunable(scan, parquet);
            // A Delta table has chosen the rows that are not deleted, and its files may still go.
            let has_log = || files(scan).all(|file| file.extension::<LoggedBoxes>().is_some());
            let scan = match self {
                Self::Files(_) if hints.is_empty() => return None,
                Self::Scans(_) if hints.is_empty() && !is_shared() => return None,
                Self::Files(_) if is_prunable() || has_log() => without_files(scan, &hints)?,
                Self::Scans(_) if is_prunable() => with_pruning(scan, parquet, hints, config),
                _ => return None,
            };
            Some(exec.clone().with_data_source(Arc::new(scan)))
        })
    }

    fn name(&self) -> &str {
        match self {
            Self::Files(_) => "spatial_file_pruning",
            Self::Scans(_) => "spatial_scan_pruning",
        }
    }

    fn schema_check(&self) -> bool {
        true
    }
}

/// The hints about a scan's output, and the filter that it applies itself, over the table's columns.
fn hints_on_table(parquet: &ParquetSource, hints: &[Hint]) -> Vec<Hint> {
    let source = |column: usize| Some(Arc::clone(&parquet.projection()?.iter().nth(column)?.expr));
    let applies_filter = parquet.table_parquet_options().global.pushdown_filters;
    let filter = parquet.filter().filter(|_| applies_filter);
    (hints.iter())
        .filter_map(|hint| hint.below(source))
        .chain(filter.iter().flat_map(Hint::filters))
        .filter(Hint::is_spatial)
        .collect()
}

/// Only DataFusion can open an encrypted footer, a host's adapter may rename columns, and a host's
/// own choice of rows stands.
fn is_prunable(scan: &FileScanConfig, parquet: &ParquetSource) -> bool {
    let options = parquet.table_parquet_options();
    let has_rows_chosen = |file: &PartitionedFile| {
        file.extension::<ParquetAccessPlan>().is_some()
            || file.extension::<ParquetRowSelection>().is_some()
    };
    options.crypto.file_decryption.is_none()
        && options.crypto.factory_id.is_none()
        && scan.expr_adapter_factory.is_none()
        && !files(scan).any(has_rows_chosen)
}

/// Whether the filters may keep a row of a file, by the boxes that are known without reading any.
pub fn may_match_boxes(file: &PartitionedFile, schema: &Schema, criteria: &Criteria) -> bool {
    let (origins, footer) = (criteria.origins(), CachedFooter::of(file));
    let constraint = in_file(criteria.filters(), schema, file, footer.as_deref());
    LoggedBoxes::of(file, schema, origins).is_none_or(|extents| constraint.admits(&extents))
        && footer.is_none_or(|footer| {
            FileBoxes::new(&footer, schema, origins, CachedFooter::trusts_bbox(file))
                .may_matter(&footer, &constraint)
        })
}

/// The scan without the files that its filters rule out, if there are any.
fn without_files(scan: &FileScanConfig, hints: &[Hint]) -> Option<FileScanConfig> {
    let criteria = Criteria::new(hints);
    if criteria.filters().is_always() {
        return None;
    }
    let may_matter = |file: &&PartitionedFile| may_match_boxes(file, scan.file_schema(), &criteria);
    let narrow =
        |group: &FileGroup| FileGroup::new(group.iter().filter(may_matter).cloned().collect());
    let mut pruned = scan.clone();
    pruned.file_groups = scan.file_groups.iter().map(narrow).collect();
    let dropped = files(scan).count() - files(&pruned).count();
    if dropped == 0 {
        return None;
    }
    if pruned.output_partitioning.is_none() {
        pruned.file_groups.retain(|group| !group.is_empty());
        if pruned.file_groups.is_empty() {
            pruned.file_groups.push(FileGroup::default());
        }
    }
    ScanMetrics::new(scan.file_source.metrics(), 0)
        .files
        .add_pruned(dropped);
    Some(pruned)
}

fn with_pruning(
    scan: &FileScanConfig,
    parquet: &ParquetSource,
    hints: Vec<Hint>,
    config: &ConfigOptions,
) -> FileScanConfig {
    hints.iter().for_each(Hint::request);
    let is_ordered = scan.preserve_order || !scan.output_ordering.is_empty();
    let is_whole = reads_whole_files(scan);
    let mut pruned = scan.clone();
    pruned.file_source = Arc::new(PruningSource {
        parquet: parquet.clone(),
        hints,
        may_reorder: !is_ordered && scan.output_partitioning.is_none() && is_whole,
        shares_rows: is_whole,
        batch_size: config.execution.batch_size.get(),
    });
    pruned
}

/// Whether a scan has a spatial column or a spatial condition.
pub(super) fn is_spatial(scan: &FileScanConfig, hints: &[Hint]) -> bool {
    let mut columns = scan.file_schema().fields().iter();
    columns.any(|column| SpatialType::is_spatial(column)) || hints.iter().any(Hint::is_spatial)
}

/// A host may give a scan only a part of a file.
pub(super) fn reads_whole_files(scan: &FileScanConfig) -> bool {
    let mut parts: Vec<_> = files(scan).collect();
    parts.sort_unstable_by_key(|file| file.range());
    let mut reached = HashMap::new();
    let is_seamless = parts.iter().all(|file| {
        let (start, end) = file.range();
        reached.insert(file.path(), end).unwrap_or(0) == start
    });
    is_seamless
        && parts
            .iter()
            .all(|file| reached[file.path()] >= file.object_meta.size)
}

pub(super) fn files(scan: &FileScanConfig) -> impl Iterator<Item = &PartitionedFile> {
    scan.file_groups.iter().flat_map(FileGroup::iter)
}
