//! The physical optimizer rules of indexes.

use std::sync::Arc;

use datafusion::common::Result;
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode};
use datafusion::config::ConfigOptions;
use datafusion::datasource::physical_plan::FileScanConfig;
use datafusion::datasource::source::DataSourceExec;
use datafusion::physical_optimizer::PhysicalOptimizerRule;
use datafusion::physical_plan::ExecutionPlan;
use datafusion_spatial_common::explain_note::NoteExec;
use datafusion_spatial_pruning::HintSearch;

use super::choice::{Verdict, choose};
use super::offers::files;
use super::order::Needs;

/// Puts an index in place of each scan that it helps.
#[derive(Debug)]
pub struct ChooseIndexes(pub HintSearch);

impl PhysicalOptimizerRule for ChooseIndexes {
    fn optimize(
        &self,
        plan: Arc<dyn ExecutionPlan>,
        config: &ConfigOptions,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let needs = Needs::of(&plan);
        self.0.replace_scans(plan, config, |exec, hints| {
            file_scan(exec).map_or(Ok(None), |scan| choose(scan, hints, needs.at(exec), config))
        })
    }

    fn name(&self) -> &str {
        "spatial_index_choice"
    }

    fn schema_check(&self) -> bool {
        true
    }
}

/// Says in EXPLAIN which index a scan reads, or why it reads none.
#[derive(Debug)]
pub struct IndexNotes;

impl PhysicalOptimizerRule for IndexNotes {
    fn optimize(
        &self,
        plan: Arc<dyn ExecutionPlan>,
        _: &ConfigOptions,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        (plan.transform_up(|node| {
            Ok(match note(&node) {
                Some(note) => Transformed::yes(Arc::new(note) as _),
                None => Transformed::no(node),
            })
        }))
        .data()
    }

    fn name(&self) -> &str {
        "spatial_index_notes"
    }

    fn schema_check(&self) -> bool {
        true
    }
}

fn file_scan(exec: &DataSourceExec) -> Option<&FileScanConfig> {
    exec.data_source().downcast_ref()
}

fn note(node: &Arc<dyn ExecutionPlan>) -> Option<NoteExec> {
    let first = files(file_scan(node.downcast_ref()?)?).next()?;
    let note = |name, facts| NoteExec::new(name, facts, Arc::clone(node));
    Some(match first.extension()? {
        Verdict::Unused(reason) => note("NoIndexExec", vec![("reason", reason.clone())]),
        Verdict::Used { facts, lease } => {
            note("IndexScanExec", facts.clone()).with_watcher(Arc::clone(lease) as _)
        }
    })
}
