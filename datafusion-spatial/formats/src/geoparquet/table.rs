//! One spatial type a column, over all the files of a table.

use std::collections::HashMap;
use std::sync::Arc;

use arrow_schema::{DataType, Field, Fields, Schema};
use datafusion::common::{Result, plan_err};
use datafusion::datasource::file_format::parquet::{
    ParquetFormat, transform_binary_to_string, transform_schema_to_view,
};
use datafusion_spatial_types::{Crs, Declaration, SpatialType, nested};

use super::encoding::Encoding;
use super::file::GeoFile;
use crate::covering;

/// The schema that `format` would infer from the files, but with typed geometry columns.
pub fn merge_schemas(files: &[GeoFile], format: &ParquetFormat) -> Result<Schema> {
    let mut typed: HashMap<&str, (&GeoFile, Field)> = HashMap::new();
    let mut covered: HashMap<&String, &String> = HashMap::new();
    for file in files {
        for field in file.schema.fields() {
            if let Some(covering) = file.covering(field.name()) {
                covered.entry(covering.name()).or_insert(field.name());
            }
            if file.columns.contains_key(field.name()) {
                typed
                    .entry(field.name())
                    .or_insert_with(|| (file, table_field(file, field)));
            }
        }
    }

    let mut schemas = Vec::with_capacity(files.len());
    for file in files {
        let mut fields = Vec::with_capacity(file.schema.fields().len());
        for stored in file.schema.fields() {
            fields.push(match typed.get(stored.name().as_str()) {
                Some((first, expected)) => {
                    let found = table_field(file, stored);
                    if !agrees(&found, expected)? {
                        return disagreement((first, expected), (file, &found));
                    }
                    expected.clone()
                }
                None if format.skip_metadata() => {
                    stored.as_ref().clone().with_metadata(HashMap::new())
                }
                None => stored.as_ref().clone(),
            });
        }
        let mut schema = Schema::new(fields);
        if !format.skip_metadata() {
            schema.metadata.clone_from(&file.schema.metadata);
        }
        schemas.push(schema);
    }

    let mut merged = Schema::try_merge(schemas)?;
    if format.binary_as_string() {
        merged = transform_binary_to_string(&merged);
    }
    if format.force_view_types() {
        merged = transform_schema_to_view(&merged);
    }
    let fields: Fields = merged
        .fields()
        .iter()
        .map(|field| match typed.remove(field.name().as_str()) {
            Some((_, typed)) => Arc::new(typed),
            None => match covered.get(field.name()) {
                Some(geometry) => Arc::new(covering::marked(field, geometry)),
                None => Arc::clone(field),
            },
        })
        .collect();
    Ok(Schema::new_with_metadata(fields, merged.metadata))
}

fn agrees(found: &Field, expected: &Field) -> Result<bool> {
    if found.metadata() == expected.metadata() || found.data_type().is_null() {
        return Ok(true);
    }
    let types = SpatialType::of(found)?.zip(SpatialType::of(expected)?);
    Ok(Encoding::of(found) == Encoding::of(expected)
        && types.is_some_and(|(a, b)| a.is_same_as(&b)))
}

/// Refuses a file that a scan would relabel. The table's schema may have been declared, or have
/// been inferred before the file came.
pub fn check_files(table: &Schema, files: &[GeoFile]) -> Result<()> {
    for expected in table.fields().iter().filter(|f| nested::holds_spatial(f)) {
        let mut agreeing = None;
        let mut differing = None;
        for file in files {
            if let Some((_, stored)) = file.schema.column_with_name(expected.name()) {
                let found = table_field(file, stored);
                if !reads_as(&found, expected)? {
                    differing.get_or_insert((file, found));
                } else if nested::holds_spatial(&found) {
                    agreeing.get_or_insert((file, found));
                }
            }
        }
        match (agreeing, differing) {
            (_, None) => {}
            (Some(first), Some(second)) => {
                return disagreement((first.0, &first.1), (second.0, &second.1));
            }
            (None, Some((file, found))) => {
                return plan_err!(
                    "column '{}' is {} in the table, but {} in '{}'; \
                     declare the file's type, or leave out the column list",
                    expected.name(),
                    describe(expected)?,
                    describe(&found)?,
                    file.location
                );
            }
        }
    }
    Ok(())
}

/// The field of a table that has this file alone.
fn table_field(file: &GeoFile, stored: &Field) -> Field {
    match file.columns.get(stored.name()) {
        Some(column) => column.encoding.table_field(stored, &column.spatial_type),
        None => stored.clone().with_metadata(HashMap::new()),
    }
}

/// Whether values keep their meaning under the other field. Plain binary has none yet.
fn reads_as(found: &Field, expected: &Field) -> Result<bool> {
    Ok(
        match (SpatialType::of(found)?, SpatialType::of(expected)?) {
            (Some(from), Some(to)) => {
                let same_crs = from.crs.is_same_as(&to.crs)
                    || (from.crs, to.crs) == (Crs::Unknown, Crs::PerValue);
                same_crs && from.kind == to.kind && Encoding::of(found) == Encoding::of(expected)
            }
            (None, Some(_)) => {
                found.data_type().is_null()
                    || Encoding::of(expected)
                        .is_none_or(|encoding| encoding.fits(found.data_type()))
            }
            (Some(_), None) => !nested::holds_spatial(expected),
            (None, None) => {
                let is_struct = matches!(expected.data_type(), DataType::Struct(_));
                for expected in nested::children_of(expected.data_type()) {
                    let child = nested::children_of(found.data_type())
                        .iter()
                        .find(|child| !is_struct || child.name() == expected.name());
                    if let Some(child) = child
                        && !reads_as(child, expected)?
                    {
                        return Ok(false);
                    }
                }
                true
            }
        },
    )
}

fn disagreement<T>(first: (&GeoFile, &Field), second: (&GeoFile, &Field)) -> Result<T> {
    plan_err!(
        "the files of a table must agree on column '{}', but it is {} in '{}' and {} in '{}'",
        first.1.name(),
        describe(first.1)?,
        first.0.location,
        describe(second.1)?,
        second.0.location
    )
}

fn describe(field: &Field) -> Result<String> {
    let Some(declared) = Declaration::of(field)? else {
        let mut children = nested::children_of(field.data_type()).iter();
        return Ok(match children.find(|child| nested::holds_spatial(child)) {
            Some(child) => format!("nested {}", describe(child)?),
            None => format!("plain {}", field.data_type()),
        });
    };
    let no_crs = match declared.spatial_type.crs {
        Crs::Unknown => " without a CRS",
        _ => "",
    };
    Ok(match Encoding::of(field) {
        Some(Encoding::Wkb) | None => format!("{declared}{no_crs}"),
        Some(encoding) => format!("{declared}{no_crs} in the {encoding} encoding"),
    })
}
