//! One view of the stock plans that test every pair of rows.

use std::sync::Arc;

use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode};
use datafusion::common::{JoinSide, JoinType, Result};
use datafusion::physical_expr::expressions::Column;
use datafusion::physical_expr::utils::collect_columns;
use datafusion::physical_expr::{PhysicalExpr, conjunction_opt, split_conjunction};
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::filter::FilterExec;
use datafusion::physical_plan::joins::utils::{JoinFilter, build_join_schema};
use datafusion::physical_plan::joins::{CrossJoinExec, NestedLoopJoinExec};
use datafusion::physical_plan::projection::ProjectionExec;

/// An inner join without keys. Columns are numbered through the left input, then the right.
pub(crate) struct Pairing {
    pub left: Arc<dyn ExecutionPlan>,
    pub right: Arc<dyn ExecutionPlan>,
    pub conjuncts: Vec<Arc<dyn PhysicalExpr>>,
    pub projection: Vec<usize>,
}

impl Pairing {
    /// Reads a nested-loop or cross join with the filters above it. A condition that holds a
    /// subquery stays in such a filter.
    pub fn of(plan: &Arc<dyn ExecutionPlan>) -> Result<Option<Self>> {
        if let Some(join) = plan.downcast_ref::<CrossJoinExec>() {
            Ok(Some(Self::cross(join.left(), join.right())))
        } else if let Some(join) = plan.downcast_ref::<NestedLoopJoinExec>() {
            Self::of_nested_loop(join)
        } else if let Some(filter) = plan.downcast_ref::<FilterExec>() {
            let Some(mut pairing) = Self::of(filter.input())?.filter(|_| filter.fetch().is_none())
            else {
                return Ok(None);
            };
            let predicate = renumber(filter.predicate(), |column| pairing.projection[column])?;
            pairing
                .conjuncts
                .extend(split_conjunction(&predicate).into_iter().cloned());
            Ok(Some(pairing.project(filter.projection().as_deref())))
        } else if let Some(projection) = plan.downcast_ref::<ProjectionExec>() {
            // Swapping a join's inputs leaves a projection that puts the columns back in order.
            let columns = projection.expr().iter().map(|output| {
                let column = output.expr.downcast_ref::<Column>()?;
                (column.name() == output.alias).then(|| column.index())
            });
            let Some(columns) = columns.collect::<Option<Vec<_>>>() else {
                return Ok(None);
            };
            Ok(Self::of(projection.input())?.map(|pairing| pairing.project(Some(&columns))))
        } else {
            Ok(None)
        }
    }

    fn cross(left: &Arc<dyn ExecutionPlan>, right: &Arc<dyn ExecutionPlan>) -> Self {
        Self {
            left: Arc::clone(left),
            right: Arc::clone(right),
            conjuncts: Vec::new(),
            projection: (0..width(left) + width(right)).collect(),
        }
    }

    fn of_nested_loop(join: &NestedLoopJoinExec) -> Result<Option<Self>> {
        if *join.join_type() != JoinType::Inner {
            return Ok(None);
        }
        let mut pairing = Self::cross(join.left(), join.right());
        if let Some(filter) = join.filter() {
            let predicate = renumber(filter.expression(), |column| {
                let source = &filter.column_indices()[column];
                match source.side {
                    JoinSide::Right => width(join.left()) + source.index,
                    _ => source.index,
                }
            })?;
            pairing.conjuncts = split_conjunction(&predicate).into_iter().cloned().collect();
        }
        Ok(Some(pairing.project(join.projection().as_deref())))
    }

    fn project(mut self, columns: Option<&[usize]>) -> Self {
        if let Some(columns) = columns {
            self.projection = columns
                .iter()
                .map(|&column| self.projection[column])
                .collect();
        }
        self
    }

    /// The same output from exchanged inputs.
    pub fn swap(self) -> Result<Self> {
        let (left_width, right_width) = (width(&self.left), width(&self.right));
        let moved = |column| (column + right_width) % (left_width + right_width);
        let conjuncts = self.conjuncts.iter().map(|expr| renumber(expr, moved));
        Ok(Self {
            conjuncts: conjuncts.collect::<Result<_>>()?,
            projection: self.projection.into_iter().map(moved).collect(),
            left: self.right,
            right: self.left,
        })
    }

    /// The conjuncts, over only the columns that they read.
    pub fn join_filter(&self) -> Result<Option<JoinFilter>> {
        let Some(predicate) = conjunction_opt(self.conjuncts.iter().cloned()) else {
            return Ok(None);
        };
        let mut read: Vec<_> = collect_columns(&predicate)
            .iter()
            .map(Column::index)
            .collect();
        read.sort_unstable();
        read.dedup();
        let (schema, sources) =
            build_join_schema(&self.left.schema(), &self.right.schema(), &JoinType::Inner);
        Ok(Some(JoinFilter::new(
            renumber(&predicate, |column| {
                read.partition_point(|&other| other < column)
            })?,
            read.iter().map(|&column| sources[column].clone()).collect(),
            Arc::new(schema.project(&read)?),
        )))
    }
}

fn width(plan: &Arc<dyn ExecutionPlan>) -> usize {
    plan.schema().fields().len()
}

/// Goes by position, since both inputs may have a column of one name.
pub(crate) fn renumber(
    expr: &Arc<dyn PhysicalExpr>,
    new_index: impl Fn(usize) -> usize,
) -> Result<Arc<dyn PhysicalExpr>> {
    Arc::clone(expr)
        .transform_up(|expr| {
            Ok(match expr.downcast_ref::<Column>() {
                Some(column) => Transformed::yes(Arc::new(Column::new(
                    column.name(),
                    new_index(column.index()),
                )) as _),
                None => Transformed::no(expr),
            })
        })
        .data()
}
