use super::*;
use crate::geography::Surface;
use crate::testing::Lattice;
use crate::{Coord, Dims, Geometry, Shape, Wkb};

const METRICS: [Metric; 3] = [
    Metric::Plane,
    Metric::Globe(Surface::Spheroid),
    Metric::Globe(Surface::Sphere),
];

fn site(metric: Metric, shape: &Shape) -> Site {
    let bytes = Geometry::new(Dims::XY, shape.clone()).to_wkb();
    metric.read(Wkb::new(&bytes)).unwrap()
}

fn point(x: f64, y: f64) -> Shape {
    Shape::Point(Some(Coord::new(x, y)))
}

/// Ties go to the higher row, so that the order of the input cannot pass for the right one.
fn ties(a: u32, b: u32) -> Ordering {
    b.cmp(&a)
}

/// Site `n` has the rows from `3 * n`: one, two or three of them.
fn rows(sites: usize) -> Vec<(u32, u32)> {
    let rows_of = |site: u32| (0..=site % 3).rev().map(move |row| (site, 3 * site + row));
    (0..sites as u32).flat_map(rows_of).collect()
}

fn index(metric: Metric, shapes: &[Shape], with_tree: bool) -> NearestIndex {
    let sites = shapes.iter().map(|shape| site(metric, shape)).collect();
    NearestIndex::new(metric, sites, &rows(shapes.len()), with_tree.into())
}

fn assert_same_as_sorting(metric: Metric, shapes: &[Shape], queries: &[Shape]) {
    let indexes = [true, false].map(|with_tree| index(metric, shapes, with_tree));
    let mut search = Search::default();
    for query in queries.iter().map(|query| site(metric, query)) {
        let measure = |&(position, row): &(u32, u32)| {
            let distance = metric.distance(&query, &indexes[0].sites[position as usize])?;
            Some(Neighbour { distance, row })
        };
        let mut all: Vec<_> = rows(shapes.len()).iter().filter_map(measure).collect();
        all.sort_by(|a, b| a.distance.total_cmp(&b.distance).then(ties(a.row, b.row)));
        let seventh = all.get(6).map_or(0.0, |neighbour| neighbour.distance);
        for (index, count, reach) in [
            (0, 0, f64::INFINITY),
            (0, 1, f64::INFINITY),
            (0, 5, f64::INFINITY),
            (0, 20, seventh),
            (0, usize::MAX, f64::INFINITY),
            (1, 5, f64::INFINITY),
        ] {
            let within = all.iter().filter(|neighbour| neighbour.distance <= reach);
            let expected: Vec<_> = within.take(count).copied().collect();
            let found = indexes[index].nearest(&query, count, reach, &ties, &mut search);
            assert_eq!(found, expected, "{metric:?} {query:?} {count} {reach}");
        }
    }
}

#[test]
fn shapes_of_every_type() {
    for (seed, len) in (0..).zip([0, 1, 8, 9, 70]) {
        let mut lattice = Lattice::with_size(seed, 30);
        let shapes: Vec<_> = (0..len + 8).map(|_| lattice.shape()).collect();
        for metric in METRICS {
            assert_same_as_sorting(metric, &shapes[8..], &shapes[..8]);
        }
    }
}

#[test]
fn points_with_many_ties_at_any_scale() {
    let mut rng = fastrand::Rng::with_seed(1);
    for scale in [1.0, 0.1, 1e-162, 1e-320, 1e153, 1.5e307] {
        let mut ordinate = || f64::from(rng.i8(-10..=10)) * scale;
        let points: Vec<_> = (0..330).map(|_| point(ordinate(), ordinate())).collect();
        assert_same_as_sorting(Metric::Plane, &points[30..], &points[..30]);
    }
}

#[test]
fn points_around_the_poles_and_the_antimeridian() {
    let mut rng = fastrand::Rng::with_seed(2);
    let mut place = |_| {
        let (x, y) = (f64::from(rng.i8(-12..=12)), f64::from(rng.i8(-12..=12)));
        match rng.u8(..3) {
            0 => point(x * 15.0, y * 7.5),
            1 => point(180.0 + x / 100.0, y / 100.0),
            _ => point(x * 15.0, 90.0 - y.abs() / 100.0),
        }
    };
    let points: Vec<_> = (0..230).map(&mut place).collect();
    for metric in &METRICS[1..] {
        assert_same_as_sorting(*metric, &points[30..], &points[..30]);
    }
}

#[test]
fn few_sites_are_measured() {
    let mut rng = fastrand::Rng::with_seed(3);
    let mut place = |_| point(rng.f64() * 40.0, rng.f64() * 40.0);
    let points: Vec<_> = (0..3100).map(&mut place).collect();
    for metric in METRICS {
        let (index, mut search) = (index(metric, &points[100..], true), Search::default());
        for query in &points[..100] {
            index.nearest(&site(metric, query), 5, f64::INFINITY, &ties, &mut search);
        }
        assert!(search.measured < 500, "{}", search.measured);
    }
}

#[test]
fn few_sites_are_measured_among_overlapping_polygons() {
    let mut rng = fastrand::Rng::with_seed(4);
    let mut square = |_| {
        let (x, y) = (rng.f64() * 2.0, rng.f64() * 2.0);
        Shape::Polygon(vec![crate::Rect::new(x, y, x + 1.0, y + 1.0).to_ring()])
    };
    let squares: Vec<_> = (0..1020).map(&mut square).collect();
    for metric in [Metric::Plane, Metric::Globe(Surface::Sphere)] {
        assert_same_as_sorting(metric, &squares[20..120], &squares[..5]);
        let (index, mut search) = (index(metric, &squares[20..], true), Search::default());
        for query in &squares[..20] {
            index.nearest(&site(metric, query), 3, f64::INFINITY, &ties, &mut search);
        }
        assert!(search.measured < 20 * 100, "{}", search.measured);
    }
}

#[test]
fn long_lines_whose_boxes_all_overlap() {
    let line = |x: f64| Shape::LineString(vec![Coord::new(x, 0.0), Coord::new(x + 50.0, 50.0)]);
    let lines: Vec<_> = (0..150).map(|step| line(f64::from(step) / 2.0)).collect();
    let across = Shape::LineString(vec![Coord::new(60.0, 25.0), Coord::new(61.0, 25.0)]);
    let queries = [
        point(50.0, 25.0),
        point(50.1, 25.0),
        point(40.0, 49.0),
        across,
    ];
    assert_same_as_sorting(Metric::Plane, &lines, &queries);
}
