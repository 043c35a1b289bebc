//! The `geo` key of a GeoParquet footer, in versions 0.4 to 2.0.

use std::collections::HashMap;

use datafusion::common::{Result, plan_datafusion_err, plan_err};
use datafusion_spatial_types::{Crs, Kind, SpatialType};
use parquet::file::metadata::RowGroupMetaData;
use serde_json::{Value, json};

use super::encoding::Encoding;
use crate::covering::SIDES;

pub const GEO_KEY: &str = "geo";

/// A key of the same form for the coverings of columns of EWKB, which GeoParquet cannot describe.
pub const EWKB_KEY: &str = "datafusion_spatial.ewkb";

/// What a file says of one geometry column.
#[derive(Debug, Clone)]
pub struct GeoColumn {
    pub spatial_type: SpatialType,
    /// Whether its CRS was given, and is not only the default.
    pub states_crs: bool,
    pub encoding: Encoding,
    /// The struct whose members bound each value.
    pub covering: Option<String>,
}

/// The columns that the key describes, by name.
pub fn parse(text: &str) -> Result<HashMap<String, GeoColumn>> {
    let geo: Value = serde_json::from_str(text)
        .map_err(|cause| plan_datafusion_err!("its 'geo' metadata is not JSON: {cause}"))?;
    let Some(columns) = geo["columns"].as_object() else {
        return plan_err!("its 'geo' metadata has no 'columns' object");
    };
    columns
        .iter()
        .map(|(name, column)| Ok((name.clone(), parse_column(name, column)?)))
        .collect()
}

fn parse_column(name: &str, column: &Value) -> Result<GeoColumn> {
    let invalid = |member: &str| match column.get(member) {
        Some(value) => plan_err!(
            "its 'geo' metadata gives column '{name}' the unknown {member} {:.80}",
            value.to_string()
        ),
        None => plan_err!("its 'geo' metadata gives column '{name}' no {member}"),
    };
    let Some(encoding) = column["encoding"].as_str().and_then(Encoding::from_name) else {
        return invalid("encoding");
    };
    let crs = match column.get("crs") {
        None => Crs::WGS84,
        Some(Value::Array(_) | Value::Bool(_)) => return invalid("crs"),
        Some(crs) => Crs::from_json(crs),
    };
    let kind = match &column["edges"] {
        Value::Null => Some(Kind::Geometry),
        edges => edges.as_str().and_then(Kind::from_edges),
    };
    let Some(kind) = kind else {
        return invalid("edges");
    };
    let paths = &column["covering"]["bbox"];
    let is_root = |root: &&str| SIDES.iter().all(|side| paths[side] == json!([root, side]));
    Ok(GeoColumn {
        spatial_type: SpatialType::new(kind, crs),
        states_crs: column.get("crs").is_some(),
        encoding,
        covering: paths["xmin"][0].as_str().filter(is_root).map(str::to_owned),
    })
}

/// What the key says of where a column's values lie. A member that makes no sense is left out.
#[derive(Debug, Default)]
pub struct Whereabouts {
    /// xmin, ymin, xmax and ymax of the whole file.
    pub bbox: Option<[f64; 4]>,
    /// The paths of the columns that hold the same four for each row.
    pub covering: Option<[Vec<String>; 4]>,
    pub only_points: bool,
    /// See [`stamp`].
    pub stamp: Option<String>,
}

/// A member of the key in those of our files that have no other boxes.
pub const STAMP: &str = "datafusion_spatial.stamp";

/// It shows that the key was made for these very rows. Tools that merge or rewrite files copy the
/// key, but change this.
pub fn stamp(created_by: &str, groups: &[RowGroupMetaData]) -> String {
    let sum = |of: fn(&RowGroupMetaData) -> i64| groups.iter().map(of).fold(0, i64::wrapping_add);
    let (rows, bytes) = (
        sum(RowGroupMetaData::num_rows),
        sum(RowGroupMetaData::compressed_size),
    );
    format!("{rows} rows in {bytes} bytes by {created_by}")
}

/// `None` unless the key describes the column.
pub fn whereabouts(text: &str, name: &str) -> Option<Whereabouts> {
    let geo: Value = serde_json::from_str(text).ok()?;
    let column = geo["columns"].get(name)?;
    let bbox = items(&column["bbox"], Value::as_f64).and_then(|bbox| match bbox[..] {
        [xmin, ymin, xmax, ymax]
        | [xmin, ymin, _, xmax, ymax, _]
        | [xmin, ymin, _, _, xmax, ymax, _, _] => Some([xmin, ymin, xmax, ymax]),
        _ => None,
    });
    let text = |value: &Value| value.as_str().map(str::to_owned);
    let covering: Option<Vec<_>> = SIDES
        .into_iter()
        .map(|side| items(&column["covering"]["bbox"][side], text))
        .collect();
    let types = items(&column["geometry_types"], text).unwrap_or_default();
    Some(Whereabouts {
        bbox,
        stamp: geo[STAMP].as_str().map(str::to_owned),
        covering: covering.and_then(|paths| paths.try_into().ok()),
        only_points: !types.is_empty() && types.iter().all(|name| name.starts_with("Point")),
    })
}

fn items<T>(list: &Value, read: impl Fn(&Value) -> Option<T>) -> Option<Vec<T>> {
    list.as_array()?.iter().map(read).collect()
}
