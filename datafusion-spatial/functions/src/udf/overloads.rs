//! Choosing an overload, and saying why none fits.

use std::sync::Arc;

use datafusion::arrow::datatypes::{Field, FieldRef};
use datafusion::common::{Result, plan_datafusion_err, plan_err};
use datafusion_spatial_types::nested::item_of;
use datafusion_spatial_types::{Kind, SpatialType};

use crate::declare::{Function, Overload};

/// The index of the overload that needs the least converting.
pub(crate) fn choose_overload(function: &Function, args: &[FieldRef]) -> Result<usize> {
    let types = args
        .iter()
        .map(|arg| shape_type(arg))
        .collect::<Result<Vec<_>>>()?;
    let mut types = types.iter().flatten();
    if let Some(first) = types.next()
        && let Some(other) = types.find(|other| other.kind != first.kind)
    {
        first
            .common(other)
            .map_err(|cause| plan_datafusion_err!("{}: {cause}", function.name))?;
    }
    cheapest(function, args).map_or_else(|| explain_misfit(function, args), Ok)
}

/// The type of a spatial value, or of the items of a list of them.
pub(super) fn shape_type(field: &Field) -> Result<Option<SpatialType>> {
    match item_of(field.data_type()) {
        Some(item) if !SpatialType::is_spatial(field) => SpatialType::of(item),
        _ => SpatialType::of(field),
    }
}

fn cheapest(function: &Function, args: &[FieldRef]) -> Option<usize> {
    let costs = function.overloads.iter().enumerate();
    costs
        .filter_map(|(index, overload)| Some((cost(overload, args)?, index)))
        .min()
        .map(|(_, index)| index)
}

fn cost(overload: &Overload, args: &[FieldRef]) -> Option<u32> {
    let (given, left_out) = overload.params.split_at_checked(args.len())?;
    let costs = given
        .iter()
        .zip(args)
        .map(|(param, arg)| param.sql_type.cost(arg));
    left_out
        .iter()
        .all(|param| param.optional)
        .then(|| costs.sum())?
}

fn explain_misfit(function: &Function, args: &[FieldRef]) -> Result<usize> {
    let name = function.name;
    let fits_as = |kind| {
        let recast = |arg: &FieldRef| match SpatialType::of(arg) {
            Ok(Some(own)) => Arc::new(SpatialType::new(kind, own.crs).field("")),
            _ => Arc::clone(arg),
        };
        cheapest(function, &args.iter().map(recast).collect::<Vec<_>>()).is_some()
    };
    if fits_as(Kind::Geometry) {
        return plan_err!(
            "{name} has no GEOGRAPHY form with these arguments; to compute in degrees on a plane, cast with ::geometry"
        );
    }
    if fits_as(Kind::Geography) {
        return plan_err!("{name} takes these arguments for GEOGRAPHY only; cast with ::geography");
    }
    let given: Vec<String> = args.iter().map(|arg| describe(arg)).collect();
    let known: Vec<String> = function.signatures().collect();
    plan_err!(
        "{name} does not take ({}). It takes:\n  {}",
        given.join(", "),
        known.join("\n  ")
    )
}

fn describe(field: &Field) -> String {
    match (SpatialType::of(field), item_of(field.data_type())) {
        (Ok(Some(spatial_type)), _) => spatial_type.to_string(),
        (_, Some(item)) => format!("{}[]", describe(item)),
        _ => field.data_type().to_string(),
    }
}
