use fastrand::Rng;

use super::*;

fn sampled(side: Side, rects: &[Rect], step: usize) -> impl Iterator<Item = Sample> {
    let weight = step as f64;
    (rects.iter().step_by(step)).map(move |&rect| Sample { side, rect, weight })
}

fn routes(scheme: &Partitioning, side: Side, rects: &[Rect]) -> Vec<Vec<usize>> {
    let route = |(number, rect)| {
        let mut partitions = Vec::new();
        scheme.route(side, rect, number, &mut partitions);
        partitions
    };
    (0..).zip(rects).map(route).collect()
}

/// Corners lie on the cuts, many boxes are the same, and some are huge, far off or empty.
fn awkward_box(rng: &mut Rng, scale: f64) -> Rect {
    let [x, y] = [rng.i8(-8..8), rng.i8(-8..8)].map(|n| f64::from(n) * 11.25 * scale);
    let size = [0.0, 0.0, 1.0, 11.25, 50.0][rng.usize(..5)] * scale;
    match rng.u8(..30) {
        0 => Rect::EMPTY,
        1 => Rect::new(f64::NEG_INFINITY, y, f64::INFINITY, y),
        2 => Rect::new(1e300, -1e300, 1e300, -1e300),
        3..=12 => Rect::new(0.0, 0.0, 0.0, 0.0),
        _ => Rect::new(x, y, x + size, y + size),
    }
}

#[test]
fn each_pair_of_boxes_that_meet_is_reported_once() {
    for seed in 0..60 {
        let mut rng = Rng::with_seed(seed);
        let scale = [1.0, 1e4][seed as usize % 2];
        let [left, right] = [(); 2].map(|()| -> Vec<_> {
            (0..rng.usize(..120))
                .map(|_| awkward_box(&mut rng, scale))
                .collect()
        });
        let samples = sampled(Side::Left, &left, 3).chain(sampled(Side::Right, &right, 2));
        let samples = samples.filter(|_| seed % 10 > 0).collect();
        let scheme = Partitioning::new(samples, rng.usize(1..20));
        let right_routes = routes(&scheme, Side::Right, &right);
        for (a, route) in left.iter().zip(routes(&scheme, Side::Left, &left)) {
            assert!(route.iter().all(|&partition| partition < scheme.count()));
            for (b, other_route) in right.iter().zip(&right_routes) {
                let reports = route.iter().filter(|&&partition| {
                    other_route.contains(&partition) && scheme.reports(partition, a.min, b.min)
                });
                if !a.is_empty() && !b.is_empty() && a.intersects(b) {
                    assert_eq!(reports.count(), 1, "seed {seed}: {a:?} {b:?}");
                }
            }
        }
    }
}

#[test]
fn skewed_rows_are_spread_evenly() {
    // Degrees and feet; the width of the hot spot; the size of a box.
    for (origin, unit) in [((-74.3, 40.5), 1.0), ((9e5, 1.2e5), 3e5)] {
        for (share, width, size) in [
            (0.55, 0.04, 0.0),
            (0.55, 0.0, 0.0),
            (1.0, 0.0, 0.0),
            (0.55, 0.0, 0.1),
        ] {
            for wanted in [16, 17, 40] {
                let mut rng = Rng::with_seed(7);
                let rect = |_| {
                    let (start, width) = if rng.f64() < share {
                        (0.3, width)
                    } else {
                        (0.0, 0.6)
                    };
                    let [x, y] =
                        [origin.0, origin.1].map(|low| low + (start + rng.f64() * width) * unit);
                    Rect::new(x, y, x + size * unit, y + size * unit)
                };
                let mut rects: Vec<_> = (0..20_000).map(rect).collect();
                rects[0] = Rect::new(1e300, 0.0, 1e300, 0.0);
                let scheme = Partitioning::new(sampled(Side::Right, &rects, 5).collect(), wanted);
                let mut loads = vec![0; scheme.count()];
                for partition in routes(&scheme, Side::Right, &rects).concat() {
                    loads[partition] += 1;
                }
                let (fullest, total) = (loads.iter().max().unwrap(), loads.iter().sum::<usize>());
                assert!((wanted..wanted + 3).contains(&scheme.count()));
                assert!(
                    fullest * wanted <= 2 * total,
                    "{share} {width} {size}: {loads:?}"
                );
                assert!(size > 0.0 || total == rects.len());
            }
        }
    }
}
