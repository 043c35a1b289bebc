//! What the work that is done once for all partitions starts from.

use std::sync::Arc;

use datafusion::execution::TaskContext;
use datafusion::execution::memory_pool::MemoryLimit;
use datafusion::physical_plan::metrics::ExecutionPlanMetricsSet;
use datafusion::physical_plan::{ExecutionPlan, ExecutionPlanProperties};
use datafusion_spatial_common::JoinMode;
use datafusion_spatial_pruning::ProbeRegion;

use crate::exec::metrics::BuildMetrics;
use crate::plan::JoinPlan;
use crate::plan::condition::PROBE;

pub(crate) struct Build {
    pub inputs: [Arc<dyn ExecutionPlan>; 2],
    pub plan: Arc<JoinPlan>,
    pub mode: JoinMode,
    pub spread: Option<usize>,
    pub probe_region: ProbeRegion,
    pub context: Arc<TaskContext>,
    pub metrics: BuildMetrics,
    pub all_metrics: ExecutionPlanMetricsSet,
}

impl Build {
    pub fn output_partitions(&self) -> usize {
        self.spread.unwrap_or(self.probe_partitions())
    }

    pub fn probe_partitions(&self) -> usize {
        self.inputs[PROBE].output_partitioning().partition_count()
    }

    /// Whether memory may run out, and there is a disk to turn to.
    pub fn can_spill(&self) -> bool {
        let disk = &self.context.runtime_env().disk_manager;
        let has_disk = disk.tmp_files_enabled() && disk.max_temp_directory_size() > 0;
        has_disk
            && !matches!(
                self.context.memory_pool().memory_limit(),
                MemoryLimit::Infinite
            )
    }
}
