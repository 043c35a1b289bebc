use datafusion_spatial_geometry::algorithm::measure;
use datafusion_spatial_geometry::geography::{self, PreparedGeography, Surface};
use datafusion_spatial_geometry::{
    Geometry, Prepared, Result, Shape, Wkb, Xy, closest_points, distance, distance_to_point,
    point_distance, refuse,
};

use crate::Relation;
use crate::declare::{Function, Geog, GeogOperand, Operand};

type OnGlobe<'a> = Geog<&'a PreparedGeography>;

pub fn functions() -> Vec<Function> {
    [sizes(), directions(), distances(), likenesses()]
        .into_iter()
        .flatten()
        .collect()
}

fn sizes() -> Vec<Function> {
    vec![
        Function::new("ST_Area")
            .alias("ST_Area2D")
            .summary(
                "The area of the polygons in a value: squared CRS units, or square metres \
                 for GEOGRAPHY.",
            )
            .example("ST_Area('POLYGON((0 0,3 0,3 1,0 0))')", "1.5")
            .overload("geom", |geom: Wkb| measure::area(geom))
            .overload(
                "geog, use_spheroid",
                |Geog(geog): Geog<Wkb>, use_spheroid: Option<bool>| {
                    geography::area(geog, surface(use_spheroid))
                },
            ),
        Function::new("ST_Length")
            .alias("ST_Length2D")
            .summary(
                "The length of the lines in a value, in metres for GEOGRAPHY. Polygons count as 0.",
            )
            .example("ST_Length('LINESTRING(0 0,1.5 2)')", "2.5")
            .overload("geom", |geom: Wkb| measure::length(geom))
            .overload(
                "geog, use_spheroid",
                |Geog(geog): Geog<Wkb>, use_spheroid: Option<bool>| {
                    geography::length(geog, surface(use_spheroid))
                },
            ),
        Function::new("ST_Perimeter")
            .alias("ST_Perimeter2D")
            .summary("The length of a value's rings, holes included, in metres for GEOGRAPHY.")
            .example("ST_Perimeter('POLYGON((0 0,1.5 0,0 0.625,0 0))')", "3.75")
            .overload("geom", |geom: Wkb| measure::perimeter(geom))
            .overload(
                "geog, use_spheroid",
                |Geog(geog): Geog<Wkb>, use_spheroid: Option<bool>| {
                    geography::perimeter(geog, surface(use_spheroid))
                },
            ),
        Function::new("ST_3DLength")
            .summary("The length of the lines in a value, with their rise and fall in Z.")
            .example("ST_3DLength('LINESTRING Z(0 0 0,1.5 0 2)')", "2.5")
            .overload("geom", |geom: Wkb| measure::length_3d(geom)),
        Function::new("ST_3DPerimeter")
            .summary("The length of the rings in a value, with their rise and fall in Z.")
            .example(
                "ST_3DPerimeter('POLYGON Z((0 0 0,1.5 0 0,0 0 0.625,0 0 0))')",
                "3.75",
            )
            .overload("geom", |geom: Wkb| measure::perimeter_3d(geom)),
        Function::new("ST_MinimumClearance")
            .summary(
                "The least distance from a vertex to another, or to an edge that does not \
                 end at it. Infinite without two different vertices.",
            )
            .example("ST_MinimumClearance('POLYGON((0 0,4 0,2 0.5,0 0))')", "0.5")
            .overload("geom", |geom: Geometry| {
                measure::minimum_clearance(&geom.shape)
            }),
        Function::new("ST_MinimumClearanceLine")
            .summary("The 2D line whose length is ST_MinimumClearance. Empty if that is infinite.")
            .example(
                "ST_MinimumClearanceLine('POLYGON((0 0,4 0,2 0.5,0 0))')",
                "LINESTRING(2 0.5,2 0)",
            )
            .overload("geom", |geom: Geometry| {
                measure::minimum_clearance_line(&geom.shape)
            }),
    ]
}

fn directions() -> Vec<Function> {
    vec![
        Function::new("ST_Azimuth")
            .summary(
                "The direction from one point to another, in radians clockwise from north. \
                 NULL if they are the same or either is empty.",
            )
            .example("ST_Azimuth('POINT(0 0)', 'POINT(1 0)') / pi()", "0.5")
            .overload("origin, target", planar_azimuth)
            .overload(
                "origin, target",
                |Geog(origin): Geog<Wkb>, Geog(target): Geog<Wkb>| {
                    geography::azimuth(origin, target)
                },
            ),
        Function::new("ST_Angle")
            .summary(
                "The clockwise angle in radians at the second of three points, from p1-p2 \
                 to p3-p4, or between two lines taken from start to end. NULL if a direction \
                 has no length.",
            )
            .example(
                "ST_Angle('POINT(0 1)', 'POINT(0 0)', 'POINT(1 0)') / pi()",
                "0.5",
            )
            .overload("p1, p2, p3, p4", angle_of_points)
            .overload("line1, line2", angle_of_lines),
    ]
}

fn distances() -> Vec<Function> {
    vec![
        Function::new("ST_Distance")
            .alias("ST_Distance_GEOS")
            .summary(
                "The least distance between two values: CRS units, or metres for \
                 GEOGRAPHY. NULL if either is empty.",
            )
            .example("ST_Distance('POINT(0 2.5)', 'LINESTRING(-1 0,1 0)')", "2.5")
            .relation(Relation::Distance)
            .overload("a, b", planar_distance)
            .overload("a, b, use_spheroid", distance_on_globe),
        Function::new("ST_3DDistance")
            .summary(
                "The least distance between two values in space, or in the plane if either \
                 has no Z. NULL if either is empty.",
            )
            .example(
                "ST_3DDistance('POINT Z(0 0 0)', 'LINESTRING Z(-1 1.5 2,1 1.5 2)')",
                "2.5",
            )
            .overload("a, b", |a: &Geometry, b: &Geometry| {
                measure::distance_3d(a, b)
            }),
        Function::new("ST_ClosestPoint")
            .summary("The 2D point of a that is nearest to b. NULL if either is empty.")
            .example(
                "ST_ClosestPoint('LINESTRING(0 0,4 0)', 'POINT(1 3)')",
                "POINT(1 0)",
            )
            .overload("a, b", |a: &Prepared, b: &Prepared| {
                closest_points(a, b).map(|(on_a, _)| on_a)
            })
            .overload(
                "a, b, use_spheroid",
                |Geog(a): OnGlobe, Geog(b): OnGlobe, _: Option<bool>| {
                    geography::closest_points(a, b).map(|(on_a, _)| Geog(on_a))
                },
            ),
        Function::new("ST_ShortestLine")
            .summary("The shortest 2D line from a to b. NULL if either is empty.")
            .example(
                "ST_ShortestLine('LINESTRING(0 0,4 0)', 'POINT(1 3)')",
                "LINESTRING(1 0,1 3)",
            )
            .overload("a, b", |a: &Prepared, b: &Prepared| {
                closest_points(a, b).map(line)
            })
            .overload(
                "a, b, use_spheroid",
                |Geog(a): OnGlobe, Geog(b): OnGlobe, _: Option<bool>| {
                    geography::closest_points(a, b).map(line).map(Geog)
                },
            ),
        Function::new("ST_MaxDistance")
            .summary(
                "The greatest distance from a point of a to one of b. NULL if either is empty.",
            )
            .example(
                "ST_MaxDistance('LINESTRING(0 0,1.5 0)', 'POINT(0 2)')",
                "2.5",
            )
            .overload("a, b", |a: Wkb, b: Wkb| measure::max_distance(a, b)),
        Function::new("ST_LongestLine")
            .summary("The longest 2D line from a to b. NULL if either is empty.")
            .example(
                "ST_LongestLine('LINESTRING(0 0,4 0)', 'POINT(1 3)')",
                "LINESTRING(4 0,1 3)",
            )
            .overload("a, b", |a: Wkb, b: Wkb| {
                measure::farthest_points(a, b).map(|ends| ends.map(line))
            }),
    ]
}

fn likenesses() -> Vec<Function> {
    vec![
        Function::new("ST_HausdorffDistance")
            .summary(
                "The farthest that a vertex of either value is from the other's outline. \
                 densifyFrac adds vertices along each edge, that share of its length apart. \
                 NULL if either is empty.",
            )
            .example(
                "ST_HausdorffDistance('LINESTRING(0 0,4 0)', 'LINESTRING(0 0,2 1.5,4 0)')",
                "1.5",
            )
            .overload(
                "a, b, densifyFrac",
                |a: &Geometry, b: &Geometry, fraction: Option<f64>| {
                    measure::hausdorff_distance(&a.shape, &b.shape, fraction)
                },
            ),
        Function::new("ST_FrechetDistance")
            .summary(
                "The shortest leash with which two walkers can each step through the \
                 vertices of a value in order. A densifyFrac above 0 adds vertices along each \
                 edge, that share of its length apart. NULL if either is empty.",
            )
            .example(
                "ST_FrechetDistance('LINESTRING(0 0,4 0)', 'LINESTRING(0 0,2 1.5,4 0)')",
                "2.5",
            )
            .overload(
                "a, b, densifyFrac",
                |a: &Geometry, b: &Geometry, fraction: Option<f64>| {
                    let fraction = fraction.filter(|&fraction| fraction > 0.0);
                    measure::frechet_distance(&a.shape, &b.shape, fraction)
                },
            ),
    ]
}

/// PostGIS's `use_spheroid` argument.
pub fn surface(use_spheroid: Option<bool>) -> Surface {
    Surface::from_use_spheroid(use_spheroid.unwrap_or(true))
}

#[inline]
pub fn planar_distance(a: Operand, b: Operand) -> Option<f64> {
    match (a, b) {
        (Operand::Point(a), Operand::Point(b)) => [a.x, a.y, b.x, b.y]
            .iter()
            .all(|ordinate| ordinate.is_finite())
            .then(|| point_distance(a, b)),
        (Operand::Point(point), Operand::Shape(shape))
        | (Operand::Shape(shape), Operand::Point(point)) => distance_to_point(shape, point),
        (Operand::Shape(a), Operand::Shape(b)) => distance(a, b),
    }
}

fn distance_on_globe(a: GeogOperand, b: GeogOperand, use_spheroid: Option<bool>) -> Option<f64> {
    match (a, b) {
        (Operand::Point(a), Operand::Point(b)) => {
            geography::point_distance(a, b, surface(use_spheroid))
        }
        (a, b) => a.with_prepared(b, |a, b| geography::distance(a, b, surface(use_spheroid))),
    }
}

fn line((from, to): (Xy, Xy)) -> Geometry {
    Geometry::flat(Shape::LineString(vec![from.into(), to.into()]))
}

fn planar_azimuth(origin: Wkb, target: Wkb) -> Result<Option<f64>> {
    let ends = origin.to_point()?.zip(target.to_point()?);
    Ok(ends.and_then(|(from, to)| measure::azimuth(from.xy(), to.xy())))
}

fn angle_of_points(p1: Wkb, p2: Wkb, p3: Wkb, p4: Option<Wkb>) -> Result<Option<f64>> {
    let (Some(p1), Some(p2), Some(p3)) = (p1.to_point()?, p2.to_point()?, p3.to_point()?) else {
        refuse!("the first three points must not be empty");
    };
    let [p1, p2, p3] = [p1.xy(), p2.xy(), p3.xy()];
    Ok(match p4.map(Wkb::to_point).transpose()?.flatten() {
        Some(p4) => measure::angle([p1, p2], [p3, p4.xy()]),
        None => measure::angle([p2, p1], [p2, p3]),
    })
}

fn angle_of_lines(first: Wkb, second: Wkb) -> Result<Option<f64>> {
    let lines = measure::line_ends(first)?.zip(measure::line_ends(second)?);
    Ok(lines.and_then(|(first, second)| measure::angle(first, second)))
}
