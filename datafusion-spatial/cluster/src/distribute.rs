//! Making a plan right for tasks that share no memory, or refusing it.

use std::sync::Arc;

use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode};
use datafusion::common::{JoinType, Result, not_impl_err};
use datafusion::config::ConfigOptions;
use datafusion::datasource::listing::PartitionedFile;
use datafusion::datasource::physical_plan::parquet::{ParquetAccessPlan, ParquetRowSelection};
use datafusion::datasource::physical_plan::{CsvSource, FileGroup, JsonSource, ParquetSource};
use datafusion::physical_expr::LexOrdering;
use datafusion::physical_expr::expressions::lit;
use datafusion::physical_plan::coalesce_partitions::CoalescePartitionsExec;
use datafusion::physical_plan::joins::{
    CrossJoinExec, HashJoinExec, NestedLoopJoinExec, PartitionMode,
};
use datafusion::physical_plan::recursive_query::RecursiveQueryExec;
use datafusion::physical_plan::repartition::RepartitionExec;
use datafusion::physical_plan::sorts::sort::SortExec;
use datafusion::physical_plan::streaming::StreamingTableExec;
use datafusion::physical_plan::union::UnionExec;
use datafusion::physical_plan::windows::{BoundedWindowAggExec, WindowAggExec};
use datafusion::physical_plan::{
    ExecutionPlanProperties, Partitioning, replace_children_if_necessary,
};
use datafusion_spatial_common::{JoinMode, SpatialOptions};
use datafusion_spatial_join::serialize::{Blueprint, Form};
use datafusion_spatial_join::{SpatialJoinExec, estimate_rows};

use crate::place::file_scan;
use crate::position::{self, PositionExec};
use crate::repeat::may_differ;
use crate::{Plan, shuffle};

/// Every task indexes a broadcast side for itself.
const MAX_BROADCAST_ROWS: usize = 100_000;

pub fn distribute(plan: Plan, config: &ConfigOptions) -> Result<Plan> {
    plan.transform_up(|node| {
        if let Some(what) = obstacle(&node) {
            return not_impl_err!("{what}; or run the query without the cluster");
        }
        if let Some(exec) = node.downcast_ref::<PositionExec>() {
            return position::by_windows(exec).map(Transformed::yes);
        }
        let joined = match (Blueprint::of(node.as_ref()), &node.children()[..]) {
            (Some(blueprint), &[indexed, probe]) => {
                join(blueprint, [indexed, probe].map(spread), config)?
            }
            (None, &[left, right]) if node.downcast_ref().is_some_and(keeps_left_rows) => {
                let inputs = vec![Plan::clone(left), in_one_task(spread(right))?];
                replace_children_if_necessary(Plan::clone(&node), inputs)?
            }
            (None, &[left, right]) if shares_left_input(&node) => {
                let inputs = vec![computed_once(left)?, Plan::clone(right)];
                replace_children_if_necessary(Plan::clone(&node), inputs)?
            }
            (None, &[input]) => match sorted_for_window(&node, input)? {
                Some(sorted) => replace_children_if_necessary(Plan::clone(&node), vec![sorted])?,
                None => return Ok(Transformed::no(node)),
            },
            _ => return Ok(Transformed::no(node)),
        };
        let count = |plan: &Plan| plan.output_partitioning().partition_count();
        Ok(Transformed::yes(match (count(&node), count(&joined)) {
            (1, 2..) => Arc::new(CoalescePartitionsExec::new(joined)),
            _ => joined,
        }))
    })
    .data()
}

fn obstacle(node: &Plan) -> Option<String> {
    const REMEDY: &str = "on a cluster. COPY it to Parquet first";
    if node.is::<RecursiveQueryExec>() {
        return Some("a recursive query cannot run on a cluster. Rewrite it".to_owned());
    }
    if node.is::<StreamingTableExec>() {
        return Some(format!("a stream cannot be joined with files {REMEDY}"));
    }
    let scan = file_scan(node)?;
    let mut files = scan.file_groups.iter().flat_map(FileGroup::iter).peekable();
    let (source, first) = (
        scan.file_source(),
        files.peek().map(|own| own.path().to_string()),
    );
    let first = first.unwrap_or_default();
    let has_rows_chosen = |file: &PartitionedFile| {
        file.extension::<ParquetRowSelection>().is_some()
            || file.extension::<ParquetAccessPlan>().is_some()
    };
    if files.any(has_rows_chosen) {
        return Some(format!(
            "a Delta table with deletion vectors, as in '{first}', cannot be read {REMEDY}"
        ));
    }
    let travels =
        source.is::<ParquetSource>() || source.is::<CsvSource>() || source.is::<JsonSource>();
    (!travels || scan.expr_adapter_factory.is_some())
        .then(|| format!("'{first}' cannot be read {REMEDY}"))
}

/// The rows of a plan, before they were gathered in one partition.
fn spread(plan: &Plan) -> Plan {
    match plan.downcast_ref::<CoalescePartitionsExec>() {
        Some(gathered) if plan.fetch().is_none() => Plan::clone(gathered.input()),
        _ => Plan::clone(plan),
    }
}

/// Unlike a plain gathering, Ballista's own optimizer never takes this out.
fn in_one_task(plan: Plan) -> Result<Plan> {
    Ok(Arc::new(RepartitionExec::try_new(
        plan,
        Partitioning::Hash(vec![lit(0)], 1),
    )?))
}

/// Every task that needs all of an input would run the last steps of it for itself.
fn computed_once(input: &Plan) -> Result<Plan> {
    match spread(input).output_partitioning().partition_count() == 1 && may_differ(input)? {
        true => in_one_task(Plan::clone(input)),
        false => Ok(Plan::clone(input)),
    }
}

fn shares_left_input(node: &Plan) -> bool {
    let mode = node.downcast_ref().map(HashJoinExec::partition_mode);
    // Ballista stores the left input of a hash join itself, but drops a LIMIT at the top of that.
    let loses_limit =
        mode == Some(&PartitionMode::CollectLeft) && node.children()[0].fetch().is_some();
    loses_limit || node.is::<NestedLoopJoinExec>() || node.is::<CrossJoinExec>()
}

/// A window may count on an order that follows from a filter, as `PARTITION BY k` does from
/// `WHERE k = 1`. A later stage no longer knows that, so it gets a sort that says so.
fn sorted_for_window(node: &Plan, input: &Plan) -> Result<Option<Plan>> {
    let windows = (node.downcast_ref().map(WindowAggExec::window_expr))
        .or_else(|| node.downcast_ref().map(BoundedWindowAggExec::window_expr));
    let Some([window, ..]) = windows else {
        return Ok(None);
    };
    let known = input.equivalence_properties();
    let (mut order, _) = known.find_longest_permutation(window.partition_by())?;
    order.extend_from_slice(window.order_by());
    let stated = input.output_ordering().map_or(&[][..], |own| own);
    if stated.starts_with(&order) || !known.ordering_satisfy(order.clone())? {
        return Ok(None);
    }
    order.extend_from_slice(stated);
    Ok(LexOrdering::new(order).map(|order| {
        Arc::new(SortExec::new(order, Plan::clone(input)).with_preserve_partitioning(true)) as _
    }))
}

/// Whether a join must see all right rows to know what to do with a left one.
fn keeps_left_rows(join: &NestedLoopJoinExec) -> bool {
    use JoinType::{Full, Left, LeftAnti, LeftMark, LeftSemi};
    matches!(
        join.join_type(),
        Left | Full | LeftSemi | LeftAnti | LeftMark
    )
}

fn join(blueprint: Blueprint, inputs: [Plan; 2], config: &ConfigOptions) -> Result<Plan> {
    let [indexed, probe] = inputs.clone();
    let broadcast = |probe| {
        let indexed = Arc::new(CoalescePartitionsExec::new(computed_once(&indexed)?));
        blueprint.clone().build([indexed, probe])
    };
    let as_broadcast = broadcast(Plan::clone(&probe))?;
    let Some(exec) = as_broadcast.downcast_ref::<SpatialJoinExec>() else {
        return Ok(as_broadcast);
    };
    let is_small = |input: &Plan| -> Result<bool> {
        Ok(match SpatialOptions::of(config).join_mode {
            JoinMode::Broadcast => true,
            JoinMode::Partitioned => false,
            _ => estimate_rows(input)?.is_some_and(|rows| rows <= MAX_BROADCAST_ROWS),
        })
    };
    let kept = [0, 1].map(|input| exec.keeps_rows_of(input));
    match (kept, is_small(&indexed)?) {
        ([false, _], true) => Ok(as_broadcast),
        ([true, _], true) if is_small(&probe)? => broadcast(in_one_task(probe)?),
        // A shuffle keeps the rows of only one side whole, so each side gets a join of its own.
        // That runs each input twice.
        ([true, true], _) if !(may_differ(&inputs[0])? || may_differ(&inputs[1])?) => {
            let half = |join_type| {
                join(
                    Blueprint {
                        join_type,
                        ..blueprint.clone()
                    },
                    inputs.clone(),
                    config,
                )
            };
            UnionExec::try_new(vec![half(JoinType::Left)?, half(JoinType::RightAnti)?])
        }
        _ => {
            let blueprint = Blueprint {
                form: Form::Shuffled,
                ..blueprint
            };
            shuffle::plan(blueprint, inputs, config.execution.target_partitions)
        }
    }
}
