//! A spatial type, and its GeoArrow form in a field's metadata.

use std::collections::HashMap;
use std::fmt;

use arrow_schema::extension::{EXTENSION_TYPE_METADATA_KEY, EXTENSION_TYPE_NAME_KEY};
use arrow_schema::{DataType, Field};
use datafusion::common::{Result, plan_datafusion_err, plan_err};
use datafusion_spatial_crs::System;
use serde_json::{Map, Value, json};

use crate::{Crs, Points};

/// Whether edges are straight lines in a plane or arcs on the globe.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Kind {
    /// Planar, measured in the units of its CRS.
    Geometry,
    /// Longitude and latitude with great-circle edges, measured in metres.
    Geography,
}

impl Kind {
    /// Reads the `edges` member of GeoArrow or GeoParquet metadata.
    #[doc(hidden)]
    pub fn from_edges(edges: &str) -> Option<Self> {
        match edges {
            "planar" => Some(Self::Geometry),
            "spherical" | "vincenty" | "thomas" | "andoyer" | "karney" => Some(Self::Geography),
            _ => None,
        }
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Geometry => "GEOMETRY",
            Self::Geography => "GEOGRAPHY",
        })
    }
}

/// The two layouts that kernels read.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Layout {
    /// WKB in `BinaryView`: every stored or returned value.
    Wkb,
    /// A struct of x and y, which `ST_Point(x, y)` hands to the call around it without copying.
    Points,
}

/// The type of a spatial column: its kind and CRS. It displays as in SQL, `GEOMETRY(4326)`.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct SpatialType {
    /// GEOMETRY or GEOGRAPHY.
    pub kind: Kind,
    /// The coordinate reference system.
    pub crs: Crs,
}

pub(crate) const WKB_EXTENSION: &str = "geoarrow.wkb";
pub(crate) const POINT_EXTENSION: &str = "geoarrow.point";
pub(crate) const WKT_EXTENSION: &str = "geoarrow.wkt";
const PER_VALUE_KEY: &str = "srid_per_value";

impl SpatialType {
    /// A type of this kind. A geography without a CRS of its own is on WGS 84.
    pub fn new(kind: Kind, crs: Crs) -> Self {
        match (kind, crs) {
            (Kind::Geography, Crs::Unknown | Crs::PerValue) => Self {
                kind,
                crs: Crs::WGS84,
            },
            (kind, crs) => Self { kind, crs },
        }
    }

    /// The type of a field in any GeoArrow layout, or `None` if the field is not spatial.
    pub fn of(field: &Field) -> Result<Option<Self>> {
        if !Self::is_spatial(field) {
            return Ok(None);
        }
        let name = field.name();
        let metadata = match field.extension_type_metadata().map(str::trim) {
            None | Some("") => Value::Null,
            Some(text) => serde_json::from_str(text).map_err(|cause| {
                plan_datafusion_err!(
                    "the GeoArrow metadata of column '{name}' is not JSON: {cause}"
                )
            })?,
        };
        let edges = metadata["edges"].as_str().unwrap_or("planar");
        let Some(kind) = Kind::from_edges(edges) else {
            return plan_err!("column '{name}' has edges of the unknown kind '{edges}'");
        };
        let crs = if metadata[PER_VALUE_KEY] == true {
            Crs::PerValue
        } else {
            Crs::from_json(&metadata["crs"])
        };
        Ok(Some(Self::new(kind, crs)))
    }

    /// A nullable field of this type: WKB in `BinaryView`, tagged `geoarrow.wkb`.
    pub fn field(&self, name: impl Into<String>) -> Field {
        self.field_in(Layout::Wkb, name)
    }

    #[doc(hidden)]
    pub fn is_spatial(field: &Field) -> bool {
        field
            .extension_type_name()
            .is_some_and(|name| name.starts_with("geoarrow."))
    }

    /// Whether a spatial field already holds its values in the one stored form.
    #[doc(hidden)]
    pub fn is_stored_form(field: &Field) -> bool {
        field.data_type() == &DataType::BinaryView
            && field.extension_type_name() == Some(WKB_EXTENSION)
    }

    #[doc(hidden)]
    pub fn field_in(&self, layout: Layout, name: impl Into<String>) -> Field {
        let (data_type, extension) = match layout {
            Layout::Wkb => (DataType::BinaryView, WKB_EXTENSION),
            Layout::Points => (DataType::Struct(Points::fields()), POINT_EXTENSION),
        };
        Field::new(name, data_type, true).with_metadata(HashMap::from([
            (EXTENSION_TYPE_NAME_KEY.to_owned(), extension.to_owned()),
            (
                EXTENSION_TYPE_METADATA_KEY.to_owned(),
                self.extension_metadata(),
            ),
        ]))
    }

    /// The type in which values of the two are compared or combined.
    #[doc(hidden)]
    pub fn common(&self, other: &Self) -> datafusion_spatial_geometry::Result<Self> {
        if self.kind != other.kind {
            datafusion_spatial_geometry::refuse!(
                "cannot mix {self} with {other}; cast one of them with ::geography or ::geometry"
            );
        }
        Ok(Self::new(self.kind, self.crs.common(&other.crs)?))
    }

    /// Whether the two are equal, but for the spelling of their CRS.
    #[doc(hidden)]
    pub fn is_same_as(&self, other: &Self) -> bool {
        self.kind == other.kind && self.crs.is_same_as(&other.crs)
    }

    /// Refuses a geography whose coordinates would not be degrees.
    #[doc(hidden)]
    pub fn check(&self) -> datafusion_spatial_geometry::Result<()> {
        if self.kind == Kind::Geography && self.crs != Crs::WGS84 && !self.crs.is_lon_lat() {
            datafusion_spatial_geometry::refuse!(
                "GEOGRAPHY needs longitude and latitude, which {} is not; use ST_Transform(.., 4326) first",
                self.crs
            );
        }
        Ok(())
    }

    /// One spelling a type, because DataFusion compares metadata as text.
    fn extension_metadata(&self) -> String {
        let mut metadata = Map::new();
        let mut put = |key: &str, value| metadata.insert(key.to_owned(), value);
        match &self.crs {
            Crs::Unknown => {}
            Crs::Srid(srid) => {
                put("crs", json!(System::name_of(*srid)));
                put("crs_type", json!("authority_code"));
            }
            Crs::Custom(text) => {
                put(
                    "crs",
                    serde_json::from_str(text).unwrap_or_else(|_| json!(**text)),
                );
            }
            Crs::PerValue => {
                put(PER_VALUE_KEY, json!(true));
            }
        }
        if self.kind == Kind::Geography {
            put("edges", json!("spherical"));
        }
        Value::Object(metadata).to_string()
    }

    /// The CRS as a type modifier.
    pub(crate) fn crs_modifier(&self) -> String {
        match &self.crs {
            Crs::Unknown | Crs::Srid(_) => self.crs.srid().to_string(),
            Crs::Custom(text) => format!("'{}'", System::short_name(text)),
            Crs::PerValue => "ANY".to_owned(),
        }
    }
}

impl fmt::Display for SpatialType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.crs {
            Crs::Unknown => self.kind.fmt(f),
            _ => write!(f, "{}({})", self.kind, self.crs_modifier()),
        }
    }
}
