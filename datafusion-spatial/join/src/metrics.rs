//! What EXPLAIN ANALYZE shows.

use datafusion::physical_plan::metrics::{
    BaselineMetrics, Count, ExecutionPlanMetricsSet, Gauge, MetricBuilder, MetricCategory,
    MetricType, Time,
};

fn summary(metrics: &ExecutionPlanMetricsSet) -> MetricBuilder<'_> {
    MetricBuilder::new(metrics).with_type(MetricType::Summary)
}

/// Recorded once, for all partitions.
#[derive(Clone)]
pub(crate) struct BuildMetrics {
    /// Parsing, preparing and sorting the indexed side, summed over threads; not reading it.
    pub build_time: Time,
    pub indexed_rows: Count,
    pub index_bytes: Gauge,
    pub grid_bytes: Gauge,
}

impl BuildMetrics {
    pub fn new(metrics: &ExecutionPlanMetricsSet, partition: usize) -> Self {
        let bytes = |name| summary(metrics).peak_memory_usage(name, partition);
        let rows = summary(metrics).with_category(MetricCategory::Rows);
        Self {
            build_time: summary(metrics).subset_time("build_time", partition),
            indexed_rows: rows.counter("indexed_rows", partition),
            index_bytes: bytes("index_bytes"),
            grid_bytes: bytes("grid_bytes"),
        }
    }
}

pub(crate) struct ProbeMetrics {
    pub baseline: BaselineMetrics,
    pub probe_rows: Count,
    pub candidates: Count,
    pub exact_tests: Count,
    /// Pairs that meet the spatial condition, before the residual filter.
    pub matches: Count,
}

impl ProbeMetrics {
    pub fn new(metrics: &ExecutionPlanMetricsSet, partition: usize) -> Self {
        let rows = |name| {
            summary(metrics)
                .with_category(MetricCategory::Rows)
                .counter(name, partition)
        };
        Self {
            baseline: BaselineMetrics::new(metrics, partition),
            probe_rows: rows("probe_rows"),
            candidates: rows("candidates"),
            exact_tests: rows("exact_tests"),
            matches: rows("matches"),
        }
    }
}
