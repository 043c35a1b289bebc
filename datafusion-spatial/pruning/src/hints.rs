//! Carrying what operators will do with their rows down to the scans.
//!
//! DataFusion's own filter pushdown will not do. It leaves out struct columns, and it follows a
//! column by its name, so in a join of two tables that both have a `geom` it may reach the wrong one.

use std::sync::Arc;

use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode, TreeNodeRecursion};
use datafusion::common::{JoinSide, JoinType, Result};
use datafusion::config::ConfigOptions;
use datafusion::datasource::source::DataSourceExec;
use datafusion::physical_expr::expressions::Column;
use datafusion::physical_expr::{PhysicalExprRef, split_conjunction};
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::buffer::BufferExec;
use datafusion::physical_plan::coalesce_partitions::CoalescePartitionsExec;
use datafusion::physical_plan::coop::CooperativeExec;
use datafusion::physical_plan::filter::FilterExec;
use datafusion::physical_plan::joins::HashJoinExec;
use datafusion::physical_plan::joins::utils::{ColumnIndex, build_join_schema};
use datafusion::physical_plan::projection::ProjectionExec;
use datafusion::physical_plan::recursive_query::RecursiveQueryExec;
use datafusion::physical_plan::repartition::RepartitionExec;
use datafusion::physical_plan::scalar_subquery::ScalarSubqueryExec;
use datafusion::physical_plan::sorts::sort::SortExec;
use datafusion::physical_plan::sorts::sort_preserving_merge::SortPreservingMergeExec;
use datafusion::physical_plan::union::UnionExec;
use datafusion_spatial_common::position::PositionExec;

use super::ProbeRegion;

type Plan = Arc<dyn ExecutionPlan>;

/// A reason that some of an operator's rows make no difference to the query.
#[derive(Debug, Clone)]
pub struct Hint {
    pub expr: PhysicalExprRef,
    pub purpose: Purpose,
}

/// What becomes of a [`Hint`]'s expression.
#[derive(Debug, Clone)]
pub enum Purpose {
    /// Only the rows in which it is true are kept.
    Filter,
    /// A spatial join looks it up, and drops the row unless it meets this region.
    Probe(ProbeRegion),
    /// A hash join looks it up, and drops the row unless it finds it.
    Key,
    /// A sort keeps the few rows in which it is least. This is the sort's dynamic filter.
    Nearest(PhysicalExprRef),
}

impl Hint {
    /// A hint for each conjunct.
    pub fn filters(predicate: &PhysicalExprRef) -> impl Iterator<Item = Self> {
        split_conjunction(predicate)
            .into_iter()
            .map(|conjunct| Self {
                expr: Arc::clone(conjunct),
                purpose: Purpose::Filter,
            })
    }

    /// Whether it says anything about the boxes of columns.
    pub fn is_spatial(&self) -> bool {
        !super::criteria::origins_of(self).is_empty()
    }

    /// Tells a join that a scan will ask for its region, which it does not make otherwise.
    pub fn request(&self) {
        if let Purpose::Probe(region) = &self.purpose {
            region.request();
        }
    }

    /// The same hint below an operator, given what each column of its output is there.
    pub fn below(&self, source: impl Fn(usize) -> Option<PhysicalExprRef>) -> Option<Self> {
        let mut is_complete = true;
        let expr = Arc::clone(&self.expr).transform_up(|expr| {
            let Some(column) = expr.downcast_ref::<Column>() else {
                return Ok(Transformed::no(expr));
            };
            let source = source(column.index());
            is_complete &= source.is_some();
            Ok(source.map_or(Transformed::no(expr), Transformed::yes))
        });
        Some(Self {
            expr: expr.data().ok().filter(|_| is_complete)?,
            purpose: self.purpose.clone(),
        })
    }
}

/// What the search must know of a spatial join.
pub struct JoinFacts<'a> {
    pub join_type: JoinType,
    /// Where each column of the output comes from. The indexed side is the left one.
    pub columns: &'a [ColumnIndex],
    /// The probe side's operand, if a row makes no difference unless that meets the region.
    pub probe: Option<(PhysicalExprRef, ProbeRegion)>,
}

/// The walk down a plan that gathers hints.
#[derive(Debug, Clone, Copy)]
pub struct HintSearch {
    /// Recognises a spatial join, whose crate lies above this one.
    pub spatial_join: fn(&dyn ExecutionPlan) -> Option<JoinFacts<'_>>,
}

impl HintSearch {
    /// Offers each scan the hints about its output, and puts what `rewrite` gives in its place.
    pub fn with_hints(
        self,
        plan: Plan,
        config: &ConfigOptions,
        mut rewrite: impl FnMut(&DataSourceExec, &[Hint]) -> Option<DataSourceExec>,
    ) -> Result<Plan> {
        self.replace_scans(plan, config, |scan, hints| {
            Ok(rewrite(scan, hints).map(|scan| Arc::new(scan) as Plan))
        })
    }

    /// As [`Self::with_hints`], but any plan may take a scan's place.
    pub fn replace_scans(
        self,
        plan: Plan,
        config: &ConfigOptions,
        mut replace: impl FnMut(&DataSourceExec, &[Hint]) -> Result<Option<Plan>>,
    ) -> Result<Plan> {
        // A recursive query gives a sort a new filter in each round, which its scan would not see.
        let follows_sorts = config.optimizer.enable_topk_dynamic_filter_pushdown
            && !plan.exists(|node| Ok(node.is::<RecursiveQueryExec>()))?;
        let follows_joins = config.optimizer.enable_join_dynamic_filter_pushdown;
        // The hints of the operators that are yet to be visited, the next one last.
        let mut pending = vec![Vec::new()];
        plan.transform_down(|node| {
            // Fewer rows below a limit would let others through it.
            let hints = pending
                .pop()
                .filter(|_| node.fetch().is_none())
                .unwrap_or_default();
            for input in (0..node.children().len()).rev() {
                let mut below = self.passed_on(&node, input, &hints);
                below.extend(self.raised_by(&node, input).into_iter().filter(|hint| {
                    match hint.purpose {
                        Purpose::Filter => true,
                        Purpose::Probe(_) | Purpose::Key => follows_joins,
                        Purpose::Nearest(_) => follows_sorts,
                    }
                }));
                pending.push(below);
            }
            let replacement = node.downcast_ref().map(|scan| replace(scan, &hints));
            Ok(match replacement.transpose()?.flatten() {
                Some(plan) => Transformed::new(plan, true, TreeNodeRecursion::Jump),
                None => Transformed::no(node),
            })
        })
        .data()
    }

    /// An operator's own hints about one of its inputs.
    fn raised_by(self, node: &Plan, input: usize) -> Vec<Hint> {
        if let Some(filter) = node.downcast_ref::<FilterExec>() {
            return Hint::filters(filter.predicate()).collect();
        }
        if let Some(join) = node.downcast_ref::<HashJoinExec>() {
            let drops_unmatched = input == 1 && join.join_type().on_lr_is_preserved().1;
            let keys = join.on().iter().filter(|_| drops_unmatched);
            let hint = |(_, key): &(_, PhysicalExprRef)| Hint {
                expr: Arc::clone(key),
                purpose: Purpose::Key,
            };
            return keys.map(hint).collect();
        }
        let hint = if let Some(sort) = node.downcast_ref::<SortExec>() {
            let key = sort.expr().first();
            let keeps_least =
                sort.fetch().is_some() && !key.options.descending && !key.options.nulls_first;
            let threshold = sort
                .dynamic_expressions_produced()
                .pop()
                .filter(|_| keeps_least);
            threshold.map(|threshold| (Arc::clone(&key.expr), Purpose::Nearest(threshold)))
        } else {
            let join = (self.spatial_join)(node.as_ref()).filter(|_| input == 1);
            let probe = join.and_then(|join| join.probe);
            probe.map(|(operand, region)| (operand, Purpose::Probe(region)))
        };
        Vec::from_iter(hint.map(|(expr, purpose)| Hint { expr, purpose }))
    }

    /// The hints about an operator's output that also hold for one of its inputs.
    fn passed_on(self, node: &Plan, input: usize, hints: &[Hint]) -> Vec<Hint> {
        if hints.is_empty() {
            return Vec::new();
        }
        let Some(sources) = self.sources(node, input) else {
            return Vec::new();
        };
        let below = |hint: &Hint| hint.below(|column| sources.get(column)?.clone());
        hints.iter().filter_map(below).collect()
    }

    /// What each column of an operator's output is in one of its inputs, if dropping a row of that
    /// input drops just the output rows that were made from it.
    fn sources(self, node: &Plan, input: usize) -> Option<Vec<Option<PhysicalExprRef>>> {
        let schema = node.children()[input].schema();
        let column = |index: usize| Arc::new(Column::new(schema.field(index).name(), index)) as _;
        let side = if input == 0 {
            JoinSide::Left
        } else {
            JoinSide::Right
        };
        let joined = |own: &ColumnIndex| (own.side == side).then(|| column(own.index));

        if let Some(projection) = node.downcast_ref::<ProjectionExec>() {
            return Some(
                projection
                    .expr()
                    .iter()
                    .map(|own| Some(Arc::clone(&own.expr)))
                    .collect(),
            );
        }
        if let Some(join) = (self.spatial_join)(node.as_ref()) {
            return is_never_padded(join.join_type, side)
                .then(|| join.columns.iter().map(joined).collect());
        }
        let (all, projection): (Vec<_>, _) = if let Some(join) = node.downcast_ref::<HashJoinExec>()
        {
            if !is_never_padded(*join.join_type(), side) {
                return None;
            }
            let (_, columns) = build_join_schema(
                &join.left().schema(),
                &join.right().schema(),
                join.join_type(),
            );
            (
                columns.iter().map(joined).collect(),
                join.projection.as_deref(),
            )
        } else {
            let projection = match node.downcast_ref::<FilterExec>() {
                Some(filter) => filter.projection().as_deref(),
                None if only_moves_rows(node, input) => None,
                None => return None,
            };
            (
                (0..schema.fields().len())
                    .map(|index| Some(column(index)))
                    .collect(),
                projection,
            )
        };
        Some(match projection {
            Some(kept) => kept.iter().map(|&index| all[index].clone()).collect(),
            None => all,
        })
    }
}

fn only_moves_rows(node: &Plan, input: usize) -> bool {
    node.is::<RepartitionExec>()
        || node.is::<CoalescePartitionsExec>()
        || node.is::<CooperativeExec>()
        || node.is::<BufferExec>()
        || node.is::<PositionExec>()
        || node.is::<SortExec>()
        || node.is::<SortPreservingMergeExec>()
        || node.is::<UnionExec>()
        || (node.is::<ScalarSubqueryExec>() && input == 0)
}

/// Whether each output row of a join is made from a row of this side.
fn is_never_padded(join_type: JoinType, side: JoinSide) -> bool {
    use JoinType::{
        Full, Inner, Left, LeftAnti, LeftMark, LeftSemi, Right, RightAnti, RightMark, RightSemi,
    };
    match join_type {
        Inner => true,
        Left | LeftSemi | LeftAnti | LeftMark => side == JoinSide::Left,
        Right | RightSemi | RightAnti | RightMark => side == JoinSide::Right,
        Full => false,
    }
}
