use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use fastrand::Rng;

use super::grid::frame::{Frame, MIN_SHIFT};
use super::*;
use crate::testing::{Lattice, prepare};
use crate::{Coord, Geometry, Predicate, Rect, Shape, Wkb};

const CONTAINS: Condition = Condition::ShapeFirst(Predicate::Contains);

type Pairs = Vec<(u32, u32)>;

fn index_of(shapes: &[Shape], condition: Condition) -> ShapeIndex {
    // Small shapes are then tested in place, and their twins in `every_pair` are not.
    let read = |shape: &Shape| {
        let bytes = Geometry::flat(shape.clone()).to_wkb();
        Some(Prepared::from_wkb(Wkb::new(&bytes)).unwrap())
    };
    ShapeIndex::new(
        shapes.iter().map(read).collect(),
        condition,
        Box::new(|_| true),
    )
    .unwrap()
}

fn sorted(matches: &Matches) -> Pairs {
    let probes = matches.probes.iter().copied();
    let mut pairs: Pairs = probes.zip(matches.shapes.iter().copied()).collect();
    pairs.sort_unstable();
    pairs
}

fn look_up(index: &ShapeIndex, points: &[Xy]) -> Matches {
    let (xs, ys): (Vec<_>, Vec<_>) = points.iter().map(Xy::x_y).unzip();
    let (mut progress, mut matches) = (Progress::default(), Matches::default());
    while progress.done() < points.len() {
        index.match_points(&xs, &ys, &mut progress, &mut matches);
    }
    matches
}

fn every_pair(shapes: &[Shape], probes: &[Prepared], condition: Condition) -> Pairs {
    let shapes: Vec<_> = shapes.iter().map(prepare).collect();
    let mut pairs = Vec::new();
    for (probe, prepared) in (0..).zip(probes) {
        let matching = (0..).zip(&shapes);
        let matching = matching.filter(|(_, shape)| condition.holds(shape, prepared));
        pairs.extend(matching.map(|(shape, _)| (probe, shape)));
    }
    pairs
}

fn as_probes(points: &[Xy]) -> Vec<Prepared> {
    points.iter().copied().map(Prepared::from_point).collect()
}

fn conditions(distance: f64) -> Vec<Condition> {
    let predicates = Predicate::ALL.into_iter();
    predicates
        .flat_map(|p| [Condition::ShapeFirst(p), Condition::ProbeFirst(p)])
        .chain([0.0, distance, distance * 20.0].map(Condition::Distance))
        .filter(|condition| condition.is_indexable())
        .collect()
}

fn polygon(ring: impl IntoIterator<Item = Xy>) -> Shape {
    Shape::Polygon(vec![ring.into_iter().map(Coord::from).collect()])
}

fn square(x: f64, y: f64, side: f64) -> Shape {
    let corners = [(x, y), (x + side, y), (x + side, y + side), (x, y + side)];
    polygon(corners.map(Xy::from))
}

fn disc(radius: f64, vertices: usize) -> Shape {
    let angles = (0..vertices).map(|i| std::f64::consts::TAU * i as f64 / vertices as f64);
    polygon(angles.map(|angle| Xy::from(angle.sin_cos()) * radius))
}

/// Shapes and points in a box, drawn to the places where a grid over that box could go wrong.
struct Scene {
    rng: Rng,
    bounds: Rect,
    frame: Frame,
    shapes: Vec<Shape>,
}

impl Scene {
    fn new(seed: u64) -> Self {
        let places = [
            (0.0, 6.0),
            (-3.0, 6.0),
            (-74.3, 0.6),
            (9e5, 1e5),
            (1e9, 1e-3),
        ];
        let (min, size) = places[seed as usize % places.len()];
        let bounds = Rect::new(min, min, min + size, min + size);
        let corners = [bounds.min, bounds.max].map(|corner| Some(corner.into()));
        let mut scene = Self {
            rng: Rng::with_seed(seed),
            bounds,
            frame: Frame::new(bounds).unwrap(),
            shapes: vec![Shape::MultiPoint(corners.into())],
        };
        let mut lattice = Lattice::new(seed);
        for _ in 0..5 {
            let mut shape = lattice.shape();
            shape.for_each_coord_mut(&mut |c| *c = (bounds.min + c.xy() * (size / 6.0)).into());
            scene.shapes.push(shape);
        }
        // Rings that cross themselves and each other, with holes anywhere.
        for vertices in [3, 12] {
            let polygons = (0..2).map(|_| vec![scene.ring(vertices), scene.ring(4)]);
            let polygons = polygons.collect();
            scene.shapes.push(Shape::MultiPolygon(polygons));
        }
        scene
    }

    fn ring(&mut self, vertices: usize) -> Vec<Coord> {
        let mut ring: Vec<Coord> = Vec::new();
        for _ in 0..vertices {
            let anywhere = self.anywhere();
            let mut next = Coord::from(self.perhaps_on_border(anywhere));
            match (ring.last(), self.rng.u8(..4)) {
                (Some(last), 0) => next.x = last.x,
                (Some(last), 1) => next.y = last.y,
                _ => {}
            }
            let Rect { min, max } = self.bounds;
            ring.push(Coord::new(
                next.x.clamp(min.x, max.x),
                next.y.clamp(min.y, max.y),
            ));
        }
        ring
    }

    fn anywhere(&mut self) -> Xy {
        self.bounds.min + Xy::from((self.rng.f64(), self.rng.f64())) * self.bounds.width()
    }

    /// Moves each ordinate, or not, to the side of a cell of any level or a hair off it.
    fn perhaps_on_border(&mut self, point: Xy) -> Xy {
        let root = self.frame.divide(4096).shift;
        let shift = root.saturating_sub(self.rng.u32(..12)).max(MIN_SHIFT);
        let mut corner = point;
        if self.bounds.covers_point(point) {
            let position = self.frame.position(point);
            corner = self
                .frame
                .corner(position.map(|units| units >> shift << shift));
        }
        let mut pick = |own: f64, border: f64| {
            let base = if self.rng.bool() { own } else { border };
            [base, base, base, base.next_up(), base.next_down()][self.rng.usize(..5)]
        };
        Xy::from((pick(point.x, corner.x), pick(point.y, corner.y)))
    }

    fn points(&mut self, count: usize) -> Vec<Xy> {
        let shapes: Vec<_> = self.shapes.iter().map(prepare).collect();
        let vertices: Vec<_> = shapes.iter().flat_map(Prepared::vertices).collect();
        let unusual = [f64::NAN, f64::INFINITY, f64::MIN, 0.0];
        let mut points = unusual
            .map(|x| Xy {
                x,
                ..self.anywhere()
            })
            .to_vec();
        while points.len() < count {
            let first = self.rng.usize(..vertices.len() - 1);
            let (a, b) = (*vertices[first], *vertices[first + 1]);
            let blur = (self.anywhere() - self.bounds.center()) / f64::from(1 << self.rng.u8(..20));
            let point = match self.rng.u8(..6) {
                0 => a,
                1 => a + blur,
                2 => Xy { y: a.y, ..a + blur },
                3 => a + (b - a) * (f64::from(self.rng.u8(..8)) / 8.0),
                4 => a + (b - a) * self.rng.f64() + blur,
                _ => self.anywhere(),
            };
            points.push(self.perhaps_on_border(point));
        }
        points
    }
}

#[test]
fn points_match_as_in_a_nested_loop_at_every_stage_of_refinement() {
    for seed in 0..50 {
        let mut scene = Scene::new(seed);
        let points = scene.points(200);
        let distance = scene.bounds.width() / 60.0;
        let all = conditions(distance);
        let usual = [
            CONTAINS,
            Condition::ProbeFirst(Predicate::Intersects),
            Condition::Distance(distance),
        ];
        for condition in [all[seed as usize % all.len()], usual[seed as usize % 3]] {
            let expected = every_pair(&scene.shapes, &as_probes(&points), condition);
            let index = index_of(&scene.shapes, condition);
            let mut sizes = Vec::new();
            for round in 0..12 {
                let found = sorted(&look_up(&index, &points));
                assert_eq!(found, expected, "seed {seed}, {condition:?}, round {round}");
                sizes.push(index.grid_size());
                // Paying for the leaves of a few points takes the grid down to its finest cells.
                look_up(&index, &points[4..12].repeat(60));
            }
            sizes.dedup();
            assert!(sizes[0] == 0 && sizes.len() > 1, "seed {seed}: {sizes:?}");
        }
    }
}

#[test]
fn strips_alone_spare_tests_beside_an_edge() {
    let mut exact_tests = 0;
    for seed in 0..20 {
        let mut scene = Scene::new(seed);
        let [a, b, c, d] = [(); 4].map(|()| scene.anywhere());
        let shapes = [polygon([a, b, c]), polygon([b, a, d])];
        let mut points = Vec::new();
        for _ in 0..3000 {
            let blur = (scene.anywhere() - scene.bounds.center()) / 2f64.powi(scene.rng.i32(8..20));
            points.push(a + (b - a) * (0.5 + scene.rng.f64() / 16.0) + blur);
        }
        // Only the root is granted, so no cell gets a child.
        let requests = AtomicUsize::new(0);
        let reserve = Box::new(move |_| requests.fetch_add(1, Relaxed) == 0);
        let index = ShapeIndex::new(vec![Some(prepare(&shapes[0]))], CONTAINS, reserve).unwrap();
        let expected = every_pair(&shapes[..1], &as_probes(&points), CONTAINS);
        let matches = look_up(&index, &points);
        assert_eq!(sorted(&matches), expected, "seed {seed}");
        exact_tests += matches.exact_tests;

        let expected = every_pair(&shapes, &as_probes(&points), CONTAINS);
        let matches = look_up(&index_of(&shapes, CONTAINS), &points);
        assert_eq!(sorted(&matches), expected, "seed {seed}");
    }
    // The nearest points fall within the strip, and a cell a few floats wide gets none.
    assert!(exact_tests < 20 * 3000 * 3 / 4, "{exact_tests}");
}

#[test]
fn shapes_match_as_in_a_nested_loop() {
    let mut lattice = Lattice::new(1);
    for condition in conditions(0.1) {
        let shapes: Vec<_> = (0..30).map(|_| lattice.shape()).collect();
        let others = (0..20).map(|_| prepare(&lattice.shape()));
        let probes: Vec<_> = others.chain(shapes[..10].iter().map(prepare)).collect();
        let (index, mut matches) = (index_of(&shapes, condition), Matches::default());
        let mut candidates = Vec::new();
        for (probe, shape) in (0..).zip(&probes) {
            let mut nearby = std::collections::BTreeSet::new();
            let _ = index.search_candidates(shape, |candidate| {
                nearby.insert(candidate);
                std::ops::ControlFlow::<()>::Continue(())
            });
            for candidate in nearby {
                candidates.push([probe, candidate]);
                matches.record_test(probe, candidate, index.holds(candidate, shape));
            }
        }
        assert_eq!(
            sorted(&matches),
            every_pair(&shapes, &probes, condition),
            "{condition:?}"
        );
        let windows: Vec<_> = probes.iter().map(|probe| index.window(probe)).collect();
        match index.search_windows(&windows, &mut Default::default()) {
            Some(pairs) => assert_eq!(pairs, candidates),
            None => assert_eq!(condition.predicate(), Some(Predicate::Equals)),
        }
    }
}

#[test]
fn threads_refine_one_grid_together() {
    let mut scene = Scene::new(2);
    let points = scene.points(300);
    let expected = every_pair(&scene.shapes, &as_probes(&points), CONTAINS);
    let index = index_of(&scene.shapes, CONTAINS);
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| {
                (0..40).for_each(|_| assert_eq!(sorted(&look_up(&index, &points)), expected))
            });
        }
    });
    assert!(index.grid_size() > 0);
}

fn points_around_origin(count: usize) -> Vec<Xy> {
    let mut rng = Rng::with_seed(3);
    let mut ordinate = || rng.f64() * 2.0 - 1.0;
    (0..count)
        .map(|_| Xy::from((ordinate(), ordinate())))
        .collect()
}

#[test]
fn a_few_points_do_not_wait_for_a_grid() {
    let index = index_of(&[disc(1.0, 20_000)], CONTAINS);
    assert!(!look_up(&index, &points_around_origin(1000)).is_empty());
    assert_eq!(index.grid_size(), 0);
}

#[test]
fn a_stray_polygon_does_not_spoil_the_grid() {
    for far in [1e3, -1e5, 1e30, 1e140] {
        let shapes = [
            disc(1.0, 3000),
            disc(0.5, 50),
            square(far, far, far / 100.0),
        ];
        let mut points = points_around_origin(4000);
        points.push(Xy::from((far, far)) * 1.001);
        let expected = every_pair(&shapes, &as_probes(&points), CONTAINS);
        assert_eq!(expected.last(), Some(&(4000, 2)));
        let index = index_of(&shapes, CONTAINS);
        let rounds = (0..5).map(|_| look_up(&index, &points));
        let last = rounds
            .inspect(|matches| assert_eq!(sorted(matches), expected))
            .last();
        let exact_tests = last.unwrap().exact_tests;
        assert!(exact_tests < points.len() / 4, "{far}: {exact_tests}");
    }
}

#[test]
fn the_grid_takes_only_the_memory_that_it_is_given() {
    let shapes = [disc(1.0, 10)];
    let points: Vec<_> = prepare(&shapes[0]).vertices().repeat(500);
    let expected = every_pair(&shapes, &as_probes(&points), CONTAINS);
    let unlimited = index_of(&shapes, CONTAINS);
    look_up(&unlimited, &points);
    for limit in [0, unlimited.grid_size() - 2000] {
        let granted = Arc::new(AtomicUsize::new(0));
        let account = Arc::clone(&granted);
        let reserve = move |bytes| {
            let grow = |held| Some(held + bytes).filter(|&total| total <= limit);
            account.fetch_update(Relaxed, Relaxed, grow).is_ok()
        };
        let prepared = vec![Some(prepare(&shapes[0]))];
        let index = ShapeIndex::new(prepared, CONTAINS, Box::new(reserve)).unwrap();
        assert_eq!(sorted(&look_up(&index, &points)), expected);
        assert_eq!(index.grid_size(), granted.load(Relaxed));
        assert_eq!(index.grid_size() > 0, limit > 0);
    }
}

#[test]
fn one_call_does_bounded_work_however_many_shapes_overlap() {
    let shapes: Vec<_> = (0..400)
        .map(|i| square(-2.0, -2.0, 4.0 + f64::from(i) / 100.0))
        .collect();
    let index = index_of(&shapes, CONTAINS);
    let (xs, ys): (Vec<_>, Vec<_>) = points_around_origin(3000).iter().map(Xy::x_y).unzip();
    let (mut progress, mut matches, mut total) = (Progress::default(), Matches::default(), 0);
    while progress.done() < xs.len() {
        index.match_points(&xs, &ys, &mut progress, &mut matches);
        assert!(matches.len() <= MAX_CANDIDATES + CHUNK);
        total += matches.len();
        matches.clear();
    }
    assert_eq!(total, xs.len() * shapes.len());
    assert!(index.grid_size() > 0);
}

#[test]
fn a_filter_agrees_with_the_predicate() {
    let mut scene = Scene::new(5);
    let points = scene.points(500);
    let (xs, ys): (Vec<_>, Vec<_>) = points.iter().map(Xy::x_y).unzip();
    let disjoint = Condition::ProbeFirst(Predicate::Disjoint);
    for shape in &scene.shapes {
        for condition in [CONTAINS, disjoint, Condition::Distance(0.3)] {
            let filter = PointFilter::new(prepare(shape), condition).unwrap();
            let bits = filter.evaluate(&xs, &ys);
            for (row, probe) in as_probes(&points).iter().enumerate() {
                let passes = bits[row / 8] >> (row % 8) & 1 == 1;
                assert_eq!(passes, condition.holds(filter.shape(), probe));
            }
        }
    }
}
