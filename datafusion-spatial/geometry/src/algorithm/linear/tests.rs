use super::*;
use crate::Geometry;
use crate::testing::Lattice;

fn total_length(shape: &Shape) -> f64 {
    let mut total = 0.0;
    shape.for_each_path(&mut |_, path| total += length(path));
    total
}

#[test]
fn fractions_and_measures_name_the_same_places() {
    let mut lattice = Lattice::new(1);
    for _ in 0..1000 {
        let line = Geometry::flat(Shape::LineString(lattice.line()));
        let line = add_measure(line, 0.0, 1.0).unwrap();
        let [a, b] = [(); 2].map(|()| lattice.rng.f64());
        let (from, to) = (a.min(b), a.max(b));

        let point = interpolate_point(&line, from).unwrap().shape.vertices()[0];
        let located = locate_along(&line, from, 0.0).unwrap().shape.vertices()[0];
        assert!((point.m - from).abs() < 1e-12 && point_distance(point.xy(), located.xy()) < 1e-12);

        // A line may pass the same place twice, so the fraction itself can differ.
        let fraction = locate_point(&line.shape, Some(point.xy()))
            .unwrap()
            .unwrap();
        let again = interpolate_point(&line, fraction).unwrap().shape.vertices()[0];
        assert!(point_distance(point.xy(), again.xy()) < 1e-12);
        assert!((measure_at(&line, Some(point.xy())).unwrap().unwrap() - fraction).abs() < 1e-12);

        let expected = (to - from) * total_length(&line.shape);
        for piece in [
            substring(&line, from, to).unwrap().unwrap(),
            locate_between(&line, a, b).unwrap(),
        ] {
            assert!(
                (total_length(&piece.shape) - expected).abs() < 1e-12,
                "{line:?}"
            );
        }
    }
}
