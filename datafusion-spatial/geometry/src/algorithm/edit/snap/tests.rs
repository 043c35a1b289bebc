use fastrand::Rng;

use super::*;

/// The same rules for an open line, by looking at every vertex and edge.
fn snap_plainly(mut line: Vec<Coord>, targets: &[Coord], tolerance: f64) -> Vec<Coord> {
    let first_least = |distances: Vec<f64>| {
        let near = (0..distances.len()).filter(|&index| distances[index] < tolerance);
        near.min_by(|&a, &b| distances[a].total_cmp(&distances[b]))
    };
    let reach = |point: Coord, edge: &[Coord]| {
        approach(point.xy(), Segment::new(edge[0].xy(), edge[1].xy()))
    };
    for &target in targets {
        let distances = line
            .iter()
            .map(|vertex| point_distance(vertex.xy(), target.xy()));
        if let Some(index) = first_least(distances.collect()) {
            line[index] = target;
        }
    }
    for &target in targets {
        let distances = line.windows(2).map(|edge| reach(target, edge).0);
        let Some(edge) = first_least(distances.collect()).filter(|_| !line.contains(&target))
        else {
            continue;
        };
        let foot = reach(target, &line[edge..]).1;
        let Some(corner) = (edge..edge + 2).find(|&index| line[index].xy() == foot) else {
            line.insert(edge + 1, target);
            continue;
        };
        let displaced = std::mem::replace(&mut line[corner], target);
        let gap = |edge: &usize| reach(displaced, &line[*edge..]).0;
        let beside = corner.saturating_sub(1)..=corner.min(line.len() - 2);
        let nearer = beside.min_by(|a, b| gap(a).total_cmp(&gap(b))).unwrap();
        line.insert(nearer + 1, displaced);
    }
    line
}

#[test]
fn the_indexes_agree_with_looking_at_everything() {
    let mut rng = Rng::with_seed(5);
    let mut lengthened = 0;
    for round in 0..450 {
        let tolerance = if round < 300 { 1.0 } else { 0.01 };
        let mut coords = |count| -> Vec<Coord> {
            (0..count)
                .map(|_| Coord::new(rng.f64() * 10.0, rng.f64() * 10.0))
                .collect()
        };
        let (line, targets) = (coords(2 + round % 12), coords(40));
        let reference = Geometry::flat(Shape::LineString(targets.clone()));
        let snapped = snap(
            Geometry::flat(Shape::LineString(line.clone())),
            &reference,
            tolerance,
        );
        let expected = snap_plainly(line.clone(), &targets, tolerance);
        lengthened += usize::from(expected.len() > line.len());
        assert_eq!(snapped.unwrap().shape, Shape::LineString(expected));
    }
    assert!(lengthened > 200);
}

#[test]
fn a_ring_stays_closed_when_its_start_moves() {
    let ring = "POLYGON((0 0,9 0,9 9,0 0))".parse().unwrap();
    let reference = "MULTIPOINT(-0.2 -0.1,0.1 0.05,5 5.1)".parse().unwrap();
    let Shape::Polygon(rings) = snap(ring, &reference, 0.5).unwrap().shape else {
        panic!("the type changed");
    };
    assert_eq!(rings[0].len(), 6);
    assert_eq!([rings[0][0], rings[0][5]], [Coord::new(-0.2, -0.1); 2]);
}
