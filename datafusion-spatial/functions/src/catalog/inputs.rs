use std::sync::Arc;

use datafusion::arrow::array::{Array, ArrayRef, AsArray};
use datafusion_spatial_geometry::io::{geojson, polyline, wkt};
use datafusion_spatial_geometry::{Geometry, Result, Wkb, geography, refuse};
use datafusion_spatial_types::{Crs, WkbBuilder, leading_points};

use crate::convert::arrays::parse_geojson;
use crate::declare::{Call, Function, Geog, ResultCrs, Srid, WithSrid, unchanged_if};

pub(super) const OWN_OR_UNKNOWN: ResultCrs = ResultCrs::Embedded {
    otherwise: Crs::Unknown,
};
const OWN: ResultCrs = ResultCrs::Embedded {
    otherwise: Crs::PerValue,
};
const OWN_OR_WGS84: ResultCrs = ResultCrs::Embedded {
    otherwise: Crs::WGS84,
};
const WGS84: ResultCrs = ResultCrs::Fixed(Crs::WGS84);

pub fn functions() -> Vec<Function> {
    [geometries(), geographies(), any_format()]
        .into_iter()
        .flatten()
        .collect()
}

fn geometries() -> Vec<Function> {
    vec![
        Function::new("ST_GeomFromText")
            .alias("ST_GeometryFromText")
            .alias("ST_GeomFromWKT")
            .alias("ST_WKTToSQL")
            .summary("Reads WKT.")
            .example(
                "ST_GeomFromText('linestring(0 0, 1 1)', 4326)",
                "LINESTRING(0 0,1 1)",
            )
            .overload("wkt", read_text)
            .result_crs(OWN_OR_UNKNOWN)
            .overload("wkt, srid", |text: &str, _: Srid| text.parse::<Geometry>()),
        Function::new("ST_GeomFromEWKT")
            .alias("ST_GeomFromHEXEWKB")
            .alias("ST_GeomFromHEXWKB")
            .alias("GeomFromEWKT")
            .summary(
                "Reads WKT that may begin with `SRID=n;`, or WKB or EWKB in hexadecimal. \
                 From a column it gives GEOMETRY(ANY).",
            )
            .example("ST_SRID(ST_GeomFromEWKT('SRID=2263;POINT(1 2)'))", "2263")
            .overload("ewkt", read_text_or_hex)
            .result_crs(OWN)
            .overload("ewkt, srid", |text: &str, _: Srid| {
                read_text_or_hex(text).map(|read| read.0)
            }),
        Function::new("ST_GeomFromWKB")
            .alias("ST_GeomFromWKBUnchecked")
            .alias("ST_WKBToSQL")
            .summary(
                "Reads WKB in either byte order. \
                 A value that already is a GEOMETRY passes through.",
            )
            .example(
                "ST_GeomFromWKB(X'0101000000000000000000F03F0000000000000040')",
                "POINT(1 2)",
            )
            .overload("wkb", read_binary)
            .result_crs(OWN_OR_UNKNOWN)
            .shortcut(already_stored_form)
            .overload("wkb, srid", read_binary_as)
            .shortcut(already_stored_form)
            .overload("geom, srid", |geometry: Geometry, _: Option<Srid>| geometry)
            .relabels(),
        Function::new("ST_GeomFromEWKB")
            .alias("GeomFromEWKB")
            .summary("Reads WKB that may carry an SRID. From a column it gives GEOMETRY(ANY).")
            .example(
                "ST_SRID(ST_GeomFromEWKB(ST_AsEWKB(ST_Point(1, 2, 2263))))",
                "2263",
            )
            .overload("ewkb", read_binary)
            .result_crs(OWN)
            .shortcut(already_stored_form)
            .overload("ewkb, srid", read_binary_as),
        Function::new("ST_GeomFromGeoJSON")
            .summary(
                "Reads a GeoJSON geometry, in SRID 4326 unless it names a `crs`. \
                 For a column that names another, give its SRID or use `to_geometry`.",
            )
            .example(
                r#"ST_GeomFromGeoJSON('{"type":"Point","coordinates":[1,2]}')"#,
                "POINT(1 2)",
            )
            .overload("geojson", read_geojson)
            .result_crs(OWN_OR_WGS84)
            .shortcut(plain_geojson)
            .overload("geojson, srid", |text: &str, _: Srid| {
                geojson::parse(text).map(|read| read.0)
            }),
        Function::new("ST_LineFromEncodedPolyline")
            .summary("Reads Google's encoded polyline, of 5 decimals by default, in SRID 4326.")
            .example(
                "ST_LineFromEncodedPolyline('_p~iF~ps|U_ulLnnqC')",
                "LINESTRING(-120.2 38.5,-120.95 40.7)",
            )
            .overload("polyline, decimals", |text: &str, decimals: Option<i64>| {
                polyline::decode(text, polyline_decimals(decimals))
            })
            .result_crs(WGS84),
    ]
}

fn geographies() -> Vec<Function> {
    vec![
        Function::new("ST_GeogFromText")
            .alias("ST_GeographyFromText")
            .alias("ST_GeogFromWKT")
            .alias("ST_GeogFromEWKT")
            .summary(
                "Reads WKT or EWKT as a GEOGRAPHY. \
                 A longitude of up to ±360 is wrapped into range.",
            )
            .example("ST_GeogFromText('POINT(190 45)')", "POINT(-170 45)")
            .overload("wkt", |text: &str| on_globe(read_text(text)?))
            .result_crs(OWN_OR_WGS84)
            .overload("wkt, srid", |text: &str, _: Srid| {
                on_globe(read_text(text)?)
            }),
        Function::new("ST_GeogFromWKB")
            .summary("Reads WKB or EWKB as a GEOGRAPHY.")
            .example("ST_GeogFromWKB(ST_AsBinary(ST_Point(1, 2)))", "POINT(1 2)")
            .overload("wkb", |bytes: &[u8]| on_globe(read_unchecked(bytes)?))
            .result_crs(OWN_OR_WGS84)
            .shortcut(|call| unchanged_if(call, geography::is_in_range))
            .overload("wkb, srid", |bytes: &[u8], _: Srid| {
                on_globe(read_unchecked(bytes)?)
            })
            .shortcut(|call| unchanged_if(call, geography::is_in_range)),
        Function::new("ST_GeogFromGeoJSON")
            .summary("Reads a GeoJSON geometry as a GEOGRAPHY.")
            .example(
                r#"ST_GeogFromGeoJSON('{"type":"Point","coordinates":[190,2]}')"#,
                "POINT(-170 2)",
            )
            .overload("geojson", |text: &str| on_globe(read_geojson(text)?))
            .result_crs(OWN_OR_WGS84),
    ]
}

fn any_format() -> Vec<Function> {
    vec![
        Function::new("to_geometry")
            .summary(
                "Reads WKT, EWKT, WKB, EWKB or GeoJSON, whichever it is given. \
                 From a column it gives GEOMETRY(ANY).",
            )
            .example("to_geometry('POINT(1 2)')", "POINT(1 2)")
            .overload("text", |text: &str| read_any(text.as_bytes()))
            .result_crs(OWN)
            .overload("bytes", read_any)
            .result_crs(OWN),
        Function::new("try_to_geometry")
            .summary("As `to_geometry`, but NULL for what cannot be read.")
            .example("try_to_geometry('POINT(1)') IS NULL", "true")
            .overload("text", |text: &str| read_any(text.as_bytes()).ok())
            .result_crs(OWN)
            .overload("bytes", |bytes: &[u8]| read_any(bytes).ok())
            .result_crs(OWN),
        Function::new("to_geography")
            .summary("Reads WKT, EWKT, WKB, EWKB or GeoJSON as a GEOGRAPHY in SRID 4326.")
            .example("to_geography('POINT(190 2)')", "POINT(-170 2)")
            .overload("text", |text: &str| read_any_on_globe(text.as_bytes()))
            .result_crs(WGS84)
            .overload("bytes", read_any_on_globe)
            .result_crs(WGS84),
        Function::new("try_to_geography")
            .summary("As `to_geography`, but NULL for what cannot be read or names another SRID.")
            .example("try_to_geography('SRID=3857;POINT(1 2)') IS NULL", "true")
            .overload("text", |text: &str| read_any_on_globe(text.as_bytes()).ok())
            .result_crs(WGS84)
            .overload("bytes", |bytes: &[u8]| read_any_on_globe(bytes).ok())
            .result_crs(WGS84),
    ]
}

pub(super) fn read_text(text: &str) -> Result<WithSrid> {
    wkt::parse(text).map(|(geometry, srid)| WithSrid(geometry, srid))
}

fn read_text_or_hex(text: &str) -> Result<WithSrid> {
    wkt::parse_text_or_hex(text).map(|(geometry, srid)| WithSrid(geometry, srid))
}

pub(super) fn read_binary(bytes: &[u8]) -> Result<WithSrid> {
    Wkb::new(bytes).check()?;
    read_unchecked(bytes)
}

/// Takes a line of one point and an open ring too, as PostGIS does for a geography.
fn read_unchecked(bytes: &[u8]) -> Result<WithSrid> {
    let wkb = Wkb::new(bytes);
    Ok(WithSrid(wkb.to_geometry()?, wkb.header()?.srid))
}

fn read_binary_as(bytes: &[u8], _: Srid) -> Result<Geometry> {
    read_binary(bytes).map(|read| read.0)
}

fn read_geojson(text: &str) -> Result<WithSrid> {
    parse_geojson(text).map(|(geometry, srid)| WithSrid(geometry, srid))
}

/// The usual GeoJSON goes straight to WKB. It names no CRS.
fn plain_geojson(call: &Call) -> Result<Option<ArrayRef>> {
    let Some(texts) = call
        .whole_column(0)
        .filter(|_| call.result_crs == Crs::WGS84)
    else {
        return Ok(None);
    };
    let (mut values, mut wkb) = (WkbBuilder::with_capacity(call.rows), Vec::new());
    for text in texts.as_string_view() {
        wkb.clear();
        match text {
            Some(text) if geojson::plain_to_wkb(text, &mut wkb) => values.push_wkb(Wkb::new(&wkb)),
            Some(_) => return Ok(None),
            None => values.push_null(),
        }
        call.memory.cover(values.bytes())?;
    }
    Ok(Some(Arc::new(values.finish())))
}

fn read_any(bytes: &[u8]) -> Result<WithSrid> {
    let read = match bytes {
        // WKB's byte order mark, which begins no text.
        [0 | 1, ..] => read_binary(bytes)?,
        _ => match str::from_utf8(bytes).map(str::trim) {
            Ok(text) if text.starts_with('{') => read_geojson(text)?,
            Ok(text) => read_text_or_hex(text)?,
            Err(_) => refuse!("the bytes are neither WKB nor text"),
        },
    };
    // Checked here, where the `try_` forms can catch it.
    Crs::from_user_srid(read.1.unwrap_or(0).into())?;
    Ok(read)
}

/// Reads any format, and refuses a value that names an SRID other than 4326.
pub(super) fn read_any_in_wgs84(bytes: &[u8]) -> Result<Geometry> {
    let WithSrid(geometry, srid) = read_any(bytes)?;
    match Crs::from_srid(srid.unwrap_or(0)) {
        Crs::Unknown | Crs::WGS84 => Ok(geometry),
        other => refuse!("a value has {other}, not SRID 4326; use to_geometry and ST_Transform"),
    }
}

fn read_any_on_globe(bytes: &[u8]) -> Result<Geog<WithSrid>> {
    on_globe(WithSrid(read_any_in_wgs84(bytes)?, None))
}

fn on_globe(mut read: WithSrid) -> Result<Geog<WithSrid>> {
    geography::wrap_coordinates(&mut read.0.shape)?;
    Ok(Geog(read))
}

/// As in PostGIS, a negative number stands for the default.
pub(super) fn polyline_decimals(given: Option<i64>) -> u32 {
    let given = given.filter(|&decimals| decimals >= 0);
    given.map_or(polyline::DEFAULT_DECIMALS, |decimals| {
        decimals.try_into().unwrap_or(u32::MAX)
    })
}

/// Little-endian ISO WKB needs checking, but no copy.
fn already_stored_form(call: &Call) -> Result<Option<ArrayRef>> {
    let Some(bytes) = call.whole_column(0) else {
        return Ok(None);
    };
    let values = bytes.as_binary_view();
    let points = leading_points(values, |_, _| {});
    for value in values.slice(points, values.len() - points).iter().flatten() {
        if !Wkb::new(value).check()? {
            return Ok(None);
        }
    }
    Ok(Some(ArrayRef::clone(bytes)))
}
