//! The typing pass.
//!
//! DataFusion carries a spatial type as field metadata, drops it in CASE, `coalesce`, lists and
//! more, ignores it in UNION, `=` and INSERT, and casts by relabelling bytes. This pass goes over
//! a plan from the leaves up and
//!
//! - turns casts, text operands and INSERT sources into real conversions,
//! - brings the values that meet in one expression or column to one type, or refuses them,
//! - puts the tag back where DataFusion would drop it,
//! - binds each call to its overload and types.
//!
//! It fails closed: bytes that reach a function without a tag are an error, never a planar
//! default, so a construct that was missed cannot turn metres into degrees. Running it again
//! changes nothing that matters.

mod assign;
mod boxes;
mod calls;
mod expr;
mod order;
mod plan;
mod sql_types;
mod unify;

use datafusion::common::Result;
use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::config::ConfigOptions;
use datafusion::logical_expr::{
    AggregateUDF, Expr, LogicalPlan, WindowFunctionDefinition, WriteOp,
};
use datafusion::optimizer::{AnalyzerRule, OptimizerConfig, OptimizerRule};
use datafusion_spatial_types::SpatialType;
use datafusion_spatial_types::nested::holds_spatial;

pub use crate::convert::arrays::convert_column;
pub use crate::convert::conversion_udf;
pub(crate) use crate::convert::passes_vertices_on;
pub(crate) use crate::convert::untagged::Untagged;
pub use crate::convert::untagged::untagged;
pub use assign::assign_columns;
pub use sql_types::SpatialTypePlanner;

use crate::aggregate::{Analysis, SpatialUdaf};
use crate::udf::SpatialUdf;
use crate::window::SpatialUdwf;

/// Types a plan. One with nothing spatial in it comes back as it was.
pub fn type_plan(plan: LogicalPlan) -> Result<LogicalPlan> {
    if any_node(&plan, |node| {
        Ok(has_spatial_columns(node) || awaits_typing(node)? || has_unbound_operand(node)?)
    })? {
        plan::type_node(plan, &[])
    } else {
        Ok(plan)
    }
}

/// The typing pass as the first rule of both the analyzer and the optimizer.
#[derive(Debug)]
pub struct SpatialTyping;

impl AnalyzerRule for SpatialTyping {
    fn name(&self) -> &str {
        "spatial_typing"
    }

    fn analyze(&self, plan: LogicalPlan, _: &ConfigOptions) -> Result<LogicalPlan> {
        type_plan(plan)
    }
}

impl OptimizerRule for SpatialTyping {
    fn name(&self) -> &str {
        AnalyzerRule::name(self)
    }

    fn rewrite(
        &self,
        plan: LogicalPlan,
        _: &dyn OptimizerConfig,
    ) -> Result<Transformed<LogicalPlan>> {
        if any_node(&plan, awaits_typing)? {
            plan::type_node(plan, &[]).map(Transformed::yes)
        } else {
            Ok(Transformed::no(plan))
        }
    }
}

fn any_node(plan: &LogicalPlan, test: impl Fn(&LogicalPlan) -> Result<bool>) -> Result<bool> {
    Ok(plan.apply_with_subqueries(|node| test(node).map(stop_if))? == TreeNodeRecursion::Stop)
}

fn has_spatial_columns(node: &LogicalPlan) -> bool {
    let is_spatial = |fields: &datafusion::arrow::datatypes::Fields| {
        fields.iter().any(|field| holds_spatial(field))
    };
    match node {
        LogicalPlan::Dml(dml) if dml.op != WriteOp::Delete => {
            is_spatial(dml.target.schema().fields())
        }
        _ => is_spatial(node.schema().fields()),
    }
}

/// These are never bound. Their operand may be text, and nothing else in the plan spatial.
fn has_unbound_operand(node: &LogicalPlan) -> Result<bool> {
    let takes_shapes = |expr: &Expr| {
        Ok(match expr {
            Expr::AggregateFunction(call) => call.func.inner().is::<Analysis>(),
            Expr::WindowFunction(call) => match &call.fun {
                WindowFunctionDefinition::AggregateUDF(udaf) => udaf.inner().is::<Analysis>(),
                WindowFunctionDefinition::WindowUDF(udwf) => SpatialUdwf::of(udwf).is_some(),
            },
            _ => false,
        })
    };
    Ok(
        node.apply_expressions(|expr| expr.exists(takes_shapes).map(stop_if))?
            == TreeNodeRecursion::Stop,
    )
}

fn awaits_typing(node: &LogicalPlan) -> Result<bool> {
    let is_unbound =
        |udaf: &AggregateUDF| SpatialUdaf::of(udaf).is_some_and(|udaf| udaf.bound_type.is_none());
    let is_untyped = |expr: &Expr| {
        Ok(match expr {
            Expr::Cast(cast) => SpatialType::is_spatial(&cast.field),
            Expr::TryCast(cast) => SpatialType::is_spatial(&cast.field),
            Expr::ScalarFunction(call) => {
                SpatialUdf::of(&call.func).is_some_and(|udf| udf.binding().is_none())
                    || crate::convert::Convert::of(expr)
                        .is_some_and(|(convert, operand)| convert.awaits(operand))
            }
            Expr::AggregateFunction(call) => is_unbound(&call.func),
            Expr::WindowFunction(call) => {
                matches!(&call.fun, WindowFunctionDefinition::AggregateUDF(udaf) if is_unbound(udaf))
            }
            _ => false,
        })
    };
    Ok(
        node.apply_expressions(|expr| expr.exists(is_untyped).map(stop_if))?
            == TreeNodeRecursion::Stop,
    )
}

fn stop_if(found: bool) -> TreeNodeRecursion {
    if found {
        TreeNodeRecursion::Stop
    } else {
        TreeNodeRecursion::Continue
    }
}
