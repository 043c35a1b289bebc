//! Ordering inner joins so that none is a cross product where conditions connect the tables.
//!
//! DataFusion does this for equalities alone. The written order is kept as far as possible, and a
//! query without a spatial join condition is left as it is.

use datafusion::common::tree_node::Transformed;
use datafusion::common::{DFSchema, JoinType, Result};
use datafusion::logical_expr::utils::split_conjunction_owned;
use datafusion::logical_expr::{Expr, LogicalPlan};
use datafusion::optimizer::extract_equijoin_predicate::ExtractEquijoinPredicate;
use datafusion::optimizer::{ApplyOrder, OptimizerConfig, OptimizerRule};

use super::calls::{is_equality, is_spatial_condition};
use super::subselect::{has_correlated_subquery, has_subquery};
use super::{columns, conjuncts_of, filter, join, project, reads_only};

#[derive(Debug)]
pub struct AvoidCrossProducts;

/// A tree of inner joins, flattened.
#[derive(Default)]
struct Graph<'a> {
    tables: Vec<&'a LogicalPlan>,
    conditions: Vec<Expr>,
    cross_products: usize,
}

/// How well a table is connected to those joined so far, best first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Link {
    Equality,
    Spatial,
    None,
}

impl Link {
    fn of(condition: &Expr) -> Self {
        if is_spatial_condition(condition) {
            Self::Spatial
        } else if is_equality(condition) {
            Self::Equality
        } else {
            Self::None
        }
    }
}

impl OptimizerRule for AvoidCrossProducts {
    fn name(&self) -> &str {
        "spatial_join_order"
    }

    fn apply_order(&self) -> Option<ApplyOrder> {
        Some(ApplyOrder::TopDown)
    }

    fn rewrite(
        &self,
        plan: LogicalPlan,
        config: &dyn OptimizerConfig,
    ) -> Result<Transformed<LogicalPlan>> {
        let graph = Graph::of(&plan);
        let is_fixed =
            |condition: &Expr| condition.is_volatile() || has_correlated_subquery(condition);
        if graph.tables.len() < 3
            || graph.cross_products == 0
            || !graph.conditions.iter().any(is_spatial_condition)
            || graph.conditions.iter().any(is_fixed)
            || !plan.all_out_ref_exprs().is_empty()
        {
            return Ok(Transformed::no(plan));
        }
        let cross_products = graph.cross_products;
        let ordered = graph.join_greedily(config)?;
        if Graph::of(&ordered).cross_products >= cross_products {
            return Ok(Transformed::no(plan));
        }
        project(ordered, columns(plan.schema())).map(Transformed::yes)
    }
}

impl<'a> Graph<'a> {
    fn of(plan: &'a LogicalPlan) -> Self {
        let (mut graph, mut pending) = (Self::default(), vec![plan]);
        while let Some(plan) = pending.pop() {
            // A condition that holds a subquery stays in a filter above its join.
            let (below, mut conditions) = match plan {
                LogicalPlan::Filter(above) => (
                    above.input.as_ref(),
                    split_conjunction_owned(above.predicate.clone()),
                ),
                other => (other, Vec::new()),
            };
            match below {
                LogicalPlan::Join(join) if join.join_type == JoinType::Inner => {
                    conditions.extend(conjuncts_of(join));
                    let is_linked = conditions.iter().any(|own| Link::of(own) != Link::None);
                    graph.cross_products += usize::from(!is_linked);
                    graph.conditions.extend(conditions);
                    pending.extend([join.right.as_ref(), join.left.as_ref()]);
                }
                _ => graph.tables.push(plan),
            }
        }
        graph
    }

    fn join_greedily(mut self, config: &dyn OptimizerConfig) -> Result<LogicalPlan> {
        // Starting from a table that nothing connects would multiply all the later joins.
        let is_read = |table: &&LogicalPlan| {
            let links = self
                .conditions
                .iter()
                .filter(|own| Link::of(own) != Link::None);
            let mut read = links.flat_map(Expr::column_refs);
            read.any(|column| table.schema().has_column(column))
        };
        let first = self.tables.iter().position(is_read).unwrap_or(0);
        let mut joined = self.tables.remove(first).clone();
        while !self.tables.is_empty() {
            let mut choices = Vec::new();
            for (position, table) in self.tables.iter().enumerate() {
                choices.push((self.link(joined.schema(), table.schema())?, position));
            }
            let position = choices
                .into_iter()
                .min()
                .map_or(0, |(_, position)| position);
            let table = self.tables.remove(position).clone();
            let both = joined.schema().join(table.schema())?;
            let is_last = self.tables.is_empty();
            let ready = self
                .conditions
                .extract_if(.., |own| is_last || reads_only(own, &both));
            let (above, on) = ready.partition(has_subquery);
            let pairs = join(joined, table, JoinType::Inner, on)?;
            let pairs = ExtractEquijoinPredicate::new().rewrite(pairs, config)?;
            joined = filter(pairs.data, above)?;
        }
        Ok(joined)
    }

    fn link(&self, joined: &DFSchema, table: &DFSchema) -> Result<Link> {
        let both = joined.join(table)?;
        let connects = |condition: &&Expr| {
            reads_only(condition, &both)
                && !reads_only(condition, joined)
                && !reads_only(condition, table)
        };
        let links = self.conditions.iter().filter(connects).map(Link::of);
        Ok(links.min().unwrap_or(Link::None))
    }
}
