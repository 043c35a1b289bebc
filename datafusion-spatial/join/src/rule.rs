//! The physical optimizer rules.

use std::sync::Arc;

use datafusion::arrow::datatypes::SchemaRef;
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode};
use datafusion::common::{Result, internal_err};
use datafusion::config::ConfigOptions;
use datafusion::execution::SessionStateBuilder;
use datafusion::logical_expr::Operator;
use datafusion::physical_expr::expressions::{
    BinaryExpr, CastExpr, Column, IsNotNullExpr, IsNullExpr, Literal, NotExpr,
};
use datafusion::physical_expr::{PhysicalExpr, conjunction};
use datafusion::physical_optimizer::PhysicalOptimizerRule;
use datafusion::physical_optimizer::join_selection::JoinSelection;
use datafusion::physical_optimizer::sanity_checker::SanityCheckPlan;
use datafusion::physical_plan::ExecutionPlan;
use datafusion_spatial_types::{JoinMode, SpatialOptions};

use crate::condition::{INDEXED, PROBE, SpatialCondition};
use crate::exec::Sharing;
use crate::gather::Output;
use crate::pairing::Pairing;
use crate::recognise::Recogniser;
use crate::sides::{is_selective, should_swap, spread};
use crate::{NoteExec, SpatialJoinExec};

type Inputs = [Arc<dyn ExecutionPlan>; 2];

/// Adds the rules that plan spatial joins to the host's own. A second call changes nothing.
pub fn install(builder: &mut SessionStateBuilder) {
    let rules = &mut builder.physical_optimizers().get_or_insert_default().rules;
    let position = |name: &str| rules.iter().position(|rule| rule.name() == name);
    if position(SpatialJoinRule.name()).is_none() {
        // Later rules move the operands out of the join, and settle how inputs are partitioned.
        let place = position(JoinSelection::new().name()).map_or(0, |before| before + 1);
        // Notes come last, so that they are in no other rule's way.
        let end = position(SanityCheckPlan::new().name()).unwrap_or(rules.len());
        rules.insert(end.max(place), Arc::new(NoteRule));
        rules.insert(end.max(place), Arc::new(crate::GroupByIndexedRow));
        rules.insert(place, Arc::new(SpatialJoinRule));
    }
}

#[derive(Debug)]
struct SpatialJoinRule;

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

#[derive(Debug)]
struct NoteRule;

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
            let Some(pairing) = Pairing::of(&plan)? else {
                return Ok(Transformed::no(plan));
            };
            let verdict = recogniser(&pairing).best(&pairing.conjuncts)?;
            let reason = match (verdict, pairing.obstacle) {
                (Some((_, Err(reason))), _) => reason,
                (Some(_), Some(obstacle)) => obstacle.into(),
                (Some(_), None) if pairing.is_keyed => "the equality key is selective".into(),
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
    let Some(mut pairing) = Pairing::of(plan)?.filter(|pairing| pairing.obstacle.is_none()) else {
        return Ok(None);
    };
    let Some((condition, _)) = condition_of(&pairing)? else {
        return Ok(None);
    };
    let mode = SpatialOptions::of(config).join_mode;
    if mode == JoinMode::Auto && pairing.is_keyed {
        for key in &condition.keys {
            if is_selective(&key[INDEXED], &pairing.left)?
                || is_selective(&key[PROBE], &pairing.right)?
            {
                return Ok(None);
            }
        }
    }
    if should_swap(&pairing, &condition)? {
        pairing = pairing.swap()?;
    }
    let (inputs, condition, output) = parts_of(pairing, plan.schema())?;
    let sharing =
        spread(&inputs[PROBE], &condition, config)?.map_or(Sharing::Index, Sharing::Spread);
    SpatialJoinExec::try_new(inputs, condition, output, mode, sharing).map(Some)
}

/// Also gives the position of the conjunct that it answers in full, if it does.
fn condition_of(pairing: &Pairing) -> Result<Option<(SpatialCondition, Option<usize>)>> {
    let Some((position, Ok(cover))) = recogniser(pairing).best(&pairing.conjuncts)? else {
        return Ok(None);
    };
    let condition = SpatialCondition {
        terms: cover.terms,
        keys: keys(pairing)?,
        whole: conjunction(pairing.conjuncts.iter().cloned()),
    };
    Ok(Some((condition, cover.is_exact.then_some(position))))
}

/// What a join is made of whose left input is to be indexed.
pub(crate) fn parts_of(
    mut pairing: Pairing,
    schema: SchemaRef,
) -> Result<(Inputs, SpatialCondition, Output)> {
    let Some((condition, answered)) = condition_of(&pairing)? else {
        return internal_err!("the condition of a spatial join is no longer recognised");
    };
    if let Some(position) = answered {
        pairing.conjuncts.remove(position);
    }
    let output = Output {
        join_type: pairing.join_type,
        cheap_filter: pairing.join_filter(is_cheap)?,
        costly_filter: pairing.join_filter(|conjunct| !is_cheap(conjunct))?,
        columns: pairing.columns(),
        dictionaries: 0,
        schema,
    };
    Ok(([pairing.left, pairing.right], condition, output))
}

fn recogniser(pairing: &Pairing) -> Recogniser {
    Recogniser {
        left_width: pairing.left.schema().fields().len(),
    }
}

fn keys(pairing: &Pairing) -> Result<Vec<[Arc<dyn PhysicalExpr>; 2]>> {
    let recogniser = recogniser(pairing);
    let keys = pairing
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
