//! Order, where rows are many enough to be spread over threads.

use datafusion::prelude::SessionContext;
use datafusion_spatial_sql_tests::{assert_has, config, context, physical_plan, run};

use super::{cells, plain};

const ROWS: usize = 3_000;
const SERIES: &str = "generate_series(1, 3000) t(i)";

/// Splits files of any size, and has small batches.
fn session(partitions: usize) -> SessionContext {
    let config = config()
        .with_target_partitions(partitions)
        .with_batch_size(64);
    datafusion_spatial::context_with_config(config.with_repartition_file_min_size(1))
}

/// A line through the numbers from 1 is shortest in their order, and so are its three strands.
async fn assert_in_order(ctx: &SessionContext, from: &str) {
    let length = "ST_Length(ST_MakeLine(ST_Point(i, 0)))::INT";
    for (sql, expected) in [
        (format!("SELECT {length} FROM {from}"), "2999"),
        (
            format!("SELECT {length} FROM {from} WHERE i % 2 = 0"),
            "2998",
        ),
        (
            format!("SELECT {length} FROM {from} GROUP BY i % 3"),
            "2997 2997 2997",
        ),
    ] {
        assert_eq!(plain(ctx, &sql).await.unwrap(), expected, "{sql}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_line_follows_its_source() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().display();
    let writer = session(4);
    for sql in [
        format!("COPY (SELECT i + 0 AS i FROM {SERIES}) TO '{path}/one.csv'"),
        format!(
            "COPY (SELECT i, ST_Point(i, 0) g FROM {SERIES}) TO '{path}/one.parquet' OPTIONS (max_row_group_size 100)"
        ),
    ] {
        run(&writer, &sql).await;
    }
    for part in [4, 0, 2, 1, 3] {
        let rows = format!("SELECT i FROM {SERIES} WHERE (i - 1) / 600 = {part}");
        run(
            &writer,
            &format!("COPY ({rows}) TO '{path}/parts/{part}.parquet'"),
        )
        .await;
    }
    for partitions in [1, 3, 8] {
        let ctx = session(partitions);
        for sql in [
            format!("CREATE EXTERNAL TABLE csv STORED AS CSV LOCATION '{path}/one.csv'"),
            format!(
                "CREATE EXTERNAL TABLE parquet STORED AS PARQUET LOCATION '{path}/one.parquet'"
            ),
            format!("CREATE EXTERNAL TABLE parts STORED AS PARQUET LOCATION '{path}/parts/'"),
            "CREATE TABLE loaded AS SELECT i + 0 AS i FROM parquet WHERE i > 0".to_owned(),
            format!("CREATE TABLE grown AS SELECT i + 0 AS i FROM {SERIES} WHERE i <= 1000"),
            "INSERT INTO grown SELECT i FROM csv WHERE i > 1000".to_owned(),
        ] {
            run(&ctx, &sql).await;
        }
        assert_eq!(
            cells(&ctx, "SELECT i FROM grown LIMIT 2 OFFSET 1500").await,
            "1501 1502"
        );
        for from in [
            SERIES,
            "csv",
            "parquet",
            "parts",
            "loaded",
            "grown",
            "(SELECT i FROM parquet WHERE ST_Intersects(g, ST_MakeEnvelope(0, -1, 5000, 1)))",
            "(SELECT unnest(range(1, 3001)) AS i)",
            "(SELECT unnest(range(3 * j + 1, 3 * j + 4)) AS i FROM range(1000) t(j))",
            "(SELECT i FROM csv WHERE i < 1200 UNION ALL SELECT i FROM parts WHERE i >= 1200)",
            "parts JOIN range(3) v(k) ON i % 3 = k",
            "(SELECT i FROM generate_series(1, 9000) t(i) LIMIT 3000)",
        ] {
            assert_in_order(&ctx, from).await;
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_delta_table_is_in_the_order_of_its_inserts() {
    let (ctx, folder) = (session(3), tempfile::tempdir().unwrap());
    let rows = |part| format!("SELECT i FROM {SERIES} WHERE (i - 1) / 600 = {part}");
    let location = folder.path().display();
    run(
        &ctx,
        &format!(
            "CREATE TABLE d STORED AS DELTA LOCATION '{location}/d/' AS {}",
            rows(0)
        ),
    )
    .await;
    for part in 1..5 {
        run(&ctx, &format!("INSERT INTO d {}", rows(part))).await;
    }
    assert_in_order(&ctx, "d").await;
}

#[tokio::test(flavor = "multi_thread")]
async fn an_order_by_below_reaches_all_that_depends_on_it() {
    let ctx = session(4);
    let shuffled =
        format!("CREATE TABLE u AS SELECT i, -i AS k FROM {SERIES} ORDER BY i * 7919 % 3001");
    run(&ctx, &shuffled).await;
    run(
        &ctx,
        "CREATE VIEW sorted AS SELECT i FROM u ORDER BY k DESC",
    )
    .await;
    run(
        &ctx,
        "CREATE VIEW v AS SELECT i + 0 AS i FROM sorted WHERE i > 0",
    )
    .await;
    run(&ctx, "CREATE TABLE stored AS SELECT i + 0 AS i FROM v").await;
    let all = Vec::from_iter((1..=ROWS).map(|own| own.to_string())).join(" ");
    for from in [
        "v",
        "(SELECT i FROM u ORDER BY k DESC LIMIT 5000) s",
        "stored",
    ] {
        assert_in_order(&ctx, from).await;
        for (sql, expected) in [
            ("SELECT i FROM $", &*all),
            ("SELECT i + 0 FROM $ WHERE i > 0", &all),
            ("SELECT string_agg(i::TEXT, ' ') FROM $", &all),
            ("SELECT array_to_string(array_agg(i), ' ') FROM $", &all),
            (
                "SELECT first_value(i), last_value(i), nth_value(i, 700) FROM $",
                "1 3000 700",
            ),
            (
                "SELECT first_value(i), last_value(i), array_agg(i)[500] FROM $ GROUP BY i % 2 ORDER BY 1",
                "1 2999 999 2 3000 1000",
            ),
            ("SELECT DISTINCT ON (i / 1000) i FROM $", "1 1000 2000 3000"),
            ("SELECT i FROM $ LIMIT 2 OFFSET 2000", "2001 2002"),
            (
                "SELECT count(*) FROM (SELECT i, row_number() OVER () n FROM $) WHERE i = n",
                "3000",
            ),
            (
                "SELECT count(*) FROM (SELECT i, lag(i) OVER (PARTITION BY i % 3) n FROM $) WHERE i = n + 3",
                "2997",
            ),
        ] {
            let sql = sql.replace('$', from);
            assert_eq!(cells(&ctx, &sql).await, expected, "{sql}");
        }
    }
}

#[tokio::test]
async fn a_query_that_does_not_depend_on_order_pays_nothing() {
    let ctx = context();
    run(
        &ctx,
        &format!("CREATE TABLE u AS SELECT i, -i AS k, ST_Point(i, 0) AS g FROM {SERIES}"),
    )
    .await;
    for sql in [
        "SELECT sum(i), ST_Extent(g), ST_Union(g) FROM $",
        "SELECT ST_MakeLine(g ORDER BY i) FROM $",
        "SELECT DISTINCT i FROM $",
        "SELECT i FROM $ ORDER BY i LIMIT 3",
        "SELECT count(*) FROM (SELECT sum(i) OVER (PARTITION BY i % 2) AS n FROM $) WHERE n > 0",
        "SELECT s.i FROM $ JOIN u ON s.i = u.k",
        "SELECT i FROM u WHERE k IN (SELECT i FROM $)",
    ] {
        let sorted = physical_plan(&ctx, &sql.replace('$', "(SELECT * FROM u ORDER BY k) s")).await;
        assert_eq!(
            sorted,
            physical_plan(&ctx, &sql.replace('$', "(SELECT * FROM u) s")).await,
            "{sql}"
        );
        assert!(!sorted.contains("PositionExec"), "{sorted}");
    }
    // A line sorts each group by itself, so the input needs no sort.
    let line = physical_plan(
        &ctx,
        "SELECT ST_MakeLine(g) FROM (SELECT * FROM u ORDER BY k)",
    )
    .await;
    assert!(!line.contains("SortExec"), "{line}");
    assert_has(
        &physical_plan(&ctx, "SELECT ST_MakeLine(g) FROM u").await,
        "PositionExec",
    );
}
