//! What DataFusion does without us. When one of these fails, the mend that it names can go.

use datafusion::prelude::SessionContext;
use datafusion_spatial_sql_tests::config;

use super::plain;

/// The result of the last statement, on a table `t` of the numbers 3, 1 and 2.
async fn stock(script: &str) -> String {
    let ctx = SessionContext::new_with_config(config());
    plain(&ctx, "CREATE TABLE t (i INT) AS VALUES (3), (1), (2)")
        .await
        .unwrap();
    let mut result = String::new();
    for sql in script.split(';') {
        result = plain(&ctx, sql)
            .await
            .unwrap_or_else(|_| "error".to_owned());
    }
    result
}

#[tokio::test]
async fn memory_change_and_lost_filters_are_needed() {
    assert_eq!(stock("DELETE FROM t WHERE false").await, "3");
    assert_eq!(stock("DELETE FROM t WHERE i IN (SELECT 1)").await, "3");
    assert_eq!(stock("DELETE FROM t LIMIT 1").await, "3");
    assert_eq!(
        stock("EXPLAIN DELETE FROM t; SELECT count(*) FROM t").await,
        "0"
    );
}

#[tokio::test]
async fn memory_create_and_rules_are_needed() {
    let twice = "CREATE TABLE k (id INT PRIMARY KEY); INSERT INTO k VALUES (1), (1); SELECT DISTINCT id FROM k";
    assert_eq!(stock(twice).await, "1 1");
    let failed = "CREATE OR REPLACE TABLE t AS SELECT 1 / (i - 1) FROM t; SELECT count(*) FROM t";
    assert_eq!(stock(failed).await, "error");
}

#[tokio::test]
async fn order_is_needed() {
    assert_eq!(
        stock("SELECT array_agg(i) FROM (SELECT i FROM t ORDER BY i)").await,
        "[3, 1, 2]"
    );
}

#[tokio::test]
async fn set_operations_is_needed() {
    assert_eq!(stock("SELECT 1 FROM t EXCEPT ALL SELECT 1").await, "");
    assert_eq!(
        stock("SELECT 1 FROM t INTERSECT ALL SELECT 1").await,
        "1 1 1"
    );
}

#[tokio::test]
async fn patterns_is_needed() {
    assert_eq!(
        stock("SELECT to_char(DATE '2024-03-05', 'YYYY')").await,
        "YYYY"
    );
    assert_eq!(
        stock("SELECT date_format(DATE '2024-03-05', 'yyyy')").await,
        "yyyy"
    );
}

#[tokio::test]
async fn clauses_is_needed() {
    for (sql, ignored) in [
        ("SELECT count(*) FROM t TABLESAMPLE (0 PERCENT)", "3"),
        ("SELECT count(*) FROM t PREWHERE i = 1", "3"),
        ("SELECT count(*) FROM t GROUP BY i WITH ROLLUP", "1 1 1"),
        ("SELECT * FROM range(1) WITH ORDINALITY", "0"),
        (
            "SELECT count(*) OVER (w ORDER BY i) n FROM t WINDOW w AS (PARTITION BY i) ORDER BY n",
            "1 2 3",
        ),
        ("SELECT abs(-1) FILTER (WHERE false)", "1"),
        (
            "SELECT 'abc'::VARCHAR(1), 'abc' SIMILAR TO 'a%'",
            "abc false",
        ),
    ] {
        assert_eq!(stock(sql).await, ignored, "{sql}");
    }
}

/// The overflow itself would end the process, so this looks at its cause.
#[test]
fn long_chains_is_needed() {
    use datafusion::logical_expr::Expr;
    let chain = vec!["true"; 70].join(" OR ");
    let schema = datafusion::common::DFSchema::empty();
    let expr = SessionContext::new()
        .parse_sql_expr(&chain, &schema)
        .unwrap();
    let lefts = std::iter::successors(Some(&expr), |own| match own {
        Expr::BinaryExpr(own) => Some(&own.left),
        _ => None,
    });
    assert_eq!(lefts.count(), 70);
}

#[tokio::test]
async fn views_that_follow_their_tables_are_needed() {
    let script = "CREATE VIEW v AS SELECT count(*) FROM t; DROP TABLE t; SELECT * FROM v";
    assert_eq!(stock(script).await, "3");
}
