//! Correlated subqueries and many-table joins, against the same question asked as a plain join.

use datafusion::prelude::SessionContext;
use datafusion_spatial_sql_tests::{config, physical_plan, run, sorted_rows};

use datafusion_spatial_sql_tests::random_table::{Content, PLANAR, random_table};

/// Shapes in `z`, and points in `a` and `b`.
async fn session(seed: u64, points: usize) -> SessionContext {
    let partitions = [4, 1][seed as usize % 2];
    let ctx = datafusion_spatial::context_with_config(config().with_target_partitions(partitions));
    random_table(&ctx, "z", Content::Shapes(25), PLANAR, seed).await;
    random_table(&ctx, "a", Content::Points(points), PLANAR, seed + 100).await;
    random_table(&ctx, "b", Content::Points(20), PLANAR, seed + 200).await;
    ctx
}

/// Returns the number of rows.
async fn assert_same(ctx: &SessionContext, sql: &str, plain: &str) -> usize {
    let expected = sorted_rows(ctx, plain).await;
    assert_eq!(sorted_rows(ctx, sql).await, expected, "{sql}");
    expected.len()
}

const INSIDE: &str = "FROM a WHERE ST_Intersects(z.g, a.g)";
const JOINED: &str = "FROM z LEFT JOIN a ON ST_Intersects(z.g, a.g)";

#[tokio::test]
async fn correlated_aggregates() {
    let cases = [
        (
            format!("SELECT id, (SELECT count(*) {INSIDE}) AS n, (SELECT max(a.id) + z.id {INSIDE}) AS m, g FROM z"),
            format!("SELECT z.id, count(a.id), max(a.id) + z.id, z.g {JOINED} GROUP BY z.id, z.g"),
        ),
        (
            format!("SELECT id FROM z WHERE id > 2 AND (SELECT count(*) {INSIDE} AND a.kind = z.kind) < 2"),
            format!("SELECT z.id {JOINED} AND a.kind = z.kind WHERE z.id > 2 GROUP BY z.id HAVING count(a.id) < 2"),
        ),
        (
            format!("SELECT z.id, c.* FROM z, LATERAL (SELECT count(DISTINCT kind), sum(1), array_agg(a.id ORDER BY a.id), count(*) FILTER (WHERE kind IS NULL) {INSIDE}) c"),
            format!("SELECT z.id, count(DISTINCT a.kind), sum(a.id * 0 + 1), array_agg(a.id ORDER BY a.id) FILTER (WHERE a.id IS NOT NULL), count(a.id) FILTER (WHERE a.kind IS NULL) {JOINED} GROUP BY z.id"),
        ),
        (
            format!("SELECT z.id, c.n FROM z LEFT JOIN LATERAL (SELECT count(*) AS n {INSIDE} HAVING count(*) <> 1) c ON c.n < z.id"),
            format!("SELECT z.id, CASE WHEN count(a.id) <> 1 AND count(a.id) < z.id THEN count(a.id) END {JOINED} GROUP BY z.id"),
        ),
        (
            format!("SELECT z.id, c.* FROM z LEFT JOIN LATERAL (SELECT 0) o ON true, LATERAL (SELECT kind, count(*) {INSIDE} GROUP BY kind) c"),
            "SELECT z.id, a.kind, count(*) FROM z JOIN a ON ST_Intersects(z.g, a.g) GROUP BY z.id, a.kind".to_owned(),
        ),
        (
            format!("SELECT kind, sum((SELECT count(*) {INSIDE})) FROM z GROUP BY kind"),
            format!("SELECT z.kind, count(a.id) {JOINED} GROUP BY z.kind"),
        ),
        // The division would fail on a row of NULLs.
        (
            format!("SELECT id, (SELECT sum(99 / coalesce(a.id + 1, 0)) {INSIDE}) AS n FROM z"),
            format!("SELECT z.id, sum(99 / (a.id + 1)) {JOINED} GROUP BY z.id"),
        ),
        // Equal outer rows stay apart, and do not count each other's points.
        (
            format!("SELECT id, (SELECT count(*) {INSIDE}) AS n FROM (SELECT * FROM z UNION ALL SELECT * FROM z) z"),
            format!("SELECT c.* FROM (SELECT z.id, count(a.id) {JOINED} GROUP BY z.id) c, range(2)"),
        ),
        (
            format!("SELECT id, EXISTS (SELECT 1 {INSIDE}) AS some, NOT EXISTS (SELECT 1 {INSIDE} AND a.kind = 1) AS other FROM z"),
            format!("SELECT z.id, count(a.id) > 0, count(*) FILTER (WHERE a.kind = 1) = 0 {JOINED} GROUP BY z.id"),
        ),
    ];
    for (seed, points, batch_size) in [(0, 60, 8192), (1, 30, 1), (2, 0, 8192)] {
        let ctx = session(seed, points).await;
        run(
            &ctx,
            &format!("SET datafusion.execution.batch_size = {batch_size}"),
        )
        .await;
        for (sql, plain) in &cases {
            assert!(
                assert_same(&ctx, sql, plain).await > 0 || points == 0,
                "{sql}"
            );
        }
    }
}

#[tokio::test]
async fn subqueries_over_the_nearest() {
    let ctx = session(4, 30).await;
    let ranked = "(SELECT a.id, b.id AS other, ST_Distance(a.g, b.g) AS d,
        row_number() OVER (PARTITION BY a.id ORDER BY ST_Distance(a.g, b.g), b.id) AS rank FROM a, b)";
    for (subquery, plain) in [
        (
            "SELECT b.id FROM b ORDER BY ST_Distance(a.g, b.g) LIMIT 1",
            format!("SELECT id, other FROM {ranked} WHERE rank = 1"),
        ),
        (
            "SELECT min(ST_Distance(a.g, b.g)) FROM b",
            format!("SELECT id, min(d) FROM {ranked} GROUP BY id"),
        ),
        (
            "SELECT max(ST_Distance(a.g, b.g)) FROM b",
            format!("SELECT id, max(d) FROM {ranked} GROUP BY id"),
        ),
        (
            "SELECT max(d) FROM (SELECT ST_Distance(a.g, b.g) AS d FROM b ORDER BY d LIMIT 4)",
            format!("SELECT id, max(d) FROM {ranked} WHERE rank <= 4 GROUP BY id"),
        ),
    ] {
        let sql = format!("SELECT a.id, ({subquery}) AS found FROM a");
        assert_eq!(assert_same(&ctx, &sql, &plain).await, 30);
    }
}

#[tokio::test]
async fn the_first_few_matches_in_any_order() {
    let ctx = session(8, 60).await;
    let ranked = format!(
        "(SELECT z.id, a.id AS other,
            row_number() OVER (PARTITION BY z.id ORDER BY a.kind DESC, a.id) AS rank {JOINED})"
    );
    let sorted = format!("SELECT a.id {INSIDE} ORDER BY a.kind DESC, a.id");
    for (sql, plain) in [
        (
            format!("SELECT id, ({sorted} LIMIT 1) AS other FROM z"),
            format!("SELECT id, other FROM {ranked} WHERE rank = 1"),
        ),
        (
            format!(
                "SELECT * EXCLUDE (kind, g) FROM z LEFT JOIN LATERAL ({sorted} LIMIT 2) n(other) ON true"
            ),
            format!("SELECT id, other FROM {ranked} WHERE rank <= 2"),
        ),
        (
            format!(
                "SELECT z.id, n.id FROM z JOIN LATERAL ({sorted} LIMIT 2 OFFSET 1) n ON n.id > 9 WHERE z.id > 2"
            ),
            format!("SELECT id, other FROM {ranked} WHERE rank IN (2, 3) AND other > 9 AND id > 2"),
        ),
        (
            format!("SELECT id, (SELECT count(*) FROM (SELECT a.id {INSIDE} LIMIT 2)) AS n FROM z"),
            format!("SELECT z.id, least(count(a.id), 2) {JOINED} GROUP BY z.id"),
        ),
    ] {
        assert!(assert_same(&ctx, &sql, &plain).await > 5, "{sql}");
        assert!(
            !physical_plan(&ctx, &sql).await.contains("NestedLoop"),
            "{sql}"
        );
    }
}

#[tokio::test]
async fn no_order_of_the_tables_makes_a_cross_product() {
    let ctx = session(6, 30).await;
    let conditions = "ST_Intersects(a.g, z.g) AND ST_DWithin(z.g, b.g, (SELECT min(id) + 1 FROM z))
        AND c.id = b.kind AND a.id <> b.id";
    let plain = "SELECT a.id, b.id, c.id, z.id FROM a JOIN z ON ST_Intersects(a.g, z.g)
        JOIN b ON ST_DWithin(z.g, b.g, 1) AND a.id <> b.id JOIN b c ON c.id = b.kind";
    for tables in [
        "a, b, z, b c",
        "b c, a, z, b",
        "a, b c, b, z",
        "z, b c, a, b",
        "a CROSS JOIN b c, b CROSS JOIN z",
    ] {
        let sql = format!("SELECT a.id, b.id, c.id, z.id FROM {tables} WHERE {conditions}");
        let plan = physical_plan(&ctx, &sql).await;
        assert!(
            !plan.contains("CrossJoin") && !plan.contains("NestedLoop"),
            "{plan}"
        );
        assert!(assert_same(&ctx, &sql, plain).await > 10);
    }
}
