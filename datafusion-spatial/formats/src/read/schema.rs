//! One schema for all the files of a table.

use std::collections::HashMap;

use arrow_schema::{DataType, Field, Schema};
use datafusion::common::{Result, plan_err};
use datafusion_spatial_types::{Crs, Declaration, SpatialType};
use object_store::path::Path;

/// Every column of any file, in the order in which they first appear.
pub fn merge(files: &[(Path, Vec<Field>)]) -> Result<Schema> {
    let mut fields = Vec::<Field>::new();
    let mut first_seen = HashMap::new();
    for (path, own) in files {
        for field in own {
            let (index, first_path) = *first_seen.entry(field.name()).or_insert_with(|| {
                fields.push(field.clone());
                (fields.len() - 1, path)
            });
            let Some(common) = common_field(&fields[index], field)? else {
                return plan_err!(
                    "the files of a table must agree on column '{}', \
                     but it is {} in '{first_path}' and {} in '{path}'",
                    field.name(),
                    type_name(&fields[index]),
                    type_name(field)
                );
            };
            fields[index] = common.with_nullable(true);
        }
    }
    // A column that is NULL in all files so far may get any value later.
    for field in fields.iter_mut().filter(|own| own.data_type().is_null()) {
        field.set_data_type(DataType::Utf8View);
    }
    Ok(Schema::new(fields))
}

fn common_field(a: &Field, b: &Field) -> Result<Option<Field>> {
    Ok(match (SpatialType::of(a)?, SpatialType::of(b)?) {
        _ if a.data_type().is_null() => Some(b.clone()),
        _ if b.data_type().is_null() => Some(a.clone()),
        (None, None) => common_type(a.data_type(), b.data_type())
            .map(|data_type| a.clone().with_data_type(data_type)),
        (Some(of_a), Some(of_b)) => of_a.is_same_as(&of_b).then(|| a.clone()),
        _ => None,
    })
}

/// A type that holds the values of both: a wider number, or else text.
pub fn common_type(a: &DataType, b: &DataType) -> Option<DataType> {
    let both = |test: fn(&DataType) -> bool| test(a) && test(b);
    Some(match (a, b) {
        _ if a == b => a.clone(),
        (DataType::Null, other) | (other, DataType::Null) => other.clone(),
        _ if both(DataType::is_integer) => DataType::Int64,
        _ if both(DataType::is_numeric) => DataType::Float64,
        (DataType::Timestamp(a, zone), DataType::Timestamp(b, other)) if zone == other => {
            DataType::Timestamp(*a.max(b), zone.clone())
        }
        _ if both(DataType::is_nested) => {
            let [mut a, b] = [a, b].map(|own| Field::new("", own.clone(), true));
            a.try_merge(&b).ok()?;
            a.data_type().clone()
        }
        _ if both(DataType::is_binary) => DataType::BinaryView,
        _ if both(|own| !own.is_nested() && !own.is_binary()) => DataType::Utf8View,
        _ => return None,
    })
}

/// A column's type, for a message.
pub fn type_name(field: &Field) -> String {
    let Ok(Some(declared)) = Declaration::of(field) else {
        return field.data_type().to_string();
    };
    match declared.spatial_type.crs {
        Crs::Unknown => format!("{declared} without a CRS"),
        _ => declared.to_string(),
    }
}
