//! Syntax that stands for a spatial function.

use datafusion::arrow::datatypes::DataType;
use datafusion::common::{DFSchema, Result, internal_datafusion_err};
use datafusion::logical_expr::planner::{
    ExprPlanner, PlannerResult, RawAggregateExpr, RawBinaryExpr,
};
use datafusion::logical_expr::{Expr, ExprSchemable, cast, lit};
use datafusion::sql::sqlparser::ast::BinaryOperator;
use datafusion_spatial_types::nested::item_of;
use datafusion_spatial_types::{Kind, SpatialType};

use crate::aggregate::SpatialUdaf;
use crate::scalar_udf;

#[derive(Debug)]
pub(crate) struct SpatialExprPlanner;

impl ExprPlanner for SpatialExprPlanner {
    fn plan_binary_op(
        &self,
        expr: RawBinaryExpr,
        schema: &DFSchema,
    ) -> Result<PlannerResult<RawBinaryExpr>> {
        let name = match expr.op {
            BinaryOperator::PGOverlap => "st_boxesintersect",
            BinaryOperator::LtDashGt => "st_distance",
            _ => return Ok(PlannerResult::Original(expr)),
        };
        let fields = [
            expr.left.to_field(schema)?.1,
            expr.right.to_field(schema)?.1,
        ];
        // Bytes may be a value whose tag the typing pass has yet to restore.
        if !fields
            .iter()
            .any(|field| SpatialType::is_spatial(field) || field.data_type().is_binary())
        {
            return Ok(PlannerResult::Original(expr));
        }
        let is_geography = fields.iter().any(
            |field| matches!(SpatialType::of(field), Ok(Some(own)) if own.kind == Kind::Geography),
        );
        // PostGIS's `<->` measures on the sphere.
        let on_sphere = (is_geography && expr.op != BinaryOperator::PGOverlap).then(|| lit(false));
        call(
            name,
            [expr.left, expr.right]
                .into_iter()
                .chain(on_sphere)
                .collect(),
        )
    }

    /// DataFusion finds no common type for `BinaryView` and NULL or text.
    fn plan_array_literal(
        &self,
        items: Vec<Expr>,
        schema: &DFSchema,
    ) -> Result<PlannerResult<Vec<Expr>>> {
        let types: Vec<_> = items
            .iter()
            .map(|item| item.get_type(schema).ok())
            .collect();
        if !types.contains(&Some(DataType::BinaryView)) {
            return Ok(PlannerResult::Original(items));
        }
        let items = items
            .into_iter()
            .zip(types)
            .map(|(item, data_type)| match data_type {
                Some(other)
                    if other != DataType::BinaryView
                        && (other.is_null() || other.is_string() || other.is_binary()) =>
                {
                    cast(item, DataType::BinaryView)
                }
                _ => item,
            });
        Ok(PlannerResult::Original(items.collect()))
    }

    /// `ST_Union` and its like are registered as aggregates, which a scalar of that name would hide.
    fn plan_aggregate(&self, expr: RawAggregateExpr) -> Result<PlannerResult<RawAggregateExpr>> {
        let has_clauses = expr.distinct || expr.filter.is_some() || !expr.order_by.is_empty();
        let is_scalar = |own: &SpatialUdaf| {
            expr.args.split_first().is_none_or(|(first, rest)| {
                is_evidently_a_list(first)
                    || !own.aggregate.takes_as_settings(rest, &DFSchema::empty())
            })
        };
        if SpatialUdaf::of(&expr.func).is_some_and(is_scalar)
            && !has_clauses
            && scalar_udf(expr.func.name()).is_some()
        {
            return call(expr.func.name(), expr.args);
        }
        Ok(PlannerResult::Original(expr))
    }
}

fn call<T>(name: &str, args: Vec<Expr>) -> Result<PlannerResult<T>> {
    let udf = scalar_udf(name).ok_or_else(|| internal_datafusion_err!("{name} is missing"))?;
    Ok(PlannerResult::Planned(udf.call(args)))
}

/// This hook gets no schema, so a column's type is not known.
fn is_evidently_a_list(arg: &Expr) -> bool {
    match arg {
        Expr::Alias(alias) => is_evidently_a_list(&alias.expr),
        Expr::AggregateFunction(call) => call.func.name() == "array_agg",
        Expr::WindowFunction(call) => call.fun.name() == "array_agg",
        Expr::ScalarFunction(call) if call.name() == "make_array" => true,
        Expr::ScalarSubquery(_) | Expr::Literal(..) => arg
            .get_type(&DFSchema::empty())
            .is_ok_and(|data_type| item_of(&data_type).is_some()),
        _ => false,
    }
}
