//! The encodings of one value: WKB, WKT, GeoJSON, KML, GML and others.

pub mod box_text;
pub mod curves;
pub mod geojson;
pub mod gml;
pub mod kml;
pub mod lat_lon;
pub mod polyline;
pub mod svg;
pub mod twkb;
pub mod wkb;
pub mod wkt;
pub mod xml;
