//! The order of a source on a cluster, where a task does not know which partition it reads.

use std::sync::Arc;

use datafusion::common::Result;
use datafusion::datasource::memory::MemorySourceConfig;
use datafusion::datasource::source::DataSourceExec;
use datafusion::functions_window::row_number::row_number_udwf;
use datafusion::logical_expr::{Operator, WindowFrame};
use datafusion::physical_expr::expressions::{BinaryExpr, Column, lit};
use datafusion::physical_plan::coalesce_partitions::CoalescePartitionsExec;
use datafusion::physical_plan::coop::CooperativeExec;
use datafusion::physical_plan::projection::{ProjectionExec, ProjectionExpr};
use datafusion::physical_plan::union::UnionExec;
use datafusion::physical_plan::windows::{BoundedWindowAggExec, create_window_expr};
use datafusion::physical_plan::{ExecutionPlan, ExecutionPlanProperties, InputOrderMode};
pub use datafusion_spatial_common::position::PositionExec;
use datafusion_spatial_common::position::first_position;

use crate::Plan;
use crate::place::file_scan;

/// A [`PositionExec`] as a union of its partitions, each of which counts from a constant.
pub fn by_windows(exec: &PositionExec) -> Result<Plan> {
    let schema = exec.schema();
    let (last, names) = (
        schema.fields().len() - 1,
        schema.fields().iter().map(|own| own.name()),
    );
    let count_from = |(partition, input): (usize, Plan)| -> Result<Plan> {
        let count = create_window_expr(
            &row_number_udwf().into(),
            schema.field(last).name().clone(),
            &[],
            &[],
            &[],
            Arc::new(WindowFrame::new(None)),
            input.schema(),
            false,
            false,
            None,
        )?;
        let counted =
            BoundedWindowAggExec::try_new(vec![count], input, InputOrderMode::Sorted, false)?;
        let mut exprs: Vec<_> = (names.clone().enumerate())
            .map(|(index, name)| ProjectionExpr::new(Arc::new(Column::new(name, index)), name))
            .collect();
        let count = Arc::clone(&exprs[last].expr);
        exprs[last].expr = Arc::new(BinaryExpr::new(
            count,
            Operator::Plus,
            lit(first_position(partition)),
        ));
        Ok(Arc::new(ProjectionExec::try_new(exprs, Arc::new(counted))?))
    };
    let parts = partitions(exec.input())?.into_iter().enumerate();
    UnionExec::try_new(parts.map(count_from).collect::<Result<_>>()?)
}

fn partitions(input: &Plan) -> Result<Vec<Plan>> {
    if input.output_partitioning().partition_count() == 1 {
        return Ok(vec![Plan::clone(input)]);
    }
    if input.is::<CooperativeExec>() {
        return partitions(input.children()[0]);
    }
    if let Some(scan) = file_scan(input) {
        let parts = scan.file_groups.iter().map(|group| {
            let mut part = scan.clone();
            part.file_groups = vec![group.clone()];
            DataSourceExec::from_data_source(part) as Plan
        });
        return Ok(parts.collect());
    }
    let source = input
        .downcast_ref::<DataSourceExec>()
        .map(DataSourceExec::data_source);
    if let Some(table) = source.and_then(|own| own.downcast_ref::<MemorySourceConfig>()) {
        let parts = table.partitions().chunks(1).map(|part| {
            Ok(MemorySourceConfig::try_new_exec(
                part,
                table.original_schema(),
                table.projection().clone(),
            )? as Plan)
        });
        return parts.collect();
    }
    // The items of lists, which only need to keep their order within each row.
    Ok(vec![Arc::new(CoalescePartitionsExec::new(Plan::clone(
        input,
    )))])
}
