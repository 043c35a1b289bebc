//! Spatial values as the text that CSV and JSON files hold.

use arrow_schema::{DataType, Field, FieldRef, Schema, SchemaRef};
use datafusion::arrow::array::{
    Array, ArrayRef, RecordBatch, RecordBatchOptions, StringViewBuilder,
};
use datafusion::common::{Result, exec_datafusion_err};
use datafusion_spatial_geometry::Wkb;
use datafusion_spatial_geometry::io::wkt;
use datafusion_spatial_types::{Crs, SpatialType, nested, to_wkb_array};

use crate::cause::Outcome;
use std::sync::Arc;

pub fn schema_with_wkt(schema: &Schema) -> SchemaRef {
    let fields: Vec<_> = schema.fields().iter().map(field_with_wkt).collect();
    Arc::new(Schema::new_with_metadata(fields, schema.metadata().clone()))
}

fn field_with_wkt(field: &FieldRef) -> FieldRef {
    if SpatialType::is_spatial(field) {
        return Arc::new(Field::new(field.name(), DataType::Utf8View, true));
    }
    let children = nested::children_of(field.data_type());
    let children = children.iter().map(field_with_wkt).collect();
    let data_type = nested::with_children(field.data_type(), children);
    Arc::new(field.as_ref().clone().with_data_type(data_type))
}

/// Turns spatial values into text that reads back as the same: every digit, and a value's own SRID.
pub fn with_wkt(batch: &RecordBatch, typed: &Schema) -> Result<RecordBatch> {
    let (columns, fields): (_, Vec<_>) = (batch.columns().iter().zip(typed.fields()))
        .map(|(column, field)| nested::map_spatial(column, field, &to_wkt))
        .collect::<Result<_>>()?;
    let rows = RecordBatchOptions::new().with_row_count(Some(batch.num_rows()));
    let schema = Arc::new(Schema::new(fields));
    Ok(RecordBatch::try_new_with_options(schema, columns, &rows)?)
}

fn to_wkt(array: &ArrayRef, field: &FieldRef) -> Result<(ArrayRef, FieldRef)> {
    let has_own_srids = SpatialType::of(field)?.is_some_and(|own| own.crs == Crs::PerValue);
    let mut texts = StringViewBuilder::with_capacity(array.len());
    let mut text = Vec::new();
    let mut append = |value: Option<Wkb>| -> Outcome {
        let Some(value) = value else {
            texts.append_null();
            return Ok(());
        };
        text.clear();
        match (value.header()?.srid, value.to_geometry()?) {
            (Some(srid), geometry) if has_own_srids => {
                wkt::write_extended(&geometry, srid, usize::MAX, &mut text);
            }
            (_, geometry) => wkt::write(&geometry, usize::MAX, &mut text),
        }
        Ok(texts.try_append_value(str::from_utf8(&text)?)?)
    };
    for value in &to_wkb_array(array, field)? {
        append(value.map(Wkb::new)).map_err(|cause| {
            exec_datafusion_err!("cannot write column '{}': {cause}", field.name())
        })?;
    }
    Ok((Arc::new(texts.finish()), field_with_wkt(field)))
}
