//! The encodings of one value: WKB, WKT, GeoJSON and encoded polylines.

pub mod geojson;
pub mod polyline;
pub mod wkb;
pub mod wkt;
