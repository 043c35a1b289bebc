//! Giving the partitions of a scan even shares of a file's row groups.
//!
//! DataFusion cuts a file into equal ranges of bytes, and a range reads the row groups that begin in
//! it. A cut just past the start of one thus deals ten row groups as six and four, and two as two and
//! none. Here each cut moves to the nearest start.

use std::collections::HashMap;
use std::sync::Arc;

use datafusion::common::Result;
use datafusion::config::ConfigOptions;
use datafusion::datasource::listing::PartitionedFile;
use datafusion::datasource::physical_plan::{FileScanConfig, ParquetSource};
use datafusion::physical_optimizer::PhysicalOptimizerRule;
use datafusion::physical_plan::ExecutionPlan;
use datafusion_spatial_types::SpatialType;
use parquet::file::metadata::RowGroupMetaData;

use super::CachedFooter;
use super::rules::{files, reads_whole_files};
use datafusion_spatial_pruning::{Hint, HintSearch};

/// Leaves alone a scan that has neither a spatial column nor a spatial condition.
#[derive(Debug)]
pub struct EvenShares(pub HintSearch);

impl PhysicalOptimizerRule for EvenShares {
    fn optimize(
        &self,
        plan: Arc<dyn ExecutionPlan>,
        config: &ConfigOptions,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        self.0.with_hints(plan, config, |exec, hints| {
            let (scan, _) = exec.downcast_to_file_source::<ParquetSource>()?;
            let mut columns = scan.file_schema().fields().iter();
            let is_spatial = columns.any(|column| SpatialType::is_spatial(column))
                || hints.iter().any(Hint::is_spatial);
            let is_cut = || files(scan).any(|file| file.range.is_some());
            (is_spatial && is_cut() && reads_whole_files(scan))
                .then(|| exec.clone().with_data_source(Arc::new(recut(scan))))
        })
    }

    fn name(&self) -> &str {
        "spatial_even_shares"
    }

    fn schema_check(&self) -> bool {
        true
    }
}

fn recut(scan: &FileScanConfig) -> FileScanConfig {
    let mut scan = scan.clone();
    // The cache may drop a footer at any time, and both sides of a cut must move alike.
    let mut cuts_of_file = HashMap::new();
    for group in &mut scan.file_groups {
        for index in 0..group.len() {
            let file = &mut group[index];
            let Some(mut range) = file.range.clone() else {
                continue;
            };
            let cuts = cuts_of_file
                .entry(file.path().clone())
                .or_insert_with(|| possible_cuts(file));
            for end in [&mut range.start, &mut range.end] {
                let nearest = cuts.iter().min_by_key(|cut| cut.abs_diff(*end));
                if let Some(&cut) = nearest.filter(|_| *end > 0) {
                    *end = cut;
                }
            }
            file.range = Some(range);
        }
    }
    scan
}

/// The starts of the row groups, and the end of the file. None if the footer is not at hand.
fn possible_cuts(file: &PartitionedFile) -> Vec<i64> {
    let Some(footer) = CachedFooter::of(file) else {
        return Vec::new();
    };
    let size = file.object_meta.size as i64;
    let starts = footer.row_groups().iter().map(start_of);
    (starts.filter(|start| (1..size).contains(start)))
        .chain([size])
        .collect()
}

/// The offset by which DataFusion gives a row group to a range.
pub(super) fn start_of(row_group: &RowGroupMetaData) -> i64 {
    row_group.columns().first().map_or(0, |first| {
        (first.dictionary_page_offset()).unwrap_or(first.data_page_offset())
    })
}
