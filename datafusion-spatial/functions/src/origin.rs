//! Tracing a spatial operand back to the columns that hold its coordinates.

use std::sync::Arc;

use datafusion::arrow::datatypes::DataType;
use datafusion::common::tree_node::TreeNode;
use datafusion::physical_expr::expressions::{CastExpr, Column};
use datafusion::physical_expr::{PhysicalExpr, ScalarFunctionExpr};
use datafusion_spatial_types::{Crs, SpatialType};

use crate::convert::Convert;
use crate::typing::passes_vertices_on;
use crate::udf::SpatialUdf;

/// Their first two arguments are x and y.
const POINT_MAKERS: [&str; 7] = [
    "ST_Point",
    "ST_PointZ",
    "ST_PointM",
    "ST_PointZM",
    "ST_MakePoint",
    "ST_MakePointM",
    "ST_GeogPoint",
];

/// They keep the x and y of their first argument.
const READERS: [&str; 4] = [
    "ST_GeomFromWKB",
    "ST_GeogFromWKB",
    "ST_GeomFromEWKB",
    "ST_Force2D",
];

/// The columns, by position, whose x and y an expression's value has.
///
/// A GEOGRAPHY has them once they are wrapped into range.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    Shapes(usize),
    Points { x: usize, y: usize },
}

impl Origin {
    pub fn of(expr: &Arc<dyn PhysicalExpr>) -> Option<Self> {
        if let Some(column) = column_under_cast(expr, DataType::is_binary) {
            return Some(Self::Shapes(column));
        }
        let call = expr.downcast_ref::<ScalarFunctionExpr>()?;
        let first = call.args().first()?;
        if passes_vertices_on(call.fun()) {
            return Self::of(first);
        }
        let binding = SpatialUdf::of(call.fun())?.binding()?;
        if POINT_MAKERS.contains(&binding.function.name) {
            let is_double = |target: &DataType| target == &DataType::Float64;
            Some(Self::Points {
                x: column_under_cast(first, is_double)?,
                y: column_under_cast(call.args().get(1)?, is_double)?,
            })
        } else if binding.overload().relabels || READERS.contains(&binding.function.name) {
            Self::of(first)
        } else {
            None
        }
    }
}

/// Whether an expression casts a `GEOMETRY(ANY)`, which fails for a value of the wrong SRID.
pub fn casts_by_srid(expr: &Arc<dyn PhysicalExpr>) -> bool {
    let source_of = |expr: &Arc<dyn PhysicalExpr>| {
        let call = expr.downcast_ref::<ScalarFunctionExpr>()?;
        let convert = call.fun().inner().downcast_ref::<Convert>()?;
        SpatialType::of(convert.source.as_ref()?).ok()?
    };
    expr.exists(|own| Ok(source_of(own).is_some_and(|own| own.crs == Crs::PerValue)))
        .unwrap_or(true)
}

fn column_under_cast(
    expr: &Arc<dyn PhysicalExpr>,
    is_harmless: fn(&DataType) -> bool,
) -> Option<usize> {
    let expr = match expr.downcast_ref::<CastExpr>() {
        Some(cast) if is_harmless(cast.cast_type()) => cast.expr(),
        _ => expr,
    };
    expr.downcast_ref::<Column>().map(Column::index)
}
