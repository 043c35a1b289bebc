//! `cluster_by` makes files that prune, of the size asked for, within the memory limit.

use std::sync::Arc;

use datafusion::execution::SessionStateBuilder;
use datafusion::execution::memory_pool::{FairSpillPool, GreedyMemoryPool, MemoryPool};
use datafusion::execution::runtime_env::RuntimeEnvBuilder;
use datafusion::prelude::SessionContext;
use datafusion_spatial::{SessionContextExt, SessionStateBuilderExt};
use datafusion_spatial_sql_tests::{config, rows, run};
use tempfile::TempDir;

use super::{context, files_in, footer, path_in};

/// A square city in no order. Some rows have no fix, a wild one, or no value.
fn city(rows: usize) -> String {
    format!(
        "SELECT value AS id, CASE
           WHEN value % 50 = 0 THEN ST_Point(0, 0)
           WHEN value % 997 = 1 THEN ST_Point(value * 1e9, -1e15)
           WHEN value % 997 = 2 THEN NULL
           WHEN value % 997 = 3 THEN 'POINT EMPTY'
           ELSE ST_Point(-74 + value * 6353 % 10007 / 1e5, 40.7 + value * 7351 % 10037 / 1e5)
         END AS g FROM range({rows})"
    )
}

async fn assert_same_rows(ctx: &SessionContext, source: &str, path: &str) {
    let digest =
        "SELECT count(*), count(g), sum(id * ST_NPoints(g)), sum(id * (ST_Hilbert(g) % 1000))";
    assert_eq!(
        rows(ctx, &format!("{digest} FROM '{path}'")).await,
        rows(ctx, &format!("{digest} FROM ({source})")).await
    );
}

/// The share of the file's rows that a query on a hundredth of the city reads.
async fn share_read(ctx: &SessionContext, path: &str, total: usize) -> f64 {
    let query = format!(
        "SELECT id FROM '{path}' WHERE ST_Intersects(g, ST_MakeEnvelope(-73.97, 40.72, -73.96, 40.73))"
    );
    let frame = ctx.spatial_sql(&query).await;
    let mut plan = frame.unwrap().create_physical_plan().await.unwrap();
    let found = datafusion::physical_plan::collect(plan.clone(), ctx.task_ctx()).await;
    assert!(!found.unwrap().is_empty());
    while let Some(child) = plan.children().first() {
        plan = Arc::clone(child);
    }
    plan.metrics().unwrap().output_rows().unwrap() as f64 / total as f64
}

#[tokio::test]
async fn strays_do_not_spoil_pruning() {
    let (ctx, folder) = (context(), TempDir::new().unwrap());
    let (source, path) = (city(200_000), path_in(&folder, "a.parquet"));
    let copy = format!("COPY ({source}) TO '{path}' OPTIONS (cluster_by 'g')");
    run(&ctx, &copy).await;
    assert_same_rows(&ctx, &source, &path).await;
    assert_eq!(footer(&path).num_row_groups(), 2);
    let share = share_read(&ctx, &path, 200_000).await;
    assert!(share < 0.11, "{share}");
}

#[tokio::test]
async fn a_folder_is_split_at_the_target_size() {
    let (ctx, folder) = (context(), TempDir::new().unwrap());
    let (source, path) = (city(100_000), path_in(&folder, ""));
    let options = "STORED AS PARQUET OPTIONS (cluster_by 'g', target_file_size '300K')";
    run(&ctx, &format!("COPY ({source}) TO '{path}' {options}")).await;
    assert_same_rows(&ctx, &source, &path).await;
    let files = files_in(&folder);
    assert!(files.len() > 3, "{files:?}");
    for file in &files[..files.len() - 1] {
        let size = file.metadata().unwrap().len() / 1024;
        assert!((260..330).contains(&size), "{size} KiB");
    }
    let share = share_read(&ctx, &path, 100_000).await;
    assert!(share < 0.2, "{share}");
}

#[tokio::test]
async fn more_than_fits_in_the_pool_is_written() {
    const LIMIT: usize = 8 << 20;
    let large_shapes = "SELECT value AS id, ST_Segmentize(ST_MakeLine(ST_Point(value % 61, value % 67), \
        ST_Point(value % 61 + 512, value % 67)), 1) AS g FROM range(2000)";
    let clustered = "OPTIONS (cluster_by 'g')";
    let cases = [
        (city(300_000), clustered),
        (large_shapes.to_owned(), clustered),
        (city(30_000), "PARTITIONED BY (part)"),
    ];
    for (source, options) in cases {
        let pools: [Arc<dyn MemoryPool>; 2] = [
            Arc::new(GreedyMemoryPool::new(LIMIT)),
            Arc::new(FairSpillPool::new(LIMIT)),
        ];
        for pool in pools {
            let runtime = RuntimeEnvBuilder::new().with_memory_pool(pool.clone());
            let state = SessionStateBuilder::new()
                .with_config(config().with_target_partitions(1))
                .with_runtime_env(runtime.build_arc().unwrap())
                .with_default_features();
            let ctx = SessionContext::from(state.with_spatial().build());
            let folder = TempDir::new().unwrap();
            let path = path_in(&folder, "");
            let query = format!("SELECT *, id % 60 AS part FROM ({source})");
            run(
                &ctx,
                &format!("COPY ({query}) TO '{path}' STORED AS PARQUET {options}"),
            )
            .await;
            assert_eq!(pool.reserved(), 0);
            assert_same_rows(&context(), &source, &path).await;
        }
    }
}

#[tokio::test]
async fn the_sort_in_memory_gives_the_order_of_the_one_that_spills() {
    let (ctx, folder) = (context(), TempDir::new().unwrap());
    run(&ctx, "SET datafusion.execution.target_partitions = 1").await;
    let source = format!("SELECT *, 1 AS part FROM ({})", city(140_000));
    let mut orders = Vec::new();
    // A sort within partitions is DataFusion's.
    for (name, clause) in [("a/", ""), ("b/", "PARTITIONED BY (part)")] {
        let path = path_in(&folder, name);
        let options = format!("STORED AS PARQUET {clause} OPTIONS (cluster_by 'g')");
        run(&ctx, &format!("COPY ({source}) TO '{path}' {options}")).await;
        assert_same_rows(&ctx, &source, &path).await;
        let digest = format!(
            "SELECT sum(place * (ST_Hilbert(g) % 1000003))
             FROM (SELECT g, CAST(row_number() OVER () AS BIGINT) AS place FROM '{path}')"
        );
        orders.push(rows(&ctx, &digest).await);
    }
    assert_eq!(orders[0], orders[1]);
}
