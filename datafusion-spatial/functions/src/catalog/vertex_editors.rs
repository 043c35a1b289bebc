//! Adding, moving and removing vertices.

use datafusion_spatial_geometry::algorithm::edit;
use datafusion_spatial_geometry::algorithm::edit::Grid;
use datafusion_spatial_geometry::{Coord, Geometry, Result, Wkb, geography};

use crate::declare::{Function, Geog, Output, rewrite};

pub fn functions() -> Vec<Function> {
    vec![
        Function::new("ST_AddPoint")
            .summary(
                "Inserts a point into a LINESTRING before a position, counted from 0. With -1 \
                 or no position it goes at the end.",
            )
            .example(
                "ST_AddPoint('LINESTRING(0 0,2 0)', 'POINT(1 1)', 1)",
                "LINESTRING(0 0,1 1,2 0)",
            )
            .overload(
                "linestring, point, position",
                |line: Geometry, point: Wkb, position: Option<i64>| {
                    edit::add_point(line, point.to_point()?, position.unwrap_or(-1))
                },
            ),
        Function::new("ST_SetPoint")
            .summary("Replaces a vertex of a LINESTRING. Positions count from 0, or back from -1.")
            .example(
                "ST_SetPoint('LINESTRING(0 0,2 0)', -1, 'POINT(1 1)')",
                "LINESTRING(0 0,1 1)",
            )
            .overload(
                "linestring, position, point",
                |line: Geometry, position: i64, point: Wkb| {
                    edit::set_point(line, position, point.to_point()?)
                },
            ),
        Function::new("ST_RemovePoint")
            .summary("Removes a vertex of a LINESTRING, counted from 0. Two must remain.")
            .example(
                "ST_RemovePoint('LINESTRING(0 0,1 1,2 0)', 1)",
                "LINESTRING(0 0,2 0)",
            )
            .overload("linestring, position", |line: Geometry, position: i64| {
                edit::remove_point(line, position)
            }),
        Function::new("ST_Scroll")
            .summary("Makes a closed LINESTRING start at one of its vertices.")
            .example(
                "ST_Scroll('LINESTRING(0 0,1 0,1 1,0 0)', 'POINT(1 0)')",
                "LINESTRING(1 0,1 1,0 0,1 0)",
            )
            .overload("linestring, point", |line: Geometry, point: Wkb| {
                edit::scroll(line, point.to_point()?)
            }),
        Function::new("ST_LineExtend")
            .summary(
                "Continues a LINESTRING straight on past its end, and past its start. NULL if \
                 it is empty.",
            )
            .example(
                "ST_LineExtend('LINESTRING(0 0,1 0)', 2, 1)",
                "LINESTRING(-1 0,0 0,1 0,3 0)",
            )
            .overload(
                "geom, distance_forward, distance_backward",
                |line: Geometry, forward: f64, backward: Option<f64>| {
                    edit::extend_line(line, forward, backward.unwrap_or(0.0))
                },
            ),
        Function::new("ST_Project")
            .summary(
                "Moves a point by a distance along an azimuth, in radians clockwise from north. \
                 Given two points, it goes on past the second. NULL if a point is empty. On a \
                 GEOGRAPHY it goes so many metres along a geodesic, and an empty point is an \
                 error.",
            )
            .example("ST_Project('POINT(0 0)', 'POINT(3 4)', 5)", "POINT(6 8)")
            .overload(
                "geom, distance, azimuth",
                |point: Wkb, distance: f64, azimuth: f64| -> Result<_> {
                    Ok(point
                        .to_point()?
                        .map(|from| moved_to(edit::project(from, distance, azimuth))))
                },
            )
            .overload(
                "geom1, geom2, distance",
                |from: Wkb, to: Wkb, distance: f64| -> Result<_> {
                    let ends = from.to_point()?.zip(to.to_point()?);
                    Ok(ends.map(|(from, to)| moved_to(edit::project_beyond(from, to, distance))))
                },
            )
            .overload(
                "geog, metres, azimuth",
                |Geog(point): Geog<Wkb>, metres: f64, azimuth: f64| {
                    geography::project(point, metres, azimuth).map(Geog)
                },
            )
            .overload(
                "geog1, geog2, metres",
                |Geog(from): Geog<Wkb>, Geog(to): Geog<Wkb>, metres: f64| {
                    Geog(geography::project_beyond(from, to, metres))
                },
            ),
        Function::new("ST_Segmentize")
            .summary(
                "Splits each edge into equal pieces of at most a length. Z and M are \
                 interpolated. The arcs of a GEOGRAPHY are halved until none has more metres.",
            )
            .example(
                "ST_Segmentize('LINESTRING(0 0,3 0)', 2)",
                "LINESTRING(0 0,1.5 0,3 0)",
            )
            .overload(
                "geom, max_segment_length",
                |mut geom: Geometry, max_length: f64| {
                    edit::segmentize(&mut geom.shape, max_length).map(|()| geom)
                },
            )
            .overload(
                "geog, max_metres",
                |Geog(geog): Geog<Geometry>, metres: f64| Geog(geography::segmentize(geog, metres)),
            ),
        Function::new("ST_RemoveRepeatedPoints")
            .summary(
                "Drops each vertex that repeats the one before, or is within a tolerance of it. \
                 Lines keep their ends. In a MULTIPOINT all points are compared.",
            )
            .example(
                "ST_RemoveRepeatedPoints('LINESTRING(0 0,0 0,1 1)')",
                "LINESTRING(0 0,1 1)",
            )
            .overload(
                "geom, tolerance",
                |mut geom: Geometry, tolerance: Option<f64>| {
                    edit::remove_repeated_points(&mut geom.shape, tolerance.unwrap_or(0.0))
                        .map(|()| geom)
                },
            ),
        Function::new("ST_SnapToGrid")
            .summary(
                "Rounds vertices to a grid, and drops repeats and the parts that collapse. A \
                 size of 0 leaves that ordinate alone. The result may be invalid; that of \
                 ST_ReducePrecision is not.",
            )
            .example("ST_SnapToGrid('POINT(0.31 1.28)', 0.1)", "POINT(0.3 1.3)")
            .overload("geom, size", |geom: Geometry, size: f64| {
                on_grid(geom, [0.0; 2], [size; 2])
            })
            .overload("geom, sizeX, sizeY", |geom: Geometry, x: f64, y: f64| {
                on_grid(geom, [0.0; 2], [x, y])
            })
            .overload(
                "geom, originX, originY, sizeX, sizeY",
                |geom: Geometry, x: f64, y: f64, size_x: f64, size_y: f64| {
                    on_grid(geom, [x, y], [size_x, size_y])
                },
            )
            .overload(
                "geom, pointOrigin, sizeX, sizeY, sizeZ, sizeM",
                |geom: Geometry, origin: Wkb, x: f64, y: f64, z: f64, m: f64| {
                    let origin = origin.to_point()?.unwrap_or_default();
                    let size = Coord { x, y, z, m };
                    Grid { origin, size }.snap(geom)
                },
            )
            .first_crs_only(),
        Function::new("ST_Snap")
            .summary(
                "Moves vertices, and bends edges, to the vertices of another value that are \
                 nearer than a tolerance.",
            )
            .example(
                "ST_Snap('LINESTRING(0 0,9 0)', 'MULTIPOINT(0 1,5 1)', 2)",
                "LINESTRING(0 1,5 1,9 0)",
            )
            .overload(
                "input, reference, tolerance",
                |input: Geometry, reference: Geometry, tolerance: f64| {
                    edit::snap(input, &reference, tolerance)
                },
            ),
    ]
}

/// The first argument, which is a point, at another place.
fn moved_to(place: Coord) -> impl Output {
    rewrite(move |point, out| point.map_coords(|_| place, out))
}

fn on_grid(geom: Geometry, origin: [f64; 2], size: [f64; 2]) -> Result<Geometry> {
    let [origin, size] = [origin, size].map(|[x, y]| Coord::new(x, y));
    Grid { origin, size }.snap(geom)
}
