//! One row of `clustering_metrics`.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use datafusion::arrow::array::{
    ArrayRef, Float64Array, Int64Array, Int64Builder, MapBuilder, RecordBatch, StringArray,
};
use datafusion::catalog::Session;
use datafusion::common::Result;
use datafusion::config::ConfigOptions;
use datafusion_spatial_common::SpatialOptions;

use super::{Layout, Load, Overlap, Span, Subject, boxes, ranges};
use datafusion_spatial_formats::geoparquet::parse_size;

/// Up to this depth each has a bucket of its own.
const EXACT_BUCKETS: usize = 16;

/// Even the boxes of files that follow a curve overlap somewhat.
const TOLERABLE_DEPTH: f64 = 3.0;

/// `spatial.target_file_size`, in bytes.
pub fn target_file_size(config: &ConfigOptions) -> Result<u64> {
    parse_size(&SpatialOptions::of(config).target_file_size).map(|bytes| bytes as u64)
}

pub fn is_small(bytes: u64, target: u64) -> bool {
    bytes < target / 4
}

pub struct Metrics {
    subject: String,
    /// Whether the statistics of any file say where it lies.
    pub has_statistics: bool,
    files: usize,
    uniform_files: usize,
    average_overlap: f64,
    average_depth: f64,
    histogram: Option<BTreeMap<usize, i64>>,
    small_files: usize,
    point_query_share: Option<f64>,
    advice: &'static str,
}

impl Layout {
    pub async fn measure(&self, state: &dyn Session, subject: &Subject) -> Result<Metrics> {
        fn says_anything<T>(spans: &[Span<T>]) -> bool {
            spans.iter().any(|span| matches!(span, Span::Known(_)))
                || spans.iter().all(|span| matches!(span, Span::Nothing))
        }
        let sizes: Vec<_> = self.files.iter().map(|own| own.object_meta.size).collect();
        let (has_statistics, overlap) = match self.origin(subject)? {
            Some(origin) => {
                let spans = self.boxes(state, origin).await?;
                (says_anything(&spans), boxes::overlap(&spans, &sizes))
            }
            None => {
                let spans = self.ranges(&subject.to_string())?;
                (says_anything(&spans), ranges::overlap(&spans, &sizes))
            }
        };

        let target = target_file_size(state.config_options())?;
        let small = (self.files.iter()).filter(|file| is_small(file.object_meta.size, target));
        let small_files = small.clone().count();
        let mergeable = small_files - distinct(small.map(|file| &file.partition_values));
        let typical = typical_load(&overlap, &sizes);
        let partitions = distinct(self.files.iter().map(|file| &file.partition_values));
        // No sort brings the files of different partitions apart.
        let [depth, files] = [typical.mixed_files, overlap.files.len() as f64]
            .map(|count| count / partitions.max(1) as f64);
        let advice = if depth > TOLERABLE_DEPTH || (files >= 2.0 && depth > 0.95 * files) {
            "recluster"
        } else if mergeable > 0 && 2 * small_files >= self.files.len() {
            "compact"
        } else {
            "fine"
        };

        let has_values = !overlap.files.is_empty();
        let or_minus_one = |average: f64| if has_values { average } else { -1.0 };
        let neighbours: usize = overlap.files.iter().map(|own| own.neighbours).sum();
        let bytes = sizes.iter().sum::<u64>().max(1) as f64;
        Ok(Metrics {
            subject: subject.to_string(),
            has_statistics,
            files: self.files.len(),
            uniform_files: overlap.files.iter().filter(|own| own.is_uniform).count(),
            average_overlap: or_minus_one(neighbours as f64 / overlap.files.len() as f64),
            average_depth: or_minus_one(overlap.average_depth),
            histogram: has_values.then(|| histogram(&overlap)),
            small_files,
            point_query_share: has_values.then(|| (typical.bytes / bytes).min(1.0)),
            advice,
        })
    }
}

fn distinct<T: Eq + std::hash::Hash>(values: impl Iterator<Item = T>) -> usize {
    values.collect::<HashSet<_>>().len()
}

/// Queries go where the data is, so each file counts by its size.
fn typical_load(overlap: &Overlap, sizes: &[u64]) -> Load {
    let total: u64 = overlap.files.iter().map(|own| sizes[own.file]).sum();
    let mut typical = Load::default();
    for own in &overlap.files {
        typical.add(&own.typical, sizes[own.file] as f64 / total.max(1) as f64);
    }
    typical
}

/// It has every bucket up to 16, and up to the greatest that is not empty.
fn histogram(overlap: &Overlap) -> BTreeMap<usize, i64> {
    let bucket = |depth: usize| match depth {
        ..=EXACT_BUCKETS => depth,
        _ => 1 << depth.ilog2(),
    };
    let deepest = overlap.files.iter().map(|own| own.greatest).max();
    let depths = 1..=deepest.unwrap_or(0).max(EXACT_BUCKETS);
    let mut histogram = BTreeMap::new();
    histogram.extend(depths.map(|depth| (bucket(depth), 0)));
    for own in &overlap.files {
        *histogram.entry(bucket(own.greatest)).or_default() += 1;
    }
    histogram
}

impl Metrics {
    pub fn to_batch(rows: &[Self]) -> Result<RecordBatch> {
        let texts = |of: fn(&Self) -> &str| -> ArrayRef {
            Arc::new(StringArray::from_iter_values(rows.iter().map(of)))
        };
        let counts = |of: fn(&Self) -> usize| -> ArrayRef {
            Arc::new(Int64Array::from_iter(rows.iter().map(|row| of(row) as i64)))
        };
        let numbers = |of: fn(&Self) -> Option<f64>| -> ArrayRef {
            Arc::new(Float64Array::from_iter(rows.iter().map(of)))
        };
        let mut histograms = MapBuilder::new(None, Int64Builder::new(), Int64Builder::new());
        for row in rows {
            for (&bucket, &files) in row.histogram.iter().flatten() {
                histograms.keys().append_value(bucket as i64);
                histograms.values().append_value(files);
            }
            histograms.append(row.histogram.is_some())?;
        }
        let columns = [
            ("column", texts(|row| &row.subject)),
            ("total_file_count", counts(|row| row.files)),
            ("total_uniform_file_count", counts(|row| row.uniform_files)),
            ("average_overlap", numbers(|row| Some(row.average_overlap))),
            (
                "average_overlap_depth",
                numbers(|row| Some(row.average_depth)),
            ),
            ("file_depth_histogram", Arc::new(histograms.finish())),
            ("small_file_count", counts(|row| row.small_files)),
            ("point_query_share", numbers(|row| row.point_query_share)),
            ("advice", texts(|row| row.advice)),
        ];
        let columns = columns.map(|(name, values)| (name, values, true));
        Ok(RecordBatch::try_from_iter_with_nullable(columns)?)
    }
}
