use std::sync::Arc;

use datafusion::arrow::array::{Array, ArrayRef, AsArray};
use datafusion::arrow::datatypes::Float64Type;
use datafusion_spatial_geometry::algorithm::construct;
use datafusion_spatial_geometry::algorithm::construct::{ENVELOPE_LEN, SEGMENT_LEN};
use datafusion_spatial_geometry::cells::web_tiles;
use datafusion_spatial_geometry::io::wkb;
use datafusion_spatial_geometry::{Coord, Dims, Geometry, Rect, Result, Shape, Wkb, Xy, refuse};
use datafusion_spatial_types::{Crs, Points, WkbBuilder};

use crate::declare::{Call, Function, Nullable, ResultCrs, Srid, Stored, rewrite};

pub fn functions() -> Vec<Function> {
    points().into_iter().chain(larger_shapes()).collect()
}

fn points() -> Vec<Function> {
    vec![
        Function::new("ST_Point")
            .summary("A point from x and y, or longitude and latitude.")
            .example("ST_Point(-73.98, 40.75)", "POINT(-73.98 40.75)")
            .overload("x, y, srid", |x: f64, y: f64, _: Option<Srid>| Xy { x, y })
            .shortcut(columns_as_points),
        Function::new("ST_PointZ")
            .summary("A point with a height.")
            .example("ST_PointZ(1, 2, 3)", "POINT Z (1 2 3)")
            .overload(
                "x, y, z, srid",
                |x: f64, y: f64, z: f64, _: Option<Srid>| point(Dims::XYZ, &[x, y, z]),
            ),
        Function::new("ST_PointM")
            .alias("ST_MakePointM")
            .summary("A point with a measure.")
            .example("ST_PointM(1, 2, 3)", "POINT M (1 2 3)")
            .overload(
                "x, y, m, srid",
                |x: f64, y: f64, m: f64, _: Option<Srid>| point(Dims::XYM, &[x, y, m]),
            ),
        Function::new("ST_PointZM")
            .summary("A point with a height and a measure.")
            .example("ST_PointZM(1, 2, 3, 4)", "POINT ZM (1 2 3 4)")
            .overload(
                "x, y, z, m, srid",
                |x: f64, y: f64, z: f64, m: f64, _: Option<Srid>| point(Dims::XYZM, &[x, y, z, m]),
            ),
        Function::new("ST_MakePoint")
            .alias("ST_Point2D")
            .alias("ST_Point3D")
            .alias("ST_Point4D")
            .summary("A point from two, three or four ordinates. It takes no SRID.")
            .example("ST_MakePoint(1, 2, 3)", "POINT Z (1 2 3)")
            .overload("x, y", |x: f64, y: f64| Xy { x, y })
            .shortcut(columns_as_points)
            .overload(
                "x, y, z, m",
                |x: f64, y: f64, z: f64, m: Option<f64>| match m {
                    Some(m) => point(Dims::XYZM, &[x, y, z, m]),
                    None => point(Dims::XYZ, &[x, y, z]),
                },
            ),
    ]
}

fn larger_shapes() -> Vec<Function> {
    vec![
        Function::new("ST_MakeLine")
            .summary(
                "A line through points and lines, in order. Empty ones are passed over, \
                 and Z and M are kept if any has them.",
            )
            .example(
                "ST_MakeLine(ST_Point(0, 0), ST_Point(1, 2))",
                "LINESTRING(0 0,1 2)",
            )
            .overload("start, end", join_two)
            .overload("geoms", construct::make_line),
        Function::new("ST_LineFromMultiPoint")
            .summary("A line through the points of a MULTIPOINT.")
            .example(
                "ST_LineFromMultiPoint('MULTIPOINT(0 0,1 2)')",
                "LINESTRING(0 0,1 2)",
            )
            .overload("points", construct::line_from_multipoint),
        Function::new("ST_Collect")
            .summary(
                "A multi shape if all are points, lines or polygons, else a collection. \
                 If one of two is NULL, the other as it is.",
            )
            .example(
                "ST_Collect(ST_Point(0, 0), ST_Point(1, 2))",
                "MULTIPOINT((0 0),(1 2))",
            )
            .overload(
                "a, b",
                |a: Nullable<Geometry>, b: Nullable<Geometry>| match (a.0, b.0) {
                    (Some(a), Some(b)) => construct::collect(vec![a, b]).map(Some),
                    (a, b) => Ok(a.or(b)),
                },
            )
            .overload("geoms", |geoms: Vec<Geometry>| {
                (!geoms.is_empty())
                    .then(|| construct::collect(geoms))
                    .transpose()
            })
            .shortcut(collect_lists),
        Function::new("ST_MakePolygon")
            .summary("A polygon from a closed line, and a list of closed lines as its holes.")
            .example(
                "ST_MakePolygon('LINESTRING(0 0,1 0,1 1,0 0)')",
                "POLYGON((0 0,1 0,1 1,0 0))",
            )
            .overload("shell, holes", |_: Wkb, holes: Option<Vec<Geometry>>| {
                rewrite(|shell, out| match holes {
                    None => construct::write_polygon(shell, out),
                    Some(holes) => construct::make_polygon(shell.to_geometry()?, holes)
                        .map(|polygon| wkb::write(&polygon, out)),
                })
            }),
        Function::new("ST_Polygon")
            .summary("A polygon from a closed line, labelled with an SRID.")
            .example(
                "ST_SRID(ST_Polygon('LINESTRING(0 0,1 0,1 1,0 0)', 4326))",
                "4326",
            )
            .overload("shell, srid", |_: Wkb, _: Option<Srid>| {
                rewrite(construct::write_polygon)
            }),
        Function::new("ST_MakeEnvelope")
            .alias("ST_MakeBBOX")
            .alias("ST_PolygonFromEnvelope")
            .summary("A rectangle from its least and greatest x and y.")
            .example(
                "ST_MakeEnvelope(0, 0, 2, 1)",
                "POLYGON((0 0,0 1,2 1,2 0,0 0))",
            )
            .overload(
                "xmin, ymin, xmax, ymax, srid",
                |xmin: f64, ymin: f64, xmax: f64, ymax: f64, _: Option<Srid>| {
                    envelope(Rect::new(xmin, ymin, xmax, ymax))
                },
            ),
        Function::new("ST_MakeBox2D")
            .summary("The rectangle that has two points as opposite corners, as a polygon.")
            .example(
                "ST_MakeBox2D(ST_Point(2, 0), ST_Point(0, 1))",
                "POLYGON((0 0,0 1,2 1,2 0,0 0))",
            )
            .overload("a, b", |a: Wkb, b: Wkb| {
                match (a.to_point()?, b.to_point()?) {
                    (Some(a), Some(b)) => Ok(envelope(Rect::around([a.xy(), b.xy()]))),
                    _ => refuse!("a corner is empty"),
                }
            }),
        Function::new("ST_TileEnvelope")
            .summary(
                "A web map's tile, in EPSG:3857 or as a part of other bounds. \
                 The margin is a share of the tile's side.",
            )
            .example(
                "ST_TileEnvelope(1, 0, 0, ST_MakeEnvelope(0, 0, 8, 8))",
                "POLYGON((0 4,0 8,4 8,4 4,0 4))",
            )
            .overload("zoom, x, y", |zoom: i64, x: i64, y: i64| {
                web_tiles::bounds(zoom, x, y, web_tiles::WEB_MERCATOR, 0.0).map(envelope)
            })
            .result_crs(ResultCrs::Fixed(Crs::Srid(3857)))
            .overload(
                "zoom, x, y, bounds, margin",
                |zoom: i64, x: i64, y: i64, world: Wkb, margin: Option<f64>| {
                    web_tiles::bounds(zoom, x, y, world.bounds()?, margin.unwrap_or(0.0))
                        .map(envelope)
                },
            ),
    ]
}

#[inline]
fn envelope(corners: Rect) -> Stored<ENVELOPE_LEN> {
    Stored::Bytes(construct::envelope_bytes(corners))
}

#[inline]
fn point(dims: Dims, ordinates: &[f64]) -> Geometry {
    let coord = Coord::from_ordinates(dims, |axis| ordinates[axis]);
    Geometry::new(dims, Shape::Point(Some(coord)))
}

/// Joins the items' bytes, without decoding them.
fn collect_lists(call: &Call) -> Result<Option<ArrayRef>> {
    let Some(lists) = call.whole_column(0).map(|own| own.as_list::<i64>()) else {
        return Ok(None);
    };
    let items = lists.values().as_binary_view();
    let (mut results, mut members, mut bytes) =
        (WkbBuilder::with_capacity(call.rows), Vec::new(), Vec::new());
    for (row, &[start, end]) in lists.value_offsets().array_windows().enumerate() {
        let present = (start as usize..end as usize)
            .filter(|&item| lists.is_valid(row) && items.is_valid(item));
        members.clear();
        members.extend(present.map(|item| Wkb::new(items.value(item))));
        if members.is_empty() {
            results.push_null();
            continue;
        }
        bytes.clear();
        construct::write_collected(&members, &mut bytes)?;
        results.push_wkb(Wkb::new(&bytes));
        call.memory.cover(results.bytes())?;
    }
    Ok(Some(Arc::new(results.finish())))
}

/// Two columns of numbers already are a column of points.
fn columns_as_points(call: &Call) -> Result<Option<ArrayRef>> {
    let axes = [&call.columns[0], &call.columns[1]];
    Ok(axes.iter().all(|axis| !axis.is_constant).then(|| {
        let [x, y] = axes.map(|axis| axis.array.as_primitive::<Float64Type>().values().clone());
        Points {
            x,
            y,
            nulls: call.nulls.clone(),
        }
        .into_array()
    }))
}

#[inline]
fn join_two(start: Wkb, end: Wkb) -> Result<Stored<SEGMENT_LEN>> {
    match construct::segment_between(start, end) {
        Some(bytes) => Ok(Stored::Bytes(bytes)),
        None => construct::join_two(start.to_geometry()?, end.to_geometry()?).map(Stored::Other),
    }
}
