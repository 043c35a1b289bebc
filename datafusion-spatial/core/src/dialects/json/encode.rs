//! Any value as JSON, by Arrow's writer. Shapes become GeoJSON, and JSON stays as it is.

use std::sync::Arc;

use datafusion::arrow::array::{Array, ArrayRef, AsArray, BinaryViewArray, BinaryViewBuilder};
use datafusion::arrow::compute::cast;
use datafusion::arrow::datatypes::{DataType, FieldRef, Float64Type};
use datafusion::arrow::error::ArrowError;
use datafusion::arrow::json::writer::{
    Encoder, EncoderFactory, EncoderOptions, NullableEncoder, make_encoder,
};
use datafusion::common::{Result, exec_err};
use datafusion_spatial_crs::System;
use datafusion_spatial_geometry::Wkb;
use datafusion_spatial_geometry::io::{geojson, wkt};
use datafusion_spatial_types::{SpatialType, to_wkb_array};

use super::is_json;

pub fn as_json(values: &ArrayRef, field: &FieldRef) -> Result<ArrayRef> {
    let options = EncoderOptions::default().with_explicit_nulls(true);
    let options = options.with_encoder_factory(Arc::new(OwnTypes));
    let mut encoder = make_encoder(field, values, &options)?;
    let (mut texts, mut text) = (BinaryViewBuilder::with_capacity(values.len()), Vec::new());
    let nulls = values.logical_nulls();
    for row in 0..values.len() {
        if nulls.as_ref().is_some_and(|own| own.is_null(row)) {
            texts.append_null();
            continue;
        }
        text.clear();
        encoder.encode(row, &mut text);
        texts.append_value(&text);
    }
    Ok(Arc::new(texts.finish().to_string_view()?))
}

#[derive(Debug)]
struct OwnTypes;

impl EncoderFactory for OwnTypes {
    fn make_default_encoder<'a>(
        &self,
        field: &'a FieldRef,
        values: &'a dyn Array,
        _: &'a EncoderOptions,
    ) -> Result<Option<NullableEncoder<'a>>, ArrowError> {
        let written =
            written(field, values).map_err(|cause| ArrowError::ExternalError(cause.into()))?;
        Ok(written.map(|own| NullableEncoder::new(Box::new(Written(own)), values.logical_nulls())))
    }
}

/// `None` for the types that Arrow writes as PostgreSQL does.
fn written(field: &FieldRef, values: &dyn Array) -> Result<Option<BinaryViewArray>> {
    if let Some(own) = SpatialType::of(field)? {
        return shapes(&to_wkb_array(&values.slice(0, values.len()), field)?, &own).map(Some);
    }
    match values.data_type() {
        text if text.is_string() && is_json(field) => Ok(Some(
            cast(values, &DataType::Utf8View)?
                .as_string_view()
                .clone()
                .to_binary_view(),
        )),
        // They may be a shape that has lost its type on the way.
        bytes if bytes.is_binary() => {
            exec_err!("bytes have no JSON form; use encode or ST_AsGeoJSON")
        }
        DataType::Float64 => {
            let numbers = values.as_primitive::<Float64Type>().iter();
            Ok(Some(numbers.map(|own| own.map(number)).collect()))
        }
        _ => Ok(None),
    }
}

/// Arrow would write 1 as 1.0, and NaN as null.
fn number(value: f64) -> String {
    match value {
        f64::INFINITY => r#""Infinity""#.to_owned(),
        f64::NEG_INFINITY => r#""-Infinity""#.to_owned(),
        _ if value.is_nan() => r#""NaN""#.to_owned(),
        _ if value == 0.0 || (1e-4..1e15).contains(&value.abs()) => value.to_string(),
        _ => format!("{value:e}"),
    }
}

fn shapes(values: &BinaryViewArray, spatial_type: &SpatialType) -> Result<BinaryViewArray> {
    let as_geojson = |bytes| {
        let (wkb, mut text) = (Wkb::new(bytes), Vec::new());
        let srid = wkb.header()?.srid.unwrap_or(spatial_type.crs.srid());
        let crs_name = (srid != 0).then(|| System::name_of(srid));
        let options = geojson::Options {
            decimals: wkt::DEFAULT_DECIMALS,
            crs_name: crs_name.as_deref(),
            has_bbox: false,
        };
        geojson::write(&wkb.to_geometry()?, options, &mut text).map(|()| text)
    };
    let texts = values.iter().map(|own| own.map(as_geojson).transpose());
    let texts: Result<_, datafusion_spatial_geometry::Error> = texts.collect();
    texts.or_else(|cause| exec_err!("{cause}"))
}

/// The JSON of each row.
struct Written(BinaryViewArray);

impl Encoder for Written {
    fn encode(&mut self, row: usize, out: &mut Vec<u8>) {
        out.extend_from_slice(self.0.value(row));
    }
}
