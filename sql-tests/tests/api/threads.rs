//! Work that is shared among threads gives the rows of one thread, in their order.

use datafusion::physical_plan::collect_partitioned;
use datafusion::prelude::SessionContext;
use datafusion_spatial::{SessionContextExt, context_with_config};
use datafusion_spatial_sql_tests::{config, rows, run};
use tempfile::TempDir;

fn context(threads: usize) -> SessionContext {
    context_with_config(config().with_target_partitions(threads)).enable_url_table()
}

#[tokio::test]
async fn a_slow_call_on_pieces_of_a_batch() {
    let shapes = "SELECT value, CASE WHEN value % 7 > 0 THEN ST_Buffer(ST_MakeLine(
        ST_Point(value, 0), ST_Point(sin(value), 3)), 1 + value % 3, 1 + CAST(value % 20 AS INT)) END AS g
        FROM range(300)";
    for call in [
        "ST_AsText(ST_Intersection(g, 'POLYGON((0 0,200 0,200 2,0 0))'))",
        "ST_IsValid(g)",
        "ST_AsText(ST_DumpPoints(g)[2])",
        "ST_AsEWKT(ST_MakeValid(ST_SetSRID(g, CAST(value % 2 * 3857 AS INT))))",
        "ST_AsText(ST_GeomFromWKB(ST_AsBinary(g)))",
    ] {
        let query = format!("SELECT value, {call} FROM ({shapes})");
        assert_eq!(
            rows(&context(4), &query).await,
            rows(&context(1), &query).await,
            "{call}"
        );
    }
}

#[tokio::test]
async fn the_first_bad_row_is_the_one_reported() {
    let query = "SELECT ST_GeomFromText(CASE WHEN value >= 2000 THEN 'BAD' || value
        ELSE ST_AsText(ST_Buffer(ST_Point(value, 0), 1)) END) FROM range(3000)";
    let frame = context(4).spatial_sql(query).await.unwrap();
    let error = frame.collect().await.unwrap_err().to_string();
    assert!(error.contains("BAD2000"), "{error}");
}

#[tokio::test]
async fn one_large_row_group() {
    const ROWS: usize = 120_000;
    let folder = TempDir::new().unwrap();
    let file = folder.path().join("t.parquet");
    let file = file.display();
    let copy = format!(
        "COPY (SELECT value AS id, ST_Point(value, sin(value)) AS g FROM range({ROWS})) TO '{file}'
         OPTIONS (compression uncompressed)"
    );
    run(&context(1), &copy).await;
    for threads in [2, 3, 7] {
        let ctx = context(threads);
        for setting in [
            "execution.enable_file_stream_work_stealing = false",
            "optimizer.repartition_file_min_size = 0",
        ] {
            run(&ctx, &format!("SET datafusion.{setting}")).await;
        }
        let all = format!("SELECT g FROM '{file}'");
        let plan = ctx
            .spatial_sql(&all)
            .await
            .unwrap()
            .create_physical_plan()
            .await;
        let shares = collect_partitioned(plan.unwrap(), ctx.task_ctx())
            .await
            .unwrap();
        assert_eq!(shares.len(), threads);
        for share in shares {
            let count: usize = share.iter().map(|batch| batch.num_rows()).sum();
            assert!(count.abs_diff(ROWS / threads) < ROWS / 50, "{count}");
        }
        for filter in ["true", "g && ST_MakeEnvelope(30000, -1, 70000, 0)"] {
            let digest =
                format!("SELECT count(g), sum(id), sum(ST_X(g)) FROM '{file}' WHERE {filter}");
            assert_eq!(rows(&ctx, &digest).await, rows(&context(1), &digest).await);
        }
    }
}
