//! Tests of the functions that make shapes, anywhere on the globe.

use fastrand::Rng;

use crate::algorithm::buffer::BufferStyle;
use crate::geography::tests::{parse, random_point, travel};
use crate::geography::*;
use crate::{Coord, Geometry, Shape, Wkb, Xy};

const SPHEROID: Surface = Surface::Spheroid;

/// A regular polygon that runs either way.
fn wheel(rng: &mut Rng, center: Xy, metres: f64) -> Geometry {
    let (count, start) = (rng.u8(3..8), rng.f64());
    let step = if rng.bool() { 1.0 } else { -1.0 } / f64::from(count);
    let corner = |i: u8| {
        travel(
            center,
            start + f64::from(i % count) * step,
            metres,
            Surface::Sphere,
        )
    };
    let ring = (0..=count).map(corner).map(Coord::from).collect();
    Geometry::flat(Shape::Polygon(vec![ring]))
}

fn outline(polygon: &Geometry) -> Geometry {
    Geometry::flat(Shape::LineString(polygon.shape.vertices()))
}

fn prepared(geometry: &Geometry) -> PreparedGeography {
    PreparedGeography::from_shape(&geometry.shape).unwrap()
}

fn gap(from: Xy, to: &PreparedGeography) -> f64 {
    distance(&PreparedGeography::from_point(from), to, SPHEROID).unwrap()
}

fn measure<T>(geometry: &Geometry, ask: impl Fn(Wkb) -> crate::Result<T>) -> T {
    ask(Wkb::new(&geometry.to_wkb())).unwrap()
}

fn sphere_area(geometry: &Geometry) -> f64 {
    measure(geometry, |wkb| area(wkb, Surface::Sphere))
}

/// Wheels from 1 m to 3,000 km in radius.
fn for_wheels(count: usize, mut check: impl FnMut(&mut Rng, Xy, f64, Geometry)) {
    let mut rng = Rng::with_seed(7);
    for _ in 0..count {
        let (center, metres) = (random_point(&mut rng), 10_f64.powf(rng.f64() * 6.5));
        let polygon = wheel(&mut rng, center, metres);
        check(&mut rng, center, metres, polygon);
    }
}

#[test]
fn the_centroid_of_a_wheel_is_its_hub() {
    for_wheels(300, |_, center, metres, polygon| {
        for shape in [outline(&polygon), polygon] {
            let off = gap(center, &prepared(&measure(&shape, centroid)));
            assert!(off < 1e-4, "{off} m off at {center:?}, radius {metres}");
        }
    });
    let opposite = parse("MULTIPOINT(0 0,180 0)").to_wkb();
    assert!(centroid(Wkb::new(&opposite)).is_err());
}

#[test]
fn a_projected_point_has_that_distance_and_azimuth() {
    for_wheels(300, |rng, center, metres, _| {
        let (start, heading) = (Geometry::point(center.x, center.y), 0.1 + rng.f64() * 6.0);
        let end = measure(&start, |start| project(start, metres, heading));
        assert!((gap(center, &prepared(&end)) - metres).abs() < 1e-6);
        let found = measure(&start, |start| azimuth(start, Wkb::new(&end.to_wkb())));
        assert!((found.unwrap() - heading).abs() < 1e-6);
    });
}

#[test]
fn segmentizing_keeps_the_perimeter_in_short_edges() {
    for_wheels(100, |_, _, metres, polygon| {
        let dense = segmentize(polygon.clone(), metres / 5.0).unwrap();
        let around = |shape| measure(shape, |wkb| perimeter(wkb, Surface::Sphere));
        assert!((around(&dense) - around(&polygon)).abs() < 1e-5);
        for [from, to] in dense.shape.vertices().array_windows() {
            let step = point_distance(from.xy(), to.xy(), Surface::Sphere).unwrap();
            assert!(step <= metres / 5.0 + 1e-6);
        }
    });
    for metres in [0.0, f64::NAN, 1e-12, 1e-320] {
        assert!(segmentize(parse("LINESTRING(0 0,1 1)"), metres).is_err());
    }
}

#[test]
fn a_fraction_is_found_again() {
    for_wheels(100, |rng, _, _, polygon| {
        let (line, fraction) = (outline(&polygon), 0.01 + rng.f64() * 0.98);
        let point = interpolate_points(line.clone(), fraction, false, SPHEROID).unwrap();
        let point = prepared(&point.unwrap()).as_point();
        let found = locate_point(line.clone(), point, SPHEROID)
            .unwrap()
            .unwrap();
        assert!((found - fraction).abs() < 1e-3);
        let head = substring(line.clone(), 0.0, fraction).unwrap().unwrap();
        let long = |shape| measure(shape, |wkb| length(wkb, SPHEROID));
        assert!((long(&head) / long(&line) - fraction).abs() < 1e-7);
    });
}

#[test]
fn the_outline_of_a_buffer_keeps_its_distance() {
    for_wheels(40, |rng, center, metres, polygon| {
        let reach = metres * if rng.bool() { 0.3 } else { -0.1 };
        let edges = prepared(&outline(&polygon));
        let area = buffer(polygon, reach, &BufferStyle::default()).unwrap();
        assert_eq!(gap(center, &prepared(&area)), 0.0);
        for vertex in area.shape.vertices() {
            let ratio = gap(vertex.xy(), &edges) / reach.abs();
            assert!(
                (0.98..1.01).contains(&ratio),
                "{ratio} at {center:?}, radius {metres}"
            );
        }
    });
    for metres in [f64::NAN, 1e7, 1e200] {
        assert!(buffer(parse("POINT(0 0)"), metres, &BufferStyle::default()).is_err());
    }
}

#[test]
fn an_intersection_is_what_both_shapes_hold() {
    for_wheels(100, |rng, center, metres, a| {
        let beside = travel(center, rng.f64(), metres * 0.8, Surface::Sphere);
        let b = wheel(rng, beside, metres);
        let common = intersection(a.clone(), b.clone()).unwrap();
        assert!(sphere_area(&common) > 0.0);
        let [a, b, common] = [a, b, common].map(|shape| prepared(&shape));
        for _ in 0..20 {
            let probe = travel(center, rng.f64(), metres * rng.f64(), Surface::Sphere);
            let holds = |shape| gap(probe, shape) == 0.0;
            assert_eq!(holds(&common), holds(&a) && holds(&b));
        }
    });
}

#[test]
fn a_tessellation_keeps_within_its_tolerance() {
    for_wheels(60, |_, _, metres, polygon| {
        let (line, tolerance) = (outline(&polygon), metres / 200.0);
        let straight = tessellate_arcs(line.clone(), tolerance).unwrap();
        let (line, vertices) = (prepared(&line), straight.shape.vertices());
        for [from, to] in vertices.array_windows() {
            assert!(gap(from.towards(*to, 0.4).xy(), &line) <= tolerance);
        }
    });
    let parallel = tessellate_straight_edges(parse("LINESTRING(-180 60,180 60)"), 1000.0).unwrap();
    let parallel = prepared(&parallel);
    assert!((-180..180).all(|x| gap(
        Xy {
            x: x.into(),
            y: 60.0
        },
        &parallel
    ) <= 1000.0));
    assert!(tessellate_arcs(parse("POLYGON((0 80,120 80,-120 80,0 80))"), 10.0).is_err());
}
