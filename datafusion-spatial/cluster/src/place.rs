//! Which parts of a finished plan go to the cluster.

use datafusion::common::Result;
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode, TreeNodeRecursion};
use datafusion::config::ConfigOptions;
use datafusion::datasource::file_format::parquet::ParquetSink;
use datafusion::datasource::physical_plan::FileScanConfig;
use datafusion::datasource::sink::DataSinkExec;
use datafusion::datasource::source::DataSourceExec;
use datafusion::physical_optimizer::PhysicalOptimizerRule;
use datafusion::physical_plan::scalar_subquery::ScalarSubqueryExec;
use datafusion_spatial_common::change::ChangeSink;
use datafusion_spatial_formats::{csv, geoparquet};

use crate::Plan;
use crate::connect::Scheduler;
use crate::distribute::distribute;
use crate::exec::ClusterExec;

/// The last physical optimizer rule.
#[derive(Debug)]
pub struct Placement(pub Scheduler);

impl PhysicalOptimizerRule for Placement {
    fn optimize(&self, plan: Plan, config: &ConfigOptions) -> Result<Plan> {
        plan.transform_down(|node| {
            // The addresses of a file's rows do not travel.
            let changes_rows = (node.downcast_ref::<DataSinkExec>())
                .is_some_and(|exec| exec.sink().is::<ChangeSink>());
            if node.is::<ClusterExec>()
                || changes_rows
                || !node.exists(|own| Ok(file_scan(own).is_some()))?
            {
                return Ok(Transformed::new(node, false, TreeNodeRecursion::Jump));
            }
            let remote = match node.downcast_ref::<DataSinkExec>() {
                Some(exec) if !exec.sink().is::<ParquetSink>() => geoparquet::remote::pack(exec),
                // Each subquery is a job, whose value then goes into the main plan as a constant.
                _ => (!node.is::<ScalarSubqueryExec>()).then(|| Plan::clone(&node)),
            };
            Ok(match remote {
                Some(remote) => {
                    let exec = ClusterExec::over(
                        self.0.clone(),
                        distribute(with_csv_packed(remote)?, config)?,
                    );
                    Transformed::new(exec, true, TreeNodeRecursion::Jump)
                }
                None => Transformed::no(node),
            })
        })
        .data()
    }

    fn name(&self) -> &str {
        "spatial_cluster"
    }

    fn schema_check(&self) -> bool {
        true
    }
}

fn with_csv_packed(plan: Plan) -> Result<Plan> {
    plan.transform_up(|node| {
        let scan = node.downcast_ref().map(csv::remote::pack).transpose()?;
        Ok(scan
            .flatten()
            .map_or(Transformed::no(node), Transformed::yes))
    })
    .data()
}

pub fn file_scan(plan: &Plan) -> Option<&FileScanConfig> {
    plan.downcast_ref::<DataSourceExec>()?
        .data_source()
        .downcast_ref()
}
