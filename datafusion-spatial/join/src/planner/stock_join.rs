//! One view of the stock joins.

use std::sync::Arc;

use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode};
use datafusion::common::{JoinSide, JoinType, NullEquality, Result};
use datafusion::logical_expr::Operator;
use datafusion::physical_expr::expressions::{BinaryExpr, Column};
use datafusion::physical_expr::utils::collect_columns;
use datafusion::physical_expr::{PhysicalExpr, conjunction_opt, split_conjunction};
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::filter::FilterExec;
use datafusion::physical_plan::joins::utils::{ColumnIndex, JoinFilter, build_join_schema};
use datafusion::physical_plan::joins::{
    CrossJoinExec, HashJoinExec, JoinOnRef, NestedLoopJoinExec, SortMergeJoinExec,
};
use datafusion::physical_plan::projection::ProjectionExec;

/// A join. Columns are numbered through the left input, then the right, and then a mark.
pub(crate) struct StockJoin {
    pub left: Arc<dyn ExecutionPlan>,
    pub right: Arc<dyn ExecutionPlan>,
    pub join_type: JoinType,
    pub is_keyed: bool,
    /// With the equalities of the keys.
    pub conjuncts: Vec<Arc<dyn PhysicalExpr>>,
    pub projection: Vec<usize>,
    /// Why no index can serve it, whatever its conjuncts are.
    pub obstacle: Option<&'static str>,
}

impl StockJoin {
    /// Reads a join, with the filters above it.
    /// A condition that holds a subquery stays in such a filter.
    pub fn of(plan: &Arc<dyn ExecutionPlan>) -> Result<Option<Self>> {
        if let Some(join) = plan.downcast_ref::<CrossJoinExec>() {
            Self::new(join.left(), join.right(), JoinType::Inner, None).map(Some)
        } else if let Some(join) = plan.downcast_ref::<NestedLoopJoinExec>() {
            let stock = Self::new(join.left(), join.right(), *join.join_type(), join.filter())?;
            Ok(Some(stock.project(join.projection().as_deref())))
        } else if let Some(join) = plan.downcast_ref::<HashJoinExec>() {
            let stock = Self::new(join.left(), join.right(), *join.join_type(), join.filter())?;
            let mut stock = stock.with_keys(join.on(), join.null_equality())?;
            stock.obstacle = (join.null_aware).then_some("NOT IN has rules of its own for NULL");
            Ok(Some(stock.project(join.projection.as_deref())))
        } else if let Some(join) = plan.downcast_ref::<SortMergeJoinExec>() {
            let stock = Self::new(
                &join.left,
                &join.right,
                join.join_type,
                join.filter.as_ref(),
            )?;
            stock.with_keys(join.on(), join.null_equality).map(Some)
        } else if let Some(filter) = plan.downcast_ref::<FilterExec>() {
            let Some(mut stock) = Self::of(filter.input())? else {
                return Ok(None);
            };
            if stock.join_type != JoinType::Inner {
                stock.obstacle = Some("the condition applies after an outer join");
            } else if filter.fetch().is_some() {
                stock.obstacle = Some("the condition is part of a LIMIT");
            }
            let predicate = renumber(filter.predicate(), |column| stock.projection[column])?;
            stock
                .conjuncts
                .extend(split_conjunction(&predicate).into_iter().cloned());
            Ok(Some(stock.project(filter.projection().as_deref())))
        } else if let Some(projection) = plan.downcast_ref::<ProjectionExec>() {
            // Swapping a join's inputs leaves a projection that puts the columns back in order.
            let columns = projection.expr().iter().map(|output| {
                let column = output.expr.downcast_ref::<Column>()?;
                (column.name() == output.alias).then(|| column.index())
            });
            let Some(columns) = columns.collect::<Option<Vec<_>>>() else {
                return Ok(None);
            };
            Ok(Self::of(projection.input())?.map(|stock| stock.project(Some(&columns))))
        } else {
            Ok(None)
        }
    }

    fn new(
        left: &Arc<dyn ExecutionPlan>,
        right: &Arc<dyn ExecutionPlan>,
        join_type: JoinType,
        filter: Option<&JoinFilter>,
    ) -> Result<Self> {
        let number = |source: &ColumnIndex| match source.side {
            JoinSide::Left => source.index,
            JoinSide::Right => width(left) + source.index,
            JoinSide::None => width(left) + width(right),
        };
        let mut conjuncts = Vec::new();
        if let Some(filter) = filter {
            let predicate = renumber(filter.expression(), |column| {
                number(&filter.column_indices()[column])
            })?;
            conjuncts.extend(split_conjunction(&predicate).into_iter().cloned());
        }
        let (_, sources) = build_join_schema(&left.schema(), &right.schema(), &join_type);
        Ok(Self {
            left: Arc::clone(left),
            right: Arc::clone(right),
            join_type,
            is_keyed: false,
            obstacle: None,
            conjuncts,
            projection: sources.iter().map(number).collect(),
        })
    }

    fn with_keys(mut self, keys: JoinOnRef, nulls: NullEquality) -> Result<Self> {
        self.is_keyed = true;
        let equals = match nulls {
            NullEquality::NullEqualsNothing => Operator::Eq,
            NullEquality::NullEqualsNull => Operator::IsNotDistinctFrom,
        };
        for (left, right) in keys {
            let right = renumber(right, |column| width(&self.left) + column)?;
            (self.conjuncts).push(Arc::new(BinaryExpr::new(Arc::clone(left), equals, right)));
        }
        Ok(self)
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
        let mark = left_width + right_width;
        let moved = |column| {
            if column == mark {
                mark
            } else {
                (column + right_width) % mark
            }
        };
        let conjuncts = self.conjuncts.iter().map(|expr| renumber(expr, moved));
        Ok(Self {
            conjuncts: conjuncts.collect::<Result<_>>()?,
            projection: self.projection.into_iter().map(moved).collect(),
            left: self.right,
            right: self.left,
            join_type: self.join_type.swap(),
            ..self
        })
    }

    /// Where each column of the output comes from.
    pub fn columns(&self) -> Vec<ColumnIndex> {
        let (left_width, right_width) = (width(&self.left), width(&self.right));
        let source = |&column: &usize| {
            let (side, index) = match column.checked_sub(left_width) {
                None => (JoinSide::Left, column),
                Some(index) if index < right_width => (JoinSide::Right, index),
                Some(_) => (JoinSide::None, 0),
            };
            ColumnIndex { index, side }
        };
        self.projection.iter().map(source).collect()
    }

    /// The `wanted` conjuncts, over only the columns that they read.
    pub fn join_filter(
        &self,
        wanted: impl Fn(&Arc<dyn PhysicalExpr>) -> bool,
    ) -> Result<Option<JoinFilter>> {
        let conjuncts = self.conjuncts.iter().filter(|conjunct| wanted(conjunct));
        let Some(predicate) = conjunction_opt(conjuncts.cloned()) else {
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
