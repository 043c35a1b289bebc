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
    /// Pairs that meet the spatial condition, whether or not they pass the rest.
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

/// Shows how evenly a partitioned join has spread its rows, counting those of both sides.
pub(crate) fn record_loads(metrics: &ExecutionPlanMetricsSet, loads: &[usize]) {
    let record = |name, value| {
        let rows = summary(metrics).with_category(MetricCategory::Rows);
        rows.counter(name, 0).add(value);
    };
    record("partitions", loads.len());
    record(
        "max_partition_rows",
        loads.iter().copied().max().unwrap_or(0),
    );
    record(
        "mean_partition_rows",
        loads.iter().sum::<usize>() / loads.len().max(1),
    );
}
