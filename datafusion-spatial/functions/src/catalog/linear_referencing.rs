use datafusion_spatial_geometry::algorithm::buffer::{BufferStyle, offset_curve};
use datafusion_spatial_geometry::algorithm::linear;
use datafusion_spatial_geometry::{Coord, Geometry, Result, Shape, Wkb, geography};

use super::measurement::surface;
use crate::declare::{Function, Geog};

pub fn functions() -> Vec<Function> {
    vec![
        Function::new("ST_LineInterpolatePoint")
            .summary("The point at a fraction, from 0 to 1, of a LINESTRING's 2D length. Z and M are interpolated.")
            .example("ST_AsText(ST_LineInterpolatePoint('LINESTRING(0 0,8 0)', 0.25))", "POINT(2 0)")
            .overload("line, fraction", |line: &Geometry, fraction: f64| linear::interpolate_point(line, fraction))
            .overload("line, fraction, use_spheroid", |Geog(line): Geog<Geometry>, fraction: f64, use_spheroid: Option<bool>| {
                geography::interpolate_points(line, fraction, false, surface(use_spheroid)).map(Geog)
            }),
        Function::new("ST_LineInterpolatePoints")
            .summary("The points at every multiple of a fraction of a LINESTRING's 2D length, or only the first if `repeat` is false. One point alone is a POINT.")
            .example("ST_AsText(ST_LineInterpolatePoints('LINESTRING(0 0,8 0)', 0.5))", "MULTIPOINT((4 0),(8 0))")
            .overload("line, fraction, repeat", |line: &Geometry, fraction: f64, repeat: Option<bool>| {
                linear::interpolate_points(line, fraction, repeat.unwrap_or(true))
            })
            .overload("line, fraction, use_spheroid, repeat", |Geog(line): Geog<Geometry>, fraction: f64, use_spheroid: Option<bool>, repeat: Option<bool>| {
                geography::interpolate_points(line, fraction, repeat.unwrap_or(true), surface(use_spheroid)).map(Geog)
            }),
        Function::new("ST_LineLocatePoint")
            .summary("The fraction of a LINESTRING's 2D length at which it first comes nearest to a point. NULL if either is empty.")
            .example("ST_LineLocatePoint('LINESTRING(0 0,8 0)', 'POINT(2 3)')", "0.25")
            .overload("line, point", |line: &Geometry, point: Wkb| linear::locate_point(&line.shape, point.to_point()?.map(Coord::xy)))
            .overload("line, point, use_spheroid", |Geog(line): Geog<Geometry>, Geog(point): Geog<Wkb>, use_spheroid: Option<bool>| {
                geography::locate_point(line, point.to_point()?.map(Coord::xy), surface(use_spheroid))
            }),
        Function::new("ST_LineSubstring")
            .summary("The part of a line or lines between two fractions of their 2D length: a point where it has no length, NULL for an empty input. Z and M are interpolated.")
            .example("ST_AsText(ST_LineSubstring('LINESTRING(0 0,4 0,4 4)', 0.25, 0.75))", "LINESTRING(2 0,4 0,4 2)")
            .overload("line, start_fraction, end_fraction", |line: &Geometry, from: f64, to: f64| linear::substring(line, from, to))
            .overload("line, start_fraction, end_fraction", |Geog(line): Geog<Geometry>, from: f64, to: f64| geography::substring(line, from, to).map(Geog)),
        Function::new("ST_AddMeasure")
            .summary("Gives a line or lines an M that runs evenly by 2D length from one measure to another, in place of any that they had.")
            .example("ST_AsText(ST_AddMeasure('LINESTRING(0 0,1 0,4 0)', 10, 18))", "LINESTRING M (0 0 10,1 0 12,4 0 18)")
            .overload("line, start_measure, end_measure", |line: Geometry, start: f64, end: f64| linear::add_measure(line, start, end)),
        Function::new("ST_InterpolatePoint")
            .summary("The M of a LINESTRING where it comes nearest to a point. NULL if either is empty.")
            .example("ST_InterpolatePoint('LINESTRING M (0 0 0,4 0 10)', 'POINT(1 3)')", "2.5")
            .overload("line, point", |line: &Geometry, point: Wkb| linear::measure_at(line, point.to_point()?.map(Coord::xy))),
        Function::new("ST_LocateAlong")
            .summary("A MULTIPOINT of the places on points and lines that have a given M, moved to the left of their line by `offset`.")
            .example("ST_AsText(ST_LocateAlong('LINESTRING M (0 0 0,4 0 8)', 2))", "MULTIPOINT M ((1 0 2))")
            .overload("geom, measure, offset", |geom: &Geometry, measure: f64, offset: Option<f64>| {
                linear::locate_along(geom, measure, offset.unwrap_or(0.0))
            }),
        Function::new("ST_LocateBetween")
            .summary("The points and stretches of line whose M lies between two measures. With an `offset`, the ST_OffsetCurve of those stretches.")
            .example("ST_AsText(ST_LocateBetween('LINESTRING M (0 0 0,4 0 8)', 2, 4))", "MULTILINESTRING M ((1 0 2,2 0 4))")
            .overload("geom, start_measure, end_measure, offset", locate_between),
    ]
}

fn locate_between(geom: &Geometry, from: f64, to: f64, offset: Option<f64>) -> Result<Geometry> {
    let pieces = linear::locate_between(geom, from, to)?;
    let Some(offset) = offset.filter(|&offset| offset != 0.0 && !pieces.shape.is_empty()) else {
        return Ok(pieces);
    };
    let mut lines = pieces.shape.into_members();
    lines.retain(|piece| matches!(piece, Shape::LineString(_)));
    let moved = offset_curve(
        &Geometry::flat(Shape::Collection(lines)),
        offset,
        &BufferStyle::default(),
    )?;
    Ok(Geometry::flat(Shape::from_members(
        moved.shape.into_members(),
    )))
}
