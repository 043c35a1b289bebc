//! The kernels behind the join and the most used functions, on made-up shapes.

mod shapes;

use std::hint::black_box;

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use datafusion_spatial_geometry::algorithm::buffer::{BufferStyle, buffer};
use datafusion_spatial_geometry::algorithm::convex_hull::convex_hull;
use datafusion_spatial_geometry::algorithm::{measure, overlay, processing, validity};
use datafusion_spatial_geometry::index::{Condition, Matches, Progress, ShapeIndex};
use datafusion_spatial_geometry::io::wkt;
use datafusion_spatial_geometry::{Geometry, Predicate, Prepared, Wkb, distance, relate};
use fastrand::Rng;
use shapes::blob;

const BATCH_ROWS: usize = 8192;
const ZONES_ACROSS: usize = 16;

fn prepare(geometry: &Geometry) -> Prepared {
    Prepared::from_wkb(Wkb::new(&geometry.to_wkb())).unwrap()
}

fn points_in_zones(criterion: &mut Criterion) {
    let mut rng = Rng::with_seed(1);
    let centres = (0..ZONES_ACROSS * ZONES_ACROSS)
        .map(|zone| [zone % ZONES_ACROSS, zone / ZONES_ACROSS].map(|step| step as f64 + 0.5));
    let zones: Vec<_> = centres.map(|centre| blob(&mut rng, centre, 400)).collect();
    let [xs, ys] = [(); 2].map(|()| {
        let ordinates = (0..1 << 20).map(|_| rng.f64() * ZONES_ACROSS as f64);
        ordinates.collect::<Vec<_>>()
    });

    let mut group = criterion.benchmark_group("points_in_zones");
    group.throughput(Throughput::Elements(xs.len() as u64));
    for (name, condition) in [
        ("contains", Condition::ShapeFirst(Predicate::Contains)),
        ("within_distance", Condition::Distance(0.05)),
    ] {
        let build = || {
            let shapes = zones.iter().map(|zone| Some(prepare(zone))).collect();
            ShapeIndex::new(shapes, condition, Box::new(|_| true)).unwrap()
        };
        let probe = |index: &ShapeIndex| {
            let mut matches = Matches::default();
            for (xs, ys) in xs.chunks(BATCH_ROWS).zip(ys.chunks(BATCH_ROWS)) {
                let mut progress = Progress::default();
                while progress.done() < xs.len() {
                    index.match_points(xs, ys, &mut progress, &mut matches);
                }
                black_box(&mut matches).clear();
            }
        };
        group.bench_function(format!("{name}/new_index"), |run| {
            run.iter(|| probe(&build()))
        });
        let grown = build();
        group.bench_function(format!("{name}/grown_index"), |run| {
            run.iter(|| probe(&grown))
        });
    }
}

fn functions(criterion: &mut Criterion) {
    let mut rng = Rng::with_seed(2);
    for vertices in [12, 1000] {
        let [shape, overlapping, apart] =
            [0.0, 0.3, 3.0].map(|x| blob(&mut rng, [x, 0.0], vertices));
        let (bytes, mut text) = (shape.to_wkb(), Vec::new());
        wkt::write(&shape, 15, &mut text);
        let text = String::from_utf8(text).unwrap();
        let wkb = || Wkb::new(black_box(&bytes));

        let mut group = criterion.benchmark_group(format!("{vertices}_vertices"));
        group.bench_function("area", |run| run.iter(|| measure::area(wkb())));
        group.bench_function("perimeter", |run| run.iter(|| measure::perimeter(wkb())));
        group.bench_function("centroid", |run| run.iter(|| processing::centroid(wkb())));
        group.bench_function("convex_hull", |run| run.iter(|| convex_hull(wkb())));
        group.bench_function("is_valid", |run| {
            run.iter(|| validity::find_flaw_in_wkb(wkb()))
        });
        group.bench_function("read_wkt", |run| run.iter(|| wkt::parse(black_box(&text))));
        group.bench_function("write_wkt", |run| {
            run.iter(|| wkt::write(&shape, 15, black_box(&mut Vec::new())))
        });
        group.bench_function("buffer", |run| {
            run.iter(|| buffer(&shape, 0.05, &BufferStyle::default()))
        });
        group.bench_function("intersection", |run| {
            run.iter(|| overlay::intersection(&shape, &overlapping))
        });
        let [first, second, far] = [&shape, &overlapping, &apart].map(prepare);
        group.bench_function("relate", |run| run.iter(|| relate(&first, &second)));
        group.bench_function("distance", |run| run.iter(|| distance(&first, &far)));
    }
}

criterion_group!(kernels, points_in_zones, functions);
criterion_main!(kernels);
