//! Finishing a rewrite once the types of an expression's operands are known.
//!
//! DataFusion shows an extension the columns in scope when it plans an operator, but not when it
//! plans a call. So the expression becomes the operand of an operator that is named for the rewrite,
//! and that no SQL can spell. Nothing of that operator is left in the plan.

use datafusion::common::{DFSchema, Result};
use datafusion::logical_expr::planner::{ExprPlanner, PlannerResult, RawBinaryExpr};
use datafusion::sql::sqlparser::ast::{BinaryOperator, Expr, Value};

use super::{Rewrite, SPELLINGS, TYPED};

/// Has [`Rewrite::typed`] get this expression as DataFusion plans it.
pub fn when_typed(rewrite: &dyn Rewrite, expr: &mut Expr) {
    *expr = Expr::BinaryOp {
        left: Box::new(std::mem::replace(expr, Expr::value(Value::Null))),
        op: BinaryOperator::Custom(rewrite.name().to_owned()),
        right: Box::new(Expr::value(Value::Null)),
    };
}

#[derive(Debug)]
pub struct TypedRewrites;

impl ExprPlanner for TypedRewrites {
    fn plan_binary_op(
        &self,
        expr: RawBinaryExpr,
        columns: &DFSchema,
    ) -> Result<PlannerResult<RawBinaryExpr>> {
        if let BinaryOperator::Custom(name) = &expr.op
            && let Some(rewrite) = SPELLINGS
                .iter()
                .chain(TYPED)
                .find(|rewrite| rewrite.name() == name)
        {
            return rewrite
                .typed(expr.left, columns)
                .map(PlannerResult::Planned);
        }
        Ok(PlannerResult::Original(expr))
    }
}
