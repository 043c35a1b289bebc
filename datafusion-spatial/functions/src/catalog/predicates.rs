use datafusion_spatial_geometry::algorithm::measure;
use datafusion_spatial_geometry::geography::{self, PreparedGeography};
use datafusion_spatial_geometry::{
    BoundaryRule, Geometry, Matrix, Pattern, Predicate, Prepared, Result, Wkb, is_within_distance,
    is_within_distance_of_point, refuse, relate,
};

use super::measurement::{planar_distance, surface};
use super::point_batch;
use crate::Relation;
use crate::declare::{Function, GeogOperand, Operand, Parsed};

pub fn functions() -> Vec<Function> {
    [named_relations(), matrices(), nearness()]
        .into_iter()
        .flatten()
        .collect()
}

fn named_relations() -> Vec<Function> {
    vec![
        topological(Predicate::Intersects)
            .summary("Whether two values have a point in common.")
            .example(
                "ST_Intersects('LINESTRING(0 0,2 2)', 'LINESTRING(0 2,2 0)')",
                "true",
            ),
        topological(Predicate::Disjoint)
            .summary("Whether two values have no point in common.")
            .example("ST_Disjoint('POINT(0 1)', 'LINESTRING(0 0,2 2)')", "true"),
        topological(Predicate::Contains)
            .summary(
                "Whether no point of b is outside a, and their interiors meet. A \
                 polygon does not contain its boundary.",
            )
            .example(
                "ST_Contains('POLYGON((0 0,4 0,0 4,0 0))', 'POINT(2 0)')",
                "false",
            ),
        topological(Predicate::ContainsProperly)
            .summary("Whether all of b lies in the interior of a.")
            .example(
                "ST_ContainsProperly('POLYGON((0 0,4 0,0 4,0 0))', 'LINESTRING(0 0,1 1)')",
                "false",
            ),
        topological(Predicate::Within)
            .summary("Whether b contains a.")
            .example(
                "ST_Within('POINT(1 1)', 'POLYGON((0 0,4 0,0 4,0 0))')",
                "true",
            ),
        topological(Predicate::Covers)
            .summary("Whether no point of b is outside a. A polygon covers its boundary.")
            .example(
                "ST_Covers('POLYGON((0 0,4 0,0 4,0 0))', 'POINT(2 0)')",
                "true",
            ),
        topological(Predicate::CoveredBy)
            .summary("Whether b covers a.")
            .example("ST_CoveredBy('POINT(0 0)', 'LINESTRING(0 0,2 2)')", "true"),
        topological(Predicate::Touches)
            .summary("Whether two values meet, but their interiors do not.")
            .example(
                "ST_Touches('LINESTRING(0 0,1 1)', 'LINESTRING(1 1,2 0)')",
                "true",
            ),
        topological(Predicate::Crosses)
            .summary(
                "Whether two lines meet at points inside both, or a value lies \
                 partly inside one of a higher dimension.",
            )
            .example(
                "ST_Crosses('LINESTRING(1 1,9 9)', 'POLYGON((0 0,4 0,0 4,0 0))')",
                "true",
            ),
        topological(Predicate::Overlaps)
            .summary(
                "Whether two values of one dimension share a part of that \
                 dimension, and each has a part of its own.",
            )
            .example(
                "ST_Overlaps('LINESTRING(0 0,2 0)', 'LINESTRING(1 0,3 0)')",
                "true",
            ),
        topological(Predicate::Equals)
            .summary(
                "Whether two values are the same set of points, however their \
                 vertices are arranged.",
            )
            .example(
                "ST_Equals('LINESTRING(0 0,2 2)', 'LINESTRING(2 2,1 1,0 0)')",
                "true",
            ),
        Function::new("ST_WithinProperly")
            .summary("Whether all of a lies in the interior of b.")
            .example(
                "ST_WithinProperly('POINT(1 1)', 'POLYGON((0 0,4 0,0 4,0 0))')",
                "true",
            )
            .overload("a, b", |a: &Prepared, b: &Prepared| {
                Predicate::ContainsProperly.evaluate(b, a)
            }),
        Function::new("ST_OrderingEquals")
            .summary(
                "Whether two values have the same type and the same vertices in the same \
                 order, Z and M included.",
            )
            .example(
                "ST_OrderingEquals('LINESTRING(0 0,2 2)', 'LINESTRING(2 2,0 0)')",
                "false",
            )
            .overload("a, b", are_identical),
    ]
}

fn matrices() -> Vec<Function> {
    vec![
        Function::new("ST_Relate")
            .alias("ST_RelateBool")
            .summary(
                "The DE-9IM matrix of two values, or whether it matches a pattern. The boundary of \
                 lines is where an odd number of them end, or by the rules 2, 3 and 4, where any, \
                 several or just one of them do.",
            )
            .example(
                "ST_Relate('POINT(1 1)', 'LINESTRING(0 0,2 2)')",
                "0FFFFF102",
            )
            .relation(Relation::Matrix)
            .overload("a, b", |a: &Prepared, b: &Prepared| {
                relate(a, b).to_string()
            })
            .overload(
                "a, b, pattern",
                |a: &Prepared, b: &Prepared, Parsed(pattern): Parsed<Pattern>| {
                    pattern.matches(&relate(a, b))
                },
            )
            .overload("a, b, boundaryNodeRule", relate_by_rule),
        Function::new("ST_RelateMatch")
            .summary("Whether a DE-9IM matrix matches a pattern.")
            .example("ST_RelateMatch('0FFFFF102', 'T*F**F***')", "true")
            .overload(
                "matrix, pattern",
                |Parsed(matrix): Parsed<Matrix>, Parsed(pattern): Parsed<Pattern>| {
                    pattern.matches(&matrix)
                },
            ),
    ]
}

fn nearness() -> Vec<Function> {
    vec![
        Function::new("ST_DWithin")
            .alias("ST_DWithin_GEOS")
            .summary(
                "Whether two values are at most a distance apart: CRS units, or metres \
                 for GEOGRAPHY.",
            )
            .example("ST_DWithin('POINT(0 0)', 'POINT(3 4)', 5)", "true")
            .relation(Relation::WithinDistance)
            .overload("a, b, distance", planar_within_distance)
            .shortcut(point_batch::within_distance)
            .overload("a, b, metres, use_spheroid", within_distance_on_globe),
        Function::new("ST_3DDWithin")
            .summary(
                "Whether two values are at most a distance apart in space, or in the plane \
                 if either has no Z.",
            )
            .example(
                "ST_3DDWithin('POINT Z(0 0 0)', 'POINT Z(3 4 1)', 5)",
                "false",
            )
            .overload("a, b, distance", within_distance_in_space),
    ]
}

fn topological(predicate: Predicate) -> Function {
    let function = Function::new(predicate.name())
        .relation(Relation::Topological(predicate))
        .overload("a, b", move |a: Operand, b: Operand| match (a, b) {
            (Operand::Shape(a), Operand::Shape(b)) => predicate.evaluate(a, b),
            (Operand::Shape(a), Operand::Point(b)) => predicate.evaluate_point(a, b, false),
            (Operand::Point(a), Operand::Shape(b)) => predicate.evaluate_point(b, a, true),
            (Operand::Point(a), Operand::Point(b)) => {
                predicate.evaluate_point(&Prepared::from_point(a), b, false)
            }
        })
        .shortcut(move |call| point_batch::topological(predicate, call));
    let on_globe: fn(&PreparedGeography, &PreparedGeography) -> bool = match predicate {
        Predicate::Intersects => geography::intersects,
        Predicate::Disjoint => |a, b| !geography::intersects(a, b),
        Predicate::Contains => geography::contains,
        Predicate::Within => |a, b| geography::contains(b, a),
        Predicate::Covers => geography::covers,
        Predicate::CoveredBy => |a, b| geography::covers(b, a),
        _ => return function,
    };
    function.overload("a, b", move |a: GeogOperand, b: GeogOperand| {
        a.with_prepared(b, on_globe)
    })
}

fn relate_by_rule(a: Wkb, b: Wkb, rule: i64) -> Result<String> {
    let rule = match rule {
        1 => BoundaryRule::OddEnds,
        2 => BoundaryRule::AnyEnd,
        3 => BoundaryRule::SeveralEnds,
        4 => BoundaryRule::OneEnd,
        other => refuse!("the boundary node rule must be from 1 to 4, but is {other}"),
    };
    let [a, b] = [a, b].map(|wkb| Prepared::with_boundary_rule(wkb, rule));
    Ok(relate(&a?, &b?).to_string())
}

fn are_identical(a: Wkb, b: Wkb) -> Result<bool> {
    // Different bytes may be one value in two byte orders.
    let stored = |wkb: Wkb| wkb.to_geometry().map(|geometry| geometry.to_wkb());
    Ok(a.bytes() == b.bytes() || (a.bounds()? == b.bounds()? && stored(a)? == stored(b)?))
}

#[inline]
pub(super) fn check_distance(limit: f64) -> Result<()> {
    if limit < 0.0 {
        refuse!("the distance must not be negative, but is {limit}");
    }
    Ok(())
}

fn within_distance_in_space(a: &Geometry, b: &Geometry, limit: f64) -> Result<bool> {
    check_distance(limit)?;
    Ok(measure::distance_3d(a, b)?.is_some_and(|distance| distance <= limit))
}

#[inline]
fn planar_within_distance(a: Operand, b: Operand, limit: f64) -> Result<bool> {
    check_distance(limit)?;
    Ok(match (a, b) {
        (Operand::Shape(a), Operand::Shape(b)) => is_within_distance(a, b, limit),
        (Operand::Shape(shape), Operand::Point(point))
        | (Operand::Point(point), Operand::Shape(shape)) => {
            is_within_distance_of_point(shape, point, limit)
        }
        (a, b) => planar_distance(a, b).is_some_and(|distance| distance <= limit),
    })
}

fn within_distance_on_globe(
    a: GeogOperand,
    b: GeogOperand,
    metres: f64,
    use_spheroid: Option<bool>,
) -> bool {
    let surface = surface(use_spheroid);
    match (a, b) {
        (Operand::Point(a), Operand::Point(b)) => {
            geography::are_points_within_distance(a, b, metres, surface)
        }
        (a, b) => a.with_prepared(b, |a, b| {
            geography::is_within_distance(a, b, metres, surface)
        }),
    }
}
