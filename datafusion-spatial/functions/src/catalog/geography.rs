use datafusion::arrow::array::{ArrayRef, AsArray};
use datafusion::arrow::datatypes::Float64Type;
use datafusion_spatial_geometry::geography::{self, Spheroid, Surface};
use datafusion_spatial_geometry::{Rect, Result, Xy};
use datafusion_spatial_types::Points;

use crate::Relation;
use crate::declare::{Call, Function, Geog, GeogOperand, LonLat, Operand, Parsed};

/// A GEOMETRY of degrees, taken as a shape on the globe.
type OnGlobe<'a> = LonLat<GeogOperand<'a>>;

pub fn functions() -> Vec<Function> {
    vec![
        Function::new("ST_GeogPoint")
            .summary("A GEOGRAPHY point from longitude and latitude, which are wrapped into range. It is empty if either is NaN or infinite.")
            .example("ST_AsText(ST_GeogPoint(190, 40))", "POINT(-170 40)")
            .overload("longitude, latitude", |x: f64, y: f64| Geog(geography::wrap_point(Xy { x, y })))
            .shortcut(columns_in_range),
        Function::new("ST_DistanceSphere")
            .summary("The least distance in metres between two GEOMETRY values of longitude and latitude, on a sphere. NULL if either is empty.")
            .example("round(ST_DistanceSphere('POINT(0 0)', 'POINT(0 1)'), 2)", "111195.08")
            .relation(Relation::DistanceOnGlobe(Surface::Sphere))
            .overload("a, b", |a: OnGlobe, b: OnGlobe| distance(a, b, Surface::Sphere)),
        Function::new("ST_DistanceSpheroid")
            .summary("The least distance in metres between two GEOMETRY values of longitude and latitude, on WGS 84 or on a `SPHEROID[\"name\",radius,inverse flattening]`. NULL if either is empty.")
            .example("round(ST_DistanceSpheroid('POINT(0 0)', 'POINT(0 1)'), 2)", "110574.39")
            .relation(Relation::DistanceOnGlobe(Surface::Spheroid))
            .overload("a, b", |a: OnGlobe, b: OnGlobe| distance(a, b, Surface::Spheroid))
            .overload("a, b, spheroid", |LonLat(a): OnGlobe, LonLat(b): OnGlobe, Parsed(spheroid): Parsed<Spheroid>| {
                a.with_prepared(b, |a, b| spheroid.distance(a, b))
            }),
    ]
}

/// Two columns of degrees that need no wrapping already are a column of points.
fn columns_in_range(call: &Call) -> Result<Option<ArrayRef>> {
    if call.columns.iter().any(|axis| axis.is_constant) {
        return Ok(None);
    }
    let [x, y] = [0, 1].map(|axis| {
        call.columns[axis]
            .array
            .as_primitive::<Float64Type>()
            .values()
            .clone()
    });
    let in_range = (x.iter().zip(&y)).fold(true, |all, (&x, &y)| {
        all & Rect::WORLD.covers_point(Xy { x, y })
    });
    let nulls = call.nulls.clone();
    Ok(in_range.then(|| Points { x, y, nulls }.into_array()))
}

#[inline]
fn distance(LonLat(a): OnGlobe, LonLat(b): OnGlobe, surface: Surface) -> Option<f64> {
    match (a, b) {
        (Operand::Point(a), Operand::Point(b)) => geography::point_distance(a, b, surface),
        (a, b) => a.with_prepared(b, |a, b| geography::distance(a, b, surface)),
    }
}
