//! Boxes, and the ranges of ordinates.

use datafusion_spatial_geometry::algorithm::access;
use datafusion_spatial_geometry::{Coord, Result, Wkb};

use crate::declare::{AnyKind, Function, Output, rewrite};

pub fn functions() -> Vec<Function> {
    vec![
        Function::new("ST_Envelope")
            .summary(
                "The 2D bounding box as a polygon, or as a line or point if it has no area. An \
                 empty value is returned as it is.",
            )
            .example(
                "ST_Envelope('LINESTRING(0 0,2 1)')",
                "POLYGON((0 0,0 1,2 1,2 0,0 0))",
            )
            .overload("geom", |_: Wkb| rewrite(access::envelope)),
        Function::new("ST_Expand")
            .summary(
                "The bounding box as a polygon, grown on each side. One distance applies to Z \
                 and M too. An empty value is returned as it is.",
            )
            .example(
                "ST_Expand('POINT(1 1)', 1, 2)",
                "POLYGON((0 -1,0 3,2 3,2 -1,0 -1))",
            )
            .overload("geom, units_to_expand", |_: Wkb, units: f64| {
                expanded([units; 4])
            })
            .overload(
                "geom, dx, dy, dz, dm",
                |_: Wkb, dx: f64, dy: f64, dz: Option<f64>, dm: Option<f64>| {
                    expanded([dx, dy, dz.unwrap_or(0.0), dm.unwrap_or(0.0)])
                },
            ),
        Function::new("ST_XMin")
            .summary("The least x. NULL if the value is empty.")
            .example("ST_XMin('LINESTRING(1.5 2,3.5 4)')", "1.5")
            .overload("geom", |geom: Wkb| {
                access::range(geom, |coord| coord.x).map(least)
            }),
        Function::new("ST_XMax")
            .summary("The greatest x. NULL if the value is empty.")
            .example("ST_XMax('LINESTRING(1.5 2,3.5 4)')", "3.5")
            .overload("geom", |geom: Wkb| {
                access::range(geom, |coord| coord.x).map(greatest)
            }),
        Function::new("ST_YMin")
            .summary("The least y. NULL if the value is empty.")
            .example("ST_YMin('LINESTRING(1 2.5,3 4.5)')", "2.5")
            .overload("geom", |geom: Wkb| {
                access::range(geom, |coord| coord.y).map(least)
            }),
        Function::new("ST_YMax")
            .summary("The greatest y. NULL if the value is empty.")
            .example("ST_YMax('LINESTRING(1 2.5,3 4.5)')", "4.5")
            .overload("geom", |geom: Wkb| {
                access::range(geom, |coord| coord.y).map(greatest)
            }),
        Function::new("ST_ZMin")
            .summary("The least Z, holes aside. NULL if the value is empty, and 0 if it has no Z.")
            .example("ST_ZMin('LINESTRING Z(0 0 1.5,1 1 2.5)')", "1.5")
            .overload("geom", |AnyKind(geom): AnyKind<Wkb>| {
                access::range(geom, |coord| coord.z).map(least)
            }),
        Function::new("ST_ZMax")
            .summary(
                "The greatest Z, holes aside. NULL if the value is empty, and 0 if it has no Z.",
            )
            .example("ST_ZMax('LINESTRING Z(0 0 1.5,1 1 2.5)')", "2.5")
            .overload("geom", |AnyKind(geom): AnyKind<Wkb>| {
                access::range(geom, |coord| coord.z).map(greatest)
            }),
        Function::new("ST_MMin")
            .summary("The least M, holes aside. NULL if the value is empty or has no M.")
            .example("ST_MMin('LINESTRING M(0 0 1.5,1 1 2.5)')", "1.5")
            .overload("geom", |AnyKind(geom): AnyKind<Wkb>| {
                measure_range(geom).map(least)
            }),
        Function::new("ST_MMax")
            .summary("The greatest M, holes aside. NULL if the value is empty or has no M.")
            .example("ST_MMax('LINESTRING M(0 0 1.5,1 1 2.5)')", "2.5")
            .overload("geom", |AnyKind(geom): AnyKind<Wkb>| {
                measure_range(geom).map(greatest)
            }),
    ]
}

fn expanded([x, y, z, m]: [f64; 4]) -> impl Output {
    rewrite(move |geom, out| access::expand(geom, Coord { x, y, z, m }, out))
}

fn measure_range(geom: Wkb) -> Result<Option<(f64, f64)>> {
    let has_m = geom.header()?.dims.m;
    Ok(access::range(geom, |coord| coord.m)?.filter(|_| has_m))
}

fn least(range: Option<(f64, f64)>) -> Option<f64> {
    range.map(|(low, _)| low)
}

fn greatest(range: Option<(f64, f64)>) -> Option<f64> {
    range.map(|(_, high)| high)
}
