//! Facts about a value. Those that measure nothing take either kind.

use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, Float64Array, StringViewArray, UInt32Array};
use datafusion::arrow::compute::take;
use datafusion_spatial_crs::System;
use datafusion_spatial_geometry::algorithm::edit::Winding;
use datafusion_spatial_geometry::algorithm::{access, edit};
use datafusion_spatial_geometry::{Coord, Dims, Error, GeometryType, Result, Wkb};
use datafusion_spatial_types::{Crs, GeometryColumn};

use crate::declare::{AnyKind, Arg, Call, Function, Output, Typed};

pub fn functions() -> Vec<Function> {
    vec![
        Function::new("ST_X")
            .summary(
                "The x or longitude of a point. NULL if it is empty, and an error for any other \
                 type.",
            )
            .example("ST_X('POINT(1.5 2)')", "1.5")
            .overload("point", |point: AnyKind<Wkb>| {
                ordinate(point, |coord| coord.x)
            })
            .shortcut(|call| bare_ordinates(call, 0)),
        Function::new("ST_Y")
            .summary(
                "The y or latitude of a point. NULL if it is empty, and an error for any other \
                 type.",
            )
            .example("ST_Y('POINT(1 2.5)')", "2.5")
            .overload("point", |point: AnyKind<Wkb>| {
                ordinate(point, |coord| coord.y)
            })
            .shortcut(|call| bare_ordinates(call, 1)),
        Function::new("ST_Z")
            .summary("The Z of a point. NULL if it has none, and an error for any other type.")
            .example("ST_Z('POINT Z(1 2 3.5)')", "3.5")
            .overload("point", |point: AnyKind<Wkb>| -> Result<_> {
                let dims = point.0.header()?.dims;
                Ok(ordinate(point, |coord| coord.z)?.filter(|_| dims.z))
            }),
        Function::new("ST_M")
            .summary("The M of a point. NULL if it has none, and an error for any other type.")
            .example("ST_M('POINT M(1 2 3.5)')", "3.5")
            .overload("point", |point: AnyKind<Wkb>| -> Result<_> {
                let dims = point.0.header()?.dims;
                Ok(ordinate(point, |coord| coord.m)?.filter(|_| dims.m))
            }),
        Function::new("ST_SRID")
            .summary("The EPSG code of a value's CRS, or 0 if it has none.")
            .example("ST_SRID(ST_Point(1, 2, 4326))", "4326")
            .overload("geom", |value: Typed| value.spatial_type.crs.srid()),
        Function::new("ST_CRS")
            .summary(
                "A value's CRS as `EPSG:n`, or as its definition if it has no code. NULL if it \
                 is unknown.",
            )
            .example("ST_CRS(ST_Point(1, 2, 3857))", "EPSG:3857")
            .batch_overload("geom", &[Typed::PARAM], String::RETURNS, Box::new(crs_text)),
        Function::new("ST_GeometryType")
            .summary("The type of a value, such as `ST_Point` or `ST_MultiPolygon`.")
            .example("ST_GeometryType('LINESTRING(0 0,1 1)')", "ST_LineString")
            .overload("geom", |AnyKind(geom): AnyKind<Wkb>| {
                geom.header().map(|header| st_name(header.geometry_type))
            }),
        Function::new("GeometryType")
            .summary("The type of a value in capitals. It ends in M if there is an M but no Z.")
            .example("GeometryType('POINT M(1 2 3)')", "POINTM")
            .overload("geom", |AnyKind(geom): AnyKind<Wkb>| {
                geom.header().map(|header| match header.dims {
                    Dims::XYM => measured_name(header.geometry_type),
                    _ => header.geometry_type.name(),
                })
            }),
        Function::new("ST_Dimension")
            .summary("0 for points, 1 for lines, 2 for polygons; the highest in a collection.")
            .example("ST_Dimension('LINESTRING(0 0,1 1)')", "1")
            .overload("geom", |AnyKind(geom): AnyKind<Wkb>| {
                access::dimension(geom).map(i32::from)
            }),
        Function::new("ST_NDims")
            .alias("ST_CoordDim")
            .summary("The number of ordinates in a vertex: 2, 3 or 4.")
            .example("ST_NDims('POINT M(1 2 3)')", "3")
            .overload("geom", |AnyKind(geom): AnyKind<Wkb>| {
                geom.header().map(|header| header.dims.count() as i32)
            }),
        Function::new("ST_HasZ")
            .summary("Whether the vertices have a Z.")
            .example("ST_HasZ('POINT Z(1 2 3)')", "true")
            .overload("geom", |AnyKind(geom): AnyKind<Wkb>| {
                geom.header().map(|header| header.dims.z)
            }),
        Function::new("ST_HasM")
            .summary("Whether the vertices have an M.")
            .example("ST_HasM('POINT Z(1 2 3)')", "false")
            .overload("geom", |AnyKind(geom): AnyKind<Wkb>| {
                geom.header().map(|header| header.dims.m)
            }),
        Function::new("ST_Zmflag")
            .summary("0 for XY, 1 for XYM, 2 for XYZ and 3 for XYZM.")
            .example("ST_Zmflag('POINT Z(1 2 3)')", "2")
            .overload("geom", |AnyKind(geom): AnyKind<Wkb>| {
                geom.header()
                    .map(|header| 2 * i32::from(header.dims.z) + i32::from(header.dims.m))
            }),
        Function::new("ST_IsEmpty")
            .summary("Whether a value has no vertex.")
            .example("ST_IsEmpty('GEOMETRYCOLLECTION(POINT EMPTY)')", "true")
            .overload("geom", |AnyKind(geom): AnyKind<Wkb>| access::is_empty(geom)),
        Function::new("ST_IsCollection")
            .summary("Whether the type is a multi type or GEOMETRYCOLLECTION.")
            .example("ST_IsCollection('MULTIPOINT(1 2)')", "true")
            .overload("geom", |AnyKind(geom): AnyKind<Wkb>| {
                geom.header()
                    .map(|header| header.geometry_type >= GeometryType::MultiPoint)
            }),
        Function::new("ST_IsClosed")
            .summary(
                "Whether each line and ring ends where it starts, in Z too. Points are closed. \
                 An empty value, or one with an empty member, is not.",
            )
            .example("ST_IsClosed('LINESTRING(0 0,1 0,1 1,0 0)')", "true")
            .overload("geom", |AnyKind(geom): AnyKind<Wkb>| {
                access::is_closed(geom)
            }),
        Function::new("ST_IsPolygonCW")
            .summary(
                "Whether all shells run clockwise and all holes anticlockwise. True if there \
                 are no polygons.",
            )
            .example("ST_IsPolygonCW('POLYGON((0 0,0 1,1 1,0 0))')", "true")
            .overload("geom", |geom: Wkb| edit::is_wound(geom, Winding::Clockwise)),
        Function::new("ST_IsPolygonCCW")
            .summary(
                "Whether all shells run anticlockwise and all holes clockwise. True if there \
                 are no polygons.",
            )
            .example("ST_IsPolygonCCW('POLYGON((0 0,0 1,1 1,0 0))')", "false")
            .overload("geom", |geom: Wkb| {
                edit::is_wound(geom, Winding::Anticlockwise)
            }),
        Function::new("ST_NPoints")
            .summary("The number of vertices, the closing ones of rings included.")
            .example("ST_NPoints('POLYGON((0 0,0 1,1 1,0 0))')", "4")
            .overload("geom", |AnyKind(geom): AnyKind<Wkb>| {
                access::vertex_count(geom).map(int)
            }),
        Function::new("ST_NumPoints")
            .summary("The number of vertices of a LINESTRING. NULL for any other type.")
            .example("ST_NumPoints('LINESTRING(0 0,1 1)')", "2")
            .overload("geom", |AnyKind(geom): AnyKind<Wkb>| {
                access::line_vertex_count(geom).map(|count| count.map(int))
            }),
        Function::new("ST_NRings")
            .summary("The number of shells and holes in a value.")
            .example("ST_NRings('POLYGON((0 0,0 1,1 1,0 0))')", "1")
            .overload("geom", |AnyKind(geom): AnyKind<Wkb>| {
                access::ring_count(geom).map(int)
            }),
        Function::new("ST_NumInteriorRings")
            .alias("ST_NumInteriorRing")
            .alias("ST_NInteriorRings")
            .summary("The number of holes in a POLYGON. NULL for any other type.")
            .example("ST_NumInteriorRings('POLYGON((0 0,0 1,1 1,0 0))')", "0")
            .overload("geom", |AnyKind(geom): AnyKind<Wkb>| {
                access::hole_count(geom).map(|count| count.map(int))
            }),
        Function::new("ST_NumGeometries")
            .alias("ST_NGeometries")
            .summary("The number of members: 1 for a single shape, and 0 for an empty value.")
            .example("ST_NumGeometries('MULTIPOINT(0 0,1 1)')", "2")
            .overload("geom", |AnyKind(geom): AnyKind<Wkb>| {
                access::member_count(geom).map(int)
            }),
    ]
}

/// A value has at most 4 GiB, so its counts fit.
fn int(count: usize) -> i32 {
    count as i32
}

#[inline]
fn ordinate(AnyKind(point): AnyKind<Wkb>, pick: impl Fn(Coord) -> f64) -> Result<Option<f64>> {
    Ok(point.to_point()?.map(pick))
}

/// Bare points already hold x and y as columns, unless one may be empty.
fn bare_ordinates(call: &Call, axis: usize) -> Result<Option<ArrayRef>> {
    let GeometryColumn::Points(points) = call.columns[0].shapes()? else {
        return Ok(None);
    };
    let values = [&points.x, &points.y][axis];
    let has_nan = values.iter().fold(false, |any, value| any | value.is_nan());
    Ok((!has_nan).then(|| Arc::new(Float64Array::new(values.clone(), call.nulls.clone())) as _))
}

/// A definition may run to kilobytes, so all rows share one copy.
fn crs_text(call: &Call) -> Result<ArrayRef> {
    let text = match call.columns[0].spatial_type.as_ref().map(|own| &own.crs) {
        Some(Crs::Srid(srid)) => Some(System::name_of(*srid)),
        Some(Crs::Custom(definition)) => Some(definition.to_string()),
        _ => None,
    };
    let rows = UInt32Array::new(vec![0; call.rows].into(), call.nulls.clone());
    take(&StringViewArray::from(vec![text]), &rows, None)
        .map_err(|cause| Error::new(cause.to_string()))
}

fn st_name(geometry_type: GeometryType) -> &'static str {
    match geometry_type {
        GeometryType::Point => "ST_Point",
        GeometryType::LineString => "ST_LineString",
        GeometryType::Polygon => "ST_Polygon",
        GeometryType::MultiPoint => "ST_MultiPoint",
        GeometryType::MultiLineString => "ST_MultiLineString",
        GeometryType::MultiPolygon => "ST_MultiPolygon",
        GeometryType::Collection => "ST_GeometryCollection",
    }
}

fn measured_name(geometry_type: GeometryType) -> &'static str {
    match geometry_type {
        GeometryType::Point => "POINTM",
        GeometryType::LineString => "LINESTRINGM",
        GeometryType::Polygon => "POLYGONM",
        GeometryType::MultiPoint => "MULTIPOINTM",
        GeometryType::MultiLineString => "MULTILINESTRINGM",
        GeometryType::MultiPolygon => "MULTIPOLYGONM",
        GeometryType::Collection => "GEOMETRYCOLLECTIONM",
    }
}
