//! Binding calls of spatial functions.

use std::sync::Arc;

use datafusion::arrow::datatypes::{DataType, FieldRef};
use datafusion::common::tree_node::TreeNode;
use datafusion::common::{DFSchema, Result, ScalarValue};
use datafusion::config::ConfigOptions;
use datafusion::logical_expr::{AggregateUDF, ColumnarValue, Expr, ExprSchemable, Volatility};
use datafusion::optimizer::simplify_expressions::{ExprSimplifier, SimplifyContext};
use datafusion_spatial_types::{Crs, Kind, Layout, SpatialType};

use super::unify::conform;
use crate::aggregate::{Aggregate, Analysis, SpatialUdaf, check_operand};
use crate::constants::may_vary;
use crate::convert::{Convert, Mode, require_tag, with_own_crs, without_storage_cast};
use crate::declare::{ConstantCache, Function, ParamType, ResultCrs, Returns};
use crate::udf::{Binding, SpatialUdf, binding_of, choose_overload};

/// Chooses the overload, converts the spatial arguments to the stored form, and binds their types.
pub(super) fn bind_call(
    function: &'static Function,
    args: Vec<Expr>,
    schema: &DFSchema,
) -> Result<Expr> {
    let overload = choose_overload(function, &fields_of(&args, schema)?)?;
    let params = function.overloads[overload].params;
    let mut args = (args.into_iter().zip(params))
        .map(|(arg, param)| match param.sql_type {
            ParamType::Shape(kind) => shape_argument(function.name, arg, kind, schema),
            ParamType::ShapeList(kind) => list_argument(function.name, arg, kind, schema),
            ParamType::Srid => Ok(without_integer_cast(arg)),
            _ => Ok(arg),
        })
        .collect::<Result<Vec<_>>>()?;
    let reads_srid = matches!(
        function.overloads[overload].result_crs,
        ResultCrs::Embedded { .. }
    );
    if reads_srid {
        args.iter_mut().for_each(fold_constant);
    }
    let literals: Vec<_> = args.iter().map(Expr::as_literal).collect();
    let mut binding = Binding::new(function, overload, &fields_of(&args, schema)?, &literals)?;
    if let (ResultCrs::Embedded { otherwise }, Some(values)) = (
        &binding.overload().result_crs,
        literals.into_iter().collect(),
    ) {
        return read_literal(binding, values, otherwise);
    }
    if let Some(result_type) = binding
        .result_type
        .as_mut()
        .filter(|own| reads_srid && own.crs != Crs::PerValue)
        && let Some(written) =
            crs_written_by(&args[0]).map(|crs| SpatialType::new(result_type.kind, crs))
        && written.check().is_ok()
    {
        *result_type = written;
    }
    for (arg, arg_type) in args.iter_mut().zip(&binding.arg_types) {
        if arg_type.is_some() {
            pass_as_points(arg);
        }
    }
    Ok(SpatialUdf::bound(binding).call(args))
}

/// Converts the operand of a spatial aggregate to the stored form, and binds its type.
pub(super) fn bind_aggregate(
    func: &mut Arc<AggregateUDF>,
    args: &mut [Expr],
    schema: &DFSchema,
) -> Result<()> {
    if let (true, [operand]) = (func.inner().is::<Analysis>(), &mut *args) {
        convert_operand(Analysis::NAME, Some(Kind::Geometry), operand, schema)?;
    }
    if let (Some(udaf), [operand, ..]) = (
        SpatialUdaf::of(func).filter(|udaf| udaf.bound_type.is_none()),
        args,
    ) {
        let Aggregate { name, kind, .. } = *udaf.aggregate;
        let bound_type = convert_operand(name, kind, operand, schema)?;
        *func = SpatialUdaf::udf(udaf.aggregate, func.name(), bound_type, udaf.pool.clone());
    }
    Ok(())
}

/// Converts the operand of an aggregate or a window function in place, and gives its type.
pub(super) fn convert_operand(
    name: &str,
    kind: Option<Kind>,
    operand: &mut Expr,
    schema: &DFSchema,
) -> Result<Option<SpatialType>> {
    check_operand(name, kind, &operand.to_field(schema)?.1)?;
    *operand = shape_argument(name, std::mem::take(operand), kind, schema)?;
    SpatialType::of(&operand.to_field(schema)?.1)
}

fn fields_of(args: &[Expr], schema: &DFSchema) -> Result<Vec<FieldRef>> {
    args.iter().map(|arg| Ok(arg.to_field(schema)?.1)).collect()
}

fn shape_argument(name: &str, arg: Expr, kind: Option<Kind>, schema: &DFSchema) -> Result<Expr> {
    let arg = without_storage_cast(arg, schema)?;
    let field = arg.to_field(schema)?.1;
    match SpatialType::of(&field)? {
        Some(_) if SpatialType::is_stored_form(&field) => Ok(arg),
        Some(own) => Convert::new(name, own, Mode::Implicit).apply(arg, schema),
        None => {
            require_tag(name, &arg, &field)?;
            // Text is read as by a cast; a parameter must not change kind when its value comes.
            let mode = if matches!(arg, Expr::Placeholder(_)) {
                Mode::Implicit
            } else {
                Mode::Cast
            };
            let target =
                datafusion_spatial_types::Declaration::parse(kind.unwrap_or(Kind::Geometry), &[])?;
            Convert::new(name, target, mode).apply(arg, schema)
        }
    }
}

fn list_argument(name: &str, arg: Expr, kind: Option<Kind>, schema: &DFSchema) -> Result<Expr> {
    let field = arg.to_field(schema)?.1;
    require_tag(name, &arg, &field)?;
    let item = crate::convert::retag::innermost(&field);
    match (arg, SpatialType::of(item)?) {
        (Expr::ScalarFunction(mut list), None) if list.name() == "make_array" => {
            list.args = list
                .args
                .into_iter()
                .map(|item| shape_argument(name, item, kind, schema))
                .collect::<Result<_>>()?;
            super::expr::type_builtin(list, schema)
        }
        (arg, own) => {
            let item_type = own
                .unwrap_or_else(|| SpatialType::new(kind.unwrap_or(Kind::Geometry), Crs::Unknown));
            if field.data_type().is_null() {
                Ok(arg)
            } else {
                conform(name, arg, &item_type.field(""), schema)
            }
        }
    }
}

fn without_integer_cast(arg: Expr) -> Expr {
    match arg {
        Expr::Cast(cast)
            if matches!(cast.field.data_type(), DataType::Int32 | DataType::Int64)
                && cast
                    .expr
                    .as_literal()
                    .is_some_and(|value| value.data_type().is_integer()) =>
        {
            *cast.expr
        }
        other => other,
    }
}

/// Turns an argument that is the same in every run into a literal. One that fails is left to fail later.
fn fold_constant(arg: &mut Expr) {
    let is_open = |part: &Expr| {
        Ok(may_vary(part)
            || binding_of(part).is_some_and(|call| call.overload().reads_settings)
            || matches!(part, Expr::ScalarSubquery(_))
            || matches!(part, Expr::ScalarFunction(call) if call.func.signature().volatility != Volatility::Immutable))
    };
    if arg.as_literal().is_some() || arg.exists(is_open).unwrap_or(true) {
        return;
    }
    let simplifier = ExprSimplifier::new(SimplifyContext::default());
    let folded = (simplifier.coerce(arg.clone(), &DFSchema::empty()))
        .and_then(|coerced| simplifier.simplify(coerced));
    if let Ok(literal @ Expr::Literal(..)) = folded {
        *arg = literal;
    }
}

/// The CRS that a call of a writer names in each of its results.
fn crs_written_by(arg: &Expr) -> Option<Crs> {
    let writer = binding_of(arg)?;
    let names_it = match writer.function.name {
        "ST_AsEWKT" | "ST_AsEWKB" => true,
        // A third argument may leave it out.
        "ST_AsGeoJSON" => writer.arg_types.len() < 3,
        _ => false,
    };
    let crs = &writer.arg_types.first()?.as_ref()?.crs;
    (names_it && (crs.srid() != 0 || *crs == Crs::PerValue)).then(|| crs.clone())
}

/// Evaluates a reader now, so that the SRID in its text or bytes becomes part of the type.
fn read_literal(mut binding: Binding, values: Vec<&ScalarValue>, otherwise: &Crs) -> Result<Expr> {
    let any = SpatialType::new(Kind::Geometry, Crs::PerValue);
    let kind = binding
        .result_type
        .replace(any)
        .map_or(Kind::Geometry, |result_type| result_type.kind);
    let values = values
        .into_iter()
        .cloned()
        .map(ColumnarValue::Scalar)
        .collect();
    let value = binding
        .invoke(values, 1, &ConstantCache::default(), &ConfigOptions::new())?
        .into_array(1)?;
    let otherwise = if *otherwise == Crs::PerValue {
        Crs::Unknown
    } else {
        otherwise.clone()
    };
    with_own_crs(
        binding.function.name,
        ScalarValue::try_from_array(&value, 0)?,
        kind,
        otherwise,
    )
}

/// Lets `ST_Point(x, y)` hand its columns to the call around it, instead of building WKB.
fn pass_as_points(arg: &mut Expr) {
    if !arg.any_column_refs() && !arg.contains_outer() {
        return;
    }
    let Expr::ScalarFunction(call) = arg else {
        return;
    };
    let Some(binding) = SpatialUdf::of(&call.func).and_then(SpatialUdf::binding) else {
        return;
    };
    let is_points =
        |operand| binding_of(operand).is_some_and(|inner| inner.layout == Layout::Points);
    let gives_points = matches!(binding.overload().returns, Returns::Point(_))
        || (binding.overload().keeps_points && is_points(&call.args[0]));
    if gives_points
        && binding
            .result_type
            .as_ref()
            .is_some_and(|result_type| result_type.crs != Crs::PerValue)
    {
        let mut binding = binding.clone();
        binding.layout = Layout::Points;
        call.func = SpatialUdf::bound(binding);
    }
}
