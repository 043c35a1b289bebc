//! Making DataFusion's joins and writers stop when they are cancelled.
//!
//! DataFusion yields only where rows are read, and only after many batches. A join can work for hours
//! on one of them, and a writer has to stop in time to remove its files.

use std::fmt;
use std::sync::Arc;

use async_trait::async_trait;
use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::datatypes::{FieldRef, Schema};
use datafusion::catalog::Session;
use datafusion::common::Result;
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode};
use datafusion::datasource::sink::DataSinkExec;
use datafusion::execution::context::QueryPlanner;
use datafusion::logical_expr::{ColumnarValue, LogicalPlan};
use datafusion::physical_expr::expressions::Column;
use datafusion::physical_expr::{PhysicalExpr, PhysicalExprRef};
use datafusion::physical_plan::coop::CooperativeExec;
use datafusion::physical_plan::joins::utils::JoinFilter;
use datafusion::physical_plan::joins::{
    CrossJoinExec, HashJoinExec, NestedLoopJoinExec, NestedLoopJoinExecBuilder,
};
use datafusion::physical_plan::projection::ProjectionExec;
use datafusion::physical_plan::{ChildrenPropertiesMode, ExecutionPlan, ReplaceChildrenOptions};
use datafusion::physical_planner::{DefaultPhysicalPlanner, PhysicalPlanner};
use datafusion_spatial_geometry::cancel::checkpoint;

type Plan = Arc<dyn ExecutionPlan>;

/// It works on the finished plan, so no optimizer rule sees what it adds.
#[derive(Debug)]
pub struct StoppablePlans;

#[async_trait]
impl QueryPlanner for StoppablePlans {
    async fn create_physical_plan(
        &self,
        plan: &LogicalPlan,
        session: &dyn Session,
    ) -> Result<Plan> {
        let planner = DefaultPhysicalPlanner::default();
        let plan = planner.create_physical_plan(plan, session).await?;
        plan.transform_up(stoppable).data()
    }
}

/// A join with a filter may give no rows, so the filter is the place to stop. Any other gives many.
fn stoppable(node: Plan) -> Result<Transformed<Plan>> {
    let (hash, nested) = (
        node.downcast_ref::<HashJoinExec>(),
        node.downcast_ref::<NestedLoopJoinExec>(),
    );
    Ok(Transformed::yes(
        if let Some(join) = hash
            && let Some(filter) = join.filter()
        {
            (join.builder().with_filter(Some(checked(filter)))).build_exec()?
        } else if let Some(join) = nested
            && let Some(filter) = join.filter()
        {
            let builder = NestedLoopJoinExecBuilder::from(join);
            Arc::new(builder.with_filter(Some(checked(filter))).build()?)
        } else if node.is::<DataSinkExec>() {
            let rows = checked_rows(Arc::clone(node.children()[0]))?;
            node.replace_children(
                vec![rows],
                ReplaceChildrenOptions::new(ChildrenPropertiesMode::Recompute),
            )?
        } else if hash.is_some() || nested.is_some() || node.is::<CrossJoinExec>() {
            Arc::new(CooperativeExec::new(node))
        } else {
            return Ok(Transformed::no(node));
        },
    ))
}

fn checked_rows(input: Plan) -> Result<Plan> {
    let schema = input.schema();
    let columns = schema.fields().iter().enumerate().map(|(index, field)| {
        let column = Checked([Arc::new(Column::new(field.name(), index))]);
        (Arc::new(column) as PhysicalExprRef, field.name().clone())
    });
    Ok(Arc::new(ProjectionExec::try_new(columns, input)?))
}

fn checked(filter: &JoinFilter) -> JoinFilter {
    JoinFilter::new(
        Arc::new(Checked([Arc::clone(filter.expression())])),
        filter.column_indices().to_vec(),
        Arc::clone(filter.schema()),
    )
}

/// An expression with a checkpoint before each batch. It prints as the one inside.
#[derive(Debug, PartialEq, Eq, Hash)]
struct Checked([PhysicalExprRef; 1]);

impl fmt::Display for Checked {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.0[0], f)
    }
}

impl PhysicalExpr for Checked {
    fn evaluate(&self, batch: &RecordBatch) -> Result<ColumnarValue> {
        checkpoint();
        self.0[0].evaluate(batch)
    }

    fn return_field(&self, schema: &Schema) -> Result<FieldRef> {
        self.0[0].return_field(schema)
    }

    fn children(&self) -> Vec<&PhysicalExprRef> {
        self.0.iter().collect()
    }

    fn with_new_children(
        self: Arc<Self>,
        mut children: Vec<PhysicalExprRef>,
    ) -> Result<PhysicalExprRef> {
        Ok(Arc::new(Self([children.swap_remove(0)])))
    }

    fn fmt_sql(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0[0].fmt_sql(f)
    }
}
