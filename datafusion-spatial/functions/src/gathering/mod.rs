//! Grouping for aggregates that keep all their values, such as `ST_Collect` and `ST_MakeLine`.
//!
//! DataFusion aggregates each partition first, which shrinks nothing here. It then passes whole
//! groups on as single cells, in batches that no memory limit can hold. So the rows themselves go to
//! the partition of their group, where [`exec`] shows DataFusion's aggregate a few groups at a time.

mod buckets;
mod exec;

use std::sync::Arc;

use datafusion::common::Result;
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode};
use datafusion::config::ConfigOptions;
use datafusion::physical_expr::PhysicalExprRef;
use datafusion::physical_expr::aggregate::AggregateFunctionExpr;
use datafusion::physical_expr::expressions::Column;
use datafusion::physical_optimizer::PhysicalOptimizerRule;
use datafusion::physical_plan::aggregates::{AggregateExec, AggregateMode, PhysicalGroupBy};
use datafusion::physical_plan::projection::ProjectionExec;
use datafusion::physical_plan::repartition::RepartitionExec;
use datafusion::physical_plan::{
    ExecutionPlan, ExecutionPlanProperties, InputOrderMode, Partitioning,
};

use self::exec::GatherExec;
use crate::aggregate::declaration_of;

type Plan = Arc<dyn ExecutionPlan>;

/// Runs after DataFusion's rules, which know only its own aggregate.
#[derive(Debug)]
pub struct GatherInBuckets;

impl PhysicalOptimizerRule for GatherInBuckets {
    fn optimize(&self, plan: Plan, _: &ConfigOptions) -> Result<Plan> {
        plan.transform_up(|plan| {
            let replacement = plan.downcast_ref().map(replacement).transpose()?;
            Ok((replacement.flatten()).map_or(Transformed::no(plan), Transformed::yes))
        })
        .data()
    }

    fn name(&self) -> &str {
        "spatial_gathering"
    }

    fn schema_check(&self) -> bool {
        true
    }
}

fn replacement(last: &AggregateExec) -> Result<Option<Plan>> {
    let (first, partitions) = match last.mode() {
        AggregateMode::Single | AggregateMode::SinglePartitioned => (Some(last), None),
        AggregateMode::FinalPartitioned if last.input().is::<RepartitionExec>() => {
            let partial = last.input().children()[0].downcast_ref::<AggregateExec>();
            let partial = partial.filter(|own| *own.mode() == AggregateMode::Partial);
            let partitions = last.input().output_partitioning().partition_count();
            (partial, Some(partitions))
        }
        _ => (None, None),
    };
    let Some(first) = first.filter(|first| gathers(first) && is_plain(first) && is_plain(last))
    else {
        return Ok(None);
    };

    // Each key is computed once. The calls find their columns where they were.
    let schema = first.input().schema();
    let column = |name: &str, index| Arc::new(Column::new(name, index)) as PhysicalExprRef;
    let names = schema.fields().iter().map(|field| field.name());
    let mut columns =
        Vec::from_iter((names.zip(0..)).map(|(own, i)| (column(own, i), own.clone())));
    let (mut keys, mut positions) = (Vec::new(), Vec::new());
    for (key, name) in first.group_expr().expr() {
        let position = key.downcast_ref().map(Column::index).unwrap_or_else(|| {
            columns.push((Arc::clone(key), name.clone()));
            columns.len() - 1
        });
        keys.push((column(&columns[position].1, position), name.clone()));
        positions.push(position);
    }
    let mut input = Arc::clone(first.input());
    if columns.len() > schema.fields().len() {
        input = Arc::new(ProjectionExec::try_new(columns, input)?);
    }
    let keys = PhysicalGroupBy::new_single(keys);
    if let Some(partitions) = partitions {
        let by_keys = Partitioning::Hash(keys.input_exprs(), partitions);
        input = Arc::new(RepartitionExec::try_new(input, by_keys)?);
    }
    let (calls, filters) = (first.aggr_expr().to_vec(), first.filter_expr().to_vec());
    let mode = AggregateMode::SinglePartitioned;
    let stock = AggregateExec::try_new(mode, keys, calls, filters, input, first.input_schema())?;
    let exec = GatherExec::new(stock, positions, Arc::clone(last.properties()));
    Ok(Some(Arc::new(exec)))
}

fn gathers(stock: &AggregateExec) -> bool {
    let keeps_all = |call: &Arc<AggregateFunctionExpr>| {
        declaration_of(call.fun()).is_some_and(|own| !own.is_reducible)
    };
    stock.aggr_expr().iter().any(keeps_all)
}

/// Rows lose their order on the way, so nothing may count on it. Our calls sort their own values.
fn is_plain(stock: &AggregateExec) -> bool {
    let mut calls = stock.aggr_expr().iter();
    calls.all(|call| call.order_bys().is_empty() || declaration_of(call.fun()).is_some())
        && stock.group_expr().is_single()
        && !stock.group_expr().is_empty()
        && stock.limit_options().is_none()
        && *stock.input_order_mode() == InputOrderMode::Linear
        && !stock.input().boundedness().is_unbounded()
}
