//! A large or computed constant is evaluated once, and gives what it gives for each batch.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use datafusion::arrow::datatypes::DataType;
use datafusion::arrow::util::pretty::pretty_format_batches;
use datafusion::common::ScalarValue;
use datafusion::execution::SessionStateBuilder;
use datafusion::logical_expr::{ColumnarValue, Volatility};
use datafusion::physical_plan::collect;
use datafusion::physical_plan::execution_plan::reset_plan_states;
use datafusion::prelude::*;
use datafusion_spatial_sql_tests::{
    assert_has, config, error, physical_plan, query, rows, run, sorted_rows,
};

/// 200 points in batches of 16, and four zones: a large one, a small one, an empty one and NULL.
async fn session() -> SessionContext {
    let ctx = datafusion_spatial::context_with_config(config().with_batch_size(16));
    let mut rng = fastrand::Rng::with_seed(3);
    let points = (0..200).map(|n| format!("({n}, {}, {})", rng.f64() * 9.0, rng.f64() * 9.0));
    let points = points.collect::<Vec<_>>().join(", ");
    for table in [
        format!("t AS SELECT n, ST_Point(x, y) AS geom FROM (VALUES {points}) v(n, x, y)"),
        format!(
            "z AS SELECT * FROM (VALUES (0, {LARGE}), (1, ST_MakeEnvelope(1, 1, 5, 4)), \
             (2, 'POLYGON EMPTY'::geometry), (3, NULL)) v(id, geom)"
        ),
    ] {
        run(&ctx, &format!("CREATE TABLE {table}")).await;
    }
    ctx
}

const LARGE: &str = "ST_Buffer(ST_Point(4, 4), 3, 300)";

/// The same tables under DataFusion's own planner.
fn plain_twin(ctx: &SessionContext) -> SessionContext {
    let mut builder = SessionStateBuilder::new_from_existing(ctx.state());
    builder.query_planner().take();
    SessionContext::new_with_state(builder.build())
}

/// Adds `tick(n)`, which is `n` plus the number of its earlier calls.
fn with_ticks(ctx: &SessionContext, volatility: Volatility) -> Arc<AtomicI64> {
    let calls = Arc::new(AtomicI64::new(0));
    let counted = Arc::clone(&calls);
    let tick = move |args: &[ColumnarValue]| {
        let n = ScalarValue::try_from_array(&args[0].to_array(1)?, 0)?;
        let earlier = ScalarValue::from(counted.fetch_add(1, Ordering::Relaxed));
        Ok(ColumnarValue::Scalar(n.add(earlier)?))
    };
    let number = DataType::Int64;
    let udf = create_udf(
        "tick",
        vec![number.clone()],
        number,
        volatility,
        Arc::new(tick),
    );
    ctx.register_udf(udf);
    calls
}

#[tokio::test]
async fn agrees_with_evaluating_for_each_batch() {
    let ctx = session().await;
    let twin = plain_twin(&ctx);
    let zone = |id| format!("(SELECT geom FROM z WHERE id = {id})");
    let constants = (1..5).map(zone).chain([
        LARGE.to_owned(),
        format!("ST_Translate({}, 1, (SELECT count(*) FROM z) / 2)", zone(1)),
        format!("coalesce({}, {})", zone(3), zone(0)),
    ]);
    for constant in constants {
        for shape in [
            "SELECT n FROM t WHERE ST_Intersects(geom, $c)",
            "SELECT n, ST_Distance($c, geom), geom && $c FROM t",
            "SELECT n FROM t WHERE ST_DWithin(geom::geography, $c::geography, 9000)",
            "SELECT n FROM t ORDER BY ST_Distance(geom, $c) DESC, n LIMIT 5",
            "SELECT count(*) FILTER (WHERE ST_Covers($c, geom)), sum(ST_Within(geom, $c)::int) FROM t",
            "SELECT ST_Covers($c, geom), count(*) FROM t GROUP BY ROLLUP (ST_Covers($c, geom))",
            "SELECT n, rank() OVER (PARTITION BY ST_Covers($c, geom) ORDER BY n) FROM t",
            "SELECT n, $c IS NULL FROM t WHERE ST_Intersects(geom, $c) AND NOT ST_Touches(geom, $c)",
            "SELECT ST_Distance(geom, c) FROM (SELECT geom, $c AS c FROM t ORDER BY n LIMIT 50) s",
            "SELECT (SELECT count(*) FROM t WHERE ST_Covers($c, geom))",
            "SELECT a.n, b.n FROM t a LEFT JOIN t b \
             ON ST_DWithin(a.geom, b.geom, 0.3) AND ST_Covers($c, ST_MakeLine(a.geom, b.geom))",
        ] {
            let sql = shape.replace("$c", &constant);
            assert_has(&physical_plan(&ctx, &sql).await, "once(() -> ");
            let (mut kept, mut plain) = (
                query(&ctx, &sql).await.expect(&sql),
                query(&twin, &sql).await.expect(&sql),
            );
            kept.1.sort();
            plain.1.sort();
            assert_eq!(kept, plain, "{sql}");
        }
    }
}

#[tokio::test]
async fn a_function_of_a_subquery_is_called_once() {
    let ctx = session().await;
    let calls = with_ticks(&ctx, Volatility::Immutable);
    let disc = "ST_Buffer(ST_Point(4, 4), tick((SELECT max(id) FROM z)))";
    for condition in [
        format!("ST_Within(geom, {disc})"),
        format!("ST_Within(geom, {disc}) = ST_Touches(geom, {disc})"),
        format!("ST_X(geom) < ST_XMax({disc})"),
    ] {
        let sql = format!("SELECT count(*) FROM t WHERE {condition}");
        run(&ctx, &sql).await;
        let written = condition.matches("tick").count() as i64;
        assert_eq!(calls.swap(0, Ordering::Relaxed), written, "{sql}");
        run(&plain_twin(&ctx), &sql).await;
        assert!(calls.swap(0, Ordering::Relaxed) > 10);
    }
}

#[tokio::test]
async fn a_constant_that_an_outer_join_pads_stays_a_column() {
    let ctx = session().await;
    let sql = "SELECT count(ST_Distance(t.geom, c)) FROM t \
        LEFT JOIN (SELECT id, (SELECT geom FROM z WHERE id = 1) AS c FROM z) s ON n = id";
    assert_eq!(rows(&ctx, sql).await, [["4"]]);
}

#[tokio::test]
async fn a_volatile_function_is_not_kept() {
    let ctx = session().await;
    let sql = "SELECT count(DISTINCT ST_XMin(ST_Translate((SELECT geom FROM z WHERE id = 1), random(), 0))) FROM t";
    assert_eq!(rows(&ctx, sql).await, [["200"]]);
}

#[tokio::test]
async fn a_constant_fails_only_where_it_is_needed() {
    let ctx = session().await;
    let broken = "ST_Covers(ST_GeomFromText((SELECT min('PIONT') FROM z)), geom)";
    let sql =
        |limit| format!("SELECT DISTINCT CASE WHEN n > {limit} THEN {broken} END IS NULL FROM t");
    assert_eq!(sorted_rows(&ctx, &sql(999)).await, [["true"]]);
    assert_has(&error(&ctx, &sql(99)).await, "ST_GeomFromText");
}

#[tokio::test]
async fn a_plan_that_is_reset_reads_its_subquery_anew() {
    let ctx = session().await;
    with_ticks(&ctx, Volatility::Volatile);
    let sql = "SELECT ST_X(ST_Point((SELECT tick(700)), 0)) AS x";
    let frame = ctx.sql(sql).await.unwrap();
    let mut plan = frame.create_physical_plan().await.unwrap();
    for expected in ["700.0", "701.0"] {
        let batches = collect(Arc::clone(&plan), ctx.task_ctx()).await.unwrap();
        assert_has(
            &pretty_format_batches(&batches).unwrap().to_string(),
            expected,
        );
        plan = reset_plan_states(plan).unwrap();
    }
}
