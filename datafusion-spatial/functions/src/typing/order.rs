//! `ORDER BY geom` follows a space-filling curve, as in PostGIS, and not the stored bytes.

use datafusion::common::{DFSchema, Result, internal_datafusion_err};
use datafusion::logical_expr::{Expr, ExprSchemable, SortExpr};
use datafusion_spatial_types::SpatialType;

use super::calls::bind_call;
use crate::udf::binding_of;

const KEY: &str = "ST_SortKey";

/// Puts the place on the curve before each spatial key, which then only keeps equal values together.
pub(super) fn along_curve(order: &mut Vec<SortExpr>, schema: &DFSchema) -> Result<()> {
    for key in std::mem::take(order) {
        let is_place =
            |own: &SortExpr| binding_of(&own.expr).is_some_and(|own| own.function.name == KEY);
        if !order.last().is_some_and(is_place) && is_spatial(&key.expr, schema) {
            let function = crate::functions().find(|own| own.name == KEY);
            let function = function.ok_or_else(|| internal_datafusion_err!("{KEY} is missing"))?;
            order.push(key.with_expr(bind_call(function, vec![key.expr.clone()], schema)?));
        }
        order.push(key);
    }
    Ok(())
}

fn is_spatial(expr: &Expr, schema: &DFSchema) -> bool {
    expr.to_field(schema)
        .is_ok_and(|own| SpatialType::is_spatial(&own.1))
}
