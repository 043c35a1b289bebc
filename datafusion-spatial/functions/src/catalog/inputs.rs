use datafusion::arrow::array::{ArrayRef, AsArray};
use datafusion_spatial_geometry::{Geometry, Result, Wkb, geography, wkt};
use datafusion_spatial_types::Crs;

use crate::declare::{Call, Function, Geog, ResultCrs, Srid, WithSrid};

const OWN_OR_UNKNOWN: ResultCrs = ResultCrs::Embedded {
    otherwise: Crs::Unknown,
};
const OWN: ResultCrs = ResultCrs::Embedded {
    otherwise: Crs::PerValue,
};
const OWN_OR_WGS84: ResultCrs = ResultCrs::Embedded {
    otherwise: Crs::WGS84,
};

pub fn functions() -> Vec<Function> {
    vec![
        Function::new("ST_GeomFromText")
            .alias("ST_GeometryFromText")
            .summary("Reads WKT.")
            .example("ST_GeomFromText('linestring(0 0, 1 1)', 4326)", "LINESTRING(0 0,1 1)")
            .overload("wkt", read_text)
            .result_crs(OWN_OR_UNKNOWN)
            .overload("wkt, srid", |text: &str, _: Srid| text.parse::<Geometry>()),
        Function::new("ST_GeomFromEWKT")
            .summary("Reads WKT that may begin with `SRID=n;`. From a column it gives GEOMETRY(ANY).")
            .example("ST_SRID(ST_GeomFromEWKT('SRID=2263;POINT(1 2)'))", "2263")
            .overload("ewkt", |text: &str| wkt::parse_text_or_hex(text).map(|(geometry, srid)| WithSrid(geometry, srid)))
            .result_crs(OWN),
        Function::new("ST_GeomFromWKB")
            .summary("Reads WKB in either byte order. A value that already is a GEOMETRY passes through.")
            .example("ST_GeomFromWKB(X'0101000000000000000000F03F0000000000000040')", "POINT(1 2)")
            .overload("wkb", read_binary)
            .result_crs(OWN_OR_UNKNOWN)
            .shortcut(already_stored_form)
            .overload("wkb, srid", |bytes: &[u8], _: Srid| read_binary(bytes).map(|read| read.0))
            .shortcut(already_stored_form)
            .overload("geom, srid", |geometry: Geometry, _: Option<Srid>| geometry)
            .relabels(),
        Function::new("ST_GeomFromEWKB")
            .summary("Reads WKB that may carry an SRID. From a column it gives GEOMETRY(ANY).")
            .example("ST_SRID(ST_GeomFromEWKB(ST_AsEWKB(ST_Point(1, 2, 2263))))", "2263")
            .overload("ewkb", read_binary)
            .result_crs(OWN)
            .shortcut(already_stored_form),
        Function::new("ST_GeogFromText")
            .alias("ST_GeographyFromText")
            .summary("Reads WKT or EWKT as a GEOGRAPHY. Coordinates out of range are wrapped around the globe.")
            .example("ST_GeogFromText('POINT(190 45)')", "POINT(-170 45)")
            .overload("wkt", |text: &str| on_globe(read_text(text)?))
            .result_crs(OWN_OR_WGS84),
        Function::new("ST_GeogFromWKB")
            .summary("Reads WKB or EWKB as a GEOGRAPHY.")
            .example("ST_GeogFromWKB(ST_AsBinary(ST_Point(1, 2)))", "POINT(1 2)")
            .overload("wkb", |bytes: &[u8]| on_globe(read_binary(bytes)?))
            .result_crs(OWN_OR_WGS84),
    ]
}

fn read_text(text: &str) -> Result<WithSrid> {
    wkt::parse(text).map(|(geometry, srid)| WithSrid(geometry, srid))
}

fn read_binary(bytes: &[u8]) -> Result<WithSrid> {
    let wkb = Wkb::new(bytes);
    wkb.check()?;
    Ok(WithSrid(wkb.to_geometry()?, wkb.header()?.srid))
}

fn on_globe(mut read: WithSrid) -> Result<Geog<WithSrid>> {
    geography::wrap_coordinates(&mut read.0.shape)?;
    Ok(Geog(read))
}

/// Little-endian ISO WKB needs checking, but no copy.
fn already_stored_form(call: &Call) -> Result<Option<ArrayRef>> {
    let Some(bytes) = call.whole_column(0) else {
        return Ok(None);
    };
    for value in bytes.as_binary_view().iter().flatten() {
        if !Wkb::new(value).check()? {
            return Ok(None);
        }
    }
    Ok(Some(ArrayRef::clone(bytes)))
}
