//! What EXPLAIN ANALYZE shows of pruning.

use datafusion::physical_plan::metrics::{
    ExecutionPlanMetricsSet, MetricBuilder, MetricType, PruningMetrics,
};

pub struct ScanMetrics {
    pub files: PruningMetrics,
    pub row_groups: PruningMetrics,
    /// Of the row groups that were not skipped whole.
    pub pages: PruningMetrics,
    /// Only those whose own box was tested.
    pub rows: PruningMetrics,
}

impl ScanMetrics {
    pub fn new(set: &ExecutionPlanMetricsSet, partition: usize) -> Self {
        let metric = |name: &'static str| {
            MetricBuilder::new(set)
                .with_type(MetricType::Summary)
                .pruning_metrics(name, partition)
        };
        Self {
            files: metric("spatial_files"),
            row_groups: metric("spatial_row_groups"),
            pages: metric("spatial_pages"),
            rows: metric("spatial_rows"),
        }
    }
}

/// Counts one thing as read or skipped, and gives the verdict back.
pub fn tally(metric: &PruningMetrics, is_read: bool) -> bool {
    if is_read {
        metric.add_matched(1);
    } else {
        metric.add_pruned(1);
    }
    is_read
}
