//! Running a call that the typing pass has not seen.

use std::sync::Arc;

use datafusion::common::Result;
use datafusion::logical_expr::{ColumnarValue, Expr, ScalarFunctionArgs};
use datafusion_spatial_types::{Crs, Kind, SpatialType};

use super::{Binding, choose_overload};
use crate::convert::{Convert, Mode, require_tag};
use crate::declare::{ConstantCache, Function, ParamType};

/// Runs a call that the pass never saw, such as one among the arguments of EXECUTE.
pub(super) fn invoke_unbound(
    function: &'static Function,
    call: ScalarFunctionArgs,
    cache: &ConstantCache,
) -> Result<ColumnarValue> {
    let (mut values, mut fields) = (call.args, call.arg_fields);
    let overload = choose_overload(function, &fields)?;
    for ((value, field), param) in values
        .iter_mut()
        .zip(&mut fields)
        .zip(function.overloads[overload].params)
    {
        if let ParamType::Shape(kind) = param.sql_type {
            if matches!(value, ColumnarValue::Array(_)) {
                require_tag(function.name, &Expr::Column(field.name().into()), field)?;
            }
            let target = SpatialType::of(field)?
                .unwrap_or_else(|| SpatialType::new(kind.unwrap_or(Kind::Geometry), Crs::PerValue));
            *value = Convert::new(function.name, target.clone(), Mode::Implicit).evaluate(
                value.clone(),
                field,
                &call.config_options,
            )?;
            *field = Arc::new(target.field(""));
        }
    }
    let literals: Vec<_> = (values.iter())
        .map(|value| match value {
            ColumnarValue::Scalar(value) => Some(value),
            ColumnarValue::Array(_) => None,
        })
        .collect();
    let binding = Binding::new(function, overload, &fields, &literals)?;
    let result = binding.invoke(values, call.number_rows, cache, &call.config_options)?;
    match SpatialType::of(&call.return_field)? {
        Some(promised) => Convert::new(function.name, promised, Mode::Implicit).evaluate(
            result,
            &binding.return_field(),
            &call.config_options,
        ),
        None => Ok(result),
    }
}
