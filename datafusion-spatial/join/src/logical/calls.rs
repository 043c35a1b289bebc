//! Spatial calls in logical expressions.

use datafusion::common::tree_node::TreeNode;
use datafusion::logical_expr::{Expr, Operator};
use datafusion_spatial_functions::declare::Function;
use datafusion_spatial_functions::{Relation, declaration_of};
use datafusion_spatial_geometry::Predicate;

/// The function and the arguments, if `expr` is a spatial call.
pub(super) fn of(expr: &Expr) -> Option<(&'static Function, &[Expr])> {
    match expr {
        Expr::ScalarFunction(call) => Some((declaration_of(&call.func)?, &call.args)),
        _ => None,
    }
}

/// The arguments, if `expr` is a call of the spatial function `name`.
pub(super) fn arguments<'a>(expr: &'a Expr, name: &str) -> Option<&'a [Expr]> {
    of(expr).and_then(|(function, args)| (function.name == name).then_some(args))
}

/// Whether `expr` calls a spatial function that passes `test`, outside its subqueries.
pub(super) fn any(expr: &Expr, test: impl Fn(&Function) -> bool) -> bool {
    let is_call = |expr: &Expr| Ok(of(expr).is_some_and(|(function, _)| test(function)));
    matches!(expr.exists(is_call), Ok(true))
}

/// Whether a condition is spatial, and more than an equality that a hash join can answer.
pub(super) fn is_spatial_condition(condition: &Expr) -> bool {
    any(condition, |function| {
        function.relation.is_some() || !is_equality(condition)
    })
}

pub(super) fn is_equality(condition: &Expr) -> bool {
    let Expr::BinaryExpr(binary) = condition else {
        return false;
    };
    matches!(binary.op, Operator::Eq | Operator::IsNotDistinctFrom)
}

/// The two shapes, if `condition` is a predicate that holds only for shapes near each other.
pub(super) fn kept_close(condition: &Expr) -> Option<[&Expr; 2]> {
    let (function, [a, b, ..]) = of(condition)? else {
        return None;
    };
    let is_close = match function.relation? {
        Relation::Topological(predicate) => predicate != Predicate::Disjoint,
        other => matches!(other, Relation::BoxesIntersect | Relation::WithinDistance),
    };
    is_close.then_some([a, b])
}
