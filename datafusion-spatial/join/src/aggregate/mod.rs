//! Aggregating a join's pairs by columns of its indexed side, as in "pickups for each zone".
//!
//! Copying a zone's name for each pickup, and hashing it, costs more than the join. But pairs with
//! the same indexed row are in the same group. So the join gives the keys as dictionaries of the
//! indexed rows, and the partial aggregate goes by row number. DataFusion's final aggregate then
//! merges the rows that have equal keys.

mod exec;
mod groups;

use std::collections::BTreeSet;
use std::sync::Arc;

use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode};
use datafusion::common::{JoinSide, Result};
use datafusion::config::ConfigOptions;
use datafusion::physical_expr::PhysicalExprRef;
use datafusion::physical_expr::utils::collect_columns;
use datafusion::physical_expr_common::physical_expr::is_volatile;
use datafusion::physical_optimizer::PhysicalOptimizerRule;
use datafusion::physical_plan::aggregates::{AggregateExec, AggregateMode};
use datafusion::physical_plan::{ExecutionPlan, InputOrderMode};

use self::exec::SpatialAggregateExec;
use self::groups::{Aggregate, Aggregation};
use crate::SpatialJoinExec;
use crate::planner::stock_join::renumber;

/// Runs after DataFusion's rules, which know only its own aggregate.
#[derive(Debug)]
pub struct GroupByIndexedRow;

impl PhysicalOptimizerRule for GroupByIndexedRow {
    fn optimize(
        &self,
        plan: Arc<dyn ExecutionPlan>,
        _: &ConfigOptions,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        plan.transform_up(|plan| {
            let replacement = plan.downcast_ref().map(replacement).transpose()?;
            Ok((replacement.flatten()).map_or(Transformed::no(plan), Transformed::yes))
        })
        .data()
    }

    fn name(&self) -> &str {
        "spatial_join_groups"
    }

    fn schema_check(&self) -> bool {
        true
    }
}

fn replacement(stock: &AggregateExec) -> Result<Option<Arc<dyn ExecutionPlan>>> {
    let Some(join) = stock.input().downcast_ref::<SpatialJoinExec>() else {
        return Ok(None);
    };
    if !is_plain(stock) || !groups_by_indexed_side(stock, join) {
        return Ok(None);
    }
    let in_mode = |mode, keys, input| {
        let (calls, filters) = (stock.aggr_expr().to_vec(), stock.filter_expr().to_vec());
        AggregateExec::try_new(mode, keys, calls, filters, input, stock.input_schema())
    };
    let keys = stock.group_expr();
    Ok(match stock.mode() {
        AggregateMode::Partial => Some(by_row(stock, join)?),
        AggregateMode::Single => {
            let input = Arc::clone(stock.input());
            let partial = by_row(&in_mode(AggregateMode::Partial, keys.clone(), input)?, join)?;
            Some(Arc::new(in_mode(
                AggregateMode::Final,
                keys.as_final(),
                partial,
            )?))
        }
        _ => None,
    })
}

fn is_plain(stock: &AggregateExec) -> bool {
    let mut calls = stock.aggr_expr().iter();
    calls.all(|call| call.groups_accumulator_supported() && call.order_bys().is_empty())
        && stock.group_expr().is_single()
        && stock.limit_options().is_none()
        && *stock.input_order_mode() == InputOrderMode::Linear
}

fn groups_by_indexed_side(stock: &AggregateExec, join: &SpatialJoinExec) -> bool {
    let keys = stock.group_expr().input_exprs();
    let columns = columns_of(&keys);
    join.plan.output.has_pairs()
        && !keys.iter().any(is_volatile)
        && !columns.is_empty()
        && (columns.iter()).all(|&column| join.plan.output.columns[column].side == JoinSide::Left)
}

fn by_row(partial: &AggregateExec, join: &SpatialJoinExec) -> Result<Arc<dyn ExecutionPlan>> {
    let keys = partial.group_expr().input_exprs();
    let arguments = partial.aggr_expr().iter().flat_map(|own| own.expressions());
    let read: Vec<_> = (arguments.chain(partial.filter_expr().iter().flatten().cloned())).collect();
    let (value_columns, key_columns) = (columns_of(&read), columns_of(&keys));

    let over = |columns: &[usize], expr: &PhysicalExprRef| {
        renumber(expr, |column| columns.partition_point(|&own| own < column))
    };
    let calls = partial.aggr_expr().iter().zip(partial.filter_expr());
    let aggregates = calls.map(|(call, filter)| {
        let over_values = |expr: &PhysicalExprRef| over(&value_columns, expr);
        Ok(Aggregate {
            call: Arc::clone(call),
            arguments: (call.expressions().iter().map(over_values)).collect::<Result<_>>()?,
            filter: filter.as_ref().map(over_values).transpose()?,
        })
    });
    let aggregation = Aggregation {
        key_columns: Arc::new(join.schema().project(&key_columns)?),
        keys: (keys.iter().map(|key| over(&key_columns, key))).collect::<Result<_>>()?,
        aggregates: aggregates.collect::<Result<_>>()?,
        output: partial.schema(),
    };
    Ok(Arc::new(SpatialAggregateExec::new(
        Arc::new(join.with_dictionaries(&value_columns, &key_columns)?),
        Arc::new(aggregation),
        Arc::clone(partial.properties()),
    )))
}

/// In ascending order.
fn columns_of(exprs: &[PhysicalExprRef]) -> Vec<usize> {
    let columns = exprs.iter().flat_map(collect_columns);
    Vec::from_iter(BTreeSet::from_iter(columns.map(|column| column.index())))
}
