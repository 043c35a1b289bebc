//! Which input to index.
//!
//! Polygons are the better side, since points then use the cell grid. But the indexed side must
//! fit in memory, and a column's type does not say what shapes it holds, so size can overrule that.

use std::sync::Arc;

use datafusion::arrow::datatypes::DataType;
use datafusion::common::Result;
use datafusion::datasource::physical_plan::FileScanConfig;
use datafusion::datasource::source::DataSourceExec;
use datafusion::physical_plan::{
    ExecutionPlan, ExecutionPlanProperties, StatisticsArgs, StatisticsContext,
};

use crate::condition::SpatialCondition;
use crate::operand::Operand;

/// This many rows are cheap to index, whatever the other side is.
const FEW_ROWS: usize = 100_000;

/// How many times more rows than the other side the polygons may have, and still be indexed.
const MAX_EXCESS: usize = 2;

/// A guess for files that do not say how many rows they have, such as CSV.
const BYTES_PER_ROW: u64 = 100;

/// Whether to index `right` rather than `left`.
pub(crate) fn should_swap(
    left: &Arc<dyn ExecutionPlan>,
    right: &Arc<dyn ExecutionPlan>,
    condition: &SpatialCondition,
) -> Result<bool> {
    let endless = [left, right].map(|input| input.boundedness().is_unbounded());
    if endless[0] != endless[1] {
        return Ok(endless[0]);
    }
    let left_has_polygons = match (
        is_points(&condition.left, left)?,
        is_points(&condition.right, right)?,
    ) {
        (true, true) => None,
        (false, false) => condition.left_encloses(),
        (_, right_is_points) => Some(right_is_points),
    };
    let (left_rows, right_rows) = (estimate_rows(left)?, estimate_rows(right)?);
    Ok(match left_has_polygons {
        Some(true) => is_too_large(left_rows, right_rows),
        Some(false) => !is_too_large(right_rows, left_rows),
        None => right_rows.unwrap_or(usize::MAX) < left_rows.unwrap_or(usize::MAX),
    })
}

fn is_too_large(rows: Option<usize>, other_rows: Option<usize>) -> bool {
    match (rows, other_rows) {
        (Some(rows), Some(other)) => rows > FEW_ROWS.max(other.saturating_mul(MAX_EXCESS)),
        (None, Some(other)) => other <= FEW_ROWS,
        (_, None) => false,
    }
}

fn is_points(operand: &Operand, input: &Arc<dyn ExecutionPlan>) -> Result<bool> {
    Ok(matches!(
        operand.expr.data_type(&input.schema())?,
        DataType::Struct(_)
    ))
}

/// From statistics, or else from the largest source under `plan`.
fn estimate_rows(plan: &Arc<dyn ExecutionPlan>) -> Result<Option<usize>> {
    let statistics = StatisticsContext::new().compute(plan.as_ref(), &StatisticsArgs::new())?;
    if let Some(&rows) = statistics.num_rows.get_value() {
        return Ok(Some(rows));
    }
    if let Some(source) = plan.downcast_ref::<DataSourceExec>()
        && let Some(scan) = source.data_source().downcast_ref::<FileScanConfig>()
    {
        let files = scan.file_groups.iter().flat_map(|group| group.iter());
        let bytes: u64 = files.map(|file| file.effective_size()).sum();
        return Ok(Some((bytes / BYTES_PER_ROW) as usize));
    }
    let inputs = plan.children().into_iter().map(estimate_rows);
    let inputs: Option<Vec<_>> = inputs.collect::<Result<_>>()?;
    Ok(inputs.and_then(|rows| rows.into_iter().max()))
}
