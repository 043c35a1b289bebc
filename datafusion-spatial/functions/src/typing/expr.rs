//! Typing one expression whose operands are typed.

use std::sync::Arc;

use datafusion::arrow::datatypes::{Field, FieldRef};
use datafusion::common::{DFSchema, Result, internal_datafusion_err};
use datafusion::logical_expr::expr::{Cast, ScalarFunction, TryCast};
use datafusion::logical_expr::{
    Expr, ExprSchemable, Operator, WindowFrameBound, WindowFrameUnits, WindowFunctionDefinition,
};
use datafusion_spatial_types::nested::{children_of, holds_spatial, item_of, with_children};
use datafusion_spatial_types::{BoxType, Declaration, Kind, SpatialType};

use super::Untagged;
use super::boxes::{bind_call_with_boxes, text_writer};
use super::calls::{bind_aggregate, bind_call, convert_operand};
use super::order::along_curve;
use super::unify::{check_relabelling, common_field, conform, unify};
use crate::convert::retag::{Retag, with_innermost};
use crate::convert::{Convert, Mode, is_storage_cast, is_untagged_bytes};
use crate::udf::SpatialUdf;
use crate::window::SpatialUdwf;

pub(super) fn type_expr(expr: Expr, schema: &DFSchema) -> Result<Expr> {
    match expr {
        Expr::Cast(Cast { expr, field }) => type_cast(*expr, field, Mode::Cast, schema),
        Expr::TryCast(TryCast { expr, field }) => type_cast(*expr, field, Mode::TryCast, schema),
        Expr::ScalarFunction(call) => type_call(call, schema),
        Expr::Placeholder(ref parameter) => Ok(
            match parameter
                .field
                .as_deref()
                .map(Declaration::of)
                .transpose()?
                .flatten()
            {
                Some(declared) => Convert::new(
                    format!("parameter {}", parameter.id),
                    declared,
                    Mode::Implicit,
                )
                .defer(expr),
                None => expr,
            },
        ),
        Expr::Case(mut case) => {
            if let Some(operand) = &mut case.expr {
                let tests = case.when_then_expr.iter_mut().map(|(when, _)| &mut **when);
                unify("CASE", tests.chain([&mut **operand]).collect(), schema)?;
            }
            let branches = case
                .when_then_expr
                .iter_mut()
                .map(|(_, then)| then)
                .chain(&mut case.else_expr);
            let common = unify("CASE", branches.map(AsMut::as_mut).collect(), schema)?;
            holding(Expr::Case(case), common, schema)
        }
        Expr::BinaryExpr(mut binary) => {
            use Operator::{Eq, IsDistinctFrom, IsNotDistinctFrom, NotEq};
            if matches!(binary.op, Eq | NotEq | IsDistinctFrom | IsNotDistinctFrom) {
                unify(
                    &binary.op.to_string(),
                    vec![&mut binary.left, &mut binary.right],
                    schema,
                )?;
            }
            Ok(Expr::BinaryExpr(binary))
        }
        Expr::InList(mut list) => {
            unify(
                "IN",
                list.list.iter_mut().chain([&mut *list.expr]).collect(),
                schema,
            )?;
            Ok(Expr::InList(list))
        }
        Expr::InSubquery(mut within) => {
            let column = Arc::clone(within.subquery.subquery.schema().field(0));
            if let Some(common) = common_field("IN", [&within.expr.to_field(schema)?.1, &column])? {
                *within.expr = conform("IN", *within.expr, &common, schema)?;
                let subquery = Arc::unwrap_or_clone(within.subquery.subquery);
                within.subquery.subquery = Arc::new(super::plan::conform_columns(
                    "IN",
                    subquery,
                    &[Some(common)],
                )?);
            }
            Ok(Expr::InSubquery(within))
        }
        Expr::AggregateFunction(mut call) => {
            bind_aggregate(&mut call.func, &mut call.params.args, schema)?;
            strip_lists(call.func.name(), &mut call.params.args, schema)?;
            along_curve(&mut call.params.order_by, schema)?;
            Ok(Expr::AggregateFunction(call))
        }
        Expr::WindowFunction(mut call) => {
            let args = &mut call.params.args;
            match &mut call.fun {
                WindowFunctionDefinition::AggregateUDF(func) => bind_aggregate(func, args, schema)?,
                WindowFunctionDefinition::WindowUDF(func) => {
                    if let Some(udwf) = SpatialUdwf::of(func) {
                        convert_operand(
                            udwf.function.name,
                            Some(Kind::Geometry),
                            &mut args[0],
                            schema,
                        )?;
                    } else if matches!(func.name(), "lag" | "lead") {
                        unify(func.name(), args.iter_mut().step_by(2).collect(), schema)?;
                    }
                }
            }
            strip_lists(call.fun.name(), args, schema)?;
            // An offset in RANGE needs a number as its key, and gets the usual error for a shape.
            let frame = &call.params.window_frame;
            let is_offset = |own: &WindowFrameBound| {
                !own.is_unbounded() && *own != WindowFrameBound::CurrentRow
            };
            if frame.units != WindowFrameUnits::Range
                || !(is_offset(&frame.start_bound) || is_offset(&frame.end_bound))
            {
                along_curve(&mut call.params.order_by, schema)?;
            }
            Ok(Expr::WindowFunction(call))
        }
        other => Ok(other),
    }
}

/// Whether an aggregate or window function of DataFusion's gives values of its first operand.
pub(super) fn passes_values(function: &str) -> bool {
    const NAMES: [&str; 9] = [
        "min",
        "max",
        "array_agg",
        "nth_value",
        "first_value",
        "last_value",
        "any_value",
        "lag",
        "lead",
    ];
    NAMES.contains(&function)
}

/// The node that holds the call puts the tags back.
fn strip_lists(function: &str, args: &mut [Expr], schema: &DFSchema) -> Result<()> {
    for arg in args.iter_mut().filter(|_| passes_values(function)) {
        *arg = Retag::strip_list(std::mem::take(arg), schema)?;
    }
    Ok(())
}

fn type_cast(operand: Expr, target: FieldRef, mode: Mode, schema: &DFSchema) -> Result<Expr> {
    if let Some(declared) = Declaration::of(&target)? {
        return Convert::new(format!("cast to {declared}"), declared, mode).apply(operand, schema);
    }
    if let Some(own) = SpatialType::of(&operand.to_field(schema)?.1)? {
        if is_storage_cast(&target) {
            return Convert::new("cast", own, Mode::Implicit).apply(operand, schema);
        }
        // As in PostGIS, the text of a value is its EWKB in hex.
        if target.data_type().is_string() {
            let name =
                BoxType::of(&operand.to_field(schema)?.1).map_or("ST_AsHEXEWKB", text_writer);
            let writer = crate::functions().find(|function| function.name == name);
            let text = bind_call(
                writer.ok_or_else(|| internal_datafusion_err!("{name} is missing"))?,
                vec![operand],
                schema,
            )?;
            return text.cast_to(target.data_type(), schema);
        }
    }
    let operand = if holds_spatial(&target) {
        fit_nested_cast(operand, &target, schema)?
    } else {
        operand
    };
    Ok(match mode {
        Mode::TryCast => Expr::TryCast(TryCast::new_from_field(Box::new(operand), target)),
        _ => Expr::Cast(Cast::new_from_field(Box::new(operand), target)),
    })
}

/// A cast of a list or struct only relabels what it holds, which must be right as it is.
fn fit_nested_cast(operand: Expr, target: &FieldRef, schema: &DFSchema) -> Result<Expr> {
    let item = item_of(target.data_type()).map(|item| Declaration::of(item));
    if let (Some(mut list), Some(declared)) = (written_list(&operand), item.transpose()?.flatten())
    {
        let convert = Convert::new("cast of a list", declared, Mode::Implicit);
        for value in &mut list.args {
            *value = convert.clone().apply(std::mem::take(value), schema)?;
        }
        let list = type_builtin(list, schema)?;
        // A bare `GEOMETRY` keeps the CRS of the items, which the list's type must then have too.
        check_relabelling("cast", &list.to_field(schema)?.1, target)?;
        return Ok(list);
    }
    let own = operand.to_field(schema)?.1;
    if !is_untagged_bytes(&own) {
        check_relabelling("cast", &own, target)?;
    }
    Ok(operand)
}

/// The call behind `[a, b]`.
fn written_list(expr: &Expr) -> Option<ScalarFunction> {
    match expr {
        Expr::ScalarFunction(call) if Retag::of(&call.func).is_some() => {
            written_list(&call.args[0])
        }
        Expr::ScalarFunction(call) if call.name() == "make_array" => Some(call.clone()),
        _ => None,
    }
}

fn type_call(mut call: ScalarFunction, schema: &DFSchema) -> Result<Expr> {
    if let Some(udf) = SpatialUdf::of(&call.func) {
        return if udf.binding().is_some() {
            Ok(Expr::ScalarFunction(call))
        } else {
            bind_call_with_boxes(udf.function, call.args, schema)
        };
    }
    if call.func.inner().is::<Untagged>() {
        return Ok(call.args.swap_remove(0));
    }
    if let Some(wanted) = Retag::of(&call.func) {
        return Retag::apply(call.args.swap_remove(0), wanted.clone(), schema);
    }
    match call.func.inner().downcast_ref::<Convert>() {
        Some(convert) if convert.awaits(&call.args[0]) => {
            convert.clone().apply(call.args.swap_remove(0), schema)
        }
        Some(_) => Ok(Expr::ScalarFunction(call)),
        None => type_builtin(call, schema),
    }
}

/// Types one of DataFusion's functions that pass values through.
pub(super) fn type_builtin(mut call: ScalarFunction, schema: &DFSchema) -> Result<Expr> {
    let func = Arc::clone(&call.func);
    let (first, count, step) = match func.name() {
        "struct" => return type_struct(call, 0, 1, schema),
        "named_struct" => return type_struct(call, 1, 2, schema),
        "coalesce" | "nvl" | "nullif" | "greatest" | "least" | "make_array" | "array_concat"
        | "array_union" | "array_intersect" | "array_except" | "array_replace"
        | "array_replace_all" | "array_has_any" | "array_has_all" => (0, usize::MAX, 1),
        "nvl2" => (1, 2, 1),
        "array_replace_n" => (0, 3, 1),
        "array_append" | "array_prepend" | "array_remove" | "array_remove_all"
        | "array_remove_n" | "array_has" | "array_position" | "array_positions" => (0, 2, 1),
        "array_resize" => (0, 2, 2),
        "array_element" | "array_any_value" | "array_slice" | "array_distinct"
        | "array_reverse" | "array_sort" | "array_repeat" | "array_pop_front"
        | "array_pop_back" | "array_min" | "array_max" | "array_compact" | "flatten" => (0, 1, 1),
        _ => return Ok(Expr::ScalarFunction(call)),
    };
    let common = unify(
        func.name(),
        call.args
            .iter_mut()
            .skip(first)
            .step_by(step)
            .take(count)
            .collect(),
        schema,
    )?;
    // DataFusion's `nvl` would cast the bytes to text.
    if common.is_some() && func.name() == "nvl" {
        call.func = datafusion::functions::core::coalesce();
    }
    let gives_values =
        !func.name().starts_with("array_has") && !func.name().starts_with("array_position");
    holding(
        Expr::ScalarFunction(call),
        common.filter(|_| gives_values),
        schema,
    )
}

fn type_struct(call: ScalarFunction, first: usize, step: usize, schema: &DFSchema) -> Result<Expr> {
    let members = call
        .args
        .iter()
        .skip(first)
        .step_by(step)
        .map(|arg| Ok(arg.to_field(schema)?.1))
        .collect::<Result<Vec<_>>>()?;
    let expr = Expr::ScalarFunction(call);
    if !members.iter().any(|member| holds_spatial(member)) {
        return Ok(expr);
    }
    let data_type = expr.get_type(schema)?;
    let children = children_of(&data_type)
        .iter()
        .zip(members)
        .map(|(child, member)| {
            Arc::new(
                member
                    .as_ref()
                    .clone()
                    .with_name(child.name())
                    .with_nullable(true),
            )
        });
    Retag::apply(
        expr,
        Field::new("", with_children(&data_type, children.collect()), true),
        schema,
    )
}

/// Tags an expression that gives `values`, bare or in lists.
fn holding(expr: Expr, values: Option<Field>, schema: &DFSchema) -> Result<Expr> {
    match values {
        Some(values) => {
            let wanted = with_innermost(&expr.to_field(schema)?.1, &values);
            Retag::apply(expr, wanted, schema)
        }
        None => Ok(expr),
    }
}
