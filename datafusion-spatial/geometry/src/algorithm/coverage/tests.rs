use super::*;
use crate::algorithm::measure::area;
use crate::algorithm::overlay::union_all;
use crate::algorithm::validity::is_valid;
use crate::testing::Lattice;
use crate::{GeometryType, Wkb};

fn total_area(values: &[Geometry]) -> f64 {
    let areas = values.iter().map(|own| area(Wkb::new(&own.to_wkb())));
    areas.map(Result::unwrap).sum()
}

fn assert_coverage(values: &[Geometry], round: u64) {
    assert!(values.iter().all(|own| is_valid(&own.shape)), "{round}");
    let faults = invalid_edges(values, 0.0).unwrap();
    assert_eq!(faults, vec![None; values.len()], "{round}");
}

#[test]
fn cleaning_gives_a_coverage_of_the_same_area_and_simplifying_keeps_it_one() {
    use OverlapGoesTo::{First, Largest, LongestBorder, Smallest};
    for round in 0..120 {
        let mut lattice = Lattice::with_size(round, [6, 40][round as usize % 2]);
        let polygons = (0..4).map(|_| lattice.shape_of(GeometryType::Polygon));
        let values = Vec::from_iter(polygons.map(Geometry::flat));
        let cleaning = Cleaning {
            gap_width: 0.0,
            snapping_distance: -1.0,
            overlap_goes_to: [First, Largest, LongestBorder, Smallest][round as usize / 2 % 4],
        };
        let cleaned = Vec::from_iter(clean(&values, cleaning).unwrap().into_iter().flatten());
        assert_coverage(&cleaned, round);
        let covered = total_area(&[union_all(&values).unwrap()]);
        assert!((total_area(&cleaned) - covered).abs() < 1e-6, "{round}");
        if total_area(&values) > covered + 1e-6 {
            let faults = invalid_edges(&values, 0.0).unwrap();
            assert!(faults.iter().any(Option::is_some), "{round}");
        }
        for with_boundary in [true, false] {
            let thinned = simplify(&cleaned, 4.0, with_boundary).unwrap();
            let thinned = Vec::from_iter(thinned.into_iter().flatten());
            assert_coverage(&thinned, round);
            assert!(with_boundary || (total_area(&thinned) - covered).abs() < 1e-6);
        }
    }
}
