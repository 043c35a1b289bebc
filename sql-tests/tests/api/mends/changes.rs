//! DELETE and UPDATE through DataFusion's own `sql`.

use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use datafusion::arrow::datatypes::SchemaRef;
use datafusion::catalog::{Session, TableProvider};
use datafusion::datasource::TableType;
use datafusion::error::Result;
use datafusion::physical_plan::{ExecutionPlan, collect};
use datafusion::prelude::{Expr, SessionContext};
use datafusion_spatial_sql_tests::{assert_has, config, sorted_rows};

use super::plain;

/// Batches of 8 rows in several partitions.
async fn session() -> SessionContext {
    let ctx = datafusion_spatial::context_with_config(config().with_batch_size(8));
    for sql in [
        "CREATE TABLE original AS SELECT i AS id, nullif(i % 7, 3) AS a, nullif(i % 5, 0) AS b, \
         ST_Point(i % 8, i / 8) AS g FROM range(48) t(i)",
        "CREATE TABLE z AS SELECT nullif(i, 2) AS k, ST_Expand(ST_Point(2 * i, i), 1.5) AS g FROM range(4) t(i)",
    ] {
        plain(&ctx, sql).await.unwrap();
    }
    reset(&ctx).await;
    ctx
}

async fn reset(ctx: &SessionContext) {
    plain(
        ctx,
        "CREATE OR REPLACE TABLE p AS SELECT * FROM original WHERE id >= 0",
    )
    .await
    .unwrap();
}

async fn assert_unchanged(ctx: &SessionContext) {
    assert_eq!(
        sorted_rows(ctx, "SELECT * FROM p").await,
        sorted_rows(ctx, "SELECT * FROM original").await
    );
}

fn condition(random: &mut fastrand::Rng, depth: usize) -> String {
    let n = random.i32(0..7);
    match random.usize(..if depth == 0 { 13 } else { 22 }) {
        0 => "false".to_owned(),
        1 => "a = NULL".to_owned(),
        2 => format!("a = {n} AND a = {}", n + 1),
        3 => format!("a + b > {n} AND a + b < {}", n + 3),
        4 => "b IS NULL".to_owned(),
        5 => format!("a IN (SELECT k FROM z WHERE k < {n})"),
        6 => format!("a NOT IN (SELECT k FROM z WHERE k IS NULL AND {n} > 3 OR k = 1)"),
        7 => "EXISTS (SELECT 1 FROM z WHERE ST_Contains(z.g, p.g))".to_owned(),
        8 => "NOT EXISTS (SELECT 1 FROM z WHERE z.k = p.b)".to_owned(),
        9 => "a > (SELECT avg(a) FROM p)".to_owned(),
        10 => "id = (SELECT min(id) FROM p AS q WHERE q.a = p.a)".to_owned(),
        11 => format!("ST_DWithin(g, ST_Point(3, 3), {n})"),
        12 => "random() >= 0".to_owned(),
        choice => {
            let (left, right) = (condition(random, depth - 1), condition(random, depth - 1));
            format!("({left}) {} ({right})", ["AND", "OR"][choice % 2])
        }
    }
}

#[tokio::test]
async fn delete_and_update_agree_with_select() {
    const VALUES: [[&str; 3]; 4] = [
        ["b", "a", "g"],
        ["a + 1", "NULL::BIGINT", "ST_Translate(g, a, 1)"],
        ["(SELECT max(k) FROM z)", "b", "g"],
        [
            "a",
            "(SELECT count(*) FROM z WHERE z.k = p.a)",
            "ST_Point(id, 0)",
        ],
    ];
    let (ctx, mut random) = (session().await, fastrand::Rng::with_seed(14));
    let mut partly_hit = 0;
    for _ in 0..30 {
        let condition = condition(&mut random, 1);
        let hit = sorted_rows(&ctx, &format!("SELECT * FROM p WHERE {condition}")).await;
        let mut others = sorted_rows(&ctx, "SELECT * FROM p").await;
        others.retain(|row| !hit.contains(row));
        partly_hit += usize::from(!hit.is_empty() && !others.is_empty());

        let [a, b, g] = random.choice(VALUES).unwrap();
        let updated =
            format!("SELECT id, {a} AS na, {b} AS nb, {g} AS ng FROM p WHERE {condition}");
        let mut updated = [sorted_rows(&ctx, &updated).await, others.clone()].concat();
        updated.sort();
        for (sql, expected) in [
            (
                format!("UPDATE p SET a = {a}, b = {b}, g = {g} WHERE {condition}"),
                updated,
            ),
            (format!("DELETE FROM p WHERE {condition}"), others),
        ] {
            assert_eq!(
                plain(&ctx, &sql).await.unwrap(),
                hit.len().to_string(),
                "{sql}"
            );
            assert_eq!(
                sorted_rows(&ctx, "SELECT * FROM p").await,
                expected,
                "{sql}"
            );
            reset(&ctx).await;
        }
    }
    assert!(partly_hit > 15, "{partly_hit}");
}

#[tokio::test]
async fn a_statement_that_fails_or_is_only_explained_changes_nothing() {
    let ctx = session().await;
    for sql in [
        "DELETE FROM p WHERE 1 / (id - 47) < 1",
        "UPDATE p SET a = 1 / (id - 47)",
        "UPDATE p SET id = a",
        "UPDATE p SET g = 'POINT(' || id || CASE WHEN id < 47 THEN ' 0)' ELSE '' END",
        "UPDATE p SET a = (SELECT k FROM z)",
        "UPDATE p JOIN z ON p.a = z.k SET a = 1",
        "UPDATE p SET a = k FROM z",
        "DELETE FROM p USING z WHERE a = k",
        "DELETE FROM p RETURNING id",
        "DELETE FROM p ORDER BY id LIMIT 1",
    ] {
        assert!(plain(&ctx, sql).await.is_err(), "{sql}");
        assert_unchanged(&ctx).await;
    }
    plain(&ctx, "EXPLAIN DELETE FROM p").await.unwrap();
    plain(&ctx, "EXPLAIN UPDATE p SET a = 0").await.unwrap();
    assert_unchanged(&ctx).await;
}

#[tokio::test]
async fn prepared_and_analyzed_statements_hit_only_what_matches() {
    let ctx = session().await;
    for (sql, expected) in [
        (
            "PREPARE d(BIGINT) AS DELETE FROM p WHERE id IN (SELECT k + $1 FROM z)",
            "",
        ),
        ("EXECUTE d(10)", "3"),
        ("EXECUTE d(10)", "0"),
        ("EXECUTE d(NULL)", "0"),
        (
            "PREPARE u(BIGINT, TEXT) AS UPDATE p AS q SET g = $2 WHERE q.id = $1",
            "",
        ),
        ("EXECUTE u(5, 'POINT(9 9)')", "1"),
        ("SELECT id FROM p WHERE ST_X(g) = 9", "5"),
        ("DELETE FROM p LIMIT 1", "1"),
    ] {
        assert_eq!(plain(&ctx, sql).await.unwrap(), expected, "{sql}");
    }
    plain(&ctx, "EXPLAIN ANALYZE DELETE FROM p WHERE false")
        .await
        .unwrap();
    assert_eq!(plain(&ctx, "SELECT count(*) FROM p").await.unwrap(), "44");
}

#[tokio::test]
async fn a_change_that_another_overtakes_is_refused() {
    let ctx = session().await;
    let slow = ctx.sql("DELETE FROM p WHERE id = 40").await.unwrap();
    let slow = slow.create_physical_plan().await.unwrap();
    plain(&ctx, "DELETE FROM p WHERE id < 5").await.unwrap();
    let error = collect(slow, ctx.task_ctx()).await.unwrap_err();
    assert_has(&error.to_string(), "another statement changed the table");
    assert_eq!(plain(&ctx, "SELECT count(*) FROM p").await.unwrap(), "43");
}

/// A host's table, which notes what it is told to delete.
#[derive(Debug)]
struct HostTable {
    rows: Arc<dyn TableProvider>,
    deletions: Mutex<Vec<String>>,
}

#[async_trait]
impl TableProvider for HostTable {
    fn schema(&self) -> SchemaRef {
        self.rows.schema()
    }

    fn table_type(&self) -> TableType {
        TableType::Base
    }

    async fn scan(
        &self,
        state: &dyn Session,
        projection: Option<&Vec<usize>>,
        filters: &[Expr],
        limit: Option<usize>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        self.rows.scan(state, projection, filters, limit).await
    }

    async fn delete_from(
        &self,
        state: &dyn Session,
        filters: Vec<Expr>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        self.deletions
            .lock()
            .unwrap()
            .push(Vec::from_iter(filters.iter().map(Expr::to_string)).join(", "));
        self.rows.delete_from(state, filters).await
    }
}

#[tokio::test]
async fn a_hosts_table_is_told_the_whole_condition_or_nothing() {
    let ctx = session().await;
    let table = Arc::new(HostTable {
        rows: ctx.table_provider("p").await.unwrap(),
        deletions: Mutex::default(),
    });
    ctx.register_table("h", table.clone()).unwrap();
    for sql in [
        "DELETE FROM h WHERE a IN (SELECT k FROM z)",
        "DELETE FROM h WHERE a = (SELECT max(k) FROM z)",
        "DELETE FROM h LIMIT 1",
        "EXPLAIN ANALYZE DELETE FROM h WHERE EXISTS (SELECT 1 FROM z WHERE k = a)",
        "UPDATE h SET a = 1 WHERE a IN (SELECT k FROM z)",
    ] {
        assert_has(
            &plain(&ctx, sql).await.unwrap_err().to_string(),
            "cannot be told which rows",
        );
    }
    plain(&ctx, "PREPARE d(BIGINT) AS DELETE FROM h WHERE id = $1")
        .await
        .unwrap();
    for sql in [
        "DELETE FROM h WHERE false",
        "UPDATE h SET a = 1 WHERE a = NULL",
        "EXECUTE d(NULL)",
    ] {
        assert_eq!(plain(&ctx, sql).await.unwrap(), "0", "{sql}");
    }
    assert_eq!(
        plain(&ctx, "DELETE FROM h WHERE id = 7").await.unwrap(),
        "1"
    );
    assert_eq!(*table.deletions.lock().unwrap(), ["id = Int64(7)"]);
}
