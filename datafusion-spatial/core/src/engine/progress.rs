//! How far the running query has come.

use std::sync::{Arc, Mutex, PoisonError, Weak};

use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::physical_plan::ExecutionPlan;

/// The last plan that was started, for as long as its rows are wanted.
#[derive(Debug, Default)]
pub struct Running(Mutex<Option<Weak<dyn ExecutionPlan>>>);

impl Running {
    pub fn start(&self, plan: &Arc<dyn ExecutionPlan>) {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = Some(Arc::downgrade(plan));
    }

    /// Of all its sources together.
    pub fn rows_read(&self) -> Option<usize> {
        let plan = (self.0.lock().unwrap_or_else(PoisonError::into_inner))
            .as_ref()?
            .upgrade()?;
        let mut rows = 0;
        let visited = plan.apply(|node| {
            let metrics = node.children().is_empty().then(|| node.metrics()).flatten();
            rows += metrics.and_then(|own| own.output_rows()).unwrap_or(0);
            Ok(TreeNodeRecursion::Continue)
        });
        visited.ok().map(|_| rows)
    }
}
