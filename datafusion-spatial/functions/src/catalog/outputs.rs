use std::sync::Arc;

use datafusion::arrow::array::ArrayRef;
use datafusion_spatial_crs::System;
use datafusion_spatial_geometry::io::wkb::{ByteOrder, Flavor};
use datafusion_spatial_geometry::io::{geojson, polyline, wkt};
use datafusion_spatial_geometry::{Error, Geometry, Result, Wkb, refuse};
use datafusion_spatial_types::Kind;

use super::inputs::polyline_decimals;
use crate::declare::{AnyKind, Call, Function, LonLat, Typed};

/// The bits of ST_AsGeoJSON's options.
const BBOX: i64 = 1;
const SHORT_CRS: i64 = 2;
const LONG_CRS: i64 = 4;
const SHORT_CRS_UNLESS_WGS84: i64 = 8;

pub fn functions() -> Vec<Function> {
    vec![
        Function::new("ST_AsText")
            .alias("ST_AsWKT")
            .summary("ISO WKT, with at most 15 decimals unless told otherwise.")
            .example("ST_AsText(ST_Point(1.256, 2), 2)", "POINT(1.26 2)")
            .overload(
                "geom, max_decimals",
                |AnyKind(value): AnyKind<Wkb>, max: Option<i64>| as_text(value, max),
            ),
        Function::new("ST_AsEWKT")
            .summary("PostGIS's extended WKT, which begins with the SRID.")
            .example("ST_AsEWKT(ST_Point(1, 2, 4326))", "SRID=4326;POINT(1 2)")
            .overload("geom, max_decimals", |value: Typed, max: Option<i64>| {
                let (srid, decimals) = (
                    value.spatial_type.crs.srid(),
                    decimals(max, wkt::DEFAULT_DECIMALS),
                );
                text(value.wkb, |geometry, out| {
                    wkt::write_extended(geometry, srid, decimals, out);
                    Ok(())
                })
            }),
        Function::new("ST_AsGeoJSON")
            .summary(
                "A GeoJSON geometry, without M, with at most 9 decimals by default. \
                 The options add up: 1 gives a `bbox`, 2 a short `crs`, 4 a long one, and \
                 8, the default for GEOMETRY, a short one unless the SRID is 4326.",
            )
            .example(
                "ST_AsGeoJSON(ST_Point(1, 2))",
                r#"{"type":"Point","coordinates":[1,2]}"#,
            )
            .overload("geom, max_decimals, options", as_geojson),
        Function::new("ST_AsEncodedPolyline")
            .summary(
                "Google's encoded polyline of a line or a MULTIPOINT, to 5 decimals by default.",
            )
            .example(
                "ST_AsEncodedPolyline('LINESTRING(-120.2 38.5,-120.95 40.7)')",
                "_p~iF~ps|U_ulLnnqC",
            )
            .overload(
                "geom, decimals",
                |AnyKind(LonLat(line)): AnyKind<LonLat<Geometry>>, decimals: Option<i64>| {
                    polyline::encode(&line.shape, polyline_decimals(decimals))
                },
            ),
        Function::new("ST_AsBinary")
            .alias("ST_AsWKB")
            .summary("ISO WKB: little-endian (`'NDR'`) unless `'XDR'` is asked for.")
            .example(
                "encode(ST_AsBinary(ST_Point(1, 2)), 'hex')",
                "0101000000000000000000f03f0000000000000040",
            )
            .overload("geom, byte_order", |value: Typed, order: Option<&str>| {
                binary(&value, Flavor::Iso, order)
            })
            .shortcut(stored_bytes),
        Function::new("ST_AsEWKB")
            .summary("PostGIS's extended WKB, which carries the SRID.")
            .example(
                "encode(ST_AsEWKB(ST_Point(1, 2, 4326)), 'hex')",
                "0101000020e6100000000000000000f03f0000000000000040",
            )
            .overload("geom, byte_order", extended_binary),
        Function::new("ST_AsHEXWKB")
            .summary("ISO WKB in hexadecimal.")
            .example(
                "ST_AsHEXWKB(ST_Point(1, 2, 4326))",
                "0101000000000000000000F03F0000000000000040",
            )
            .overload("geom, byte_order", |value: Typed, order: Option<&str>| {
                binary(&value, Flavor::Iso, order).map(hex::encode_upper)
            }),
        Function::new("ST_AsHEXEWKB")
            .summary("Extended WKB in hexadecimal. A cast to text gives the same.")
            .example(
                "ST_AsHEXEWKB(ST_Point(1, 2), 'XDR')",
                "00000000013FF00000000000004000000000000000",
            )
            .overload("geom, byte_order", |value: Typed, order: Option<&str>| {
                extended_binary(value, order).map(hex::encode_upper)
            }),
    ]
}

pub(super) fn decimals(max: Option<i64>, default: usize) -> usize {
    max.map_or(default, |max| usize::try_from(max).unwrap_or(0))
}

pub(super) fn text(
    value: Wkb,
    write: impl FnOnce(&Geometry, &mut Vec<u8>) -> Result<()>,
) -> Result<String> {
    // A number of 8 bytes seldom takes more than 20 characters.
    let mut bytes = Vec::with_capacity(value.bytes().len() * 5 / 2 + 64);
    write(&value.to_geometry()?, &mut bytes)?;
    String::from_utf8(bytes).map_err(|cause| Error::new(cause.to_string()))
}

pub(super) fn as_text(value: Wkb, max: Option<i64>) -> Result<String> {
    text(value, |geometry, out| {
        wkt::write(geometry, decimals(max, wkt::DEFAULT_DECIMALS), out);
        Ok(())
    })
}

fn as_geojson(value: Typed, max: Option<i64>, options: Option<i64>) -> Result<String> {
    let bits = options.unwrap_or(match value.spatial_type.kind {
        Kind::Geometry => SHORT_CRS_UNLESS_WGS84,
        Kind::Geography => 0,
    });
    let crs_name = match value.spatial_type.crs.srid() {
        0 => None,
        srid if bits & LONG_CRS != 0 => Some(urn_of(srid)),
        srid if bits & SHORT_CRS != 0 || (bits & SHORT_CRS_UNLESS_WGS84 != 0 && srid != 4326) => {
            Some(System::name_of(srid))
        }
        _ => None,
    };
    let options = geojson::Options {
        decimals: decimals(max, geojson::DEFAULT_DECIMALS),
        crs_name: crs_name.as_deref(),
        has_bbox: bits & BBOX != 0,
    };
    text(value.wkb, |geometry, out| {
        geojson::write(geometry, options, out)
    })
}

pub(super) fn urn_of(srid: i32) -> String {
    format!(
        "urn:ogc:def:crs:{}",
        System::name_of(srid).replace(':', "::")
    )
}

fn extended_binary(value: Typed, order: Option<&str>) -> Result<Vec<u8>> {
    let srid = value.spatial_type.crs.srid();
    binary(&value, Flavor::Extended { srid }, order)
}

fn binary(value: &Typed, flavor: Flavor, order: Option<&str>) -> Result<Vec<u8>> {
    let order = match order {
        Some(name) if name.eq_ignore_ascii_case("XDR") => ByteOrder::Big,
        Some(name) if !name.eq_ignore_ascii_case("NDR") => {
            refuse!("the byte order must be 'NDR' or 'XDR', not '{name}'")
        }
        _ => ByteOrder::Little,
    };
    let mut bytes = Vec::with_capacity(value.wkb.bytes().len() + size_of::<i32>());
    value.wkb.copy_as(flavor, order, &mut bytes)?;
    Ok(bytes)
}

/// Nearly all values are stored as little-endian ISO WKB, and then need no copy.
fn stored_bytes(call: &Call) -> Result<Option<ArrayRef>> {
    if call.columns.len() > 1 {
        return Ok(None);
    }
    let values = call.columns[0].shapes()?.into_wkb();
    let is_iso = |bytes| Wkb::new(bytes).check() == Ok(true);
    let is_whole = call.whole_column(0).is_some() && values.iter().flatten().all(is_iso);
    Ok(is_whole.then(|| Arc::new(values) as _))
}
