use super::*;
use crate::testing::{Lattice, prepare};
use crate::{Coord, Predicate, Shape};

fn brute_force(a: &Prepared, b: &Prepared) -> Option<f64> {
    if Predicate::Intersects.evaluate(a, b) {
        return Some(0.0);
    }
    let mut distances = Vec::new();
    for (points, edges) in [(a, b), (b, a)] {
        for &point in points.paths().flat_map(|(_, path)| path) {
            for (_, path) in edges.paths() {
                for (&from, &to) in path.iter().zip(&path[usize::from(path.len() > 1)..]) {
                    distances.push(approach(point, Segment::new(from, to)).0);
                }
            }
        }
    }
    distances.into_iter().reduce(f64::min)
}

#[test]
fn searches_agree_with_brute_force_to_the_last_bit() {
    let mut lattice = Lattice::new(1);
    for round in 0..300 {
        let [a, b] = [0.0, 0.37 * f64::from(round % 5)].map(|shift| {
            let members = if round % 10 == 9 { 12 } else { 1 };
            let mut shape = Shape::Collection((0..members).map(|_| lattice.shape()).collect());
            shape.for_each_coord_mut(&mut |c| *c = Coord::new(c.x * 0.1 + shift, c.y * 0.3));
            prepare(&shape)
        });
        if round % 2 == 0 {
            a.build_index();
            b.build_index();
        }
        let expected = brute_force(&a, &b);
        for (a, b) in [(&a, &b), (&b, &a)] {
            assert_eq!(distance(a, b), expected);
            let least = expected.unwrap_or(1.0);
            for limit in [least, least.next_down(), 0.0, -1.0, f64::INFINITY, f64::NAN] {
                let within = expected.is_some_and(|distance| distance <= limit);
                assert_eq!(is_within_distance(a, b, limit), within);
            }
            if let Some((on_a, on_b)) = closest_points(a, b) {
                assert!((point_distance(on_a, on_b) - least).abs() < 1e-12);
                assert!(is_within_distance_of_point(a, on_a, 1e-12));
                assert!(is_within_distance_of_point(b, on_b, 1e-12));
            }
        }
    }
}

#[test]
fn distances_are_exact_at_any_scale() {
    for scale in [-1000, -500, 0, 490].map(|exponent| 2_f64.powi(exponent)) {
        let at = |x: f64, y: f64| Xy { x, y } * scale;
        let line = prepare(&Shape::LineString(vec![
            at(0.0, 0.0).into(),
            at(8.0, 6.0).into(),
        ]));
        for point in [at(1.0, 7.0), at(-3.0, -4.0), at(13.0, 6.0)] {
            assert_eq!(distance_to_point(&line, point), Some(5.0 * scale));
        }
        assert_eq!(distance_to_point(&line, at(f64::NAN, 0.0)), None);
    }
    let far = 2_f64.powi(1000);
    assert_eq!(
        point_distance(Xy { x: 3.0, y: 4.0 } * far, Xy::zero()),
        5.0 * far
    );
}

#[test]
fn a_path_is_as_long_as_its_edges_to_the_last_bit() {
    let mut rng = fastrand::Rng::with_seed(1);
    for vertices in (0..12).cycle().take(2000) {
        let scale = [1.0, 1e-170, 1e170][rng.usize(..3)];
        let mut ordinate = || [0.0, rng.f64() * scale][rng.usize(..2)];
        let path: Vec<_> = (0..vertices)
            .map(|_| Xy::from([ordinate(), ordinate()]))
            .collect();
        let edges = path.windows(2).map(|ends| point_distance(ends[0], ends[1]));
        assert_eq!(distance_along(path.iter().copied()), edges.sum::<f64>());
    }
}
