use datafusion_spatial_geometry::algorithm::processing::{self, EmptyCircle};
use datafusion_spatial_geometry::{Geometry, Result, Shape, Wkb, Xy};

use crate::declare::Function;
use crate::declare::record::record;

pub fn functions() -> Vec<Function> {
    vec![
        Function::new("ST_MaximumInscribedCircle")
            .summary(
                "The largest 2D circle inside a POLYGON or MULTIPOLYGON, with the `nearest` point \
                 of the boundary. The radius is right to within `tolerance`, by default a \
                 thousandth of the value's size. Any other value gets its ST_LargestEmptyCircle.",
            )
            .example(
                "ST_MaximumInscribedCircle('POLYGON((0 0,4 0,4 1,4 4,0 4,0 0))')['center']",
                "POINT(2 2)",
            )
            .overload("geom, tolerance", |geom: Wkb, tolerance: Option<f64>| {
                processing::maximum_inscribed_circle(geom, tolerance.unwrap_or(0.0))
                    .map(TouchingCircle::from)
            }),
        Function::new("ST_LargestEmptyCircle")
            .summary(
                "The largest 2D circle that a value does not enter, with the `nearest` point of \
                 it. The centre is in the polygons of `boundary`, or else in the value's convex \
                 hull. The radius is right to within `tolerance`, by default a thousandth of the \
                 value's size.",
            )
            .example(
                "ST_LargestEmptyCircle('MULTIPOINT(0 0,6 0,6 8,0 8)')['radius']",
                "5",
            )
            .overload(
                "geom, tolerance, boundary",
                |geom: Wkb, tolerance: Option<f64>, boundary: Option<Wkb>| {
                    processing::largest_empty_circle(geom, tolerance.unwrap_or(0.0), boundary)
                        .map(TouchingCircle::from)
                },
            ),
        Function::new("ST_MinimumBoundingRadius")
            .summary("The smallest 2D circle that covers a value.")
            .example(
                "ST_MinimumBoundingRadius('LINESTRING(0 0,6 8)')['center']",
                "POINT(3 4)",
            )
            .overload("geom", bounding_circle),
    ]
}

record! {
    /// An empty value has empty points and a radius of 0.
    struct TouchingCircle as "STRUCT(center GEOMETRY, nearest GEOMETRY, radius DOUBLE)" {
        center: Geometry,
        nearest: Geometry,
        radius: f64,
    }
}

record! {
    struct Circle as "STRUCT(center GEOMETRY, radius DOUBLE)" {
        center: Geometry,
        radius: f64,
    }
}

impl From<Option<EmptyCircle>> for TouchingCircle {
    fn from(circle: Option<EmptyCircle>) -> Self {
        Self {
            center: point(circle.map(|own| own.centre)),
            nearest: point(circle.map(|own| own.nearest)),
            radius: circle.map_or(0.0, EmptyCircle::radius),
        }
    }
}

fn bounding_circle(geom: Wkb) -> Result<Circle> {
    let (centre, radius) = processing::minimum_bounding_radius(geom)?.unzip();
    Ok(Circle {
        center: point(centre),
        radius: radius.unwrap_or(0.0),
    })
}

fn point(position: Option<Xy>) -> Geometry {
    Geometry::flat(Shape::Point(position.map(Into::into)))
}
