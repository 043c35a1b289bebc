//! The physical optimizer rules of indexes.

use std::sync::Arc;

use datafusion::common::Result;
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode};
use datafusion::config::ConfigOptions;
use datafusion::datasource::physical_plan::FileScanConfig;
use datafusion::datasource::source::DataSourceExec;
use datafusion::execution::SessionStateBuilder;
use datafusion::physical_optimizer::PhysicalOptimizerRule;
use datafusion::physical_optimizer::filter_pushdown::FilterPushdown;
use datafusion::physical_optimizer::sanity_checker::SanityCheckPlan;
use datafusion::physical_plan::ExecutionPlan;
use datafusion_spatial_join::NoteExec;
use datafusion_spatial_storage::pruning::replace_scans;

use super::choice::{Verdict, choose};
use super::offers::files;

/// Adds the rules to the host's own. A second call changes nothing.
pub(crate) fn install(builder: &mut SessionStateBuilder) {
    let rules = &mut builder.physical_optimizers().get_or_insert_default().rules;
    let position = |name: &str| rules.iter().position(|rule| rule.name() == name);
    let places =
        position(FilterPushdown::new().name()).zip(position(SanityCheckPlan::new().name()));
    if let (None, Some((early, last))) = (position(Indexes::Choice.name()), places) {
        rules.insert(last, Arc::new(Indexes::Notes));
        rules.insert(early, Arc::new(Indexes::Choice));
    }
}

#[derive(Debug)]
enum Indexes {
    /// Runs when the joins are settled, but nothing is pushed into scans or built on their order.
    Choice,
    /// Runs last, so that its operators are in no other rule's way.
    Notes,
}

impl PhysicalOptimizerRule for Indexes {
    fn optimize(
        &self,
        plan: Arc<dyn ExecutionPlan>,
        config: &ConfigOptions,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        match self {
            Self::Choice => replace_scans(plan, config, |exec, hints| {
                file_scan(exec).map_or(Ok(None), |scan| choose(scan, hints, config))
            }),
            Self::Notes => (plan.transform_up(|node| {
                Ok(match note(&node) {
                    Some(note) => Transformed::yes(Arc::new(note) as _),
                    None => Transformed::no(node),
                })
            }))
            .data(),
        }
    }

    fn name(&self) -> &str {
        match self {
            Self::Choice => "spatial_index_choice",
            Self::Notes => "spatial_index_notes",
        }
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
    let (name, facts) = match first.extension()? {
        Verdict::Unused(reason) => ("NoIndexExec", vec![("reason", reason.clone())]),
        Verdict::Used {
            index,
            fresh_files,
            stale_files,
        } => {
            let facts = vec![
                ("index", index.clone()),
                ("fresh_files", fresh_files.to_string()),
                ("stale_files", stale_files.to_string()),
            ];
            ("IndexScanExec", facts)
        }
    };
    Some(NoteExec::new(name, facts, Arc::clone(node)))
}
