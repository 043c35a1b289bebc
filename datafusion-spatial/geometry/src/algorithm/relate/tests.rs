use geo::Relate;

use super::*;
use crate::io::wkt;
use crate::testing::{Lattice, prepare};
use crate::{Coord, GeometryType, Predicate, Shape};

fn pairs(seed: u64, count: usize) -> impl Iterator<Item = (Shape, Shape)> {
    let mut lattice = Lattice::with_size(seed, 4);
    (0..count).map(move |_| (lattice.shape(), lattice.shape()))
}

/// The definitions of the Simple Features standard.
fn by_definition(predicate: Predicate, a: &Prepared, b: &Prepared) -> bool {
    let dimensions = (a.dimension(), b.dimension());
    let patterns = match predicate {
        Predicate::Intersects => "T******** *T******* ***T***** ****T****",
        Predicate::Disjoint => "FF*FF****",
        Predicate::Contains => "T*****FF*",
        Predicate::ContainsProperly => "T**FF*FF*",
        Predicate::Within => "T*F**F***",
        Predicate::Covers => "T*****FF* *T****FF* ***T**FF* ****T*FF*",
        Predicate::CoveredBy => "T*F**F*** *TF**F*** **FT*F*** **F*TF***",
        Predicate::Touches => "FT******* F**T***** F***T****",
        Predicate::Crosses if dimensions == (1, 1) => "0********",
        Predicate::Crosses if dimensions.0 < dimensions.1 => "T*T******",
        Predicate::Crosses if dimensions.0 > dimensions.1 => "T*****T**",
        Predicate::Overlaps if dimensions == (1, 1) => "1*T***T**",
        Predicate::Overlaps if dimensions.0 == dimensions.1 => "T*T***T**",
        Predicate::Crosses | Predicate::Overlaps => "",
        Predicate::Equals => "**F**FFF*",
    };
    let matrix = relate(a, b);
    (patterns.split_whitespace()).any(|text| text.parse::<Pattern>().unwrap().matches(&matrix))
}

#[test]
fn known_matrices() {
    let square = "POLYGON((0 0,4 0,4 4,0 4,0 0))";
    let halves = "GEOMETRYCOLLECTION(POLYGON((0 0,4 0,4 4,0 0)),POLYGON((0 0,0 4,4 4,0 0)))";
    // Four bars around a gap, whose corners are vertices of none of them.
    let frame = "GEOMETRYCOLLECTION(POLYGON((-2 -1,6 -1,6 1,-2 1,-2 -1)),\
                 POLYGON((-2 3,6 3,6 5,-2 5,-2 3)),POLYGON((-1 -2,1 -2,1 6,-1 6,-1 -2)),\
                 POLYGON((3 -2,5 -2,5 6,3 6,3 -2)))";
    for (a, b, expected) in [
        ("POINT EMPTY", "POLYGON EMPTY", "FFFFFFFF2"),
        ("LINESTRING(0 0,1 1)", "POINT EMPTY", "FF1FF0FF2"),
        ("LINESTRING(1 1,1 1)", square, "0FFFFF212"),
        ("LINESTRING(0 0,4 0,4 4,0 4,0 0)", square, "F1FFFF2F2"),
        (halves, square, "2FFF1FFF2"),
        (halves, "LINESTRING(1 1,2 2)", "102FF1FF2"),
        (frame, square, "2121F12F2"),
        // The shared piece is crossed at (1/3, 1/3).
        (
            "LINESTRING(0 0,1 1)",
            "LINESTRING(0 0,1 1,1 0,-1 1)",
            "1FF00F102",
        ),
    ] {
        let [first, second] = [a, b].map(|text| prepare(&wkt::parse(text).unwrap().0.shape));
        assert_eq!(relate(&first, &second).to_string(), expected, "{a} {b}");
    }
}

#[test]
fn predicates_agree_with_the_matrix() {
    for (first, second) in pairs(1, 600) {
        let (a, b) = (prepare(&first), prepare(&second));
        for predicate in Predicate::ALL {
            for (a, b) in [(&a, &b), (&a, &a)] {
                let expected = by_definition(predicate, a, b);
                assert_eq!(
                    predicate.evaluate(a, b),
                    expected,
                    "{predicate:?} {first:?} {second:?}"
                );
            }
        }
    }
}

#[test]
fn order_index_and_scale_change_nothing() {
    for (round, (mut first, mut second)) in pairs(2, 400).enumerate() {
        let (a, b) = (prepare(&first), prepare(&second));
        let matrix = relate(&a, &b);
        assert_eq!(relate(&b, &a), matrix.transposed(), "{first:?} {second:?}");
        a.build_index();
        b.build_index();
        assert_eq!(relate(&a, &b), matrix, "{first:?} {second:?}");

        let scale = 2_f64.powi([-1000, -520, 0, 490][round % 4]);
        let mut turn = |c: &mut Coord| *c = Coord::new((2.0 - c.y) * scale, (c.x + c.y) * scale);
        first.for_each_coord_mut(&mut turn);
        second.for_each_coord_mut(&mut turn);
        assert_eq!(
            relate(&prepare(&first), &prepare(&second)),
            matrix,
            "{first:?} {second:?}"
        );
    }
}

#[test]
fn agrees_with_geo() {
    // `geo` rounds the points where lines cross themselves, so each line here is one segment.
    let mut lattice = Lattice::with_size(3, 4);
    let mut next = || {
        let line = |path: &[Coord]| path.iter().map(|c| c.xy()).collect::<geo::LineString>();
        let (shape, twin): (_, geo::Geometry) = match lattice.rng.u8(..4) {
            0 => {
                let points = [lattice.xy(), lattice.xy()];
                let shape = Shape::MultiPoint(points.map(|xy| Some(xy.into())).into());
                (shape, geo::MultiPoint::from(points.to_vec()).into())
            }
            1 => {
                let mut path = lattice.line();
                path.dedup();
                (
                    Shape::LineString(path[..2].to_vec()),
                    line(&path[..2]).into(),
                )
            }
            _ => {
                let shape = lattice.shape_of(GeometryType::MultiPolygon);
                let mut polygons: Vec<geo::Polygon> = Vec::new();
                shape.for_each_path(&mut |role, ring| match polygons.last_mut() {
                    Some(last) if role == crate::Role::Hole => last.interiors_push(line(ring)),
                    _ => polygons.push(geo::Polygon::new(line(ring), Vec::new())),
                });
                (shape, geo::MultiPolygon(polygons).into())
            }
        };
        (prepare(&shape), twin)
    };
    for _ in 0..400 {
        let ((a, geo_a), (b, geo_b)) = (next(), next());
        let matrix = relate(&a, &b).to_string();
        assert!(
            geo_a.relate(&geo_b).matches(&matrix).unwrap(),
            "{matrix} {geo_a:?} {geo_b:?}"
        );
    }
}

#[test]
fn invalid_polygons_still_intersect_where_their_rings_do() {
    let mut lattice = Lattice::with_size(4, 3);
    for _ in 0..400 {
        let mut ring = || {
            (0..lattice.rng.usize(1..9))
                .map(|_| lattice.xy().into())
                .collect()
        };
        let polygons: Vec<Vec<Vec<_>>> = vec![vec![ring(), ring()], vec![ring()]];
        let outline = prepare(&Shape::LineString(polygons[0][0].clone()));
        let tangle = prepare(&Shape::MultiPolygon(polygons));
        assert!(by_definition(Predicate::Intersects, &tangle, &outline));
        assert!(Predicate::Equals.evaluate(&tangle, &tangle));
    }
}

#[test]
fn long_shared_borders_and_many_islands() {
    let len = 4000;
    let side = |far: f64, step: usize| {
        // A comb, with `step` vertices on each edge.
        let at = |i: usize| {
            let rise = (i % (2 * step)).min(2 * step - i % (2 * step)) as f64 / step as f64;
            Coord::new(i as f64 / step as f64, rise)
        };
        let mut ring: Vec<_> = (0..=len * step).map(at).collect();
        ring.extend([Coord::new(len as f64, far), Coord::new(0.0, far), ring[0]]);
        prepare(&Shape::Polygon(vec![ring]))
    };
    let north = side(9.0, 1);
    for step in [1, 2] {
        assert_eq!(relate(&north, &side(-9.0, step)).to_string(), "FF2F11212");
    }
    let island = |i: u8| {
        let corners = [(1.0, 3.0), (2.0, 3.0), (1.0, 4.0), (1.0, 3.0)];
        vec![
            corners
                .map(|(x, y)| Coord::new(x + 2.0 * f64::from(i), y))
                .into(),
        ]
    };
    let islands = prepare(&Shape::MultiPolygon((0..200).map(island).collect()));
    assert_eq!(relate(&north, &islands).to_string(), "212FF1FF2");
}

#[test]
fn many_lines_through_one_point() {
    let fan = |slopes: std::ops::Range<i32>| {
        let line = |y: f64| vec![Coord::new(-1.0, -y), Coord::new(1.0, y)];
        prepare(&Shape::MultiLineString(
            slopes.map(f64::from).map(line).collect(),
        ))
    };
    assert_eq!(relate(&fan(0..40), &fan(40..80)).to_string(), "0F1FF0102");
}

#[test]
fn matrices_and_patterns_are_checked() {
    let matrix: Matrix = "1f20011F2".parse().unwrap();
    assert_eq!(matrix.to_string(), "1F20011F2");
    let matches = |text: &str| {
        text.parse::<Pattern>()
            .map(|pattern| pattern.matches(&matrix))
    };
    assert_eq!(matches("tF2*0****"), Ok(true));
    assert_eq!(matches("*T*******"), Ok(false));
    assert!(matches("T*").unwrap_err().to_string().contains("has 2"));
    assert!(
        matches("T*******é")
            .unwrap_err()
            .to_string()
            .contains("'é'")
    );
    assert!("T********".parse::<Matrix>().is_err());
}
