use bytes::Bytes;

use super::Location::{Boundary, Exterior, Interior};
use super::*;
use crate::algorithm::segment::Segment;
use crate::io::wkt;
use crate::testing::{Lattice, prepare};
use crate::{Coord, Geometry, Shape, Wkb};

fn xy(x: f64, y: f64) -> Xy {
    Xy { x, y }
}

#[test]
fn members_count_as_their_union() {
    let text = "GEOMETRYCOLLECTION(POLYGON((0 0,2 0,2 2,0 2,0 0)),POLYGON((2 0,2 2,4 2,4 0,2 0)),\
                MULTILINESTRING((1 1,1 5),(1 5,3 5)),POINT(9 9),POINT(3 5))";
    let shape = prepare(&wkt::parse(text).unwrap().0.shape);
    for (x, y, location) in [
        (2.0, 1.0, Interior),
        (2.0, 2.0, Boundary),
        (1.0, 1.0, Interior),
        (1.0, 2.0, Boundary),
        (1.0, 5.0, Interior),
        (3.0, 5.0, Boundary),
        (9.0, 9.0, Interior),
        (3.0, 3.0, Exterior),
        (f64::NAN, 1.0, Exterior),
    ] {
        assert_eq!(shape.locate(xy(x, y)), location, "{x} {y}");
    }
}

#[test]
fn wkb_and_the_index_change_no_location() {
    let mut lattice = Lattice::new(1);
    for _ in 0..300 {
        let shape = lattice.shape();
        let plain = prepare(&shape);
        let indexed = Prepared::from_wkb(Wkb::new(&Geometry::flat(shape).to_wkb())).unwrap();
        indexed.build_index();
        assert!(plain.paths().eq(indexed.paths()));
        for _ in 0..40 {
            let point = (lattice.xy() + lattice.xy()) / 2.0;
            assert_eq!(plain.locate(point), indexed.locate(point));
        }
    }
}

#[test]
fn odd_numbers_empty_a_point_and_refuse_a_line() {
    for odd in [f64::NAN, f64::INFINITY, -1e151] {
        let coords = vec![Coord::new(odd, 0.0), Coord::new(1.0, 1.0)];
        let points = prepare(&Shape::MultiPoint(
            coords.iter().copied().map(Some).collect(),
        ));
        assert_eq!(points.vertex_count(), 1 + usize::from(odd.is_finite()));
        assert_eq!(
            Prepared::from_point(xy(0.0, odd)).is_empty(),
            !odd.is_finite()
        );
        let error = Prepared::from_shape(&Shape::LineString(coords)).unwrap_err();
        assert!(error.to_string().contains("finite and within ±1e150"));
    }
}

#[test]
fn open_rings_close_and_still_paths_become_points() {
    let [a, b, c] = [xy(0.0, 0.0), xy(4.0, 0.0), xy(0.0, 4.0)];
    let path = |points: &[Xy]| points.iter().map(|&point| point.into()).collect();
    let shape = prepare(&Shape::Collection(vec![
        Shape::Polygon(vec![path(&[a, b, b, c]), path(&[a])]),
        Shape::Polygon(vec![path(&[b, b]), path(&[a, b, c, a])]),
        Shape::LineString(path(&[c])),
    ]));
    let expected: [(Role, &[Xy]); 3] = [
        (Role::Shell, &[a, b, c, a]),
        (Role::Point, &[b]),
        (Role::Point, &[c]),
    ];
    assert!(shape.paths().eq(expected));
}

#[test]
fn a_crossing_is_compared_exactly() {
    // They cross at (1/3, 1/3), which is above its nearest double.
    let diagonal = Segment::new(xy(0.0, 0.0), xy(1.0, 1.0));
    let crossing = Crossing::new(diagonal, Segment::new(xy(1.0, 0.0), xy(-1.0, 1.0)));
    let third = 1.0_f64 / 3.0;
    assert!(crossing.compare_x(third).is_gt() && crossing.compare_x(third.next_up()).is_lt());
    assert!(crossing.compare_y(third).is_gt() && crossing.compare_y(third.next_up()).is_lt());
    assert!(crossing.is_on(Segment::new(xy(0.0, 1.0), xy(1.0, -1.0))));
    assert!(!crossing.is_on(Segment::new(xy(0.0, 1.0), xy(1.0, (-1.0_f64).next_up()))));
}

/// Lines and polygons of one path, with as many vertices as can be tested in place and more.
fn simple_shape(lattice: &mut Lattice) -> Shape {
    let center = lattice.xy();
    match lattice.rng.u8(..8) {
        0..3 => Shape::LineString(lattice.line()),
        3..6 => Shape::MultiPolygon(vec![lattice.polygon()[..1].to_vec()]),
        kind => {
            let corners = [7, 63, 64, 65][lattice.rng.usize(..4)];
            let corner = |corner: u8| {
                let angle =
                    f64::from(corner % corners) / f64::from(corners) * std::f64::consts::TAU;
                Coord::from(
                    center + Xy::from(angle.sin_cos()) * f64::from(1 + corner % corners % 2),
                )
            };
            let path = (0..=corners).map(corner).collect::<Vec<_>>();
            match kind {
                6 => Shape::LineString(path[1..].to_vec()),
                _ => Shape::Polygon(vec![path]),
            }
        }
    }
}

#[test]
fn small_shapes_in_place_give_the_answers_of_their_copies() {
    use crate::{Predicate, closest_points, distance, is_within_distance};
    let (mut lattice, mut in_place) = (Lattice::with_size(2, 8), 0);
    for round in 0..1500 {
        let other = match round % 4 {
            0 => lattice.shape(),
            1 => Shape::Point(Some(((lattice.xy() + lattice.xy()) / 2.0).into())),
            _ => simple_shape(&mut lattice),
        };
        let mut shapes = [simple_shape(&mut lattice), other];
        shapes[round % 2].for_each_coord_mut(&mut |coord| coord.y = -(0.0 - coord.y));
        let plain = shapes.each_ref().map(prepare);
        let read = shapes.clone().map(|shape| {
            let bytes = Bytes::from(Geometry::flat(shape).to_wkb());
            let page = (round % 3 > 0).then(|| Page::new(bytes.clone()));
            Prepared::from_wkb_in(Wkb::new(&bytes), || page.as_ref()).unwrap()
        });
        in_place += usize::from(read[0].small().is_some());
        for (a, b) in [(0, 1), (1, 0)] {
            let (ours, theirs) = ((&read[a], &read[b]), (&plain[a], &plain[b]));
            for predicate in Predicate::ALL {
                let expected = predicate.evaluate(theirs.0, theirs.1);
                let found = predicate.evaluate(ours.0, ours.1);
                assert_eq!(found, expected, "{predicate:?} {a} {shapes:?}");
            }
            let expected = distance(theirs.0, theirs.1);
            assert_eq!(distance(ours.0, ours.1), expected, "{shapes:?}");
            if let Some((on_a, on_b)) = closest_points(ours.0, ours.1) {
                assert!((crate::point_distance(on_a, on_b) - expected.unwrap()).abs() < 1e-12);
            }
            let least = expected.unwrap_or(1.0);
            for limit in [least, least.next_down(), 0.0, f64::INFINITY, f64::NAN] {
                let within = expected.is_some_and(|distance| distance <= limit);
                assert_eq!(
                    is_within_distance(ours.0, ours.1, limit),
                    within,
                    "{shapes:?}"
                );
            }
        }
    }
    assert!(in_place > 1000, "{in_place}");
}

#[test]
fn a_small_value_with_odd_numbers_is_refused() {
    for (odd, at) in [
        (f64::NAN, 0),
        (f64::NAN, 2),
        (f64::INFINITY, 1),
        (-1e151, 2),
    ] {
        let mut line = vec![
            Coord::new(0.0, 0.0),
            Coord::new(1.0, 1.0),
            Coord::new(2.0, 0.0),
        ];
        line[at].y = odd;
        let bytes = Geometry::flat(Shape::LineString(line)).to_wkb();
        assert!(Prepared::from_wkb(Wkb::new(&bytes)).is_err());
    }
}
