//! The physical optimizer rules.

use std::sync::Arc;

use datafusion::arrow::datatypes::SchemaRef;
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode};
use datafusion::common::{Result, internal_err};
use datafusion::config::ConfigOptions;
use datafusion::logical_expr::Operator;
use datafusion::physical_expr::expressions::{
    BinaryExpr, CastExpr, Column, IsNotNullExpr, IsNullExpr, Literal, NotExpr,
};
use datafusion::physical_expr::{PhysicalExpr, conjunction};
use datafusion::physical_optimizer::PhysicalOptimizerRule;
use datafusion::physical_plan::ExecutionPlan;
use datafusion_spatial_common::{JoinMode, SpatialOptions};

use super::recognise::Recogniser;
use super::side_choice::{is_selective, should_swap, spread};
use super::stock_join::StockJoin;
use crate::SpatialJoinExec;
use crate::operator::Sharing;
use crate::plan::condition::{INDEXED, PROBE, SpatialCondition};
use crate::plan::output::Output;
use datafusion_spatial_common::explain_note::NoteExec;

type Inputs = [Arc<dyn ExecutionPlan>; 2];

/// Puts a [`SpatialJoinExec`] in place of each stock join that an index can answer.
#[derive(Debug)]
pub struct SpatialJoinRule;

impl PhysicalOptimizerRule for SpatialJoinRule {
    fn optimize(
        &self,
        plan: Arc<dyn ExecutionPlan>,
        config: &ConfigOptions,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        if !SpatialOptions::of(config).enable_join {
            return Ok(plan);
        }
        // Inner joins first, so that outer ones see a likely size and not that of a cross product.
        plan.transform_up(|plan| {
            Ok(match spatial_join(&plan, config)? {
                Some(join) => Transformed::yes(Arc::new(join) as _),
                None => Transformed::no(plan),
            })
        })
        .data()
    }

    fn name(&self) -> &str {
        "spatial_join"
    }

    fn schema_check(&self) -> bool {
        true
    }
}

/// Says in EXPLAIN why a join on shapes was left without an index.
#[derive(Debug)]
pub struct NoteRule;

impl PhysicalOptimizerRule for NoteRule {
    fn optimize(
        &self,
        plan: Arc<dyn ExecutionPlan>,
        config: &ConfigOptions,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        if !SpatialOptions::of(config).enable_join {
            return Ok(plan);
        }
        plan.transform_up(|plan| {
            let Some(stock) = StockJoin::of(&plan)? else {
                return Ok(Transformed::no(plan));
            };
            let verdict = recogniser(&stock).best(&stock.conjuncts)?;
            let reason = match (verdict, stock.obstacle) {
                (Some((_, Err(reason))), _) => reason,
                (Some(_), Some(obstacle)) => obstacle.into(),
                (Some(_), None) if stock.is_keyed => "the equality key is selective".into(),
                _ => return Ok(Transformed::no(plan)),
            };
            let note = NoteExec::new("NoSpatialIndexExec", vec![("reason", reason)], plan);
            Ok(Transformed::yes(Arc::new(note) as _))
        })
        .data()
    }

    fn name(&self) -> &str {
        "spatial_join_notes"
    }

    fn schema_check(&self) -> bool {
        true
    }
}

fn spatial_join(
    plan: &Arc<dyn ExecutionPlan>,
    config: &ConfigOptions,
) -> Result<Option<SpatialJoinExec>> {
    let Some(mut stock) = StockJoin::of(plan)?.filter(|stock| stock.obstacle.is_none()) else {
        return Ok(None);
    };
    let Some((condition, _)) = condition_of(&stock)? else {
        return Ok(None);
    };
    let mode = SpatialOptions::of(config).join_mode;
    if mode == JoinMode::Auto && stock.is_keyed {
        for key in &condition.keys {
            if is_selective(&key[INDEXED], &stock.left)? || is_selective(&key[PROBE], &stock.right)?
            {
                return Ok(None);
            }
        }
    }
    if should_swap(&stock, &condition)? {
        stock = stock.swap()?;
    }
    let (inputs, condition, output) = parts_of(stock, plan.schema())?;
    let sharing =
        spread(&inputs[PROBE], &condition, config)?.map_or(Sharing::Index, Sharing::Spread);
    SpatialJoinExec::try_new(inputs, condition, output, mode, sharing).map(Some)
}

/// Also gives the position of the conjunct that it answers in full, if it does.
fn condition_of(stock: &StockJoin) -> Result<Option<(SpatialCondition, Option<usize>)>> {
    let Some((position, Ok(cover))) = recogniser(stock).best(&stock.conjuncts)? else {
        return Ok(None);
    };
    let condition = SpatialCondition {
        terms: cover.terms,
        keys: keys(stock)?,
        whole: conjunction(stock.conjuncts.iter().cloned()),
    };
    Ok(Some((condition, cover.is_exact.then_some(position))))
}

/// What a join is made of whose left input is to be indexed.
pub(crate) fn parts_of(
    mut stock: StockJoin,
    schema: SchemaRef,
) -> Result<(Inputs, SpatialCondition, Output)> {
    let Some((condition, answered)) = condition_of(&stock)? else {
        return internal_err!("the condition of a spatial join is no longer recognised");
    };
    if let Some(position) = answered {
        stock.conjuncts.remove(position);
    }
    let output = Output {
        join_type: stock.join_type,
        cheap_filter: stock.join_filter(is_cheap)?,
        costly_filter: stock.join_filter(|conjunct| !is_cheap(conjunct))?,
        columns: stock.columns(),
        dictionaries: 0,
        schema,
    };
    Ok(([stock.left, stock.right], condition, output))
}

fn recogniser(stock: &StockJoin) -> Recogniser {
    Recogniser {
        left_width: stock.left.schema().fields().len(),
    }
}

fn keys(stock: &StockJoin) -> Result<Vec<[Arc<dyn PhysicalExpr>; 2]>> {
    let recogniser = recogniser(stock);
    let keys = stock
        .conjuncts
        .iter()
        .filter_map(|conjunct| recogniser.key(conjunct).transpose());
    keys.collect()
}

/// Whether to evaluate a conjunct before the shapes are tested. A division is not, since it may
/// rely on that test to keep its divisor from being zero.
fn is_cheap(expr: &Arc<dyn PhysicalExpr>) -> bool {
    let is_plain = match expr.downcast_ref::<BinaryExpr>() {
        Some(binary) => !matches!(binary.op(), Operator::Divide | Operator::Modulo),
        None => {
            expr.is::<Column>()
                || expr.is::<Literal>()
                || expr.is::<CastExpr>()
                || expr.is::<NotExpr>()
                || expr.is::<IsNullExpr>()
                || expr.is::<IsNotNullExpr>()
        }
    };
    is_plain && expr.children().into_iter().all(is_cheap)
}
