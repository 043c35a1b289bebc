//! Coordinate reference systems, and which of them may meet.

use std::fmt;
use std::sync::Arc;

use datafusion_spatial_crs::System;
use datafusion_spatial_geometry::{Result, Wkb, refuse};
use serde_json::Value;

/// The coordinate reference system of a column. In all of them x is the longitude or easting.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Crs {
    /// SRID 0.
    Unknown,
    /// A code of EPSG or Esri. OGC:CRS84 counts as 4326.
    Srid(i32),
    /// A system without a code, as the PROJJSON, WKT or name that it came as.
    Custom(Arc<str>),
    /// `GEOMETRY(ANY)`: a value with an SRID is EWKB, and carries it.
    PerValue,
}

/// PostGIS's highest SRID.
const MAX_SRID: i64 = 999_999;

impl Crs {
    /// Longitude and latitude on WGS 84.
    pub const WGS84: Self = Self::Srid(4326);

    /// The system with this SRID. As in PostGIS, 0 and below mean unknown.
    pub fn from_srid(srid: i32) -> Self {
        if srid > 0 {
            Self::Srid(srid)
        } else {
            Self::Unknown
        }
    }

    /// The code, or 0 if there is none.
    pub fn srid(&self) -> i32 {
        if let Self::Srid(srid) = self {
            *srid
        } else {
            0
        }
    }

    /// Reads an SRID that a user gave.
    #[doc(hidden)]
    pub fn from_user_srid(srid: i64) -> Result<Self> {
        if srid > MAX_SRID {
            refuse!("SRID {srid} is above the highest, {MAX_SRID}");
        }
        Ok(Self::from_srid(srid.max(0) as i32))
    }

    /// Reads `EPSG:n` and other names, or a definition, which may turn out to be a known system.
    #[doc(hidden)]
    pub fn from_text(text: &str) -> Self {
        let text = text.trim();
        match serde_json::from_str(text) {
            Ok(json @ (Value::Object(_) | Value::Number(_) | Value::String(_))) => {
                Self::from_json(&json)
            }
            _ if text.is_empty() => Self::Unknown,
            _ => (System::Text(text).code())
                .map_or_else(|| Self::Custom(text.into()), Self::from_srid),
        }
    }

    /// Reads the `crs` member of GeoArrow or GeoParquet metadata.
    #[doc(hidden)]
    pub fn from_json(json: &Value) -> Self {
        let code = match json {
            Value::Null => Some(0),
            Value::String(text) => return Self::from_text(text),
            Value::Number(code) => code.as_i64().and_then(|own| own.try_into().ok()),
            _ => match System::kept_in(json) {
                Some(text) => return Self::Custom(text.into()),
                None => System::code_of_projjson(json),
            },
        };
        code.map_or_else(|| Self::Custom(json.to_string().into()), Self::from_srid)
    }

    /// The `crs` member of GeoParquet metadata: PROJJSON, or null if there is no system.
    #[doc(hidden)]
    pub fn to_json(&self) -> Value {
        self.system().map_or(Value::Null, System::to_projjson)
    }

    #[doc(hidden)]
    pub fn system(&self) -> Option<System<'_>> {
        match self {
            Self::Srid(srid) => Some(System::Code(*srid)),
            Self::Custom(text) => Some(System::Text(text)),
            Self::Unknown | Self::PerValue => None,
        }
    }

    /// Whether coordinates are known to be longitude and latitude.
    #[doc(hidden)]
    pub fn is_lon_lat(&self) -> bool {
        self.system().is_some_and(System::is_geographic)
    }

    /// Whether the two are equal, or spellings of one system.
    #[doc(hidden)]
    pub fn is_same_as(&self, other: &Self) -> bool {
        self.usual_of(other).is_some()
    }

    fn usual_of<'a>(&'a self, other: &'a Self) -> Option<&'a Self> {
        let is_usual = self == other || self.system()?.is_usual_beside(other.system()?)?;
        Some(if is_usual { self } else { other })
    }

    /// The system in which values of the two are compared or combined.
    ///
    /// An unknown one goes with longitude and latitude, so that `ST_Point(lon, lat)` needs no
    /// SRID. It does not go with a projected one: zones in feet would silently match no point.
    #[doc(hidden)]
    pub fn common(&self, other: &Self) -> Result<Self> {
        match (self, other) {
            _ if self == other => Ok(self.clone()),
            (Self::PerValue, _) | (_, Self::PerValue) => Ok(Self::PerValue),
            (Self::Unknown, known) | (known, Self::Unknown) => {
                if !known.is_lon_lat() {
                    refuse!(
                        "cannot mix {known} with a geometry that has no CRS (SRID 0); \
                         name its CRS with ST_SetSRID, then use ST_Transform if they differ"
                    );
                }
                Ok(known.clone())
            }
            _ => match self.usual_of(other) {
                Some(usual) => Ok(usual.clone()),
                None => {
                    refuse!("cannot mix {self} with {other}; convert one of them with ST_Transform")
                }
            },
        }
    }

    /// The system that values of `GEOMETRY(ANY)` have in common.
    #[doc(hidden)]
    pub fn common_of_values<'a>(mut values: impl Iterator<Item = Wkb<'a>>) -> Result<Self> {
        let own = |value: Wkb| Ok(Self::from_srid(value.header()?.srid.unwrap_or(0)));
        let first = values.next().map_or(Ok(Self::Unknown), own)?;
        values.try_fold(first, |common, value| common.common(&own(value)?))
    }
}

impl fmt::Display for Crs {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unknown => f.write_str("SRID 0"),
            Self::Srid(srid) => System::Code(*srid).fmt(f),
            Self::Custom(text) => System::Text(text).fmt(f),
            Self::PerValue => f.write_str("an SRID per value"),
        }
    }
}
