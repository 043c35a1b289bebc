//! Members, rings and vertices of a value of either kind.

use datafusion_spatial_geometry::algorithm::{access, processing};
use datafusion_spatial_geometry::{Geometry, GeometryType, Wkb};

use crate::declare::{AnyKind, Function, Output, rewrite};

pub fn functions() -> Vec<Function> {
    vec![
        Function::new("ST_GeometryN")
            .summary(
                "Member n, counted from 1, or NULL if there is none. A single shape is its own \
                 first member.",
            )
            .example("ST_GeometryN('MULTIPOINT(0 0,1 2)', 2)", "POINT(1 2)")
            .overload("geom, n", |_: AnyKind<Wkb>, n: i64| {
                AnyKind(rewrite(move |geom, out| access::member(geom, n, out)))
            }),
        Function::new("ST_ExteriorRing")
            .summary("The shell of a POLYGON as a line. NULL for any other type.")
            .example(
                "ST_ExteriorRing('POLYGON((0 0,0 1,1 1,0 0))')",
                "LINESTRING(0 0,0 1,1 1,0 0)",
            )
            .overload("geom", |_: AnyKind<Wkb>| {
                AnyKind(rewrite(access::exterior_ring))
            }),
        Function::new("ST_InteriorRingN")
            .summary("Hole n of a POLYGON as a line, counted from 1, or NULL if there is none.")
            .example(
                "ST_InteriorRingN('POLYGON((0 0,9 0,9 9,0 0),(2 1,3 2,3 1,2 1))', 1)",
                "LINESTRING(2 1,3 2,3 1,2 1)",
            )
            .overload("geom, n", |_: AnyKind<Wkb>, n: i64| {
                AnyKind(rewrite(move |geom, out| access::hole(geom, n, out)))
            }),
        Function::new("ST_PointN")
            .summary(
                "Vertex n of a LINESTRING: 1 is the first and -1 the last. NULL if there is \
                 none, or for any other type.",
            )
            .example("ST_PointN('LINESTRING(0 0,1 2,3 4)', -2)", "POINT(1 2)")
            .overload("geom, n", |_: AnyKind<Wkb>, n: i64| {
                AnyKind(rewrite(move |geom, out| access::line_vertex(geom, n, out)))
            }),
        Function::new("ST_StartPoint")
            .summary(
                "The first vertex of a value of any type. NULL if it or its first member is \
                 empty.",
            )
            .example("ST_StartPoint('LINESTRING(1 2,3 4)')", "POINT(1 2)")
            .overload("geom", |_: AnyKind<Wkb>| {
                AnyKind(rewrite(access::first_vertex))
            }),
        Function::new("ST_EndPoint")
            .summary("The last vertex of a LINESTRING. NULL if it is empty, or for any other type.")
            .example("ST_EndPoint('LINESTRING(1 2,3 4)')", "POINT(3 4)")
            .overload("geom", |_: AnyKind<Wkb>| {
                AnyKind(rewrite(|geom, out| access::line_vertex(geom, -1, out)))
            }),
        Function::new("ST_Points")
            .summary("Every vertex as a MULTIPOINT, repeats included.")
            .example(
                "ST_Points('LINESTRING(1 2,3 4)')",
                "MULTIPOINT((1 2),(3 4))",
            )
            .overload("geom", |_: AnyKind<Wkb>| AnyKind(rewrite(access::points))),
        Function::new("ST_Boundary")
            .summary(
                "The rings of polygons, and the points at which an odd number of lines end. \
                 Points have an empty boundary.",
            )
            .example(
                "ST_Boundary('MULTILINESTRING((0 0,1 1),(1 1,2 0))')",
                "MULTIPOINT((0 0),(2 0))",
            )
            .overload("geom", |AnyKind(geom): AnyKind<Geometry>| {
                AnyKind(Geometry::new(geom.dims, processing::boundary(geom.shape)))
            }),
        Function::new("ST_CastToPoint")
            .summary("A POINT as it is, and an error for any other type.")
            .example("ST_CastToPoint('POINT(1 2)')", "POINT(1 2)")
            .overload("geom", |_: AnyKind<Wkb>| only(GeometryType::Point)),
        Function::new("ST_CastToLineString")
            .summary("A LINESTRING as it is, and an error for any other type.")
            .example(
                "ST_CastToLineString('LINESTRING(1 2,3 4)')",
                "LINESTRING(1 2,3 4)",
            )
            .overload("geom", |_: AnyKind<Wkb>| only(GeometryType::LineString)),
        Function::new("ST_CastToPolygon")
            .summary("A POLYGON as it is, and an error for any other type.")
            .example(
                "ST_CastToPolygon('POLYGON((0 0,0 1,1 1,0 0))')",
                "POLYGON((0 0,0 1,1 1,0 0))",
            )
            .overload("geom", |_: AnyKind<Wkb>| only(GeometryType::Polygon)),
    ]
}

fn only(wanted: GeometryType) -> impl Output {
    AnyKind(rewrite(move |geom, out| {
        geom.header()?.geometry_type.require(wanted)?;
        geom.copy(out)
    }))
}
