use fastrand::Rng;
use geographiclib_rs::DirectGeodesic;

use super::sphere::edge::{Edge, TOUCHING, encloses};
use super::sphere::locate::LANDMARK;
use super::sphere::vector::Vector;
use super::*;
use crate::{Coord, Geometry, Location, Shape, Wkb, Xy};

const SURFACES: [Surface; 2] = [Surface::Spheroid, Surface::Sphere];
const FRAME: &str = "POLYGON((0 0,10 0,10 10,0 10,0 0),(4 4,6 4,6 6,4 6,4 4))";
const ARCTIC: &str = "POLYGON((0 80,120 80,-120 80,0 80))";

pub(super) fn parse(wkt: &str) -> Geometry {
    wkt.parse().unwrap()
}

fn prepare(wkt: &str) -> PreparedGeography {
    PreparedGeography::from_wkb(Wkb::new(&parse(wkt).to_wkb())).unwrap()
}

/// Often on or near a pole, the antimeridian, the landmark or its antipode.
pub(super) fn random_point(rng: &mut Rng) -> Xy {
    let (x, y) = (rng.f64() * 360.0 - 180.0, rng.f64() * 180.0 - 90.0);
    match rng.u8(..10) {
        0 => Xy {
            x,
            y: 90_f64.copysign(y),
        },
        1 => Xy {
            x,
            y: (90.0 - rng.f64().powi(4)).copysign(y),
        },
        2 => Xy {
            x: 180_f64.copysign(x),
            y,
        },
        3 => (LANDMARK * x.signum()).to_degrees(),
        _ => Xy { x, y },
    }
}

fn random_metres(rng: &mut Rng) -> f64 {
    10_f64.powf(rng.f64() * 6.9)
}

pub(super) fn travel(from: Xy, turns: f64, metres: f64, surface: Surface) -> Xy {
    let (y, x) = surface
        .geodesic()
        .direct(from.y, from.x, turns * 360.0, metres);
    Xy { x, y }
}

fn scatter(rng: &mut Rng, center: Xy, metres: f64) -> Xy {
    travel(center, rng.f64(), metres * rng.f64(), Surface::Sphere)
}

/// Points, a line or a polygon in the form of a star, which runs either way.
fn random_shape(rng: &mut Rng, center: Xy, metres: f64) -> PreparedGeography {
    let (count, direction) = (rng.u8(4..30), if rng.bool() { 1.0 } else { -1.0 });
    let star: Vec<Coord> = (0..count)
        .map(|i| {
            let turns = direction * f64::from(i) / f64::from(count);
            travel(
                center,
                turns,
                metres * (0.2 + 0.8 * rng.f64()),
                Surface::Sphere,
            )
            .into()
        })
        .collect();
    let shape = match rng.u8(..4) {
        0 => Shape::MultiPoint(star.into_iter().map(Some).collect()),
        1 => Shape::LineString(star),
        _ => Shape::Polygon(vec![star]),
    };
    PreparedGeography::from_shape(&shape).unwrap()
}

fn edges(shape: &PreparedGeography) -> &[Edge] {
    &shape.body().unwrap().edges
}

fn is_inside_by_area(shape: &PreparedGeography, point: Vector) -> bool {
    shape.body().unwrap().has_area && encloses(edges(shape), point)
}

#[test]
fn wraps_as_postgis_does() {
    let mut stray =
        parse("MULTIPOINT(190 10,-190 80,360 -90.0009765625,-180 -90,-360 1,-180.00000000001 90)");
    assert!(!is_in_range(Wkb::new(&stray.to_wkb())).unwrap());
    wrap_coordinates(&mut stray.shape).unwrap();
    assert_eq!(
        stray,
        parse("MULTIPOINT(-170 10,170 80,0 -89.9990234375,-180 -90,0 1,-180 90)")
    );
    assert!(is_in_range(Wkb::new(&stray.to_wkb())).unwrap());
}

#[test]
fn what_cannot_be_degrees_is_refused() {
    for wkt in [
        "POINT(988000 215000)",
        "POINT(40 -120)",
        "POINT Z (361 0 0)",
        "MULTIPOINT(0 91)",
        "LINESTRING(0 0,0 91)",
    ] {
        let mut geometry = parse(wkt);
        let bytes = geometry.to_wkb();
        assert!(
            PreparedGeography::from_wkb(Wkb::new(&bytes)).is_err(),
            "{wkt}"
        );
        assert!(bounds(Wkb::new(&bytes)).is_err(), "{wkt}");
        assert!(wrap_coordinates(&mut geometry.shape).is_err(), "{wkt}");
    }
}

#[test]
fn measures_match_postgis() {
    let area_of = |wkt, surface| area(Wkb::new(&parse(wkt).to_wkb()), surface).unwrap();
    let between = |a, b| distance(&prepare(a), &prepare(b), Surface::Spheroid).unwrap();
    for (got, want) in [
        (area_of(ARCTIC, Surface::Spheroid), 1634782820860.7188),
        // From the spherical excess. PostGIS is 0.7% off on the sphere here.
        (area_of(ARCTIC, Surface::Sphere), 1_620_543_653_122.0),
        (area_of(FRAME, Surface::Spheroid), 1178820799873.0015),
        (between(FRAME, "POINT(5 5.5)"), 55393.04942975),
        (
            between("LINESTRING(170 60,-170 60)", "LINESTRING(180 61,175 70)"),
            69266.88448518,
        ),
        (between(ARCTIC, "POINT(0 90)"), 0.0),
    ] {
        assert!((got - want).abs() <= want * 1e-9, "{got} is not {want}");
    }
}

#[test]
fn locates_points_at_seams_and_poles() {
    use Location::{Boundary, Exterior, Interior};
    let across = "POLYGON((170 -5,170 5,-170 5,-170 -5,170 -5))";
    let antarctica = "POLYGON((-180 -90,-180 -70,-60 -70,60 -70,180 -70,180 -90,-180 -90))";
    for (wkt, x, y, want) in [
        (FRAME, 5.0, 5.0, Exterior),
        (FRAME, 4.0, 5.0, Boundary),
        (FRAME, 10.0, 10.0, Boundary),
        (FRAME, 3.0, 0.0, Boundary),
        (FRAME, 5.0, 10.03, Interior),
        (FRAME, -178.0, -2.0, Exterior),
        (FRAME, f64::NAN, 2.0, Exterior),
        (across, -180.0, 0.0, Interior),
        (across, 0.0, 0.0, Exterior),
        (ARCTIC, 33.0, 90.0, Interior),
        (antarctica, 10.0, -85.0, Interior),
        (antarctica, 10.0, 85.0, Exterior),
        ("LINESTRING(0 80,180 80)", 45.0, 90.0, Interior),
        ("LINESTRING(0 80,180 80)", -180.0, 80.0, Boundary),
        ("POINT(180 3)", -180.0, 3.0, Interior),
    ] {
        assert_eq!(prepare(wkt).locate(Xy { x, y }), want, "{wkt} {x} {y}");
    }
}

#[test]
fn covering_minds_holes_and_boundaries() {
    let halves =
        "GEOMETRYCOLLECTION(POLYGON((0 0,5 0,5 9,0 9,0 0)),POLYGON((5 0,9 0,9 9,5 9,5 0)))";
    let around_hole = "POLYGON((3 3,7 3,7 7,3 7,3 3))";
    for (a, b, want) in [
        (FRAME, FRAME, (true, true)),
        (FRAME, "POLYGON((4 4,6 4,6 6,4 6,4 4))", (false, false)),
        (FRAME, around_hole, (false, false)),
        (halves, around_hole, (true, true)),
        (FRAME, "LINESTRING(1 0,9 0)", (true, false)),
        (FRAME, "LINESTRING(1 5,9 5)", (false, false)),
        (FRAME, "MULTIPOINT(0 0,1 1)", (true, true)),
        (FRAME, "POINT EMPTY", (false, false)),
        (
            "LINESTRING(7 0,7 5,7 9)",
            "LINESTRING(7 1,7 8)",
            (true, true),
        ),
        (
            "MULTILINESTRING((7 0,7 2),(7 3,7 9))",
            "LINESTRING(7 1,7 8)",
            (false, false),
        ),
        ("POINT(1 1)", "MULTIPOINT(1 1,1 1)", (true, true)),
    ] {
        let shapes = (prepare(a), prepare(b));
        assert_eq!(
            (covers(&shapes.0, &shapes.1), contains(&shapes.0, &shapes.1)),
            want,
            "{a} {b}"
        );
    }
}

#[test]
fn refuses_edges_without_a_course() {
    let cause = |x| {
        let line = Shape::LineString(vec![Coord::new(0.0, 0.0), Coord::new(x, 0.0)]);
        PreparedGeography::from_shape(&line)
            .unwrap_err()
            .to_string()
    };
    assert!(cause(180.0).contains("antipodal"));
    assert!(cause(f64::NAN).contains("finite"));
    let nowhere = Xy {
        x: f64::INFINITY,
        y: 0.0,
    };
    assert!(PreparedGeography::from_point(nowhere).is_empty());
    assert!(!are_points_within_distance(
        nowhere,
        Xy::zero(),
        f64::INFINITY,
        Surface::Spheroid
    ));
}

#[test]
fn quick_bounds_agree_with_the_geodesic() {
    let mut rng = Rng::with_seed(1);
    for surface in SURFACES.repeat(2_500) {
        let (a, reach) = (random_point(&mut rng), 2.5 * random_metres(&mut rng));
        let b = scatter(&mut rng, a, reach);
        let length = point_distance(a, b, surface).unwrap();
        let error = length * 10_f64.powf(-9.0 * rng.f64());
        for metres in [
            length,
            length.next_down(),
            length - error,
            length + error,
            0.0,
            -1.0,
            f64::NAN,
            f64::INFINITY,
        ] {
            assert_eq!(
                are_points_within_distance(b, a, metres, surface),
                length <= metres,
                "{a:?} {b:?} {metres}"
            );
        }
    }
}

#[test]
fn the_index_agrees_with_trying_every_edge() {
    let mut rng = Rng::with_seed(2);
    for surface in SURFACES.repeat(150) {
        let (center, size) = (random_point(&mut rng), random_metres(&mut rng));
        let (nearby, other_size) = (
            scatter(&mut rng, center, 2.0 * size),
            size * (0.05 + rng.f64()),
        );
        let (a, b) = (
            random_shape(&mut rng, center, size),
            random_shape(&mut rng, nearby, other_size),
        );
        for point in [center, nearby] {
            assert_eq!(
                a.locate(point) == Location::Interior,
                is_inside_by_area(&a, Vector::from_degrees(point))
            );
        }

        let gaps = edges(&a)
            .iter()
            .flat_map(|own| edges(&b).iter().map(|other| own.gap_to(other).chord));
        let apart = gaps.fold(f64::INFINITY, f64::min);
        let is_nested = is_inside_by_area(&a, edges(&b)[0].from);
        let overlaps = [(&a, &b), (&b, &a)].iter().any(|(area, other)| {
            edges(other)
                .iter()
                .any(|edge| is_inside_by_area(area, edge.from))
        });
        let want = if overlaps { 0.0 } else { apart };
        let (from, to) = closest_points(&a, &b).unwrap();
        assert!(
            (Vector::from_degrees(from).chord_to(Vector::from_degrees(to)) - want).abs() < TOUCHING
        );
        assert_eq!(intersects(&a, &b), want == 0.0);
        assert!(contains(&a, &a));
        if !edges(&b)[0].is_point() {
            assert_eq!(covers(&a, &b), is_nested && apart > 0.0);
        }

        let length = distance(&a, &b, surface).unwrap();
        assert_eq!(distance(&b, &a, surface), Some(length));
        for metres in [
            length,
            length.next_down(),
            length * 0.995,
            length * 1.005,
            size * rng.f64(),
        ] {
            assert_eq!(
                is_within_distance(&a, &b, metres, surface),
                length <= metres
            );
            assert_eq!(
                is_within_distance(&b, &a, metres, surface),
                length <= metres
            );
        }
    }
}

#[test]
fn bounds_hold_arcs_insides_and_surroundings() {
    let holds = |bounds: Bounds, point| bounds.rects().any(|rect| rect.covers_point(point));
    let mut rng = Rng::with_seed(3);
    for surface in SURFACES.repeat(80) {
        let (center, size, metres) = (
            random_point(&mut rng),
            random_metres(&mut rng),
            random_metres(&mut rng),
        );
        let shape = random_shape(&mut rng, center, size);
        let bounds = shape.bounds();
        assert!(shape.locate(center) == Location::Exterior || holds(bounds, center));
        for edge in edges(&shape) {
            for step in 0..=16 {
                let point = edge
                    .point_at(edge.angle_to(edge.to) * f64::from(step) / 16.0)
                    .to_degrees();
                let away = travel(point, rng.f64(), metres, surface);
                assert!(holds(bounds, point), "{bounds:?} {point:?}");
                assert!(holds(bounds.widened(metres), away));
                assert!(holds(Bounds::around_point(point, metres), away));
            }
        }
    }
}

#[test]
fn bounds_are_tight_and_split_at_the_antimeridian() {
    let rounded = |wkt| -> Vec<_> {
        let rects = bounds(Wkb::new(&parse(wkt).to_wkb())).unwrap().rects();
        rects
            .map(|rect| [rect.min.x, rect.min.y, rect.max.x, rect.max.y].map(f64::round))
            .collect()
    };
    assert_eq!(
        rounded("LINESTRING(-45 45,45 45)"),
        [[-45.0, 45.0, 45.0, 55.0]]
    );
    assert_eq!(
        rounded("LINESTRING(170 0,-170 5)"),
        [[-180.0, 0.0, -170.0, 5.0], [170.0, 0.0, 180.0, 5.0]]
    );
    assert_eq!(rounded(ARCTIC), [[-180.0, 80.0, 180.0, 90.0]]);
    assert_eq!(rounded("POINT(180 0)").len(), 2);
    assert!(rounded("POINT EMPTY").is_empty());
}
