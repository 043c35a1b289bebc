//! What a file says of its columns: the Parquet types, the `geo` key and the Arrow schema.

use arrow_schema::extension::EXTENSION_TYPE_METADATA_KEY;
use arrow_schema::{DataType, Field, Schema};
use datafusion_spatial_geometry::Dims;
use datafusion_spatial_types::{Crs, Kind};
use parquet::arrow::add_encoded_arrow_schema_to_metadata;
use parquet::file::metadata::KeyValue;
use parquet::file::properties::WriterProperties;
use parquet::geospatial::bounding_box::BoundingBox;
use parquet::geospatial::statistics::GeospatialStatistics;
use serde_json::{Map, Value, json};

use super::columns::{Column, FileColumns};
use super::options::Version;
use super::shapes::{ShapeColumn, Summary, thousands};
use crate::covering::SIDES;
use crate::geoparquet::geo_key::{GEO_KEY, STAMP};

/// The fields from which Parquet's types are derived. A tag becomes GEOMETRY or GEOGRAPHY.
pub fn physical_schema(layout: &FileColumns) -> Schema {
    Schema::new(fields(layout, layout.version == Version::Two))
}

/// The footer's keys, given a summary for each geometry column.
pub fn keys(
    layout: &FileColumns,
    summaries: &[Summary],
    embeds_schema: bool,
    stamp: Option<String>,
) -> Vec<KeyValue> {
    let mut schema = Schema::new_with_metadata(fields(layout, true), layout.metadata.clone());
    let mut keys = Vec::new();
    if let Some(mut geo) = geo_key(layout, summaries) {
        let lacks_covering = (0..summaries.len()).any(|own| layout.covering_of(own).is_none());
        if let Some(stamp) = stamp.filter(|_| layout.version == Version::One && lacks_covering) {
            geo[STAMP] = json!(stamp);
        }
        let geo = geo.to_string();
        // pyarrow shows only the embedded schema's metadata, if there is one.
        schema.metadata.insert(GEO_KEY.to_owned(), geo.clone());
        keys.push(KeyValue::new(GEO_KEY.to_owned(), geo));
    }
    if embeds_schema {
        let mut carrier = WriterProperties::default();
        add_encoded_arrow_schema_to_metadata(&schema, &mut carrier);
        keys.extend(carrier.key_value_metadata().into_iter().flatten().cloned());
    }
    keys
}

/// The statistics of a GEOGRAPHY column, which the parquet crate leaves out.
pub fn native_statistics(summary: &Summary) -> GeospatialStatistics {
    let bounds = summary.sides();
    let bounds = bounds.map(|[xmin, ymin, xmax, ymax]| BoundingBox::new(xmin, xmax, ymin, ymax));
    let codes: Vec<_> = summary
        .types()
        .map(|(geometry_type, dims)| (1000 * thousands(dims) + geometry_type as usize) as i32)
        .collect();
    GeospatialStatistics::new(bounds, (!codes.is_empty()).then_some(codes))
}

fn fields(layout: &FileColumns, is_tagged: bool) -> Vec<Field> {
    let fields = layout.columns.iter().map(|column| match column {
        Column::Copied(_, field) | Column::Covering(_, field) => field.clone(),
        Column::Shapes(index) if is_tagged => tagged_field(&layout.shapes[*index]),
        Column::Shapes(index) => {
            Field::new(layout.shapes[*index].field.name(), DataType::Binary, true)
        }
    });
    fields.collect()
}

fn tagged_field(column: &ShapeColumn) -> Field {
    let mut tag = Map::new();
    if column.stored.crs != Crs::Unknown {
        tag.insert("crs".to_owned(), column.stored.crs.to_json());
    }
    if column.stored.kind == Kind::Geography {
        tag.insert("edges".to_owned(), json!("spherical"));
    }
    let mut field = column.stored.field(column.field.name());
    let (key, tag) = (EXTENSION_TYPE_METADATA_KEY, Value::Object(tag));
    field.metadata_mut().insert(key.to_owned(), tag.to_string());
    field.with_data_type(DataType::Binary)
}

/// Readers compare the keys of a table's files as text, so a precedent's spellings are kept.
fn geo_key(layout: &FileColumns, summaries: &[Summary]) -> Option<Value> {
    let precedent = &layout.precedent;
    let mut columns = Map::new();
    for (index, (column, summary)) in layout.shapes.iter().zip(summaries).enumerate() {
        let name = column.field.name();
        let mut entry = Map::new();
        let mut put = |member: &str, value| entry.insert(member.to_owned(), value);
        put("encoding", json!("WKB"));
        put("geometry_types", json!(type_names(summary, layout.version)));
        let crs = match precedent["columns"].get(name) {
            // Only PROJJSON is allowed there.
            Some(earlier) if !earlier["crs"].is_string() => earlier.get("crs").cloned(),
            _ => Some(column.stored.crs.to_json()),
        };
        if let Some(crs) = crs {
            put("crs", crs);
        }
        if column.stored.kind == Kind::Geography {
            put("edges", json!("spherical"));
        }
        if let Some(sides) = summary.sides() {
            put("bbox", json!(sides));
        }
        if let Some(covering) = layout.covering_of(index) {
            put("covering", covering_member(covering));
        }
        columns.insert(name.clone(), Value::Object(entry));
    }

    let primary = (precedent["primary_column"].as_str())
        .filter(|name| columns.contains_key(*name))
        .unwrap_or(layout.shapes.first()?.field.name());
    let version = match (layout.version, precedent["version"].as_str()) {
        (Version::One, Some(earlier)) if earlier.starts_with("1.") => earlier,
        (Version::One, _) => "1.1.0",
        (Version::Two, _) => "2.0.0",
    };
    Some(json!({"version": version, "primary_column": primary, "columns": columns}))
}

pub fn covering_member(covering: &Field) -> Value {
    let paths = SIDES.map(|side| (side.to_owned(), json!([covering.name(), side])));
    json!({"bbox": Map::from_iter(paths)})
}

/// Version 1.1 has no name for a type with M, and takes an empty list to mean any type.
fn type_names(summary: &Summary, version: Version) -> Vec<String> {
    if version == Version::One && summary.types().any(|(_, dims)| dims.m) {
        return Vec::new();
    }
    let names = summary.types().map(|(geometry_type, dims)| {
        let name = geometry_type.json_name();
        match dims {
            Dims::XY => name.to_owned(),
            _ => format!("{name} {}", dims.suffix()),
        }
    });
    names.collect()
}
