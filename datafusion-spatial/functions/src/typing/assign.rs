//! Storing into columns of declared types: INSERT, UPDATE and CREATE TABLE .. AS.

use std::sync::Arc;

use datafusion::arrow::datatypes::{Field, FieldRef};
use datafusion::common::{Result, not_impl_err};
use datafusion::logical_expr::{Expr, LogicalPlan, Projection, cast};
use datafusion_spatial_types::{Declaration, SpatialType};

use super::plan::as_projection;
use crate::convert::{Convert, Mode};

/// Makes `plan`, which is not typed yet, convert its columns to those of `targets` that are spatial.
///
/// DataFusion plans a bare cast to the storage type there, which would store text as if it were WKB.
pub fn assign_columns(plan: LogicalPlan, targets: &[FieldRef]) -> Result<LogicalPlan> {
    if !targets.iter().any(|target| SpatialType::is_spatial(target)) {
        return Ok(plan);
    }
    let (mut exprs, input) = as_projection(plan);
    let mut input = Arc::unwrap_or_clone(input);
    for (expr, target) in exprs.iter_mut().zip(targets) {
        let Some(declared) = Declaration::of(target)? else {
            continue;
        };
        let convert = Convert::new(
            format!("column '{}'", target.name()),
            declared,
            Mode::Implicit,
        );
        let (_, name) = expr.qualified_name();
        let value = without_casts_to(std::mem::take(expr).unalias(), target);
        // The rows of VALUES need only fit the column, not each other.
        if let (Expr::Column(column), LogicalPlan::Values(values)) = (&value, &mut input) {
            let index = values.schema.index_of_column(column)?;
            for row in &mut values.values {
                row[index] = convert
                    .clone()
                    .defer(without_casts_to(std::mem::take(&mut row[index]), target));
            }
        }
        *expr = in_storage_of(convert.defer(value), target)?.alias(name);
    }
    Projection::try_new(exprs, Arc::new(input)).map(LogicalPlan::Projection)
}

fn without_casts_to(value: Expr, target: &Field) -> Expr {
    match value {
        Expr::Cast(cast)
            if cast.field.data_type() == target.data_type() && cast.field.metadata().is_empty() =>
        {
            without_casts_to(*cast.expr, target)
        }
        other => other,
    }
}

/// A host's table may keep WKB in another binary type.
fn in_storage_of(value: Expr, target: &Field) -> Result<Expr> {
    if SpatialType::is_stored_form(target) {
        Ok(value)
    } else if target.data_type().is_binary() {
        Ok(cast(value, target.data_type().clone()))
    } else {
        not_impl_err!(
            "column '{}' is in a GeoArrow layout that can be read but not written; only WKB can",
            target.name()
        )
    }
}
