use super::*;
use crate::segment::orientation;
use crate::testing::{Lattice, prepare};
use crate::{Geometry, Predicate, Shape, Wkb};

fn shapes(seed: u64, count: usize) -> impl Iterator<Item = (Shape, Vec<u8>)> {
    let mut lattice = Lattice::new(seed);
    let shapes = (0..count).map(move |_| lattice.shape());
    shapes
        .filter(|shape| !shape.is_empty())
        .map(|shape| (shape.clone(), Geometry::flat(shape).to_wkb()))
}

#[test]
fn the_convex_hull_covers_the_shape_and_turns_only_at_its_vertices() {
    for (shape, bytes) in shapes(1, 400) {
        let hull = convex_hull(Wkb::new(&bytes)).unwrap().shape;
        assert!(Predicate::Covers.evaluate(&prepare(&hull), &prepare(&shape)));
        let (corners, vertices) = (hull.vertices(), shape.vertices());
        assert!(corners.iter().all(|corner| vertices.contains(corner)));
        for [a, b, c] in corners.array_windows() {
            assert!(orientation(a.xy(), b.xy(), c.xy()).is_lt(), "{hull:?}");
        }
    }
}
