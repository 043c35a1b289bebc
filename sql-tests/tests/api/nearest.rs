//! The work, memory and time slices that a nearest-neighbour join takes.

use std::sync::Arc;
use std::time::Duration;

use datafusion::arrow::array::RecordBatch;
use datafusion::execution::SessionStateBuilder;
use datafusion::execution::runtime_env::RuntimeEnvBuilder;
use datafusion::physical_plan::collect;
use datafusion::prelude::SessionContext;
use datafusion_spatial::{SessionContextExt, SessionStateBuilderExt};
use datafusion_spatial_sql_tests::{config, context, error, rows};
use futures::StreamExt;

use crate::join::metric;

/// `count` queries on a line, against 500 neighbours at `place`.
fn on_a_line(count: usize, place: &str, k: usize) -> String {
    format!(
        "SELECT a.value, b.value AS found FROM range({count}) a JOIN range(500) b
        ON ST_KNN(ST_Point(a.value, 1), {place}, {k})"
    )
}

#[tokio::test]
async fn few_distances_are_measured_even_among_duplicates() {
    let ctx = context();
    for place in ["ST_Point(b.value * 0.3, 0)", "ST_Point(b.value % 2, 0)"] {
        let sql = format!("EXPLAIN ANALYZE {}", on_a_line(100, place, 3));
        let report = rows(&ctx, &sql).await.concat().concat();
        assert_eq!(metric(&report, "indexed_rows"), 500.0, "{report}");
        assert_eq!(metric(&report, "probe_rows"), 100.0, "{report}");
        assert!(metric(&report, "exact_tests") <= 400.0, "{report}");
    }
}

#[tokio::test]
async fn a_row_that_has_no_neighbour_does_not_look_at_all_of_them() {
    let shapes = "ST_Point(a.value, 5), ST_Point(b.value, 0)";
    for condition in [
        &format!("ST_Distance({shapes}) < 2"),
        &format!("ST_DWithin({shapes}, 2)"),
        &format!("ST_Intersects({shapes})"),
        "b.value % 7 = a.value + 7",
        "a.value < 0",
    ] {
        let sql = format!(
            "EXPLAIN ANALYZE SELECT n.value FROM range(100) a, LATERAL (
            SELECT b.value FROM range(500) b WHERE {condition}
            ORDER BY ST_Distance({shapes}) LIMIT 1) n"
        );
        let report = rows(&context(), &sql).await.concat().concat();
        assert_eq!(metric(&report, "exact_tests"), 0.0, "{report}");
    }
}

#[tokio::test]
async fn batches_are_bounded_and_a_plan_runs_twice_and_keeps_no_memory() {
    let ctx = datafusion_spatial::context_with_config(
        config().with_batch_size(64).with_target_partitions(1),
    );
    let sql = on_a_line(5, "ST_Point(b.value, 0)", 300);
    let frame = ctx.spatial_sql(&sql).await.unwrap();
    let plan = frame.create_physical_plan().await.unwrap();
    for _ in 0..2 {
        let batches = collect(Arc::clone(&plan), ctx.task_ctx()).await.unwrap();
        let sizes = || batches.iter().map(RecordBatch::num_rows);
        assert_eq!((sizes().sum::<usize>(), sizes().max()), (1500, Some(64)));
        assert_eq!(ctx.runtime_env().memory_pool.reserved(), 0);
    }
}

#[tokio::test]
async fn neighbours_that_outgrow_the_pool_are_an_error() {
    let runtime = RuntimeEnvBuilder::new()
        .with_memory_limit(30_000, 1.0)
        .build_arc()
        .unwrap();
    let builder = SessionStateBuilder::new()
        .with_config(config().with_target_partitions(1))
        .with_runtime_env(Arc::clone(&runtime));
    let ctx =
        SessionContext::new_with_state(builder.with_default_features().with_spatial().build());
    let message = error(&ctx, &on_a_line(5, "ST_Point(b.value, 0)", 1)).await;
    assert!(
        message.contains("Resources exhausted") && message.contains("SpatialJoinIndex"),
        "{message}"
    );
    assert_eq!(runtime.memory_pool.reserved(), 0);
}

/// On this one thread, the other branch can only finish if the join yields.
#[tokio::test]
async fn a_long_search_without_output_yields() {
    let ctx = datafusion_spatial::context_with_config(config().with_target_partitions(1));
    let sql = "SELECT n.value FROM range(200000) a, LATERAL (
        SELECT b.value FROM range(500) b WHERE b.value + a.value < 0
        ORDER BY ST_Distance(ST_Point(a.value, 5), ST_Point(b.value, 0)) LIMIT 1) n";
    let frame = ctx.spatial_sql(sql).await.unwrap();
    let mut stream = frame.execute_stream().await.unwrap();
    let a_while = tokio::time::sleep(Duration::from_millis(100));
    tokio::select! {
        biased;
        _ = stream.next() => panic!("the join ran to its end"),
        () = a_while => {}
    }
}
