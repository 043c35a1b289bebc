//! Telling EXPLAIN what the optimizer decided, such as why a join on shapes has no index.

use std::fmt;
use std::sync::Arc;

use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::common::{Result, Statistics, internal_err};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::PhysicalExpr;
use datafusion::physical_plan::execution_plan::CardinalityEffect;
use datafusion::physical_plan::{
    ChildStats, DisplayAs, DisplayFormatType, ExecutionPlan, PlanProperties, StatisticsArgs,
};

/// Sees the rows that pass a note, and may end them with an error. A cluster runs without it.
pub trait Watcher: fmt::Debug + Send + Sync {
    fn watch(
        self: Arc<Self>,
        input: SendableRecordBatchStream,
        context: &TaskContext,
    ) -> SendableRecordBatchStream;
}

/// Stands above the operator that it speaks of, and passes its rows on untouched.
#[derive(Debug)]
pub struct NoteExec {
    name: &'static str,
    facts: Vec<(&'static str, String)>,
    input: Arc<dyn ExecutionPlan>,
    watcher: Option<Arc<dyn Watcher>>,
}

impl NoteExec {
    pub fn new(
        name: &'static str,
        facts: Vec<(&'static str, String)>,
        input: Arc<dyn ExecutionPlan>,
    ) -> Self {
        Self {
            name,
            facts,
            input,
            watcher: None,
        }
    }

    #[must_use]
    pub fn with_watcher(mut self, watcher: Arc<dyn Watcher>) -> Self {
        self.watcher = Some(watcher);
        self
    }
}

impl DisplayAs for NoteExec {
    fn fmt_as(&self, format: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        let facts = self.facts.iter().map(|(key, text)| format!("{key}={text}"));
        let facts: Vec<_> = facts.collect();
        match format {
            DisplayFormatType::TreeRender => writeln!(f, "{}", facts.join("\n")),
            _ => write!(f, "{}: {}", self.name, facts.join(", ")),
        }
    }
}

impl ExecutionPlan for NoteExec {
    fn name(&self) -> &str {
        self.name
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        self.input.properties()
    }

    fn children(&self) -> Vec<&Arc<dyn ExecutionPlan>> {
        vec![&self.input]
    }

    fn maintains_input_order(&self) -> Vec<bool> {
        vec![true]
    }

    fn benefits_from_input_partitioning(&self) -> Vec<bool> {
        vec![false]
    }

    fn cardinality_effect(&self) -> CardinalityEffect {
        CardinalityEffect::Equal
    }

    fn apply_expressions(
        &self,
        _: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        Ok(TreeNodeRecursion::Continue)
    }

    fn with_new_children(
        self: Arc<Self>,
        children: Vec<Arc<dyn ExecutionPlan>>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let Ok([input]) = <[_; 1]>::try_from(children) else {
            return internal_err!("{} has one input", self.name);
        };
        Ok(Arc::new(Self {
            watcher: self.watcher.clone(),
            ..Self::new(self.name, self.facts.clone(), input)
        }))
    }

    fn execute(
        &self,
        partition: usize,
        context: Arc<TaskContext>,
    ) -> Result<SendableRecordBatchStream> {
        let rows = self.input.execute(partition, Arc::clone(&context))?;
        Ok(match &self.watcher {
            Some(watcher) => Arc::clone(watcher).watch(rows, &context),
            None => rows,
        })
    }

    fn child_stats_requests(&self, partition: Option<usize>) -> Vec<ChildStats> {
        vec![ChildStats::At(partition)]
    }

    fn statistics_from_inputs(
        &self,
        inputs: &[Arc<Statistics>],
        _: &StatisticsArgs,
    ) -> Result<Arc<Statistics>> {
        Ok(Arc::clone(&inputs[0]))
    }
}
