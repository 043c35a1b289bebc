use std::ops::ControlFlow::Continue;

use geo::Validation;

use super::*;
use crate::testing::Lattice;
use crate::{Geometry, Rect, Ring};

fn shape(wkt: &str) -> Shape {
    wkt.parse::<Geometry>().unwrap().shape
}

fn any_ring(lattice: &mut Lattice) -> Ring {
    let mut ring: Ring = (0..lattice.rng.usize(3..=5))
        .map(|_| lattice.xy().into())
        .collect();
    ring.push(ring[0]);
    ring
}

#[test]
fn names_each_fault() {
    let square = "(0 0,8 0,8 8,0 8,0 0)";
    for (wkt, reason) in [
        (
            "LINESTRING(0 0,0 0)".into(),
            "Too few points in geometry component[0 0]",
        ),
        (
            "POLYGON((0 0,1 1,1 0,0 1,0 0))".into(),
            "Self-intersection[0.5 0.5]",
        ),
        (
            "POLYGON((0 0,2 2,4 4,4 0,2 2,0 4,0 0))".into(),
            "Ring Self-intersection[2 2]",
        ),
        (
            format!("POLYGON({square},(8 2,9 4,8 6,7 4,8 2))"),
            "Self-intersection[8 2]",
        ),
        (
            format!("POLYGON({square},(8 2,9 4,9 2,8 2))"),
            "Hole lies outside shell[8 2]",
        ),
        (
            format!("POLYGON({square},(1 1,7 1,7 7,1 1),(5 2,6 2,6 3,5 2))"),
            "Holes are nested[5 2]",
        ),
        (
            format!("MULTIPOLYGON(({square}),((4 0,8 4,0 4,4 0)))"),
            "Nested shells[4 0]",
        ),
        (
            format!("POLYGON({square},(0 4,4 4,2 2,0 4),(4 4,8 4,6 2,4 4))"),
            "Interior is disconnected[8 4]",
        ),
    ] {
        let wkt: String = wkt;
        assert_eq!(
            find_flaw(&shape(&wkt)).unwrap().to_string(),
            reason,
            "{wkt}"
        );
    }
    let three_at_a_point = format!("POLYGON({square},(0 4,4 5,4 6,0 4),(0 4,4 3,4 2,0 4))");
    let island = format!("MULTIPOLYGON(({square},(1 1,7 1,7 7,1 1)),((4 1,7 4,4 4,4 1)))");
    assert!(is_valid(&shape(&three_at_a_point)) && is_valid(&shape(&island)));
    assert!(!is_valid(&Geometry::point(f64::INFINITY, 0.0).shape));
}

#[test]
fn lattice_shapes_are_valid() {
    let mut lattice = Lattice::new(1);
    for _ in 0..1500 {
        let shape = lattice.shape();
        assert_eq!(find_flaw(&shape), None, "{shape:?}");
    }
}

#[test]
fn reading_in_place_agrees() {
    let mut lattice = Lattice::with_size(2, 3);
    for _ in 0..5000 {
        let ring = any_ring(&mut lattice);
        let is_simple_ring = is_simple_ring(&distinct_positions(&ring));
        let polygon = Geometry::flat(Shape::Polygon(vec![ring]));
        let flaw = find_flaw(&polygon.shape);
        assert_eq!(find_flaw_in_wkb(Wkb::new(&polygon.to_wkb())).unwrap(), flaw);
        assert_eq!(is_simple_ring, flaw.is_none(), "{polygon:?}");
    }
}

#[test]
fn pairs_of_rings_agree_with_geo() {
    let mut lattice = Lattice::new(3);
    let mut valid = 0;
    for _ in 0..2000 {
        let rings = [(); 2].map(|()| lattice.polygon().remove(0));
        let [a, b] = rings
            .each_ref()
            .map(|ring| geo::LineString(distinct_positions(ring)));
        let apart = geo::MultiPolygon(
            [&a, &b]
                .map(|ring| geo::Polygon::new(ring.clone(), vec![]))
                .into(),
        );
        let ours = is_valid(&Shape::MultiPolygon(
            rings.clone().map(|ring| vec![ring]).into(),
        ));
        assert_eq!(ours, apart.is_valid(), "{rings:?}");
        valid += usize::from(ours);
        // `geo` misses some cases of a disconnected interior.
        let fault = find_flaw(&Shape::Polygon(rings.to_vec())).map(|flaw| flaw.fault);
        if fault != Some(Fault::DisconnectedInterior) {
            assert_eq!(
                fault.is_none(),
                geo::Polygon::new(a, vec![b]).is_valid(),
                "{rings:?}"
            );
        }
    }
    assert!(valid > 100);
}

#[test]
fn finds_the_pairs_that_a_double_loop_finds() {
    let mut lattice = Lattice::with_size(4, 60);
    for count in [0, 1, 9, 100, 256, 257, 700] {
        let mut small_box = |_| {
            let corner = lattice.xy();
            Rect::around([corner, corner + lattice.xy() / 10.0])
        };
        let boxes: Vec<_> = (0..count).map(&mut small_box).collect();
        let mut found = Vec::new();
        let _ = for_each_meeting_pair::<()>(&boxes, |i, j| {
            found.push((i, j));
            Continue(())
        });
        found.sort_unstable();
        let all = (0..count).flat_map(|i| (i + 1..count).map(move |j| (i, j)));
        let expected: Vec<_> = all
            .filter(|&(i, j)| boxes[i].intersects(&boxes[j]))
            .collect();
        assert_eq!(found, expected);
    }
}

#[test]
fn lines_may_meet_only_at_open_ends() {
    for (wkt, expected) in [
        ("LINESTRING(0 0,1 0,1 0,1 1,0 0)", true),
        ("LINESTRING(0 0,1 1,0 0)", false),
        ("LINESTRING(0 0,2 0,2 2,1 0)", false),
        ("MULTILINESTRING((0 0,1 0),(1 0,1 1),(1 0,2 0))", true),
        ("MULTILINESTRING((0 0,1 0,1 1,0 0),(0 0,-1 0))", false),
        ("MULTIPOINT(0 0,1 1,0 0)", false),
        ("GEOMETRYCOLLECTION(POINT(0 0),POINT(0 0))", true),
    ] {
        assert_eq!(is_simple(&shape(wkt)), Ok(expected), "{wkt}");
    }
}

#[test]
fn a_star_shaped_ring_never_meets_itself() {
    let (mut lattice, mut stars) = (Lattice::with_size(5, 8), 0);
    for _ in 0..10_000 {
        let ring = any_ring(&mut lattice);
        let positions = Vec::from_iter(ring.iter().map(|vertex| vertex.xy()));
        if positions.len() >= 4
            && positions.first() == positions.last()
            && simple::is_star_shaped(&positions)
        {
            assert_eq!(
                is_simple(&Shape::LineString(ring)),
                Ok(true),
                "{positions:?}"
            );
            stars += 1;
        }
    }
    assert!(stars > 100, "{stars}");
    let pentagram = [
        (0.0, 3.0),
        (8.0, 3.0),
        (1.0, -2.0),
        (4.0, 6.0),
        (7.0, -2.0),
        (0.0, 3.0),
    ];
    assert!(!simple::is_star_shaped(&pentagram.map(Xy::from)));
}
