//! How a value lies to a line, a circle or a buffer.

use datafusion_spatial_geometry::algorithm::buffer::{BufferStyle, buffer};
use datafusion_spatial_geometry::algorithm::linear;
use datafusion_spatial_geometry::{
    Geometry, Predicate, Prepared, Rect, Result, Shape, Wkb, Xy, point_distance,
};

use super::predicates::check_distance;
use crate::declare::Function;

pub fn functions() -> Vec<Function> {
    vec![
        Function::new("ST_DFullyWithin")
            .summary("Whether all of geom2 lies within a distance of geom1. As in PostGIS, this asks a buffer with 16 edges a quarter circle, so round its corners it falls up to 0.12% short.")
            .example("ST_DFullyWithin('LINESTRING(0 0,9 0)', 'LINESTRING(1 1,8 2)', 3)", "true")
            .overload("geom1, geom2, distance", is_fully_within),
        Function::new("ST_PointInsideCircle")
            .summary("Whether a point is nearer to a centre than a radius. NULL if it is empty or not a POINT.")
            .example("ST_PointInsideCircle('POINT(3 4)', 0, 0, 5)", "false")
            .overload("a_point, center_x, center_y, radius", |point: Wkb, x: f64, y: f64, radius: f64| {
                point.to_geometry().map(|own| match own.shape {
                    Shape::Point(Some(point)) => Some(point_distance(point.xy(), Xy { x, y }) < radius),
                    _ => None,
                })
            }),
        Function::new("ST_LineCrossingDirection")
            .summary("How line2 crosses line1: -1 once to the left, 1 once to the right, -2 and 2 several times and ending on that side, -3 and 3 several times and ending on the side where it began, and else 0.")
            .example("ST_LineCrossingDirection('LINESTRING(0 0,0 2)', 'LINESTRING(-1 1,1 1)')", "1")
            .overload("line1, line2", |a: &Geometry, b: &Geometry| linear::crossing_direction(&a.shape, &b.shape)),
    ]
}

fn is_fully_within(around: &Geometry, value: &Prepared, distance: f64) -> Result<bool> {
    check_distance(distance)?;
    let (bounds, margin) = (around.shape.bounds(), Xy::from([2.0 * distance; 2]));
    // Most pairs of a join are far apart, and need no buffer.
    if !(Rect {
        min: bounds.min - margin,
        max: bounds.max + margin,
    })
    .covers(&value.bounds())
    {
        return Ok(false);
    }
    let zone = buffer(around, distance, &BufferStyle::with_quad_segs(16)?)?;
    Ok(Predicate::Covers.evaluate(&Prepared::from_shape(&zone.shape)?, value))
}
