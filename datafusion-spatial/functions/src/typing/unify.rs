//! Bringing values that meet, in a CASE, a list, a comparison or a column, to one type.

use datafusion::arrow::datatypes::{DataType, Field, FieldRef};
use datafusion::common::{DFSchema, Result, plan_datafusion_err, plan_err};
use datafusion::logical_expr::{Expr, ExprSchemable};
use datafusion_spatial_types::nested::{children_of, holds_spatial, with_children};
use datafusion_spatial_types::{Crs, SpatialType};

use crate::convert::retag::{Retag, innermost, is_spatial_list, with_innermost};
use crate::convert::{Convert, Mode, require_tag, without_storage_cast};

/// Converts `values` in place, and gives the field of what they now hold, bare or in lists.
///
/// That is a spatial value or a struct with some. Without any, nothing is changed.
pub(super) fn unify(
    context: &str,
    mut values: Vec<&mut Expr>,
    schema: &DFSchema,
) -> Result<Option<Field>> {
    let fields = values
        .iter()
        .map(|value| Ok(value.to_field(schema)?.1))
        .collect::<Result<Vec<_>>>()?;
    // A NULL has no CRS to clash with.
    let is_null = |value: &Expr| matches!(value, Expr::Literal(literal, _) if literal.is_null());
    let not_null = values
        .iter()
        .zip(&fields)
        .filter(|(value, _)| !is_null(value))
        .map(|(_, field)| field);
    let common = match common_field(context, not_null)? {
        None => common_field(context, &fields)?,
        found => found,
    };
    if let Some(common) = &common {
        // Beside a list, only DataFusion knows whether a NULL stands for a list or for an item.
        let has_list = fields.iter().any(is_spatial_list);
        for (value, field) in values.iter_mut().zip(&fields) {
            if !(has_list && field.data_type().is_null()) {
                **value = conform(context, std::mem::take(value), common, schema)?;
            }
        }
    }
    Ok(common)
}

/// What `fields` have in common, bare or in lists, going by those that hold spatial values.
pub(super) fn common_field<'a>(
    context: &str,
    fields: impl IntoIterator<Item = &'a FieldRef>,
) -> Result<Option<Field>> {
    let mut spatial = fields
        .into_iter()
        .filter(|field| holds_spatial(field))
        .map(innermost);
    let Some(first) = spatial.next() else {
        return Ok(None);
    };
    spatial
        .try_fold(merge(context, first, first)?, |common, next| {
            merge(context, &common, next)
        })
        .map(Some)
}

fn merge(context: &str, a: &Field, b: &Field) -> Result<Field> {
    match (SpatialType::of(a)?, SpatialType::of(b)?) {
        (Some(a_type), Some(b_type)) => {
            let common = a_type
                .common(&b_type)
                .map_err(|cause| plan_datafusion_err!("{context}: {cause}"))?;
            Ok(common.field(a.name()))
        }
        _ if !holds_spatial(a) && !holds_spatial(b) => {
            Ok(if a.data_type().is_null() { b } else { a }
                .clone()
                .with_nullable(true))
        }
        (Some(only), None) if b.data_type().is_null() => Ok(only.field(a.name())),
        (None, Some(only)) if a.data_type().is_null() => Ok(only.field(a.name())),
        (None, None) if children_of(a.data_type()).len() == children_of(b.data_type()).len() => {
            let others = children_of(b.data_type());
            let children =
                children_of(a.data_type())
                    .iter()
                    .zip(others)
                    .map(|(child, by_position)| {
                        let other = others
                            .iter()
                            .find(|other| other.name() == child.name())
                            .unwrap_or(by_position);
                        let data_type = datafusion::logical_expr::binary::type_union_resolution(&[
                            child.data_type().clone(),
                            other.data_type().clone(),
                        ]);
                        let merged = merge(context, child, other)?;
                        Ok(match data_type.filter(|_| !holds_spatial(&merged)) {
                            Some(data_type) => merged.with_data_type(data_type),
                            None => merged,
                        }
                        .into())
                    });
            Ok(Field::new(
                a.name(),
                with_children(a.data_type(), children.collect::<Result<_>>()?),
                true,
            ))
        }
        _ => plan_err!(
            "{context}: cannot mix a spatial value with {}",
            if holds_spatial(a) { b } else { a }.data_type()
        ),
    }
}

/// Converts one value, or a list of them, to hold `common`.
pub(super) fn conform(
    context: &str,
    value: Expr,
    common: &Field,
    schema: &DFSchema,
) -> Result<Expr> {
    let value = without_storage_cast(value, schema)?;
    let field = value.to_field(schema)?.1;
    let is_bare = std::sync::Arc::ptr_eq(innermost(&field), &field);
    if let Some(target) = SpatialType::of(common)?.filter(|_| is_bare) {
        return match value {
            Expr::Literal(literal, _) if literal.is_null() => Ok(crate::convert::tagged_literal(
                DataType::BinaryView.try_into()?,
                common,
            )),
            _ => {
                require_tag(context, &value, &field)?;
                Convert::new(context, target, Mode::Implicit).apply(value, schema)
            }
        };
    }
    let wanted = with_innermost(&field, common);
    require_same_bytes(context, &field, &wanted)?;
    if field.data_type().is_null() {
        Ok(value)
    } else {
        Retag::apply(value, wanted, schema)
    }
}

/// Refuses a list or struct whose spatial values are not of the types in `wanted`.
pub(super) fn check_relabelling(context: &str, own: &FieldRef, wanted: &FieldRef) -> Result<()> {
    common_field(context, [own, wanted])?;
    require_same_bytes(context, own, wanted)
}

fn require_same_bytes(context: &str, field: &Field, wanted: &Field) -> Result<()> {
    if only_relabels(field, wanted)? {
        return Ok(());
    }
    plan_err!(
        "{context}: spatial values inside lists and structs must be of one type; cast them to it, as with ::geometry(4326)"
    )
}

/// Whether the bytes of a nested value are right for `wanted` as they are.
fn only_relabels(field: &Field, wanted: &Field) -> Result<bool> {
    if let Some(wanted) = SpatialType::of(wanted)? {
        return Ok(match SpatialType::of(field)? {
            Some(own) => {
                field.data_type().is_binary() && (own.crs == wanted.crs || own.crs == Crs::Unknown)
            }
            None => field.data_type().is_null(),
        });
    }
    let others = children_of(wanted.data_type());
    children_of(field.data_type())
        .iter()
        .zip(others)
        .try_fold(true, |all, (child, by_position)| {
            let wanted = others
                .iter()
                .find(|other| other.name() == child.name())
                .unwrap_or(by_position);
            Ok(all && only_relabels(child, wanted)?)
        })
}
