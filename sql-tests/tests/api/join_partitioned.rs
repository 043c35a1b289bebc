//! The partitioned join: memory, spill files and skew.

use std::sync::Arc;
use std::time::Duration;

use datafusion::arrow::array::Float64Array;
use datafusion::execution::SessionStateBuilder;
use datafusion::execution::disk_manager::{DiskManagerBuilder, DiskManagerMode};
use datafusion::execution::runtime_env::RuntimeEnvBuilder;
use datafusion::physical_plan::execute_stream;
use datafusion::prelude::SessionContext;
use datafusion_spatial::SessionStateBuilderExt;
use datafusion_spatial_sql_tests::{config, error, rows, run};
use futures::StreamExt;

use crate::join::{analyze, limited_to, metric};
use crate::join_property::register;

/// Unit squares on a board 60 wide, without those of every seventh column.
async fn create_squares(ctx: &SessionContext) {
    run(ctx, "SET datafusion.execution.batch_size = 200").await;
    let sql = "CREATE VIEW squares AS SELECT id, ST_GeomFromText(concat('POLYGON((',
            x, ' ', y, ',', x + 1, ' ', y, ',', x + 1, ' ', y + 1, ',', x, ' ', y + 1, ',', x, ' ', y, '))')) AS g
        FROM (SELECT value AS id, value % 60 AS x, value / 60 AS y FROM range(2400)) WHERE x % 7 > 0";
    run(ctx, sql).await;
}

const SELF_JOIN: &str = "SELECT count(*), count(a.id), count(b.id), sum(a.id * b.id)
    FROM squares a FULL JOIN squares b ON a.id < b.id AND ST_Intersects(a.g, b.g)";

#[tokio::test]
async fn a_join_that_outgrows_the_pool_spills_and_gives_the_same_answer() {
    let (ctx, _) = limited_to(None, 2);
    create_squares(&ctx).await;
    let expected = rows(&ctx, SELF_JOIN).await;

    let (ctx, pool) = limited_to(Some(600_000), 2);
    create_squares(&ctx).await;
    assert_eq!(rows(&ctx, SELF_JOIN).await, expected);
    let report = analyze(&ctx, SELF_JOIN).await;
    assert!(metric(&report, "spilled_rows") > 8000.0, "{report}");
    assert!(metric(&report, "index_bytes") < 300_000.0, "{report}");
    assert_eq!(pool.reserved(), 0);
    assert_eq!(ctx.runtime_env().disk_manager.used_disk_space(), 0);
}

#[tokio::test]
async fn a_partition_that_does_not_fit_is_joined_in_blocks() {
    let (ctx, _) = limited_to(Some(150_000), 1);
    run(&ctx, "SET datafusion.execution.batch_size = 100").await;
    // The same place throughout, and more rows on the probe side: all partitions get all squares.
    let sql = "SELECT count(*), count(s.value) FROM range(1200) p LEFT JOIN (
            SELECT value, ST_GeomFromText(concat('POLYGON((0 0,1 0,1 1,0 ', 1 + value / 1000, ',0 0))')) AS g FROM range(600)
        ) s ON ST_Contains(s.g, ST_Point(0.5 + p.value / 10000, 0.5)) AND s.value - p.value = 0";
    assert_eq!(rows(&ctx, sql).await, [["1200", "600"]]);
    let report = analyze(&ctx, sql).await;
    assert!(metric(&report, "probe_rows") >= 2400.0, "{report}");
}

#[tokio::test]
async fn without_a_disk_it_is_an_error() {
    let runtime = RuntimeEnvBuilder::new()
        .with_memory_limit(100_000, 1.0)
        .with_disk_manager_builder(
            DiskManagerBuilder::default().with_mode(DiskManagerMode::Disabled),
        );
    let builder = SessionStateBuilder::new_with_default_features()
        .with_config(config().with_target_partitions(1))
        .with_runtime_env(runtime.build_arc().unwrap());
    let ctx: SessionContext = builder.with_spatial().build().into();
    create_squares(&ctx).await;
    for mode in ["auto", "partitioned"] {
        run(&ctx, &format!("SET spatial.join_mode = '{mode}'")).await;
        let message = error(&ctx, SELF_JOIN).await;
        assert!(
            message.contains("Resources exhausted") && message.contains("SpatialJoin"),
            "{message}"
        );
    }
}

#[tokio::test]
async fn dropping_the_stream_removes_its_files_though_the_plan_lives_on() {
    for (probe_rows, has_output) in [(5000_u64, true), (1_000_000_000_000, false)] {
        let (ctx, pool) = limited_to(Some(600_000), 2);
        create_squares(&ctx).await;
        run(&ctx, "SET spatial.join_mode = 'partitioned'").await;
        let sql = format!(
            "SELECT id FROM squares JOIN range({probe_rows}) ON ST_Contains(g, ST_Point(value % 59 + 0.5, value % 37 + 0.5))"
        );
        let plan = ctx
            .sql(&sql)
            .await
            .unwrap()
            .create_physical_plan()
            .await
            .unwrap();
        let mut stream = execute_stream(Arc::clone(&plan), ctx.task_ctx()).unwrap();
        let disk = &ctx.runtime_env().disk_manager;
        if has_output {
            stream.next().await.unwrap().unwrap();
        }
        while !has_output && disk.used_disk_space() == 0 {
            assert!(
                tokio::time::timeout(Duration::from_millis(50), stream.next())
                    .await
                    .is_err()
            );
        }
        assert!(disk.used_disk_space() > 0);
        drop(stream);
        // Aborted tasks are dropped when the runtime next gets to them.
        let is_clean = || disk.spilling_progress().active_files_count == 0 && pool.reserved() == 0;
        let cleaning = async {
            while !is_clean() {
                tokio::time::sleep(Duration::from_millis(5)).await;
            }
        };
        tokio::time::timeout(Duration::from_secs(30), cleaning)
            .await
            .unwrap();
    }
}

#[tokio::test]
async fn skewed_points_are_spread_evenly() {
    // New York in degrees, where the hot spot lies in the geohash dr5ru, and in feet.
    let (degrees, feet) = ((4326, [-74.3, 40.44], 1.0), (2263, [9e5, 1.2e5], 3e5));
    for ((srid, origin, unit), share, width) in [
        (degrees, 0.55, 0.03),
        (feet, 0.55, 0.03),
        (degrees, 1.0, 0.0),
    ] {
        let (ctx, _) = limited_to(None, 16);
        let mut rng = fastrand::Rng::with_seed(3);
        let is_hot: Vec<_> = (0..12_000).map(|_| rng.f64() < share).collect();
        let [x, y] = origin.map(|low| {
            let offset = |&is_hot: &bool| {
                if is_hot {
                    0.305 + rng.f64() * width
                } else {
                    rng.f64() * 0.6
                }
            };
            let values = is_hot.iter().map(offset).map(|offset| low + offset * unit);
            Arc::new(Float64Array::from_iter_values(values))
        });
        register(&ctx, "pickups", vec![("x", x), ("y", y)], 1000);
        let [west, south] = origin;
        let sql = format!(
            "SELECT count(*) FROM pickups JOIN (
                SELECT ST_Point({west} + value % 12 * 0.05 * {unit}, {south} + value / 12 * 0.05 * {unit}, {srid}) AS g FROM range(144) LIMIT 144
            ) ON ST_DWithin(g, ST_Point(x, y, {srid}), 0.02 * {unit})"
        );
        let expected = rows(&ctx, &sql).await;
        assert_ne!(expected, [["0"]]);
        run(&ctx, "SET spatial.join_mode = 'partitioned'").await;
        assert_eq!(rows(&ctx, &sql).await, expected);
        let report = analyze(&ctx, &sql).await;
        assert!(metric(&report, "partitions") >= 16.0, "{report}");
        assert!(
            metric(&report, "max_partition_rows") <= 2.0 * metric(&report, "mean_partition_rows"),
            "{report}"
        );
    }
}
