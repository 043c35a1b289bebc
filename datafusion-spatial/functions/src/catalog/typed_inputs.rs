//! The OGC's readers of one type each.

use datafusion_spatial_geometry::GeometryType::{
    self, Collection, LineString, MultiLineString, MultiPoint, MultiPolygon, Point, Polygon,
};

use super::inputs::{OWN_OR_UNKNOWN, read_binary, read_text};
use crate::declare::{Function, Srid, WithSrid};

pub fn functions() -> Vec<Function> {
    vec![
        from_text("ST_PointFromText", Point)
            .example("ST_PointFromText('POINT(1 2)')", "POINT(1 2)"),
        from_text("ST_LineFromText", LineString)
            .alias("ST_LineStringFromText")
            .example(
                "ST_LineFromText('LINESTRING(0 0,1 1)')",
                "LINESTRING(0 0,1 1)",
            ),
        from_text("ST_PolygonFromText", Polygon)
            .alias("ST_PolyFromText")
            .example("ST_PolygonFromText('POLYGON EMPTY')", "POLYGON EMPTY"),
        from_text("ST_MPointFromText", MultiPoint)
            .alias("ST_MultiPointFromText")
            .example(
                "ST_MPointFromText('MULTIPOINT((1 2))')",
                "MULTIPOINT((1 2))",
            ),
        from_text("ST_MLineFromText", MultiLineString)
            .alias("ST_MultiLineStringFromText")
            .example(
                "ST_MLineFromText('MULTILINESTRING((0 0,1 1))')",
                "MULTILINESTRING((0 0,1 1))",
            ),
        from_text("ST_MPolyFromText", MultiPolygon)
            .alias("ST_MultiPolygonFromText")
            .example(
                "ST_MPolyFromText('MULTIPOLYGON EMPTY')",
                "MULTIPOLYGON EMPTY",
            ),
        from_text("ST_GeomCollFromText", Collection).example(
            "ST_GeomCollFromText('GEOMETRYCOLLECTION EMPTY')",
            "GEOMETRYCOLLECTION EMPTY",
        ),
        from_wkb("ST_PointFromWKB", Point)
            .example("ST_PointFromWKB(ST_AsBinary('POINT(1 2)'))", "POINT(1 2)"),
        from_wkb("ST_LineFromWKB", LineString)
            .alias("ST_LineStringFromWKB")
            .example(
                "ST_LineFromWKB(ST_AsBinary('LINESTRING(0 0,1 1)'))",
                "LINESTRING(0 0,1 1)",
            ),
        from_wkb("ST_PolygonFromWKB", Polygon)
            .alias("ST_PolyFromWKB")
            .example(
                "ST_PolygonFromWKB(ST_AsBinary('POLYGON EMPTY'))",
                "POLYGON EMPTY",
            ),
        from_wkb("ST_MPointFromWKB", MultiPoint)
            .alias("ST_MultiPointFromWKB")
            .example(
                "ST_MPointFromWKB(ST_AsBinary('MULTIPOINT((1 2))'))",
                "MULTIPOINT((1 2))",
            ),
        from_wkb("ST_MLineFromWKB", MultiLineString)
            .alias("ST_MultiLineFromWKB")
            .example(
                "ST_MLineFromWKB(ST_AsBinary('MULTILINESTRING((0 0,1 1))'))",
                "MULTILINESTRING((0 0,1 1))",
            ),
        from_wkb("ST_MPolyFromWKB", MultiPolygon)
            .alias("ST_MultiPolyFromWKB")
            .example(
                "ST_MPolyFromWKB(ST_AsBinary('MULTIPOLYGON EMPTY'))",
                "MULTIPOLYGON EMPTY",
            ),
        from_wkb("ST_GeomCollFromWKB", Collection).example(
            "ST_GeomCollFromWKB(ST_AsBinary('GEOMETRYCOLLECTION EMPTY'))",
            "GEOMETRYCOLLECTION EMPTY",
        ),
    ]
}

fn from_text(name: &'static str, wanted: GeometryType) -> Function {
    let read = move |text: &str| read_text(text).map(|read| only(wanted, read));
    Function::new(name)
        .summary("Reads WKT of this one type, and gives NULL for any other.")
        .overload("wkt", read)
        .result_crs(OWN_OR_UNKNOWN)
        .overload("wkt, srid", move |text: &str, _: Srid| {
            read(text).map(|found| Some(found?.0))
        })
}

fn from_wkb(name: &'static str, wanted: GeometryType) -> Function {
    let read = move |bytes: &[u8]| read_binary(bytes).map(|read| only(wanted, read));
    Function::new(name)
        .summary("Reads WKB of this one type, and gives NULL for any other.")
        .overload("wkb", read)
        .result_crs(OWN_OR_UNKNOWN)
        .overload("wkb, srid", move |bytes: &[u8], _: Srid| {
            read(bytes).map(|found| Some(found?.0))
        })
}

fn only(wanted: GeometryType, read: WithSrid) -> Option<WithSrid> {
    (read.0.shape.geometry_type() == wanted).then_some(read)
}
