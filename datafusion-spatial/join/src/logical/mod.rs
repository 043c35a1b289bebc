//! Logical rewrites that bring other ways to write a spatial join into the shape of one.

pub(crate) mod any_value;
mod attach;
mod calls;
mod decorrelate;
mod distance;
mod join_order;
mod knn;
mod knn_barrier;
mod limit;
mod subselect;

use std::sync::Arc;

use datafusion::common::tree_node::{Transformed, TreeNodeRecursion};
use datafusion::common::{Column, DFSchema, JoinConstraint, JoinType, NullEquality, Result};
use datafusion::logical_expr::utils::{conjunction, split_conjunction_owned};
use datafusion::logical_expr::{
    Expr, Filter, Join, LogicalPlan, Operator, Projection, binary_expr,
};
use datafusion::optimizer::{OptimizerConfig, OptimizerRule};
use datafusion_spatial_functions::typing::type_plan;

pub use join_order::AvoidCrossProducts;
pub use knn_barrier::{FilterQueries, LowerBarrier, RaiseBarrier};

/// Turns `ST_KNN`, and correlated subqueries that DataFusion cannot run, into joins.
#[derive(Debug)]
pub struct MakeJoins;

impl OptimizerRule for MakeJoins {
    fn name(&self) -> &str {
        "spatial_make_joins"
    }

    fn rewrite(
        &self,
        plan: LogicalPlan,
        config: &dyn OptimizerConfig,
    ) -> Result<Transformed<LogicalPlan>> {
        let stop_at_call = |expr: &Expr| {
            Ok(if calls::any(expr, |_| true) {
                TreeNodeRecursion::Stop
            } else {
                TreeNodeRecursion::Continue
            })
        };
        let search = plan.apply_with_subqueries(|node| node.apply_expressions(stop_at_call))?;
        if search != TreeNodeRecursion::Stop {
            return Ok(Transformed::no(plan));
        }
        let names = config.alias_generator();
        let plan = plan
            .transform_down_with_subqueries(|node| knn::rewrite(node, names))?
            .transform_data(|plan| {
                plan.transform_down_with_subqueries(decorrelate::filter_outer_rows_first)
            })?
            .transform_data(|plan| {
                plan.transform_up_with_subqueries(|node| decorrelate::rewrite(node, names))
            })?;
        if plan.transformed {
            // The new calls are not bound yet, and a new CASE has lost its tag.
            return plan.map_data(type_plan);
        }
        Ok(plan)
    }
}

fn columns(schema: &DFSchema) -> Vec<Expr> {
    schema.iter().map(Expr::from).collect()
}

fn unqualified(name: &str) -> Expr {
    Expr::Column(Column::new_unqualified(name))
}

fn project(input: LogicalPlan, exprs: Vec<Expr>) -> Result<LogicalPlan> {
    Projection::try_new(exprs, Arc::new(input)).map(LogicalPlan::Projection)
}

/// Gives `exprs` the names that `schema` has in their positions.
fn project_as(input: LogicalPlan, exprs: Vec<Expr>, schema: &DFSchema) -> Result<LogicalPlan> {
    let named = exprs.into_iter().zip(schema.columns());
    let named = named.map(|(expr, column)| match expr.try_as_col() {
        Some(own) if *own == column => expr,
        _ => expr.alias_qualified(column.relation, column.name),
    });
    project(input, named.collect())
}

fn with_columns(input: LogicalPlan, more: Vec<Expr>) -> Result<LogicalPlan> {
    let exprs = [columns(input.schema()), more].concat();
    project(input, exprs)
}

fn filter(input: LogicalPlan, conjuncts: Vec<Expr>) -> Result<LogicalPlan> {
    match conjunction(conjuncts) {
        Some(predicate) => Filter::try_new(predicate, Arc::new(input)).map(LogicalPlan::Filter),
        None => Ok(input),
    }
}

/// The conjuncts that can be tested on the rows of `input` alone, and the rest.
fn split_off_own(predicate: &Expr, input: &LogicalPlan) -> (Vec<Expr>, Vec<Expr>) {
    let is_own = |conjunct: &Expr| {
        belongs_to(conjunct, input.schema())
            && !conjunct.is_volatile()
            && !conjunct.contains_outer()
            && !subselect::has_correlated_subquery(conjunct)
    };
    let conjuncts = split_conjunction_owned(predicate.clone());
    conjuncts.into_iter().partition(is_own)
}

fn join(
    left: LogicalPlan,
    right: LogicalPlan,
    join_type: JoinType,
    conjuncts: Vec<Expr>,
) -> Result<LogicalPlan> {
    Ok(LogicalPlan::Join(Join::try_new(
        Arc::new(left),
        Arc::new(right),
        Vec::new(),
        conjunction(conjuncts),
        join_type,
        JoinConstraint::On,
        NullEquality::NullEqualsNothing,
        false,
    )?))
}

/// The keys and the filter of a join, as one list.
fn conjuncts_of(join: &Join) -> Vec<Expr> {
    let keys = join.on.iter().cloned().map(|(left, right)| {
        let operator = match join.null_equality {
            NullEquality::NullEqualsNothing => Operator::Eq,
            NullEquality::NullEqualsNull => Operator::IsNotDistinctFrom,
        };
        binary_expr(left, operator, right)
    });
    let filter = join.filter.iter().cloned();
    keys.chain(filter.flat_map(split_conjunction_owned))
        .collect()
}

/// Whether `expr` reads no column but those of `schema`.
fn reads_only(expr: &Expr, schema: &DFSchema) -> bool {
    let columns = expr.column_refs();
    columns.iter().all(|column| schema.has_column(column))
}

/// Whether `expr` reads some columns, all of them in `schema`.
fn belongs_to(expr: &Expr, schema: &DFSchema) -> bool {
    expr.any_column_refs() && reads_only(expr, schema)
}
