//! Descriptions of a value for people, and PostGIS's functions about its own storage and its curves.

use datafusion_spatial_geometry::algorithm::access;
use datafusion_spatial_geometry::io::lat_lon::Template;
use datafusion_spatial_geometry::{Geometry, Result, Wkb, refuse};
use datafusion_spatial_types::Kind;

use crate::declare::{Function, Parsed, Typed, rewrite};

pub fn functions() -> Vec<Function> {
    vec![
        Function::new("ST_Summary")
            .summary("The structure of a value, a line for each member and ring. The flags are Z, M, B for a box that PostGIS would store, G for GEOGRAPHY and S for an SRID.")
            .example("ST_Summary('LINESTRING Z(0 0 0,1 1 1)')", "LineString[Z] with 2 points")
            .overload("geom", |value: Typed| {
                let (is_geography, srid) = (value.spatial_type.kind == Kind::Geography, value.spatial_type.crs.srid());
                value.wkb.to_geometry().map(|own| access::summary(own, is_geography, srid != 0))
            }),
        Function::new("ST_AsLatLonText")
            .summary("The latitude and longitude of a point, after a template in which D, M, S and C stand for degrees, minutes, seconds and the compass direction. Repeat a letter for more digits, as in `SS.SS`.")
            .example("ST_AsLatLonText('POINT(-3.25 2.5)', 'D°MM.M C')", "2°30.0 N 3°15.0 W")
            .overload("geom, tmpl", as_lat_lon),
        Function::new("ST_MemSize")
            .summary("The bytes that a value would take in PostGIS, before compression.")
            .example("ST_MemSize('POINT(1 2)')", "32")
            .overload("geom", |geom: Geometry| access::stored_size(&geom) as i64),
        Function::new("postgis_hasbbox")
            .summary("Whether PostGIS would store a box with a value when it reads it. None is stored here.")
            .example("postgis_hasbbox('POINT(1 2)')", "false")
            .overload("geom", |geom: Geometry| access::has_stored_box(&geom.shape)),
        Function::new("postgis_noop")
            .alias("postgis_addbbox")
            .alias("postgis_dropbbox")
            .summary("The value itself, since no box is stored with it.")
            .example("postgis_noop('POINT(1 2)')", "POINT(1 2)")
            .overload("geom", |geom: Geometry| geom)
            .relabels(),
        Function::new("ST_HasArc")
            .summary("False, since there are no curved types.")
            .example("ST_HasArc('LINESTRING(0 0,1 1)')", "false")
            .overload("geom", |_: Wkb| false),
        Function::new("ST_CurveToLine")
            .summary("The value itself, since there are no curved types.")
            .example("ST_CurveToLine('LINESTRING(0 0,1 1)')", "LINESTRING(0 0,1 1)")
            .overload("geom, tol, toltype, flags", |_: Wkb, _: Option<f64>, _: Option<i64>, _: Option<i64>| {
                rewrite(|geom, out| geom.copy(out))
            }),
        Function::new("ST_ForceSFS")
            .summary("The value itself, since every type here is one of the OGC's Simple Features 1.1.")
            .example("ST_ForceSFS('POINT(1 2)')", "POINT(1 2)")
            .overload("geom, version", |geom: Geometry, _: Option<&str>| geom)
            .relabels(),
    ]
}

fn as_lat_lon(point: Wkb, template: Option<Parsed<Template>>) -> Result<String> {
    let Some(point) = point.to_point()? else {
        refuse!("the point is empty");
    };
    match template {
        Some(Parsed(template)) => template.fill(point.xy()),
        None => "".parse::<Template>()?.fill(point.xy()),
    }
}
