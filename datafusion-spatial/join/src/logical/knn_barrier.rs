//! Hiding a nearest-neighbour join from DataFusion's rules, which take its marker for a filter.
//!
//! They would filter the neighbours before the search, or reorder joins across it. So each pass of
//! the optimizer raises it into an extension node first, and lowers it again last: a host's query
//! planner never sees that node.

use std::cmp::Ordering;
use std::fmt;
use std::sync::Arc;

use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::common::{DFSchemaRef, Result, internal_err};
use datafusion::logical_expr::{
    Expr, Extension, Join, LogicalPlan, UserDefinedLogicalNodeCore, build_join_schema,
};
use datafusion::optimizer::push_down_filter::PushDownFilter;
use datafusion::optimizer::{ApplyOrder, OptimizerConfig, OptimizerRule};

use super::{filter, split_off_own};
use crate::nearest::is_marker;

/// The queries are on the left, and the filter is the marker alone.
#[derive(Debug, PartialEq, Eq, Hash)]
struct KnnBarrier(Join);

impl KnnBarrier {
    fn around(join: Join) -> LogicalPlan {
        let node = Arc::new(Self(join));
        LogicalPlan::Extension(Extension { node })
    }

    fn inside(plan: &LogicalPlan) -> Option<&Join> {
        match plan {
            LogicalPlan::Extension(Extension { node }) => {
                node.as_any().downcast_ref().map(|Self(join)| join)
            }
            _ => None,
        }
    }
}

impl PartialOrd for KnnBarrier {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        self.0.partial_cmp(&other.0)
    }
}

impl UserDefinedLogicalNodeCore for KnnBarrier {
    fn name(&self) -> &str {
        "NearestJoin"
    }

    fn inputs(&self) -> Vec<&LogicalPlan> {
        vec![&self.0.left, &self.0.right]
    }

    fn schema(&self) -> &DFSchemaRef {
        &self.0.schema
    }

    fn expressions(&self) -> Vec<Expr> {
        self.0.filter.iter().cloned().collect()
    }

    fn fmt_for_explain(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(
            f,
            "KnnBarrierd {}",
            LogicalPlan::Join(self.0.clone()).display()
        )
    }

    fn with_exprs_and_inputs(&self, exprs: Vec<Expr>, inputs: Vec<LogicalPlan>) -> Result<Self> {
        let Ok([left, right]) = <[_; 2]>::try_from(inputs) else {
            return internal_err!("a nearest-neighbour join has two inputs");
        };
        let right = match right {
            // DataFusion copies a filter that reads no column, like `random() < 0.1`, to each input.
            LogicalPlan::Filter(copy)
                if !copy.predicate.any_column_refs()
                    && copy.input == self.0.right
                    && matches!(&left, LogicalPlan::Filter(own) if own.predicate == copy.predicate) =>
            {
                copy.input
            }
            other => Arc::new(other),
        };
        Ok(Self(Join {
            schema: build_join_schema(left.schema(), right.schema(), &self.0.join_type)?.into(),
            left: Arc::new(left),
            right,
            filter: exprs.into_iter().next().map(Expr::unalias),
            on: Vec::new(),
            ..self.0
        }))
    }

    fn necessary_children_exprs(&self, outputs: &[usize]) -> Option<Vec<Vec<usize>>> {
        let width = self.0.left.schema().fields().len();
        let (left, right): (_, Vec<_>) = outputs.iter().partition(|&&column| column < width);
        Some(vec![
            left,
            right.iter().map(|column| column - width).collect(),
        ])
    }
}

#[derive(Debug)]
pub struct RaiseBarrier;

impl OptimizerRule for RaiseBarrier {
    fn name(&self) -> &str {
        "spatial_raise_nearest"
    }

    fn apply_order(&self) -> Option<ApplyOrder> {
        Some(ApplyOrder::BottomUp)
    }

    fn rewrite(
        &self,
        plan: LogicalPlan,
        _: &dyn OptimizerConfig,
    ) -> Result<Transformed<LogicalPlan>> {
        Ok(match plan {
            LogicalPlan::Join(join) if join.filter.as_ref().is_some_and(is_marker) => {
                Transformed::yes(KnnBarrier::around(join))
            }
            other => Transformed::no(other),
        })
    }
}

#[derive(Debug)]
pub struct LowerBarrier;

impl OptimizerRule for LowerBarrier {
    fn name(&self) -> &str {
        "spatial_lower_nearest"
    }

    fn apply_order(&self) -> Option<ApplyOrder> {
        Some(ApplyOrder::TopDown)
    }

    fn rewrite(
        &self,
        plan: LogicalPlan,
        _: &dyn OptimizerConfig,
    ) -> Result<Transformed<LogicalPlan>> {
        Ok(match KnnBarrier::inside(&plan) {
            Some(join) => Transformed::yes(LogicalPlan::Join(join.clone())),
            None => Transformed::no(plan),
        })
    }
}

/// Lets through the filters that read only the query side, since they change no row's neighbours.
#[derive(Debug)]
pub struct FilterQueries;

impl OptimizerRule for FilterQueries {
    fn name(&self) -> &str {
        "spatial_filter_nearest_queries"
    }

    fn apply_order(&self) -> Option<ApplyOrder> {
        Some(ApplyOrder::TopDown)
    }

    fn rewrite(
        &self,
        plan: LogicalPlan,
        config: &dyn OptimizerConfig,
    ) -> Result<Transformed<LogicalPlan>> {
        let LogicalPlan::Filter(above) = &plan else {
            return Ok(Transformed::no(plan));
        };
        let Some(mut join) = KnnBarrier::inside(&above.input).cloned() else {
            return Ok(Transformed::no(plan));
        };
        let (moved, kept) = split_off_own(&above.predicate, &join.left);
        if moved.is_empty() {
            return Ok(Transformed::no(plan));
        }
        let queries = filter(Arc::unwrap_or_clone(join.left), moved)?;
        let queries = queries.transform_down(|node| PushDownFilter::new().rewrite(node, config))?;
        join.left = Arc::new(queries.data);
        filter(KnnBarrier::around(join), kept).map(Transformed::yes)
    }
}
