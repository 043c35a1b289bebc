//! The stages of a job that has run, as operators for EXPLAIN ANALYZE to show.

use std::fmt;
use std::iter::Peekable;
use std::sync::Arc;

use ballista_core::serde::protobuf::{JobStageMetrics, OperatorMetricsSet, OperatorWithMetrics};
use datafusion::arrow::datatypes::Schema;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::common::{Result, internal_err};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::{EquivalenceProperties, PhysicalExpr};
use datafusion::physical_plan::metrics::{Metric, MetricType, MetricsSet};
use datafusion::physical_plan::{DisplayAs, DisplayFormatType, ExecutionPlan, PlanProperties};

use crate::Plan;
use crate::operator::properties;

pub fn of_stage(stage: JobStageMetrics, purpose: &str) -> Plan {
    let text = format!(
        "Stage {} of the {purpose}: partitions={}",
        stage.stage_id, stage.partitions
    );
    let inputs = at_depth(&mut stage.operators.into_iter().peekable(), 0);
    Report::plan("Stage".to_owned(), text, MetricsSet::new(), inputs)
}

/// The operators are listed from the top down.
fn at_depth(
    operators: &mut Peekable<impl Iterator<Item = OperatorWithMetrics>>,
    depth: u32,
) -> Vec<Plan> {
    let mut found = Vec::new();
    while let Some(own) = operators.next_if(|own| own.depth >= depth) {
        let inputs = at_depth(operators, own.depth + 1);
        let all: MetricsSet = TryInto::try_into(OperatorMetricsSet {
            metrics: own.metrics,
        })
        .unwrap_or_default();
        let mut metrics = MetricsSet::new();
        // Whether a metric is for developers does not travel.
        for metric in all.iter() {
            metrics.push(Arc::new(
                Metric::new(metric.value().clone(), None).with_type(MetricType::Summary),
            ));
        }
        found.push(Report::plan(
            own.operator_type,
            own.operator_desc,
            metrics,
            inputs,
        ));
    }
    found
}

#[derive(Debug)]
struct Report {
    name: String,
    text: String,
    metrics: MetricsSet,
    inputs: Vec<Plan>,
    properties: Arc<PlanProperties>,
}

impl Report {
    fn plan(name: String, text: String, metrics: MetricsSet, inputs: Vec<Plan>) -> Plan {
        let properties = properties(EquivalenceProperties::new(Arc::new(Schema::empty())), 1);
        Arc::new(Self {
            name,
            text,
            metrics,
            inputs,
            properties,
        })
    }
}

impl DisplayAs for Report {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.text.trim_end())
    }
}

impl ExecutionPlan for Report {
    fn name(&self) -> &str {
        &self.name
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        &self.properties
    }

    fn children(&self) -> Vec<&Plan> {
        self.inputs.iter().collect()
    }

    fn apply_expressions(
        &self,
        _: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        Ok(TreeNodeRecursion::Continue)
    }

    fn with_new_children(self: Arc<Self>, _: Vec<Plan>) -> Result<Plan> {
        Ok(self)
    }

    fn execute(&self, _: usize, _: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        internal_err!("the report of a stage cannot be run")
    }

    fn metrics(&self) -> Option<MetricsSet> {
        Some(self.metrics.clone())
    }
}
