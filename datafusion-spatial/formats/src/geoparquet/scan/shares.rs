//! Giving the partitions of a scan even shares of a file's row groups.
//!
//! DataFusion cuts a file into equal ranges of bytes, and a range reads the row groups that begin in
//! it. A cut just past the start of one thus deals ten row groups as six and four, and two as two and
//! none. Here each cut moves to the nearest start, unless that is far and the row group is large.
//! Then the cut stays, and the ranges on either side of it share the rows.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use datafusion::common::Result;
use datafusion::config::ConfigOptions;
use datafusion::datasource::listing::PartitionedFile;
use datafusion::datasource::physical_plan::{FileScanConfig, ParquetSource};
use datafusion::physical_optimizer::PhysicalOptimizerRule;
use datafusion::physical_plan::ExecutionPlan;
use parquet::file::metadata::{ParquetMetaData, RowGroupMetaData};

use super::CachedFooter;
use super::rules::{files, is_spatial, reads_whole_files};
use datafusion_spatial_pruning::HintSearch;

/// A smaller row group is read by one thread. Each thread that shares one may fetch all of it.
const LEAST_SHARED_BYTES: i64 = 4 << 20;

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
            let is_cut = || files(scan).any(|file| file.range.is_some());
            (is_spatial(scan, hints) && is_cut() && reads_whole_files(scan))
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
    let bytes = files(&scan)
        .map(|file| file.range().1 - file.range().0)
        .sum::<u64>();
    let most_moved = bytes / scan.file_groups.len() as u64 / 4;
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
                let after = cuts.iter().filter(|cut| **cut > *end).min();
                let before = cuts.iter().filter(|cut| **cut <= *end).max();
                let is_large = after
                    .zip(before)
                    .is_some_and(|(after, before)| after - before >= LEAST_SHARED_BYTES);
                let may_move =
                    |cut: &&i64| *end > 0 && (!is_large || cut.abs_diff(*end) <= most_moved);
                if let Some(&cut) = nearest.filter(may_move) {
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

/// Whether a file's range ends within a large row group, as far as its footer is at hand.
pub(super) fn splits_a_row_group(file: &PartitionedFile) -> bool {
    let footer = file.range.as_ref().and_then(|_| CachedFooter::of(file));
    footer.is_some_and(|footer| {
        (0..footer.num_row_groups())
            .any(|group| share_of(file, &footer, group).is_some_and(|share| share != WHOLE))
    })
}

pub(super) const WHOLE: Range<f64> = 0.0..1.0;

/// The part of a row group's rows that falls to a file's range, as its part of the bytes.
pub(super) fn share_of(
    file: &PartitionedFile,
    footer: &ParquetMetaData,
    group: usize,
) -> Option<Range<f64>> {
    let Some(range) = &file.range else {
        return Some(WHOLE);
    };
    let start = start_of(footer.row_group(group));
    let size =
        (footer.row_group(group).compressed_size()).min(file.object_meta.size as i64 - start);
    if size < LEAST_SHARED_BYTES {
        return range.contains(start).then_some(WHOLE);
    }
    let [from, to] =
        [range.start, range.end].map(|cut| (cut - start).clamp(0, size) as f64 / size as f64);
    (from < to).then_some(from..to)
}

/// The offset by which DataFusion gives a row group to a range.
pub(super) fn start_of(row_group: &RowGroupMetaData) -> i64 {
    row_group.columns().first().map_or(0, |first| {
        (first.dictionary_page_offset()).unwrap_or(first.data_page_offset())
    })
}
