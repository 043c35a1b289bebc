use datafusion_spatial_geometry::geography::{self, Surface};
use datafusion_spatial_geometry::{Wkb, distance, distance_to_point, measure, point_distance};

use crate::Relation;
use crate::declare::{Function, Geog, GeogOperand, Operand};

pub fn functions() -> Vec<Function> {
    vec![
        Function::new("ST_Area")
            .summary("The area of the polygons in a value: squared CRS units, or square metres for GEOGRAPHY.")
            .example("ST_Area('POLYGON((0 0,3 0,3 1,0 0))')", "1.5")
            .overload("geom", |geom: Wkb| measure::area(geom))
            .overload("geog, use_spheroid", |Geog(geog): Geog<Wkb>, use_spheroid: Option<bool>| geography::area(geog, surface(use_spheroid))),
        Function::new("ST_Distance")
            .summary("The least distance between two values: CRS units, or metres for GEOGRAPHY. NULL if either is empty.")
            .example("ST_Distance('POINT(0 2.5)', 'LINESTRING(-1 0,1 0)')", "2.5")
            .relation(Relation::Distance)
            .overload("a, b", planar_distance).overload("a, b, use_spheroid", distance_on_globe),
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
