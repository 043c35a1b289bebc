use datafusion::arrow::array::{ArrayRef, AsArray};
use datafusion::arrow::datatypes::Float64Type;
use datafusion_spatial_geometry::algorithm::buffer::BufferStyle;
use datafusion_spatial_geometry::geography::{self, PreparedGeography, Spheroid, Surface};
use datafusion_spatial_geometry::io::wkb;
use datafusion_spatial_geometry::{Geometry, Rect, Result, Shape, Wkb, Xy};
use datafusion_spatial_types::Points;

use crate::Relation;
use crate::declare::{
    AnyKind, Call, Function, Geog, GeogOperand, LonLat, Operand, Parsed, rewrite, unchanged_if,
};

/// A GEOMETRY of degrees, taken as a shape on the globe.
type OnGlobe<'a> = LonLat<GeogOperand<'a>>;

pub fn functions() -> Vec<Function> {
    vec![
        Function::new("ST_GeogPoint")
            .summary("A GEOGRAPHY point from longitude and latitude. A longitude of up to ±360 is wrapped into range. It is empty if either is NaN or infinite.")
            .example("ST_AsText(ST_GeogPoint(190, 40))", "POINT(-170 40)")
            .overload("longitude, latitude", |x: f64, y: f64| geography::check_degrees(Xy { x, y }).map(geography::wrap_point).map(Geog))
            .shortcut(columns_in_range),
        Function::new("ST_DistanceSphere")
            .alias("ST_Distance_Sphere")
            .summary("The least distance in metres between two GEOMETRY values of longitude and latitude, on a sphere. NULL if either is empty.")
            .example("round(ST_DistanceSphere('POINT(0 0)', 'POINT(0 1)'), 2)", "111195.08")
            .relation(Relation::DistanceOnGlobe(Surface::Sphere))
            .overload("a, b", |a: OnGlobe, b: OnGlobe| distance(a, b, Surface::Sphere)),
        Function::new("ST_DistanceSpheroid")
            .alias("ST_Distance_Spheroid")
            .summary("The least distance in metres between two GEOMETRY values of longitude and latitude, on WGS 84 or on a `SPHEROID[\"name\",radius,inverse flattening]`. NULL if either is empty.")
            .example("round(ST_DistanceSpheroid('POINT(0 0)', 'POINT(0 1)'), 2)", "110574.39")
            .relation(Relation::DistanceOnGlobe(Surface::Spheroid))
            .overload("a, b", |a: OnGlobe, b: OnGlobe| distance(a, b, Surface::Spheroid))
            .overload("a, b, spheroid", |LonLat(a): OnGlobe, LonLat(b): OnGlobe, Parsed(spheroid): Parsed<Spheroid>| {
                a.with_prepared(b, |a, b| spheroid.distance(a, b))
            }),
        Function::new("ST_DWithin_Spheroid")
            .summary("Whether two GEOMETRY values of longitude and latitude are at most so many metres apart on WGS 84.")
            .example("ST_DWithin_Spheroid('POINT(0 0)', 'POINT(0 1)', 111000)", "true")
            .overload("a, b, metres", |LonLat(a): OnGlobe, LonLat(b): OnGlobe, metres: f64| {
                a.with_prepared(b, |a, b| geography::is_within_distance(a, b, metres, Surface::Spheroid))
            }),
        Function::new("ST_LengthSpheroid")
            .alias("ST_Length_Spheroid")
            .summary("The length in metres of the lines in a GEOMETRY of longitude and latitude, on WGS 84. Given a spheroid, it counts rings too. A change of Z adds to it.")
            .example("round(ST_LengthSpheroid('LINESTRING(0 0,0 1)'), 2)", "110574.39")
            .overload("geom", |LonLat(geom): LonLat<Wkb>| geography::length(geom, Surface::Spheroid))
            .overload("geom, spheroid", |LonLat(geom): LonLat<Wkb>, Parsed(spheroid): Parsed<Spheroid>| spheroid.length(geom)),
        Function::new("ST_Length2DSpheroid")
            .summary("As ST_LengthSpheroid with a spheroid, but without regard to Z.")
            .example("round(ST_Length2DSpheroid('LINESTRING Z(0 0 0,0 1 9000)', 'SPHEROID[\"WGS 84\",6378137,298.257223563]'), 2)", "110574.39")
            .overload("geom, spheroid", |LonLat(geom): LonLat<Geometry>, Parsed(spheroid): Parsed<Spheroid>| spheroid.length(Wkb::new(&Geometry::flat(geom.shape).to_wkb()))),
        Function::new("ST_Perimeter_Spheroid")
            .summary("The length in metres of the rings in a GEOMETRY of longitude and latitude, on WGS 84.")
            .example("round(ST_Perimeter_Spheroid('POLYGON((0 0,1 0,1 1,0 0))'), 2)", "378793.45")
            .overload("geom", |LonLat(geom): LonLat<Wkb>| geography::perimeter(geom, Surface::Spheroid)),
        Function::new("ST_Area_Spheroid")
            .summary("The area in square metres of a GEOMETRY of longitude and latitude, on WGS 84.")
            .example("round(ST_Area_Spheroid('POLYGON((0 0,1 0,1 1,0 1,0 0))') / 1e6, 1)", "12308.8")
            .overload("geom", |LonLat(geom): LonLat<Wkb>| geography::area(geom, Surface::Spheroid)),
        Function::new("ST_BufferPoint")
            .summary("A polygon of 100 edges so many metres around a GEOMETRY point of longitude and latitude. Its longitudes run on past ±180.")
            .example("round(ST_Area_Spheroid(ST_BufferPoint('POINT(180 60)', 10)), 1)", "314")
            .overload("point, metres", buffer_point),
        Function::new("ST_EstimateSRID")
            .summary("The SRID of the UTM zone that holds the centroid of a GEOMETRY of longitude and latitude, or of UPS near a pole. NULL if it is empty.")
            .example("ST_EstimateSRID('POINT(-73.98 40.75)')", "32618")
            .overload("geom", |LonLat(geom): LonLat<&PreparedGeography>| geography::local_srid(geom)),
        Function::new("ST_ToGeometry")
            .summary("The same vertices as a GEOMETRY, like `::geometry`.")
            .example("ST_AsEWKT(ST_ToGeometry(ST_GeogPoint(1, 2)))", "SRID=4326;POINT(1 2)")
            .overload("geog", |_: AnyKind<Wkb>| rewrite(|geog, out| geog.copy(out)))
            .shortcut(|call| unchanged_if(call, |_| Ok(true))),
        Function::new("ST_ToGeography")
            .summary("The same vertices as a GEOGRAPHY, like `::geography`.")
            .example("ST_ToGeography(ST_Point(190, 2))", "POINT(-170 2)")
            .overload("geom", |_: AnyKind<Wkb>| Geog(rewrite(wrapped)))
            .shortcut(|call| unchanged_if(call, geography::is_in_range)),
        Function::new("ST_TessellateGeom")
            .summary("A GEOMETRY whose straight edges keep within so many metres of the arcs of a GEOGRAPHY. Its longitudes run on past ±180.")
            .example("ST_TessellateGeom('LINESTRING(170 0,-170 0)', 1)", "LINESTRING(170 0,190 0)")
            .overload("geog, metres", |Geog(geog): Geog<Geometry>, metres: f64| geography::tessellate_arcs(geog, metres)),
        Function::new("ST_TessellateGeog")
            .summary("A GEOGRAPHY whose arcs keep within so many metres of the straight edges of a GEOMETRY of longitude and latitude.")
            .example("ST_TessellateGeog('LINESTRING(0 60,10 60)', 5000)", "LINESTRING(0 60,5 60,10 60)")
            .overload("geom, metres", |geom: Geometry, metres: f64| geography::tessellate_straight_edges(geom, metres).map(Geog)),
    ]
}

fn buffer_point(LonLat(point): LonLat<Wkb>, metres: f64) -> Result<Geometry> {
    let center = point.to_point()?;
    let point = Geometry::flat(Shape::Point(center));
    let mut circle = geography::buffer(point, metres, &BufferStyle::with_quad_segs(25)?)?;
    geography::unwrap_longitudes(&mut circle.shape, center.map(|center| center.x))?;
    Ok(circle)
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

fn wrapped(value: Wkb, out: &mut Vec<u8>) -> Result<()> {
    if geography::is_in_range(value)? {
        return value.copy(out);
    }
    let mut geometry = value.to_geometry()?;
    geography::wrap_coordinates(&mut geometry.shape)?;
    wkb::write(&geometry, out);
    Ok(())
}
