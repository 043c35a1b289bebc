//! Our box tree beside those of `rstar` and `geo-index`: building, searching windows, and finding
//! the nearest boxes, among the few edges of one shape and among the many shapes of a join.

use std::ops::ControlFlow;
use std::time::Duration;

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use datafusion_spatial_geometry::algorithm::box_tree::{Frontier, Meetings};
use datafusion_spatial_geometry::{BoxTree, Rect};
use fastrand::Rng;
use geo_index::rtree::sort::{HilbertSort, STRSort, Sort};
use geo_index::rtree::{RTreeBuilder, RTreeIndex};
use rstar::AABB;
use rstar::primitives::{GeomWithData, Rectangle};

const QUERIES: usize = 512;
const NEIGHBOURS: usize = 5;

type StarTree = rstar::RTree<GeomWithData<Rectangle<[f64; 2]>, u32>>;

/// Boxes in the unit square, of a size at which each of `among` of them meets a few others.
fn boxes(rng: &mut Rng, count: usize, among: usize) -> Vec<Rect> {
    let side = 2.0 / (among as f64).sqrt();
    let one = |_| {
        let (x, y) = (rng.f64(), rng.f64());
        Rect::new(x, y, x + side * rng.f64(), y + side * rng.f64())
    };
    (0..count).map(one).collect()
}

fn star_tree(boxes: &[Rect]) -> StarTree {
    let entries = (0..).zip(boxes).map(|(item, rect)| {
        GeomWithData::new(
            Rectangle::from_corners(rect.min.into(), rect.max.into()),
            item,
        )
    });
    StarTree::bulk_load(entries.collect())
}

fn flat_tree<S: Sort<f64>>(boxes: &[Rect]) -> geo_index::rtree::RTree<f64> {
    let mut builder = RTreeBuilder::new(boxes.len() as u32);
    for Rect { min, max } in boxes {
        builder.add(min.x, min.y, max.x, max.y);
    }
    builder.finish::<S>()
}

fn box_trees(criterion: &mut Criterion) {
    let mut rng = Rng::with_seed(1);
    for len in [100, 500_000] {
        let items = boxes(&mut rng, len, len);
        let mut group = criterion.benchmark_group(format!("build/{len}"));
        group.bench_function("ours", |run| run.iter(|| BoxTree::sorted(&items)));
        group.bench_function("rstar", |run| run.iter(|| star_tree(&items)));
        group.bench_function("geo-index-hilbert", |run| {
            run.iter(|| flat_tree::<HilbertSort>(&items))
        });
        group.bench_function("geo-index-str", |run| {
            run.iter(|| flat_tree::<STRSort>(&items))
        });
        group.finish();

        let (ours, star) = (BoxTree::sorted(&items), star_tree(&items));
        let flats = [
            ("geo-index-hilbert", flat_tree::<HilbertSort>(&items)),
            ("geo-index-str", flat_tree::<STRSort>(&items)),
        ];
        // Each round takes other windows, so that it does not find its nodes in the cache.
        let windows = boxes(&mut rng, 256 * QUERIES, len);
        let mut rounds = windows.chunks(QUERIES).cycle();
        let mut time = |job: &str, name: &str, search: &mut dyn FnMut(&[Rect]) -> usize| {
            let mut group = criterion.benchmark_group(format!("{job}/{len}"));
            group.throughput(Throughput::Elements(QUERIES as u64));
            group.bench_function(name, |run| run.iter(|| rounds.next().map(&mut *search)));
            search(&windows[..QUERIES])
        };

        let found = time("window", "ours", &mut |windows| {
            let mut sum = 0;
            for window in windows {
                let _ = ours.search::<()>(window, |item| {
                    sum += item;
                    ControlFlow::Continue(())
                });
            }
            sum
        });
        let mut meetings = Meetings::default();
        let mut sums = vec![
            time("window", "ours-all-at-once", &mut |windows| {
                ours.search_all(windows, usize::MAX, &mut meetings);
                meetings
                    .pairs()
                    .iter()
                    .map(|&[_, item]| item as usize)
                    .sum()
            }),
            time("window", "rstar", &mut |windows| {
                let mut sum = 0;
                for window in windows {
                    let envelope = AABB::from_corners(window.min.into(), window.max.into());
                    let _ = star.locate_in_envelope_intersecting_int(envelope, |entry| {
                        sum += entry.data as usize;
                        ControlFlow::<()>::Continue(())
                    });
                }
                sum
            }),
        ];
        for (name, tree) in &flats {
            sums.push(time("window", name, &mut |windows| {
                let search = |Rect { min, max }: &Rect| tree.search(min.x, min.y, max.x, max.y);
                windows
                    .iter()
                    .flat_map(search)
                    .map(|item| item as usize)
                    .sum()
            }));
        }
        assert!(sums.iter().all(|&sum| sum == found), "the trees disagree");

        let mut frontier = Frontier::default();
        time("nearest", "ours", &mut |windows| {
            let mut count = 0;
            for window in windows {
                let query = Rect::around([window.min]).into();
                ours.visit_nearest(&query, f64::INFINITY, &mut frontier, |_, _| {
                    count += 1;
                    (count % NEIGHBOURS > 0).then_some(f64::INFINITY)
                });
            }
            count
        });
        time("nearest", "rstar", &mut |windows| {
            let search = |at: &Rect| star.nearest_neighbor_iter(at.min.into()).take(NEIGHBOURS);
            windows.iter().flat_map(search).count()
        });
        for (name, tree) in &flats {
            time("nearest", name, &mut |windows| {
                let search = |at: &Rect| tree.neighbors(at.min.x, at.min.y, Some(NEIGHBOURS), None);
                windows.iter().flat_map(search).count()
            });
        }
    }
}

criterion_group! {
    name = trees;
    config = Criterion::default()
        .sample_size(10)
        .warm_up_time(Duration::from_millis(200))
        .measurement_time(Duration::from_secs(1));
    targets = box_trees
}
criterion_main!(trees);
