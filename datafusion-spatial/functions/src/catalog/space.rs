//! Measures in three dimensions, and along trajectories.

use datafusion_spatial_geometry::algorithm::{linear, measure};
use datafusion_spatial_geometry::{Geometry, Result, Shape, Wkb};

use super::predicates::check_distance;
use crate::declare::Function;

pub fn measures() -> Vec<Function> {
    vec![
        Function::new("ST_3DClosestPoint")
            .summary("The point of geom1 that is nearest to geom2 in space. A value without Z is at whatever height suits. NULL if either is empty.")
            .example("ST_3DClosestPoint('LINESTRING Z(0 0 0,0 0 4)', 'POINT Z(1 0 3)')", "POINT Z (0 0 3)")
            .overload("geom1, geom2", |a: &Geometry, b: &Geometry| {
                let start = |line: Geometry| Geometry::new(line.dims, Shape::Point(line.shape.vertices().first().copied()));
                measure::shortest_line_3d(a, b).map(|line| line.map(start))
            }),
        Function::new("ST_3DShortestLine")
            .summary("The shortest line in space from geom1 to geom2. A value without Z is at whatever height suits. NULL if either is empty.")
            .example("ST_3DShortestLine('LINESTRING Z(0 0 0,0 0 4)', 'POINT Z(1 0 3)')", "LINESTRING Z (0 0 3,1 0 3)")
            .overload("geom1, geom2", |a: &Geometry, b: &Geometry| measure::shortest_line_3d(a, b)),
        Function::new("ST_3DLongestLine")
            .summary("The longest line in space from geom1 to geom2. A value without Z is at the other's least or greatest. NULL if either is empty.")
            .example("ST_3DLongestLine('LINESTRING Z(0 0 0,0 0 4)', 'POINT Z(1 0 3)')", "LINESTRING Z (0 0 0,1 0 3)")
            .overload("geom1, geom2", |a: &Geometry, b: &Geometry| measure::longest_line_3d(a, b)),
        Function::new("ST_3DMaxDistance")
            .summary("The greatest distance between two values in space, or in the plane if either has no Z. NULL if either is empty.")
            .example("ST_3DMaxDistance('LINESTRING Z(0 0 0,0 0 2)', 'POINT Z(1.5 0 0)')", "2.5")
            .overload("geom1, geom2", measure::max_distance_3d),
    ]
}

pub fn predicates() -> Vec<Function> {
    vec![
        Function::new("ST_3DIntersects")
            .summary(
                "Whether two values share a point in space, or in the plane if either has no Z.",
            )
            .example(
                "ST_3DIntersects('LINESTRING Z(0 0 0,2 0 2)', 'POINT Z(1 0 0)')",
                "false",
            )
            .overload("geom1, geom2", |a: &Geometry, b: &Geometry| {
                measure::distance_3d(a, b).map(|distance| distance == Some(0.0))
            }),
        Function::new("ST_3DDFullyWithin")
            .summary("Whether the ST_3DMaxDistance of two values is at most a distance.")
            .example(
                "ST_3DDFullyWithin('LINESTRING Z(0 0 0,0 0 4)', 'POINT Z(0 0 1)', 3)",
                "true",
            )
            .overload(
                "geom1, geom2, distance",
                |a: Wkb, b: Wkb, limit: f64| -> Result<bool> {
                    check_distance(limit)?;
                    Ok(measure::max_distance_3d(a, b)?.is_some_and(|distance| distance <= limit))
                },
            ),
    ]
}

pub fn along_lines() -> Vec<Function> {
    vec![
        Function::new("ST_3DLineInterpolatePoint")
            .summary("The point at a fraction, from 0 to 1, of a LINESTRING's length in space.")
            .example("ST_3DLineInterpolatePoint('LINESTRING Z(0 0 0,0 0 6,2 0 6)', 0.5)", "POINT Z (0 0 4)")
            .overload("a_linestring, a_fraction", |line: &Geometry, fraction: f64| linear::interpolate_point_3d(line, fraction)),
        Function::new("ST_LocateBetweenElevations")
            .summary("The points and stretches of line whose Z lies between two heights.")
            .example("ST_LocateBetweenElevations('LINESTRING Z(0 0 0,4 0 8)', 2, 4)", "MULTILINESTRING Z ((1 0 2,2 0 4))")
            .overload("geometry, fromelevation, toelevation", linear::locate_between_heights),
        Function::new("ST_IsValidTrajectory")
            .summary("Whether a value is a LINESTRING whose M, its time, grows from each vertex to the next.")
            .example("ST_IsValidTrajectory('LINESTRING M(0 0 1,5 5 1)')", "false")
            .overload("line", |line: Geometry| linear::is_trajectory(&line)),
        Function::new("ST_ClosestPointOfApproach")
            .summary("The first time at which two trajectories are nearest to each other. NULL if they share no time.")
            .example("ST_ClosestPointOfApproach('LINESTRING M(0 0 0,4 0 5)', 'LINESTRING M(4 1 0,0 1 5)')", "2.5")
            .overload("track1, track2", |a: &Geometry, b: &Geometry| {
                linear::closest_approach(a, b).map(|found| Some(found?.time))
            }),
        Function::new("ST_DistanceCPA")
            .alias("geometry_distance_cpa")
            .summary("The least distance in space between two trajectories at one time: the operator `a |=| b`. NULL if they share no time.")
            .example("ST_DistanceCPA('LINESTRING M(0 0 0,4 0 5)', 'LINESTRING M(4 1.5 0,0 1.5 5)')", "1.5")
            .overload("track1, track2", |a: &Geometry, b: &Geometry| {
                linear::closest_approach(a, b).map(|found| Some(found?.distance))
            }),
        Function::new("ST_CPAWithin")
            .summary("Whether two trajectories are ever at most a distance apart.")
            .example("ST_CPAWithin('LINESTRING M(0 0 0,4 0 5)', 'LINESTRING M(4 1 0,0 1 5)', 1)", "true")
            .overload("track1, track2, dist", |a: &Geometry, b: &Geometry, limit: f64| -> Result<bool> {
                check_distance(limit)?;
                Ok(linear::closest_approach(a, b)?.is_some_and(|found| found.distance <= limit))
            }),
    ]
}
