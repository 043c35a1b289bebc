//! A panic is the query's error, and the session goes on.

use std::sync::Arc;

use datafusion::arrow::datatypes::DataType;
use datafusion::catalog::{TableFunctionImpl, TableProvider};
use datafusion::common::Result;
use datafusion::logical_expr::Volatility;
use datafusion::prelude::*;
use datafusion_spatial_sql_tests::{assert_has, context, error, query, rows, run};

#[derive(Debug)]
struct BrokenTable;

impl TableFunctionImpl for BrokenTable {
    fn call(&self, _: &[Expr]) -> Result<Arc<dyn TableProvider>> {
        panic!("no table today")
    }
}

#[tokio::test]
async fn a_hosts_function_panics() {
    let ctx = context();
    ctx.register_udtf("broken_table", Arc::new(BrokenTable));
    ctx.register_udf(create_udf(
        "broken",
        vec![DataType::Int64],
        DataType::Int64,
        Volatility::Immutable,
        Arc::new(|_| panic!("no number today")),
    ));
    let table = "CREATE TABLE t AS SELECT n, ST_Point(n, 0) AS geom FROM range(5) r(n)";
    run(&ctx, table).await;
    for (sql, message) in [
        (
            "SELECT * FROM broken_table()",
            "planning panicked: no table today",
        ),
        (
            "CREATE TABLE u AS SELECT broken(1)",
            "the statement panicked: no number today",
        ),
        (
            "CREATE TABLE u AS SELECT broken(n) FROM t",
            "the query panicked: no number today",
        ),
        (
            "SELECT broken(n) FROM t",
            "the query panicked: no number today",
        ),
        (
            "SELECT n FROM t ORDER BY n + (SELECT max(broken(n)) FROM t)",
            "no number today",
        ),
        ("EXPLAIN ANALYZE SELECT broken(n) FROM t", "no number today"),
        (
            "SELECT a.n FROM t a JOIN t b ON ST_Intersects(a.geom, b.geom) AND broken(a.n + b.n) > 0",
            "the join panicked: no number today",
        ),
        (
            "SELECT a.n FROM t a JOIN t b ON ST_KNN(ST_Point(broken(a.n), 0), b.geom, 2, false)",
            "the join panicked: no number today",
        ),
    ] {
        assert_has(&error(&ctx, sql).await, message);
        assert_eq!(rows(&ctx, "SELECT sum(n) FROM t").await, [["10"]]);
    }
}

#[tokio::test]
async fn a_damaged_parquet_file_is_read_or_refused() {
    // Enough that the Parquet reader panics on some.
    const ROUNDS: usize = 3000;
    let (ctx, folder) = (context().enable_url_table(), tempfile::tempdir().unwrap());
    let clean = folder.path().join("clean.parquet");
    let write = format!(
        "COPY (SELECT n % 3 AS n, ST_Point(n, 1, 4326) AS geom FROM range(9) r(n)) TO '{}' \
         OPTIONS ('format.compression' 'uncompressed')",
        clean.display()
    );
    run(&ctx, &write).await;
    let clean = std::fs::read(clean).unwrap();
    let (mut rng, mut refused, mut refused_pruned) = (fastrand::Rng::with_seed(1), 0, 0);
    for round in 0..ROUNDS {
        let mut damaged = clean.clone();
        damaged[rng.usize(..clean.len())] = rng.u8(..);
        let path = folder.path().join(format!("{round}.parquet"));
        std::fs::write(&path, damaged).unwrap();
        let read = format!("SELECT sum(n), sum(ST_X(geom)) FROM '{}'", path.display());
        refused += usize::from(query(&ctx, &read).await.is_err());
        // A spatial condition brings in the extension's own reader.
        let pruned = format!("{read} WHERE ST_DWithin(geom, 'POINT(0 1)', 5)");
        refused_pruned += usize::from(query(&ctx, &pruned).await.is_err());
    }
    for refused in [refused, refused_pruned] {
        assert!(
            (1..ROUNDS).contains(&refused),
            "{refused} files were refused"
        );
    }
}
