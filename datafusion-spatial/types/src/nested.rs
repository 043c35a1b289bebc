//! Spatial values inside lists and structs.

use std::sync::Arc;

use arrow_schema::{DataType, Field, FieldRef};
use datafusion::arrow::array::{
    ArrayRef, AsArray, FixedSizeListArray, GenericListArray, OffsetSizeTrait, StructArray,
};
use datafusion::common::{Result, ScalarValue};

use crate::SpatialType;

/// The item field of a list.
pub fn item_of(data_type: &DataType) -> Option<&FieldRef> {
    match data_type {
        DataType::List(item) | DataType::LargeList(item) | DataType::FixedSizeList(item, _) => {
            Some(item)
        }
        _ => None,
    }
}

/// The item field of a list, or the fields of a struct.
pub fn children_of(data_type: &DataType) -> &[FieldRef] {
    match data_type {
        DataType::Struct(fields) => fields,
        other => item_of(other).map(std::slice::from_ref).unwrap_or_default(),
    }
}

/// A list or struct type with other children, in the order of [`children_of`].
pub fn with_children(data_type: &DataType, mut children: Vec<FieldRef>) -> DataType {
    match data_type {
        DataType::Struct(_) => DataType::Struct(children.into()),
        DataType::List(_) => DataType::List(children.remove(0)),
        DataType::LargeList(_) => DataType::LargeList(children.remove(0)),
        DataType::FixedSizeList(_, size) => DataType::FixedSizeList(children.remove(0), *size),
        other => other.clone(),
    }
}

/// Whether a field is spatial or has a spatial field inside it.
pub fn holds_spatial(field: &Field) -> bool {
    SpatialType::is_spatial(field)
        || children_of(field.data_type())
            .iter()
            .any(|child| holds_spatial(child))
}

/// What replaces one spatial array and its field.
pub type Replace<'a> = dyn Fn(&ArrayRef, &FieldRef) -> Result<(ArrayRef, FieldRef)> + 'a;

/// Replaces each spatial array at any depth. The tags are taken from `field`, not from `array`.
pub fn map_spatial(
    array: &ArrayRef,
    field: &FieldRef,
    replace: &Replace,
) -> Result<(ArrayRef, FieldRef)> {
    if SpatialType::is_spatial(field) {
        return replace(array, field);
    }
    let children = children_of(field.data_type());
    let mapped: ArrayRef = match array.data_type() {
        _ if !holds_spatial(field) => Arc::clone(array),
        DataType::List(_) => map_list::<i32>(array, &children[0], replace)?,
        DataType::LargeList(_) => map_list::<i64>(array, &children[0], replace)?,
        DataType::FixedSizeList(_, size) => {
            let (values, item) =
                map_spatial(array.as_fixed_size_list().values(), &children[0], replace)?;
            Arc::new(FixedSizeListArray::try_new(
                item,
                *size,
                values,
                array.nulls().cloned(),
            )?)
        }
        DataType::Struct(_) => {
            let members = array.as_struct().columns().iter().zip(children);
            let (columns, fields): (_, Vec<_>) = members
                .map(|(column, child)| map_spatial(column, child, replace))
                .collect::<Result<_>>()?;
            Arc::new(StructArray::try_new(
                fields.into(),
                columns,
                array.nulls().cloned(),
            )?)
        }
        _ => Arc::clone(array),
    };
    let field = field
        .as_ref()
        .clone()
        .with_data_type(mapped.data_type().clone());
    Ok((mapped, Arc::new(field)))
}

fn map_list<O: OffsetSizeTrait>(
    array: &ArrayRef,
    item: &FieldRef,
    replace: &Replace,
) -> Result<ArrayRef> {
    let (_, offsets, values, nulls) = array.as_list::<O>().clone().into_parts();
    let (values, item) = map_spatial(&values, item, replace)?;
    Ok(Arc::new(GenericListArray::try_new(
        item, offsets, values, nulls,
    )?))
}

/// The one row of an array. `ScalarValue::try_from_array` would drop the tag of a list's items.
pub fn only_value(array: &ArrayRef) -> Result<ScalarValue> {
    Ok(match array.data_type() {
        DataType::List(_) => ScalarValue::List(Arc::new(array.as_list().clone())),
        DataType::LargeList(_) => ScalarValue::LargeList(Arc::new(array.as_list().clone())),
        DataType::FixedSizeList(..) => {
            ScalarValue::FixedSizeList(Arc::new(array.as_fixed_size_list().clone()))
        }
        _ => ScalarValue::try_from_array(array, 0)?,
    })
}
