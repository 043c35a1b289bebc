use datafusion_spatial_geometry::algorithm::convex_hull::convex_hull;
use datafusion_spatial_geometry::algorithm::processing;
use datafusion_spatial_geometry::algorithm::processing::Convergence;
use datafusion_spatial_geometry::{Geometry, Rect, Result, Wkb, Xy, geography, refuse};

use crate::declare::{Function, Geog, Nullable};

pub fn functions() -> Vec<Function> {
    [centres(), hulls(), tessellations()]
        .into_iter()
        .flatten()
        .collect()
}

fn centres() -> Vec<Function> {
    vec![
        Function::new("ST_Centroid")
            .summary(
                "The 2D centre of mass of the polygons in a value, or else of its lines, or \
                 else of its points. It may lie outside the value.",
            )
            .example("ST_Centroid('POLYGON((0 0,6 0,0 3,0 0))')", "POINT(2 1)")
            .overload("geom", planar_centroid)
            .overload(
                "geog, use_spheroid",
                |Geog(geog): Geog<Wkb>, _: Option<bool>| geography::centroid(geog).map(Geog),
            ),
        Function::new("ST_PointOnSurface")
            .summary(
                "A point inside a polygon of a value, or else a vertex near its centre. \
                 Only the vertex of a line keeps its Z.",
            )
            .example(
                "ST_PointOnSurface('POLYGON((0 0,4 0,0 4,0 0))')",
                "POINT(1 2)",
            )
            .overload("geom", |geom: Wkb| processing::point_on_surface(geom)),
        Function::new("ST_GeometricMedian")
            .summary(
                "The point with the least sum of distances to those of a MULTIPOINT, in \
                 space if they have Z, and weighted by M. The search ends at a step within \
                 tolerance, or after max_iter steps (10000).",
            )
            .example(
                "ST_GeometricMedian('MULTIPOINT(0 0,4 0,0 2,4 2)')",
                "POINT(2 1)",
            )
            .overload("geom, tolerance, max_iter, fail_if_not_converged", median),
    ]
}

fn hulls() -> Vec<Function> {
    vec![
        Function::new("ST_ConvexHull")
            .summary("The smallest convex polygon, line or point around a value. Keeps Z, not M.")
            .example(
                "ST_ConvexHull('MULTIPOINT(0 0,4 0,1 1,0 4)')",
                "POLYGON((0 0,0 4,4 0,0 0))",
            )
            .overload("geom", |geom: Wkb| convex_hull(geom)),
        Function::new("ST_ConcaveHull")
            .summary(
                "One polygon around the vertices and polygons of a value: the tightest for \
                 a ratio of 0, and the convex hull for 1. Keeps Z, not M.",
            )
            .example(
                "ST_ConcaveHull('MULTIPOINT(0 0,8 0,4 1,4 4)', 0.5)",
                "POLYGON((0 0,4 4,8 0,4 1,0 0))",
            )
            .overload(
                "geom, ratio, allow_holes",
                |geom: Wkb, ratio: f64, allow_holes: Option<bool>| {
                    processing::concave_hull(geom, ratio, allow_holes.unwrap_or(false))
                },
            ),
        Function::new("ST_OrientedEnvelope")
            .alias("ST_MinimumRotatedRectangle")
            .summary(
                "The 2D rectangle of least area around a value, at any angle. A line or a \
                 point if that covers the value.",
            )
            .example(
                "ST_OrientedEnvelope('MULTIPOINT(1 0,0 1,4 5,5 4)')",
                "POLYGON((5 4,1 0,0 1,4 5,5 4))",
            )
            .overload("geom", |geom: Wkb| processing::oriented_envelope(geom)),
        Function::new("ST_MinimumBoundingCircle")
            .summary(
                "A regular 2D polygon around the smallest circle that covers a value, with \
                 48 edges a quarter by default. A point if the circle has no radius.",
            )
            .example(
                "round(ST_Area(ST_MinimumBoundingCircle('LINESTRING(0 0,2 0)')), 2)",
                "3.14",
            )
            .overload(
                "geom, num_segs_per_qt_circ",
                |geom: Wkb, segments: Option<i64>| {
                    processing::minimum_bounding_circle(geom, segments.unwrap_or(48))
                },
            ),
    ]
}

fn tessellations() -> Vec<Function> {
    vec![
        Function::new("ST_DelaunayTriangles")
            .summary(
                "The Delaunay triangles of a value's vertices as a collection, or with \
                 flags 1 their edges. Vertices within tolerance count as one. Keeps Z, not M.",
            )
            .example(
                "ST_Area(ST_DelaunayTriangles('MULTIPOINT(0 0,3 0,1 1,0 3)'))",
                "4.5",
            )
            .overload("geom, tolerance, flags", delaunay),
        Function::new("ST_VoronoiPolygons")
            .alias("ST_VoronoiDiagram")
            .summary(
                "A collection of the 2D regions nearest to each vertex of a value. They \
                 fill a box around it, and around extend_to. Vertices within tolerance count \
                 as one.",
            )
            .example(
                "ST_Area(ST_VoronoiPolygons('MULTIPOINT(0 0,0.5 0)'))",
                "1.5",
            )
            .overload(
                "geom, tolerance, extend_to",
                |geom: Wkb, tolerance: Option<f64>, extend_to: Option<Nullable<Wkb>>| {
                    processing::voronoi_polygons(geom, tolerance.unwrap_or(0.0), frame(extend_to)?)
                },
            ),
        Function::new("ST_VoronoiLines")
            .summary("The borders between the regions of ST_VoronoiPolygons, as a MULTILINESTRING.")
            .example("ST_Length(ST_VoronoiLines('MULTIPOINT(0 0,4 0)'))", "8")
            .overload(
                "geom, tolerance, extend_to",
                |geom: Wkb, tolerance: Option<f64>, extend_to: Option<Nullable<Wkb>>| {
                    processing::voronoi_lines(geom, tolerance.unwrap_or(0.0), frame(extend_to)?)
                },
            ),
        Function::new("ST_TriangulatePolygon")
            .summary(
                "A collection of triangles that fill the polygons of a value: their \
                 constrained Delaunay triangulation. Keeps Z, not M.",
            )
            .example(
                "ST_NumGeometries(ST_TriangulatePolygon('POLYGON((0 0,4 0,1 1,0 4,0 0))'))",
                "2",
            )
            .overload("geom", |geom: Geometry| {
                processing::triangulate_polygons(&geom)
            }),
        Function::new("ST_GeneratePoints")
            .summary(
                "A 2D MULTIPOINT of random points in a POLYGON or MULTIPOLYGON. Each polygon \
                 gets its share of npoints by area, rounded. A seed from 1 up gives the same \
                 points each time. NULL if there would be no point.",
            )
            .example(
                "ST_NPoints(ST_GeneratePoints('POLYGON((0 0,4 0,0 4,0 0))', 5))",
                "5",
            )
            .overload("area, npoints", |area: Geometry, count: i64| {
                processing::generate_points(&area.shape, count, None)
            })
            .volatile()
            .overload(
                "area, npoints, seed",
                |area: Geometry, count: i64, seed: i64| {
                    processing::generate_points(&area.shape, count, Some(seed))
                },
            ),
    ]
}

#[inline]
fn planar_centroid(geom: Wkb) -> Result<Xy> {
    const EMPTY: Xy = Xy {
        x: f64::NAN,
        y: f64::NAN,
    };
    Ok(processing::centroid(geom)?.unwrap_or(EMPTY))
}

fn median(
    geom: Wkb,
    tolerance: Option<Nullable<f64>>,
    max_iterations: Option<i64>,
    is_required: Option<bool>,
) -> Result<Geometry> {
    let convergence = Convergence {
        tolerance: tolerance.and_then(|tolerance| tolerance.0),
        max_iterations: max_iterations.unwrap_or(10_000),
        is_required: is_required.unwrap_or(false),
    };
    processing::geometric_median(geom, convergence)
}

fn delaunay(geom: Wkb, tolerance: Option<f64>, flags: Option<i64>) -> Result<Geometry> {
    let tolerance = tolerance.unwrap_or(0.0);
    match flags.unwrap_or(0) {
        0 => processing::delaunay_triangles(geom, tolerance),
        1 => processing::delaunay_edges(geom, tolerance),
        other => refuse!("flags must be 0 for triangles or 1 for edges, but is {other}"),
    }
}

fn frame(extend_to: Option<Nullable<Wkb>>) -> Result<Rect> {
    let given = extend_to.and_then(|own| own.0);
    given.map_or(Ok(Rect::EMPTY), Wkb::bounds)
}
