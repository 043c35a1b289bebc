//! The spatial join's plans, limits and resources.

use std::sync::Arc;
use std::time::Duration;

use datafusion::execution::SessionStateBuilder;
use datafusion::execution::memory_pool::{GreedyMemoryPool, MemoryPool, UnboundedMemoryPool};
use datafusion::execution::runtime_env::RuntimeEnvBuilder;
use datafusion::physical_plan::execute_stream_partitioned;
use datafusion::prelude::SessionContext;
use datafusion_spatial::SessionStateBuilderExt;
use datafusion_spatial_sql_tests::{config, context, error, physical_plan, rows, run};
use futures::{StreamExt, TryStreamExt, stream};

/// The line of EXPLAIN ANALYZE for the topmost spatial join.
pub async fn analyze(ctx: &SessionContext, sql: &str) -> String {
    let report = rows(ctx, &format!("EXPLAIN ANALYZE {sql}"))
        .await
        .concat()
        .concat();
    let line = report.lines().find(|line| line.contains("SpatialJoinExec"));
    line.expect(&report).to_owned()
}

/// A metric in the text of EXPLAIN ANALYZE, which rounds to thousands.
pub fn metric(report: &str, name: &str) -> f64 {
    let (_, rest) = report.split_once(&format!(" {name}=")).expect(report);
    let value = rest.split([',', ']']).next().unwrap();
    let (number, unit) = value.split_once(' ').unwrap_or((value, ""));
    let scale = match unit {
        "" | "B" => 1.0,
        "K" => 1000.0,
        "KB" => 1024.0,
        other => panic!("{name} is in {other}"),
    };
    number.parse::<f64>().unwrap() * scale
}

/// Unit squares along the x axis, and twenty points in each of the first hundred. The limits
/// tell the planner the sizes.
async fn squares_and_points(ctx: &SessionContext, squares: usize) {
    let zones = format!(
        "CREATE VIEW zones AS SELECT value AS id,
            ST_GeomFromText(concat('POLYGON((', value, ' 0,', value + 1, ' 0,',
                value + 1, ' 1,', value, ' 1,', value, ' 0))')) AS g
        FROM range({squares}) LIMIT {squares}"
    );
    run(ctx, &zones).await;
    run(
        ctx,
        "CREATE VIEW points AS SELECT (value + 0.5) / 20 AS x, 0.5 AS y FROM range(2000) LIMIT 2000",
    )
    .await;
}

const COUNT: &str = "SELECT count(*) FROM points JOIN zones ON ST_Contains(g, ST_Point(x, y))";

fn limited(bytes: usize) -> (SessionContext, Arc<dyn MemoryPool>) {
    limited_to(Some(bytes), 1)
}

pub fn limited_to(
    bytes: Option<usize>,
    partitions: usize,
) -> (SessionContext, Arc<dyn MemoryPool>) {
    let pool: Arc<dyn MemoryPool> = match bytes {
        Some(bytes) => Arc::new(GreedyMemoryPool::new(bytes)),
        None => Arc::new(UnboundedMemoryPool::default()),
    };
    let runtime = RuntimeEnvBuilder::new().with_memory_pool(Arc::clone(&pool));
    let builder = SessionStateBuilder::new_with_default_features()
        .with_config(config().with_target_partitions(partitions))
        .with_runtime_env(runtime.build_arc().unwrap());
    (builder.with_spatial().build().into(), pool)
}

#[tokio::test]
async fn a_forced_broadcast_that_outgrows_the_pool_is_an_error() {
    let (ctx, pool) = limited(200_000);
    squares_and_points(&ctx, 2000).await;
    run(&ctx, "SET spatial.join_mode = 'broadcast'").await;
    let message = error(&ctx, COUNT).await;
    assert!(
        message.contains("Resources exhausted") && message.contains("SpatialJoinIndex"),
        "{message}"
    );
    assert_eq!(pool.reserved(), 0);
}

#[tokio::test]
async fn a_grid_that_does_not_fit_is_done_without() {
    let report = async |bytes| {
        let (ctx, pool) = limited(bytes);
        squares_and_points(&ctx, 100).await;
        run(&ctx, "SET spatial.join_mode = 'broadcast'").await;
        assert_eq!(rows(&ctx, COUNT).await, [["2000"]]);
        assert_eq!(pool.reserved(), 0);
        analyze(&ctx, COUNT).await
    };
    let roomy = report(1 << 30).await;
    assert!(metric(&roomy, "grid_bytes") > 10_000.0, "{roomy}");
    assert!(roomy.contains("build_time="), "{roomy}");
    let tight = report(metric(&roomy, "index_bytes") as usize + 5000).await;
    assert_eq!(metric(&tight, "grid_bytes"), 0.0);
    assert_eq!(metric(&tight, "exact_tests"), 2000.0);
    assert_eq!(metric(&tight, "matches"), 2000.0);
}

#[tokio::test]
async fn output_batches_are_bounded_however_many_rows_match() {
    let ctx = context();
    squares_and_points(&ctx, 100).await;
    run(&ctx, "SET datafusion.execution.batch_size = 64").await;
    let sql = "SELECT id, x FROM points JOIN zones ON ST_DWithin(g, ST_Point(x, y), 1000)";
    let batches = ctx.sql(sql).await.unwrap().collect().await.unwrap();
    let sizes = || batches.iter().map(|batch| batch.num_rows());
    assert_eq!((sizes().sum::<usize>(), sizes().max()), (200_000, Some(64)));
}

#[tokio::test]
async fn a_join_without_output_still_yields() {
    let (ctx, _) = limited(1 << 30);
    squares_and_points(&ctx, 100).await;
    run(&ctx, "SET datafusion.execution.batch_size = 1000").await;
    let sql = "SELECT count(*) FROM range(1000000000000) p JOIN zones
        ON ST_DWithin(g, ST_Point(p.value % 7, 0), 1e6) AND id + p.value < 0";
    assert!(physical_plan(&ctx, sql).await.contains("SpatialJoinExec"));
    let endless = ctx.sql(sql).await.unwrap().collect();
    assert!(
        tokio::time::timeout(Duration::from_millis(300), endless)
            .await
            .is_err()
    );
}

#[tokio::test]
async fn file_sizes_choose_the_side_when_there_are_no_statistics() {
    let (ctx, folder) = (context(), tempfile::tempdir().unwrap());
    for (name, count) in [("few", 10), ("many", 1000)] {
        let path = folder.path().join(format!("{name}.csv"));
        std::fs::write(
            &path,
            format!("{name}_wkt\n{}", "POINT(1 2)\n".repeat(count)),
        )
        .unwrap();
        ctx.register_csv(name, path.to_str().unwrap(), Default::default())
            .await
            .unwrap();
    }
    for tables in ["few, many", "many, few"] {
        let sql = format!(
            "SELECT 1 FROM {tables}
            WHERE ST_Intersects(ST_GeomFromText(many_wkt), ST_GeomFromText(few_wkt))"
        );
        let plan = physical_plan(&ctx, &sql).await;
        assert!(
            plan.contains("indexed=st_geomfromtext(few_wkt@0)"),
            "{plan}"
        );
    }
}

#[tokio::test]
async fn polygons_are_indexed_unless_they_are_far_more_than_the_points() {
    for (squares, indexed) in [(50_000, "indexed=g@"), (200_000_000, "indexed=st_point(")] {
        let ctx = context();
        squares_and_points(&ctx, squares).await;
        let plan = physical_plan(&ctx, COUNT).await;
        assert!(plan.contains(indexed), "{plan}");
    }
}

#[tokio::test]
async fn errors_are_those_of_the_nested_loop() {
    let ctx = context();
    run(
        &ctx,
        "CREATE TABLE a(t TEXT) AS VALUES ('SRID=4326;POINT(1 1)'), (NULL)",
    )
    .await;
    run(
        &ctx,
        "CREATE TABLE b(u TEXT) AS VALUES ('SRID=4326;POINT(1 1)'), ('SRID=3857;POINT(900 900)')",
    )
    .await;
    for (condition, cause) in [
        (
            "ST_Intersects(ST_GeomFromEWKT(t), ST_GeomFromEWKT(u))",
            "cannot mix",
        ),
        (
            "ST_Within(ST_GeomFromEWKT(u), ST_Point(bit_length(t), 0, 4326))",
            "cannot mix",
        ),
        (
            "ST_DWithin(ST_Point(bit_length(t), 0), ST_Point(bit_length(u), 0), -1)",
            "negative",
        ),
    ] {
        let sql = format!("SELECT * FROM a JOIN b ON {condition}");
        run(&ctx, "SET spatial.enable_join = true").await;
        assert!(physical_plan(&ctx, &sql).await.contains("SpatialJoinExec"));
        let message = error(&ctx, &sql).await;
        assert!(message.contains(cause), "{message}");
        run(&ctx, "SET spatial.enable_join = false").await;
        assert_eq!(message, error(&ctx, &sql).await);
    }
}

#[tokio::test]
async fn a_point_that_needs_one_match_is_not_given_all() {
    let ctx = context();
    squares_and_points(&ctx, 1000).await;
    let sql = "SELECT count(*) FROM points
        WHERE EXISTS (SELECT 1 FROM zones WHERE ST_DWithin(g, ST_Point(x, y), 5000))";
    assert_eq!(rows(&ctx, sql).await, [["2000"]]);
    let report = analyze(&ctx, sql).await;
    assert!(metric(&report, "candidates") < 100_000.0, "{report}");
}

#[tokio::test]
async fn a_cheap_condition_runs_before_shapes_are_tested() {
    let ctx = context();
    squares_and_points(&ctx, 100).await;
    let sql =
        "SELECT count(*) FROM zones a JOIN zones b ON a.id < b.id AND ST_Intersects(a.g, b.g)";
    let report = analyze(&ctx, sql).await;
    assert_eq!(metric(&report, "candidates"), 298.0);
    assert_eq!(metric(&report, "exact_tests"), 99.0);
}

#[tokio::test]
async fn a_selective_key_keeps_the_hash_join() {
    let (ctx, folder) = (context(), tempfile::tempdir().unwrap());
    let path = folder.path().join("pings.parquet");
    let pings = "SELECT value AS courier, value % 3 AS city, value % 3 * 1000000 AS code, value % 7 AS x FROM range(300)";
    run(&ctx, &format!("COPY ({pings}) TO '{}'", path.display())).await;
    (ctx.register_parquet("pings", path.to_str().unwrap(), Default::default())
        .await)
        .unwrap();
    let join = |key| {
        format!(
            "SELECT count(*) FROM pings a JOIN pings b ON a.{key} = b.{key} AND ST_DWithin(ST_Point(a.x, 0), ST_Point(b.x, 0), 0.5)"
        )
    };
    let plan = physical_plan(&ctx, &join("courier")).await;
    assert!(
        plan.contains("HashJoinExec") && plan.contains("key is selective"),
        "{plan}"
    );
    for (key, prefers_hash) in [("city", true), ("code", true), ("city", false)] {
        run(
            &ctx,
            &format!("SET datafusion.optimizer.prefer_hash_join = {prefers_hash}"),
        )
        .await;
        // 21 groups of one key and place: 6 of 15 rows, and 15 of 14.
        assert_eq!(rows(&ctx, &join(key)).await, [["4290"]]);
        assert_eq!(
            metric(&analyze(&ctx, &join(key)).await, "candidates"),
            4290.0
        );
    }
}

#[tokio::test]
async fn one_batch_of_shapes_is_shared_among_the_threads() {
    let ctx = context();
    squares_and_points(&ctx, 100).await;
    run(&ctx, "CREATE TABLE stored AS SELECT * FROM zones").await;
    let sql = "SELECT a.id FROM stored a JOIN stored b ON ST_Intersects(a.g, b.g)";
    let frame = ctx.sql(sql).await.unwrap();
    let plan = frame.create_physical_plan().await.unwrap();
    let mut streams = execute_stream_partitioned(plan, ctx.task_ctx()).unwrap();
    assert_eq!(streams.len(), 4);
    let mut pairs = 0;
    for stream in &mut streams {
        pairs += stream.next().await.unwrap().unwrap().num_rows();
    }
    let rest: Vec<_> = stream::iter(streams).flatten().try_collect().await.unwrap();
    pairs += rest.iter().map(|batch| batch.num_rows()).sum::<usize>();
    assert_eq!(pairs, 298);
}

#[test]
fn installing_twice_adds_one_rule_after_join_selection() {
    let state = SessionStateBuilder::new_with_default_features()
        .with_spatial()
        .with_spatial()
        .build();
    let names: Vec<_> = state
        .physical_optimizers()
        .iter()
        .map(|rule| rule.name())
        .collect();
    let before = names.windows(2).filter(|pair| pair[1] == "spatial_join");
    assert_eq!(
        before.map(|pair| pair[0]).collect::<Vec<_>>(),
        ["join_selection"]
    );
}
