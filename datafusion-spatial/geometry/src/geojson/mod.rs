//! One GeoJSON geometry (RFC 7946), with the `crs` member of the 2008 format, as PostGIS has it.

mod parse;
mod write;

pub use parse::parse;
pub use write::{DEFAULT_DECIMALS, Options, write};

use crate::GeometryType;

const fn type_name(geometry_type: GeometryType) -> &'static str {
    match geometry_type {
        GeometryType::Point => "Point",
        GeometryType::LineString => "LineString",
        GeometryType::Polygon => "Polygon",
        GeometryType::MultiPoint => "MultiPoint",
        GeometryType::MultiLineString => "MultiLineString",
        GeometryType::MultiPolygon => "MultiPolygon",
        GeometryType::Collection => "GeometryCollection",
    }
}

#[cfg(test)]
mod tests;
