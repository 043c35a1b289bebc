//! Results that are too large for a batch to hold one in each row.

use std::sync::Arc;

use datafusion::arrow::array::AsArray;
use datafusion::error::DataFusionError;
use datafusion::prelude::SessionContext;
use datafusion_spatial::SessionContextExt;
use datafusion_spatial_sql_tests::{assert_has, context, error, query, rows, run};

/// `repeated` has each of a few large shapes many times, as views of one copy.
async fn with_repeated_shapes(quad_segs: usize, copies: usize) -> SessionContext {
    let ctx = context();
    let shapes = format!(
        "CREATE TABLE shapes AS SELECT value AS id,
           CASE WHEN value < 3 THEN ST_Buffer(ST_Point(value, 0), 1, {quad_segs}) END AS g FROM range(4)"
    );
    run(&ctx, &shapes).await;
    let view = format!(
        "CREATE VIEW repeated AS SELECT value AS n, g FROM shapes JOIN range({copies}) ON id = value % 4"
    );
    run(&ctx, &view).await;
    ctx
}

#[tokio::test]
async fn repeated_rows_get_what_each_would_get_alone() {
    let ctx = with_repeated_shapes(30, 60).await;
    let mut random = fastrand::Rng::with_seed(1);
    let numbers = Vec::from_iter(
        (0..60).map(|n| format!("({n}, {})", ["1", "2", "NULL"][random.usize(..3)])),
    );
    run(
        &ctx,
        &format!(
            "CREATE TABLE numbers(n INT, k INT) AS VALUES {}",
            numbers.join(", ")
        ),
    )
    .await;
    let sql = "SELECT ST_Boundary(g), ST_Area(g::geography), ST_AsText(g, k), ST_Translate(g, k, 0),
                 ST_DumpRings(g)[1], ST_AsEWKT(ST_Reverse(ST_SetSRID(g, k))), ST_GeomFromText(ST_AsText(g))
               FROM repeated JOIN numbers USING (n) ORDER BY n";
    let together = rows(&ctx, sql).await;
    assert_eq!(together.len(), 60);
    run(&ctx, "SET datafusion.execution.batch_size = 1").await;
    assert_eq!(together, rows(&ctx, sql).await);
}

#[tokio::test]
async fn a_repeated_value_has_one_result() {
    let ctx = with_repeated_shapes(1000, 4000).await;
    run(&ctx, "SET datafusion.runtime.memory_limit = '20M'").await;
    for call in [
        "ST_Boundary(g)",
        "ST_AsEWKB(ST_SetSRID(g, n % 2))",
        "ST_Translate(g, 190, 0)::geography",
    ] {
        let frame = ctx
            .spatial_sql(&format!("SELECT {call} FROM repeated"))
            .await
            .unwrap();
        for batch in frame.collect().await.unwrap() {
            let buffers = batch.column(0).as_binary_view().data_buffers();
            assert!(
                buffers.iter().map(|buffer| buffer.len()).sum::<usize>() < 1 << 20,
                "{call}"
            );
        }
    }
}

#[tokio::test]
async fn results_that_do_not_fit_are_refused() {
    let ctx = with_repeated_shapes(1000, 8000).await;
    run(&ctx, "SET datafusion.runtime.memory_limit = '20M'").await;
    for (sql, function) in [
        ("SELECT ST_Translate(g, n, 0) FROM repeated", "ST_Translate"),
        (
            "SELECT n FROM repeated WHERE ST_IsEmpty(ST_Translate(g, n, 0))",
            "ST_Translate",
        ),
        (
            "SELECT (ST_DumpPoints(g)).geom FROM repeated",
            "ST_DumpPoints",
        ),
    ] {
        let error = query(&ctx, sql).await.unwrap_err();
        assert!(
            matches!(error.find_root(), DataFusionError::ResourcesExhausted(_)),
            "{error}"
        );
        assert_has(&error.to_string(), function);
    }
    let huge = "SELECT ST_Buffer(ST_Point(0, 0), 1, 4000000)";
    assert_has(&error(&ctx, huge).await, "memory limit of 20 MB");
    assert_eq!(ctx.runtime_env().memory_pool.reserved(), 0);
}

#[tokio::test]
async fn a_large_result_is_reserved_while_it_lives() {
    let ctx = with_repeated_shapes(1000, 800).await;
    run(&ctx, "SET datafusion.runtime.memory_limit = '100M'").await;
    run(&ctx, "SET datafusion.execution.target_partitions = 1").await;
    let pool = Arc::clone(&ctx.runtime_env().memory_pool);
    let frame = ctx
        .spatial_sql("SELECT ST_Translate(g, n, 0) FROM repeated")
        .await
        .unwrap();
    let batches = frame.collect().await.unwrap();
    assert!(pool.reserved() > 600 * 64_000, "{}", pool.reserved());
    drop(batches);
    assert_eq!(pool.reserved(), 0);
}

#[tokio::test]
async fn a_clustering_or_a_group_that_does_not_fit_is_refused() {
    let ctx = with_repeated_shapes(1000, 800).await;
    let clusters =
        "SELECT max(c) FROM (SELECT ST_ClusterDBSCAN(g, 1, 2) OVER () AS c FROM repeated)";
    let faces = "SELECT ST_Polygonize(g) FROM repeated WHERE n < 80";
    run(&ctx, "SET datafusion.runtime.memory_limit = '20M'").await;
    for (sql, cause) in [
        (clusters, "ST_ClusterDBSCAN holds all its rows in memory"),
        (faces, "to combine the values of one group"),
    ] {
        let error = query(&ctx, sql).await.unwrap_err();
        assert!(
            matches!(error.find_root(), DataFusionError::ResourcesExhausted(_)),
            "{error}"
        );
        assert_has(&error.to_string(), cause);
    }
    let few = clusters.replace("FROM repeated", "FROM repeated WHERE n < 3");
    assert_eq!(rows(&ctx, &few).await, [["0"]]);
    assert_eq!(ctx.runtime_env().memory_pool.reserved(), 0);
}
