//! Showing spatial values as WKT.

use std::fmt::Write;
use std::sync::Arc;

use arrow_schema::{ArrowError, DataType, Field, FieldRef, Schema};
use datafusion::arrow::array::{
    Array, ArrayRef, AsArray, BinaryViewArray, RecordBatch, RecordBatchOptions, StringViewBuilder,
};
use datafusion::arrow::compute::cast;
use datafusion::arrow::util::display::{ArrayFormatter, DisplayIndex, FormatOptions, FormatResult};
use datafusion::common::types::DFExtensionType;
use datafusion::common::{Result, exec_datafusion_err};
use datafusion::logical_expr::registry::{ExtensionTypeRegistration, ExtensionTypeRegistry};
use datafusion_spatial_geometry::Wkb;

use crate::nested::map_spatial;
use crate::spatial_type::WKB_EXTENSION;
use crate::{BoxType, to_wkb_array};

/// Turns every spatial column of `batch`, also inside lists and structs, into WKT.
///
/// `schema` says which columns those are. Pass the DataFrame's, as a batch can lose its tags.
pub fn with_geometry_as_text(batch: &RecordBatch, schema: &Schema) -> Result<RecordBatch> {
    let (columns, fields): (_, Vec<_>) = (batch.columns().iter().zip(schema.fields()))
        .map(|(column, field)| {
            let (column, field) = map_spatial(column, field, &to_text)?;
            Ok((column, field.as_ref().clone().with_nullable(true)))
        })
        .collect::<Result<_>>()?;
    let options = RecordBatchOptions::new().with_row_count(Some(batch.num_rows()));
    Ok(RecordBatch::try_new_with_options(
        Arc::new(Schema::new(fields)),
        columns,
        &options,
    )?)
}

fn to_text(array: &ArrayRef, field: &FieldRef) -> Result<(ArrayRef, FieldRef)> {
    let mut texts = StringViewBuilder::with_capacity(array.len());
    let box_type = BoxType::of(field);
    for value in &to_wkb_array(array, field)? {
        let text = value.map(Wkb::new).map_or(Ok(None), |wkb| match box_type {
            Some(box_type) => box_type.text(wkb),
            None => wkb.to_geometry().map(|geometry| Some(geometry.to_string())),
        });
        texts.append_option(text.map_err(|cause| {
            exec_datafusion_err!("cannot show column '{}': {cause}", field.name())
        })?);
    }
    Ok((
        Arc::new(texts.finish()),
        Arc::new(Field::new(field.name(), DataType::Utf8View, true)),
    ))
}

/// Makes `DataFrame::show` print WKT, unless the host has a formatter of its own.
pub fn register_formatters(registry: &dyn ExtensionTypeRegistry) -> Result<()> {
    if registry.extension_type_registration(WKB_EXTENSION).is_err() {
        registry.add_extension_type_registration(ExtensionTypeRegistration::new_arc(
            WKB_EXTENSION,
            |storage, metadata| {
                Ok(Arc::new(WkbExtension {
                    storage: storage.clone(),
                    metadata: metadata.map(str::to_owned),
                }))
            },
        ))?;
    }
    Ok(())
}

#[derive(Debug)]
struct WkbExtension {
    storage: DataType,
    metadata: Option<String>,
}

impl DFExtensionType for WkbExtension {
    fn storage_type(&self) -> DataType {
        self.storage.clone()
    }

    fn serialize_metadata(&self) -> Option<String> {
        self.metadata.clone()
    }

    fn create_array_formatter<'a>(
        &self,
        array: &'a dyn Array,
        options: &FormatOptions<'a>,
    ) -> Result<Option<ArrayFormatter<'a>>> {
        let values = cast(array, &DataType::BinaryView)?.as_binary_view().clone();
        Ok(Some(ArrayFormatter::new(
            Box::new(WktDisplay {
                values,
                null: options.null(),
            }),
            options.safe(),
        )))
    }
}

struct WktDisplay<'a> {
    values: BinaryViewArray,
    null: &'a str,
}

impl DisplayIndex for WktDisplay<'_> {
    fn write(&self, row: usize, out: &mut dyn Write) -> FormatResult {
        if self.values.is_null(row) {
            return Ok(out.write_str(self.null)?);
        }
        let geometry = Wkb::new(self.values.value(row))
            .to_geometry()
            .map_err(|cause| ArrowError::ParseError(cause.to_string()))?;
        Ok(write!(out, "{geometry}")?)
    }
}
