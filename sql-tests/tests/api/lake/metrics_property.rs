//! `clustering_metrics` agrees with counting file by file. The tables are logs without data.

use std::collections::BTreeMap;

use fastrand::Rng;
use serde_json::json;

use super::{Lake, log};

type Range = [i64; 2];

const AXIS: i64 = 40;

fn random_range(rng: &mut Rng, longest: i64) -> Range {
    let low = rng.i64(0..AXIS);
    [low, (low + rng.i64(0..=longest)).min(AXIS)]
}

fn meets(a: &Range, b: &Range) -> bool {
    a[0] <= b[1] && b[0] <= a[1]
}

fn mean(values: impl IntoIterator<Item = usize>) -> Option<f64> {
    let values: Vec<_> = values.into_iter().collect();
    (!values.is_empty()).then(|| values.iter().sum::<usize>() as f64 / values.len() as f64)
}

/// Goes along the axis in half steps, which visit each end and each gap.
fn depths(ranges: &[Range]) -> (f64, String) {
    let covers = |range: &Range, half: i64| (2 * range[0]..=2 * range[1]).contains(&half);
    let depth = |half: i64| ranges.iter().filter(|range| covers(range, half)).count();
    let mut stretches: Vec<_> = (0..=2 * AXIS).map(depth).collect();
    stretches.dedup();

    let mut histogram: BTreeMap<_, _> = (1..=16).map(|bucket| (bucket, 0)).collect();
    for range in ranges {
        let greatest = (2 * range[0]..=2 * range[1]).map(depth).max().unwrap();
        let bucket = [64, 32, 16].into_iter().find(|&own| own <= greatest);
        *histogram.entry(bucket.unwrap_or(greatest)).or_default() += 1;
    }
    if histogram.contains_key(&64) {
        histogram.entry(32).or_default();
    }
    let buckets = histogram
        .iter()
        .map(|(depth, files)| format!("{depth}: {files}"));
    (
        mean(stretches.into_iter().filter(|&depth| depth > 1)).unwrap_or(1.0),
        format!("{{{}}}", buckets.collect::<Vec<_>>().join(", ")),
    )
}

#[track_caller]
fn assert_close(found: &str, expected: f64, seed: u64) {
    let difference = found.parse::<f64>().unwrap() - expected;
    assert!(
        difference.abs() < 1e-9,
        "seed {seed}: {found} is not {expected}"
    );
}

#[tokio::test]
async fn overlap_and_depth_are_those_of_plain_counting() {
    let lake = Lake::new().await;
    for seed in 0..24 {
        let mut rng = Rng::with_seed(seed);
        let (count, longest) = (
            [1, 3, 12, 150][seed as usize % 4],
            [0, 4, AXIS][seed as usize % 3],
        );
        let boxes: Vec<_> = (0..count)
            .map(|_| [(); 2].map(|()| random_range(&mut rng, longest)))
            .collect();
        let table = lake.path(&seed.to_string());
        let mut actions = log::definition(&[("x", "long"), ("y", "double")], &[]);
        actions.extend(boxes.iter().enumerate().map(|(file, [x, y])| {
            let [min, max] = [0, 1].map(|end| json!({"x": x[end], "y": y[end]}));
            let statistics = json!({"numRecords": 9, "minValues": min, "maxValues": max});
            log::add(&table, &format!("{file}.parquet"), Some(statistics))
        }));
        log::commit(&table, &actions);

        let query = format!(
            "SELECT total_uniform_file_count, average_overlap, average_overlap_depth,
                    file_depth_histogram
             FROM clustering_metrics('$/{seed}', 'x', 'y', 'ST_Point(x, y)')"
        );
        let rows = datafusion_spatial_sql_tests::rows(&lake.ctx, &lake.sql(&query)).await;
        for (row, axes) in rows.iter().zip([&[0][..], &[1], &[0, 1]]) {
            let is_uniform = |own: &&[Range; 2]| axes.iter().all(|&a| own[a][0] == own[a][1]);
            assert_eq!(row[0], boxes.iter().filter(is_uniform).count().to_string());
            let others = boxes.iter().map(|own| {
                let is_met = |other: &&[Range; 2]| axes.iter().all(|&a| meets(&own[a], &other[a]));
                boxes.iter().filter(is_met).count() - 1
            });
            assert_close(&row[1], mean(others).unwrap(), seed);
            if let &[axis] = axes {
                let (depth, histogram) = depths(&Vec::from_iter(boxes.iter().map(|own| own[axis])));
                assert_close(&row[2], depth, seed);
                assert_eq!(row[3], histogram, "seed {seed}");
            }
        }
    }
}
