//! The two halves of `ST_AsMVT`, which is `mvt_layer_of(array_agg(mvt_feature_of(..)), name, extent)`.

use std::sync::{Arc, LazyLock};

use datafusion::arrow::array::{
    Array, ArrayRef, AsArray, BinaryBuilder, LargeBinaryBuilder, StringViewArray,
};
use datafusion::arrow::compute::cast;
use datafusion::arrow::datatypes::{DataType, Float32Type, Float64Type, Int64Type, UInt64Type};
use datafusion::arrow::util::display::{ArrayFormatter, FormatOptions};
use datafusion::common::{DataFusionError, Result, exec_datafusion_err, exec_err, plan_err};
use datafusion::logical_expr::{
    ColumnarValue, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, Volatility,
};
use datafusion_spatial_geometry::Wkb;
use datafusion_spatial_geometry::tiles::{Key, Layer, Value, write_attribute, write_commands};
use datafusion_spatial_types::GeometryColumn;

use crate::declare::Example;

pub const NAME: &str = "ST_AsMVT";
pub const SIGNATURE: &str =
    "ST_AsMVT(row, [name TEXT], [extent INT], [geom_name TEXT], [feature_id_name TEXT]) → BYTEA";
pub const SUMMARY: &str = "A vector tile of one layer, from the rows of a table whose shapes come from ST_AsMVTGeom. \
    Rows with a NULL shape are left out. The other columns are attributes, and so is each member of a JSON object. \
    Join the tiles of several layers with `||`.";
pub const EXAMPLE: Example = Example {
    sql: "encode(ST_AsMVT(t, 'a'), 'hex') FROM (SELECT ST_Point(25, 17) AS geom) t",
    result: "1a110a01611207180122030932222880207802",
};

const DEFAULT_NAME: &str = "default";
const DEFAULT_EXTENT: i64 = 4096;

/// What stands for the id of a feature that has none.
const NO_ID: i64 = -1;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum TileFunction {
    /// Takes a shape, an id, and then names and values in turn. A JSON object has no name.
    Feature,
    /// Takes a list of features, a name and an extent.
    Layer,
}

impl TileFunction {
    pub fn udf(self) -> Arc<ScalarUDF> {
        Arc::new(self.into())
    }
}

impl ScalarUDFImpl for TileFunction {
    fn name(&self) -> &str {
        match self {
            Self::Feature => "mvt_feature_of",
            Self::Layer => "mvt_layer_of",
        }
    }

    fn signature(&self) -> &Signature {
        static SIGNATURE: LazyLock<Signature> =
            LazyLock::new(|| Signature::variadic_any(Volatility::Immutable));
        &SIGNATURE
    }

    fn return_type(&self, _: &[DataType]) -> Result<DataType> {
        Ok(match self {
            Self::Feature => DataType::LargeBinary,
            Self::Layer => DataType::Binary,
        })
    }

    fn invoke_with_args(&self, call: ScalarFunctionArgs) -> Result<ColumnarValue> {
        let columns = call.args.iter().map(|own| own.to_array(call.number_rows));
        match (self, &columns.collect::<Result<Vec<_>>>()?[..]) {
            (Self::Feature, [shapes, ids, rest @ ..]) => features(shapes, ids, rest),
            (Self::Layer, [features, names, extents]) => layers(features, names, extents),
            _ => plan_err!("{} is a part of {NAME}; call that", self.name()),
        }
        .map(ColumnarValue::Array)
    }
}

fn refusal(cause: impl std::fmt::Display) -> DataFusionError {
    exec_datafusion_err!("{NAME}: {cause}")
}

/// Each is its id, the length of its attributes, those, and its commands.
fn features(shapes: &ArrayRef, ids: &ArrayRef, pairs: &[ArrayRef]) -> Result<ArrayRef> {
    let (shapes, ids) = (
        GeometryColumn::try_new(shapes)?.into_wkb(),
        cast(ids, &DataType::Int64)?,
    );
    let mut attributes = Vec::new();
    for [names, values] in pairs.as_chunks().0 {
        attributes.push((cast(names, &DataType::Utf8View)?, plain(values)?));
    }
    let (mut features, mut written, mut commands) =
        (LargeBinaryBuilder::new(), Vec::new(), Vec::new());
    for (row, (shape, id)) in shapes
        .iter()
        .zip(ids.as_primitive::<Int64Type>())
        .enumerate()
    {
        written.clear();
        commands.clear();
        for (names, values) in &attributes {
            match (names.is_valid(row), value(values, row)) {
                (true, own) => write_attribute(
                    Key::Named(names.as_string_view().value(row)),
                    own,
                    &mut written,
                ),
                (false, Some(Value::Text(json))) => write_members(json, &mut written)?,
                (false, _) => {}
            }
        }
        if let Some(shape) = shape {
            let shape = Wkb::new(shape).to_geometry().map_err(refusal)?.shape;
            if !shape.is_empty() {
                write_commands(&shape, &mut commands).map_err(refusal)?;
            }
        }
        let head = [id.unwrap_or(NO_ID), written.len() as i64].map(i64::to_le_bytes);
        features.append_value([head.as_flattened(), &written, &commands].concat());
    }
    Ok(Arc::new(features.finish()))
}

/// In a type that [`value`] takes. As in PostGIS, what is no boolean, integer or float is text.
fn plain(values: &ArrayRef) -> Result<ArrayRef> {
    Ok(match values.data_type() {
        DataType::Boolean | DataType::UInt64 | DataType::Float32 | DataType::Float64 => {
            Arc::clone(values)
        }
        DataType::Dictionary(_, own) => plain(&cast(values, own)?)?,
        own if own.is_integer() => cast(values, &DataType::Int64)?,
        own if own.is_string() || own.is_null() => cast(values, &DataType::Utf8View)?,
        _ => {
            let texts = ArrayFormatter::try_new(values, &FormatOptions::new())?;
            let text = |row| {
                values
                    .is_valid(row)
                    .then(|| texts.value(row).try_to_string())
                    .transpose()
            };
            let texts = (0..values.len())
                .map(text)
                .collect::<Result<StringViewArray, _>>();
            Arc::new(texts?)
        }
    })
}

fn value(values: &ArrayRef, row: usize) -> Option<Value<'_>> {
    values.is_valid(row).then(|| match values.data_type() {
        DataType::Boolean => Value::Boolean(values.as_boolean().value(row)),
        DataType::Int64 => Value::Integer(values.as_primitive::<Int64Type>().value(row)),
        DataType::UInt64 => Value::Unsigned(values.as_primitive::<UInt64Type>().value(row)),
        DataType::Float32 => Value::Float(values.as_primitive::<Float32Type>().value(row)),
        DataType::Float64 => Value::Double(values.as_primitive::<Float64Type>().value(row)),
        _ => Value::Text(values.as_string_view().value(row)),
    })
}

/// Members that are null, lists or objects are left out.
fn write_members(json: &str, out: &mut Vec<u8>) -> Result<()> {
    let json: serde_json::Value = serde_json::from_str(json).map_err(refusal)?;
    // The order of jsonb.
    let mut members = Vec::from_iter(json.as_object().into_iter().flatten());
    members.sort_by_key(|(name, _)| (name.len(), *name));
    for (name, member) in members {
        let value = (member.as_str().map(Value::Text))
            .or(member.as_bool().map(Value::Boolean))
            .or(member.as_i64().map(Value::Integer))
            .or(member.as_f64().map(Value::Double));
        write_attribute(Key::Named(name), value, out);
    }
    Ok(())
}

fn layers(features: &ArrayRef, names: &ArrayRef, extents: &ArrayRef) -> Result<ArrayRef> {
    let (names, extents) = (
        cast(names, &DataType::Utf8View)?,
        cast(extents, &DataType::Int64)?,
    );
    let features = cast(features, &DataType::new_list(DataType::LargeBinary, true))?;
    let settings = names
        .as_string_view()
        .iter()
        .zip(extents.as_primitive::<Int64Type>());
    let mut tiles = BinaryBuilder::new();
    for (features, (name, extent)) in features.as_list::<i32>().iter().zip(settings) {
        let extent = extent.unwrap_or(DEFAULT_EXTENT);
        let Ok(extent @ 1..) = u32::try_from(extent) else {
            return exec_err!("{NAME}: the extent must be above 0, not {extent}");
        };
        let mut layer = Layer::default();
        for feature in features
            .iter()
            .flat_map(|own| own.as_binary::<i64>())
            .flatten()
        {
            let (id, attributes, commands) =
                parts(feature).ok_or_else(|| refusal("a feature is damaged"))?;
            layer.add(id, attributes, commands).map_err(refusal)?;
        }
        tiles.append_value(layer.into_tile(name.unwrap_or(DEFAULT_NAME), extent));
    }
    Ok(Arc::new(tiles.finish()))
}

fn parts(feature: &[u8]) -> Option<(Option<u64>, &[u8], &[u8])> {
    let (id, rest) = feature.split_first_chunk()?;
    let (len, rest) = rest.split_first_chunk()?;
    let (attributes, commands) =
        rest.split_at_checked(i64::from_le_bytes(*len).try_into().ok()?)?;
    Some((
        i64::from_le_bytes(*id).try_into().ok(),
        attributes,
        commands,
    ))
}
