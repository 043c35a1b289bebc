//! An index that is read whole, because it is cheaper than its table or has a useful order.

use datafusion_spatial_sql_tests::{physical_plan, rows};
use fastrand::Rng;

use super::{Lake, assert_has};

const BY_PASSENGERS: &str =
    "SELECT passenger_count, avg(trip_distance), sum(trip_distance) FROM trips GROUP BY 1";

/// Distances are quarters, whose sums do not depend on their order.
fn trips(first: u64, count: u64) -> String {
    format!(
        "SELECT id, nullif(id * 6353 % 10007 % 7, 6) AS passenger_count,
                id * 7351 % 10037 % 80 / 4.0 AS trip_distance, 'v' || (id * 31 % 5) AS vendor
         FROM range({first}, {}) AS ids(id)",
        first + count
    )
}

async fn lake_of_trips(count: u64) -> Lake {
    let (lake, rows) = (Lake::new().await, trips(0, count));
    lake.run(&format!(
        "CREATE TABLE trips STORED AS DELTA LOCATION '$/trips' AS {rows}"
    ))
    .await;
    lake
}

#[tokio::test]
async fn explain_says_what_an_index_saves() {
    let lake = lake_of_trips(1000).await;
    lake.run("CREATE INDEX i ON trips (passenger_count) INCLUDE (trip_distance)")
        .await;
    let plan = async |sql: &str| physical_plan(&lake.ctx, sql).await;

    let grouped = plan(BY_PASSENGERS).await;
    assert_has(&grouped, "% of the table, order=[passenger_count]");
    assert_has(&grouped, "ordering_mode=Sorted");
    for limit in ["", "LIMIT 3"] {
        let sorted = plan(&format!(
            "SELECT trip_distance FROM trips ORDER BY passenger_count {limit}"
        ))
        .await;
        assert_has(&sorted, "IndexScanExec");
        assert!(!sorted.contains("SortExec"), "{sorted}");
    }

    let total = "SELECT sum(trip_distance) FROM trips";
    assert_has(
        &plan(total).await,
        "i is not much cheaper to read than the table",
    );
    for first in [1000, 2000] {
        lake.run(&format!("INSERT INTO trips {}", trips(first, 10)))
            .await;
    }
    lake.run("REFRESH INDEX i").await;
    assert_has(&plan(total).await, "fresh_files=3, stale_files=0, cost=");
    for sql in [
        "SELECT trip_distance FROM trips LIMIT 1",
        "SELECT trip_distance FROM trips ORDER BY 1 DESC LIMIT 1",
        "SELECT passenger_count FROM trips WHERE trip_distance > 19",
    ] {
        assert_has(&plan(sql).await, "which no filter or join narrows");
    }
}

#[tokio::test]
async fn an_index_that_was_optimized_by_another_key_promises_no_order() {
    let lake = lake_of_trips(100).await;
    lake.run("CREATE INDEX i ON trips (passenger_count) INCLUDE (trip_distance)")
        .await;
    lake.run("OPTIMIZE '$/warehouse/indexes/i' CLUSTER BY (trip_distance)")
        .await;
    let sql = "SELECT passenger_count FROM trips WHERE passenger_count < 3 GROUP BY 1 ORDER BY 1";
    let plan = physical_plan(&lake.ctx, sql).await;
    assert!(
        plan.contains("IndexScanExec") && !plan.contains("order=["),
        "{plan}"
    );
    assert_eq!(lake.text(sql).await, "0, 1, 2");
}

#[tokio::test(flavor = "multi_thread")]
async fn reading_an_index_whole_changes_no_result() {
    // Each has only one right order of its rows, unless it groups them.
    const QUERIES: [&str; 9] = [
        BY_PASSENGERS,
        "SELECT vendor, passenger_count, count(*), count(DISTINCT trip_distance) FROM trips GROUP BY 1, 2",
        "SELECT passenger_count, count(id) FROM trips GROUP BY 1 ORDER BY 1 LIMIT 2",
        "SELECT passenger_count, max(id) FROM trips WHERE passenger_count > 2 GROUP BY 1",
        "SELECT passenger_count, vendor, min(id) FROM trips GROUP BY ROLLUP (passenger_count, vendor)",
        "SELECT passenger_count, vendor FROM trips ORDER BY passenger_count, vendor",
        "SELECT id FROM trips ORDER BY passenger_count, id LIMIT 7",
        "SELECT id FROM trips ORDER BY passenger_count DESC, vendor DESC, id LIMIT 300",
        "SELECT id, rank() OVER (PARTITION BY passenger_count ORDER BY vendor) FROM trips ORDER BY id",
    ];
    let (mut ordered, mut stale) = (0, 0);
    for seed in 0..2 {
        let (lake, mut rng) = (Lake::new().await, Rng::with_seed(seed));
        lake.run("SET spatial.target_file_size = '4K'").await;
        lake.run("SET datafusion.execution.batch_size = 64").await;
        lake.run("SET datafusion.optimizer.repartition_file_min_size = 100")
            .await;
        let append = async |step: u64| {
            let rows = trips(1000 * step, 150);
            lake.run(&match (seed, step) {
                (0, 0) => format!("CREATE TABLE trips STORED AS DELTA LOCATION '$/t' AS {rows}"),
                (0, _) => format!("INSERT INTO trips {rows}"),
                _ => format!("COPY ({rows}) TO '$/t/{}.parquet'", step % 5),
            })
            .await;
        };
        for step in 0..3 {
            append(step).await;
        }
        lake.run("CREATE EXTERNAL TABLE IF NOT EXISTS trips STORED AS PARQUET LOCATION '$/t/'")
            .await;
        lake.run("CREATE INDEX i ON trips (passenger_count, vendor) INCLUDE (id, trip_distance)")
            .await;
        for step in 3..8 {
            if step > 3 {
                append(step).await;
            }
            if step % 2 == 0 {
                lake.run("REFRESH INDEX i").await;
            }
            let partitions = rng.u8(1..5);
            lake.run(&format!(
                "SET datafusion.execution.target_partitions = {partitions}"
            ))
            .await;
            for sql in QUERIES {
                let result = async |uses_indexes: bool| {
                    lake.run(&format!("SET spatial.enable_indexes = {uses_indexes}"))
                        .await;
                    let mut rows = rows(&lake.ctx, sql).await;
                    if sql.contains("GROUP BY") {
                        rows.sort_unstable();
                    }
                    rows
                };
                let (expected, found) = (result(false).await, result(true).await);
                let plan = physical_plan(&lake.ctx, sql).await;
                assert_eq!(found, expected, "seed {seed}, step {step}: {sql}\n{plan}");
                ordered += usize::from(plan.contains("order=[passenger_count"));
                stale += usize::from(plan.contains("stale_files=1, cost"));
            }
        }
    }
    assert!(ordered >= 50 && stale >= 10, "{ordered}, {stale}");
}
