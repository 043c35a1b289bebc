//! Evaluating costly constants once a query.
//!
//! DataFusion copies a literal or the value of a scalar subquery for each batch, and calls anew any
//! function of such a value. With a large polygon, that takes far longer than the rows do.

mod inline;

use std::sync::Arc;

use datafusion::arrow::datatypes::DataType;
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode, TreeNodeRecursion};
use datafusion::common::{DFSchema, Result, ScalarValue};
use datafusion::logical_expr::expr_rewriter::NamePreserver;
use datafusion::logical_expr::{Expr, ExprSchemable, LogicalPlan, Volatility};

pub(crate) use crate::udf::once::{Form, Once};

use crate::udf::binding_of;
use inline::inline_constants;

/// The copy of a shorter literal is lost in the work on a batch.
const LARGE_LITERAL_BYTES: usize = 16 << 10;

/// The values that one plan keeps.
#[derive(Debug, Clone, Default)]
pub struct Constants(Vec<Arc<crate::udf::once::Slot>>);

impl Constants {
    /// Rewrites an optimized plan to keep its constants here. The result has the same schema.
    pub fn keep_in(&mut self, plan: LogicalPlan) -> Result<LogicalPlan> {
        let keep = |node| rewrite_expressions(node, |expr| self.keep_in_call(expr));
        (inline_constants(plan)?.transform_up_with_subqueries(keep)).data()
    }

    /// For a plan that runs again, and its subqueries with it.
    pub fn forget(&self) {
        self.0.iter().for_each(|slot| slot.clear());
    }

    fn keep_in_call(&mut self, expr: Expr) -> Result<Transformed<Expr>> {
        if matches!(&expr, Expr::HigherOrderFunction(call) if Once::of(&call.func).is_some()) {
            return Ok(Transformed::new(expr, false, TreeNodeRecursion::Jump));
        }
        let Some(binding) = binding_of(&expr) else {
            return Ok(Transformed::no(expr));
        };
        if is_costly_constant(&expr)? {
            let kept = self.keep(expr, Form::Plain);
            return Ok(Transformed::new(kept, true, TreeNodeRecursion::Jump));
        }
        let are_spatial: Vec<_> = binding.arg_types.iter().map(Option::is_some).collect();
        let mut are_spatial = are_spatial.into_iter();
        expr.map_children(|arg| {
            let is_kept = are_spatial.next() == Some(true)
                && is_costly_constant(&arg)?
                && arg.get_type(&DFSchema::empty())? == DataType::BinaryView;
            Ok(match is_kept {
                true => Transformed::yes(self.keep(arg, Form::Packed)),
                false => Transformed::no(arg),
            })
        })
    }

    fn keep(&mut self, constant: Expr, form: Form) -> Expr {
        let once = Once::new(form);
        self.0.push(Arc::clone(&once.slot));
        once.call(constant)
    }
}

/// Rewrites, from the top down, the expressions that a node evaluates. They keep their names.
fn rewrite_expressions(
    node: LogicalPlan,
    mut rewrite: impl FnMut(Expr) -> Result<Transformed<Expr>>,
) -> Result<Transformed<LogicalPlan>> {
    use LogicalPlan::{Aggregate, Filter, Join, Projection, Sort, Window};
    let (Aggregate(_) | Filter(_) | Join(_) | Projection(_) | Sort(_) | Window(_)) = node else {
        return Ok(Transformed::no(node));
    };
    let names = NamePreserver::new(&node);
    let mut rewrite_named = |expr: Expr| {
        if !expr.exists(|part| Ok(binding_of(part).is_some()))? {
            return Ok(Transformed::no(expr));
        }
        let name = names.save(&expr);
        let rewritten = expr.transform_down(&mut rewrite)?;
        Ok(rewritten.update_data(|expr| name.restore(expr)))
    };
    node.map_expressions(|expr| match expr {
        Expr::GroupingSet(_) => expr.map_children(&mut rewrite_named),
        _ => rewrite_named(expr),
    })
}

fn is_costly_constant(expr: &Expr) -> Result<bool> {
    let is_costly = |part: &Expr| match part {
        Expr::Literal(ScalarValue::BinaryView(Some(bytes)), _) => bytes.len() > LARGE_LITERAL_BYTES,
        _ => matches!(part, Expr::ScalarSubquery(_)),
    };
    Ok(!expr.exists(|part| Ok(may_vary(part)))? && expr.exists(|part| Ok(is_costly(part)))?)
}

/// Whether a node may differ from row to row though its children do not.
pub(crate) fn may_vary(node: &Expr) -> bool {
    match node {
        Expr::ScalarSubquery(subquery) => !subquery.outer_ref_columns.is_empty(),
        // An asynchronous function cannot stand in a lambda.
        Expr::ScalarFunction(call) => {
            call.func.signature().volatility == Volatility::Volatile
                || call.func.as_async().is_some()
        }
        Expr::Alias(_)
        | Expr::Between(_)
        | Expr::BinaryExpr(_)
        | Expr::Case(_)
        | Expr::Cast(_)
        | Expr::IsNotNull(_)
        | Expr::IsNull(_)
        | Expr::Literal(..)
        | Expr::Negative(_)
        | Expr::Not(_)
        | Expr::TryCast(_) => false,
        _ => true,
    }
}
