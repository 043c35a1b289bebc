//! What the inputs' statistics decide: which to index, and whether a key makes an index needless.
//!
//! Polygons are the better side, since points then use the cell grid. But the indexed side must
//! fit in memory, and a column's type does not say what shapes it holds, so size can overrule that.

use std::sync::Arc;

use datafusion::arrow::datatypes::DataType;
use datafusion::common::{JoinType, Result};
use datafusion::config::ConfigOptions;
use datafusion::datasource::physical_plan::FileScanConfig;
use datafusion::datasource::source::DataSourceExec;
use datafusion::physical_expr::PhysicalExpr;
use datafusion::physical_expr::expressions::{CastExpr, Column};
use datafusion::physical_plan::{
    ExecutionPlan, ExecutionPlanProperties, StatisticsArgs, StatisticsContext,
};

use super::stock_join::StockJoin;
use crate::exec::probe_slices::MIN_SLICE_ROWS;
use crate::plan::condition::{INDEXED, PROBE, SpatialCondition};
use crate::plan::operand::Operand;

/// This many rows are cheap to index, whatever the other side is.
const FEW_ROWS: usize = 100_000;

/// How many times more rows than the other side the polygons may have, and still be indexed.
const MAX_EXCESS: usize = 2;

/// A guess for files that do not say how many rows they have, such as CSV.
const BYTES_PER_ROW: u64 = 100;

/// A key is selective if no more rows than this share one of its values.
const MAX_ROWS_PER_KEY: usize = 4;

/// Whether statistics show that `key` leaves only a few rows of `input` to test.
pub(crate) fn is_selective(
    key: &Arc<dyn PhysicalExpr>,
    input: &Arc<dyn ExecutionPlan>,
) -> Result<bool> {
    let key = key.downcast_ref::<CastExpr>().map_or(key, CastExpr::expr);
    let Some(column) = key.downcast_ref::<Column>() else {
        return Ok(false);
    };
    let statistics = StatisticsContext::new().compute(input.as_ref(), &StatisticsArgs::new())?;
    let (Some(&rows), Some(own)) = (
        statistics.num_rows.get_value(),
        statistics.column_statistics.get(column.index()),
    ) else {
        return Ok(false);
    };
    // About as many whole numbers as rows are an id. A far wider range may hold a few sparse codes.
    let dense_range = || {
        let (min, max) = (own.min_value.get_value()?, own.max_value.get_value()?);
        let range = max.distance(min).filter(|_| min.data_type().is_integer())?;
        (range <= rows.saturating_mul(MAX_ROWS_PER_KEY)).then_some(range + 1)
    };
    let distinct = own.distinct_count.get_value().copied().or_else(dense_range);
    Ok(distinct.is_some_and(|distinct| distinct.saturating_mul(MAX_ROWS_PER_KEY) >= rows))
}

/// Whether to index `right` rather than `left`.
pub(crate) fn should_swap(stock: &StockJoin, condition: &SpatialCondition) -> Result<bool> {
    use JoinType::{LeftAnti, LeftMark, LeftSemi, RightAnti, RightMark, RightSemi};
    let StockJoin { left, right, .. } = stock;
    let endless = [left, right].map(|input| input.boundedness().is_unbounded());
    if endless[0] != endless[1] {
        return Ok(endless[0]);
    }
    let term = &condition.terms[0];
    let left_has_polygons = match (
        is_points(&term.operands[INDEXED], left)?,
        is_points(&term.operands[PROBE], right)?,
    ) {
        (true, true) => None,
        (false, false) => term.enclosing_side().map(|side| side == INDEXED),
        (_, right_is_points) => Some(right_is_points),
    };
    let (left_rows, right_rows) = (estimate_rows(left)?, estimate_rows(right)?);
    // A probe row of EXISTS stops at its first match, but an indexed row meets all of them.
    let are_many = left_rows.min(right_rows) > Some(FEW_ROWS);
    let left_is_better = left_has_polygons.or(match stock.join_type {
        LeftSemi | LeftAnti | LeftMark if are_many => Some(false),
        RightSemi | RightAnti | RightMark if are_many => Some(true),
        _ => None,
    });
    Ok(match left_is_better {
        Some(true) => is_too_large(left_rows, right_rows),
        Some(false) => !is_too_large(right_rows, left_rows),
        None => right_rows.unwrap_or(usize::MAX) < left_rows.unwrap_or(usize::MAX),
    })
}

/// The number of threads to [spread](crate::exec::probe_slices) the probe side over, if it may be costly
/// shapes in too few batches to give each thread one.
pub(crate) fn spread(
    probe: &Arc<dyn ExecutionPlan>,
    condition: &SpatialCondition,
    config: &ConfigOptions,
) -> Result<Option<usize>> {
    let threads = config.execution.target_partitions;
    if threads < 2
        || probe.boundedness().is_unbounded()
        || is_points(&condition.terms[0].operands[PROBE], probe)?
    {
        return Ok(None);
    }
    let few = MIN_SLICE_ROWS + 1..threads.saturating_mul(config.execution.batch_size.get());
    Ok(estimate_rows(probe)?
        .filter(|rows| few.contains(rows))
        .map(|_| threads))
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
pub fn estimate_rows(plan: &Arc<dyn ExecutionPlan>) -> Result<Option<usize>> {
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
