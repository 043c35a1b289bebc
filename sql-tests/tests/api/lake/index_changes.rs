//! Indexes and views whose tables are changed or moved, and indexes that are vacuumed while they are read.

use std::fs;

use datafusion::execution::SendableRecordBatchStream;
use datafusion_spatial_sql_tests::{count_files, physical_plan};
use futures::TryStreamExt;

use super::{Lake, assert_has, log, scattered};

const REPLACE: &str = "CREATE OR REPLACE TABLE t STORED AS DELTA LOCATION '$/t'";

#[tokio::test]
async fn a_refresh_follows_new_types_and_names_a_column_that_is_gone() {
    let lake = Lake::new().await;
    let replace = async |rest: &str| lake.run(&format!("{REPLACE} {rest}")).await;
    replace("AS SELECT 1 AS id, ST_Point(1, 1, 4326) AS g, 'a' AS part").await;
    lake.run("CREATE INDEX i ON t (g) INCLUDE (id)").await;
    let sql = "SELECT id, ST_SRID(g) FROM t WHERE ST_Intersects(g, ST_Point(1, 1, 3857))";
    for partitions in ["", "PARTITIONED BY (part)"] {
        replace(&format!(
            "{partitions} AS SELECT 'x' AS id, ST_Point(1, 1, 3857) AS g, 'a' AS part"
        ))
        .await;
        assert_eq!(lake.text(sql).await, "x 3857");
        assert_has(&lake.text("SHOW INDEXES").await, "stale");
        lake.run("REFRESH INDEX i").await;
        assert_has(&lake.text("SHOW INDEXES").await, "fresh");
        assert_has(&physical_plan(&lake.ctx, sql).await, "IndexScanExec");
        assert_eq!(lake.text(sql).await, "x 3857");
    }
    for (columns, cause) in [
        (
            "1 AS other, ST_Point(1, 1) AS g",
            "column 'id' of 't' was dropped or renamed",
        ),
        (
            "1 AS id, 2 AS g",
            "column 'g' of 't' has a type that does not fit the key",
        ),
    ] {
        replace(&format!("AS SELECT {columns}")).await;
        assert_has(&lake.error("REFRESH INDEX i").await, cause);
    }
}

#[tokio::test]
async fn a_condition_never_sees_the_deleted_rows_that_an_index_still_has() {
    let lake = Lake::new().await;
    lake.run(&format!("{REPLACE} AS SELECT 0 AS id, 0 AS divisor"))
        .await;
    lake.run("INSERT INTO t VALUES (1, 2), (2, 4)").await;
    lake.run("CREATE INDEX i ON t (id) INCLUDE (divisor)").await;
    let table = lake.path("t");
    log::commit(&table, &[log::removal(&log::live_files(&table)[0])]);
    for pushes_filters in [false, true] {
        let setting = "datafusion.execution.parquet.pushdown_filters";
        lake.run(&format!("SET {setting} = {pushes_filters}")).await;
        let sql = "SELECT id FROM t WHERE 8 / divisor = 4 AND id < 5";
        assert_has(&physical_plan(&lake.ctx, sql).await, "IndexScanExec");
        assert_eq!(lake.text(sql).await, "1");
    }
}

#[tokio::test]
async fn what_lies_in_the_warehouse_moves_with_it() {
    let mut lake = Lake::new().await;
    let rows = scattered(0..20);
    lake.run(&format!(
        "CREATE TABLE t STORED AS DELTA LOCATION '$/warehouse/t' AS {rows}"
    ))
    .await;
    lake.run(&format!("COPY ({rows}) TO '$/warehouse/p/1.parquet'"))
        .await;
    lake.run("CREATE EXTERNAL TABLE p STORED AS PARQUET LOCATION '$/warehouse/p/'")
        .await;
    for sql in [
        "CREATE INDEX of_t ON t (id)",
        "CREATE INDEX of_p ON p (id)",
        "CREATE MATERIALIZED VIEW v AS SELECT count(*) AS n FROM t, p",
        "CREATE STREAMING TABLE s AS SELECT id FROM STREAM(t)",
    ] {
        lake.run(sql).await;
    }
    // As version 1 has it. A refresh must make it relative.
    let commit = lake.path("warehouse/indexes/of_t/_delta_log/00000000000000000000.json");
    let root = lake.sql("file://$/warehouse/");
    let url = root.replace('%', "%25").replace(' ', "%20");
    let text = (fs::read_to_string(&commit).unwrap())
        .replace(r#"format_version\":2"#, r#"format_version\":1"#)
        .replace(r#"\"url\":\""#, &format!(r#"\"url\":\"{url}"#))
        .replace(r#"\"path\":\""#, &format!(r#"\"path\":\"{root}"#));
    assert_has(&text, &format!("{root}t/part-"));
    fs::write(commit, text).unwrap();
    lake.reopen().await;
    assert_eq!(lake.text("SHOW INDEXES").await.matches("fresh").count(), 2);
    lake.run("REFRESH INDEX of_t").await;

    fs::rename(lake.path("warehouse"), lake.path("moved")).unwrap();
    lake.reopen().await;
    lake.run("SET spatial.warehouse = '$/moved'").await;
    lake.run("CREATE EXTERNAL TABLE t STORED AS DELTA LOCATION '$/moved/t'")
        .await;
    lake.run("CREATE EXTERNAL TABLE p STORED AS PARQUET LOCATION '$/moved/p/'")
        .await;
    for table in ["t", "p"] {
        let sql = format!("SELECT id FROM {table} WHERE id = 3");
        assert_has(
            &physical_plan(&lake.ctx, &sql).await,
            &format!("index=of_{table},"),
        );
        assert_eq!(lake.text(&sql).await, "3");
    }
    assert_has(&lake.text("REFRESH TABLE v").await, "unchanged");
    lake.run(&format!("INSERT INTO t {}", scattered(20..22)))
        .await;
    assert_has(&lake.text("REFRESH INDEX of_t").await, "1 0 22");
    assert_eq!(lake.text("REFRESH TABLE s").await, "s appended 1 2 NULL");
}

const ROWS: usize = 400;

/// Its plan is gone, and it has opened no file yet.
async fn begin_query(lake: &Lake) -> SendableRecordBatchStream {
    let sql = "SELECT id FROM t WHERE id >= 0";
    assert_has(&physical_plan(&lake.ctx, sql).await, "IndexScanExec");
    lake.ctx
        .sql(sql)
        .await
        .unwrap()
        .execute_stream()
        .await
        .unwrap()
}

async fn finish_query(rows: SendableRecordBatchStream) {
    let batches: Vec<_> = rows.try_collect().await.unwrap();
    assert_eq!(
        batches.iter().map(|own| own.num_rows()).sum::<usize>(),
        ROWS
    );
}

#[tokio::test]
async fn vacuum_leaves_the_files_of_a_running_query_for_the_next_time() {
    const CREATE: &str = "CREATE INDEX i ON t (id)";
    const REMOVE: [&str; 2] = ["DROP INDEX i", "VACUUM INDEX i"];
    for (meanwhile, is_left) in [
        (&["REFRESH INDEX i FULL"][..], true),
        (&REMOVE[..1], false),
        (&[REMOVE[0], REMOVE[1], CREATE], true),
    ] {
        let lake = Lake::new().await;
        lake.run("SET datafusion.execution.target_partitions = 1")
            .await;
        lake.run(&format!("{REPLACE} AS {}", scattered(0..ROWS as u64)))
            .await;
        lake.run(CREATE).await;
        let running = begin_query(&lake).await;
        for sql in meanwhile {
            lake.run(sql).await;
        }
        assert_eq!(lake.text("VACUUM INDEX i").await, "0 0");
        assert_eq!(lake.text("SHOW INDEXES").await.contains("fresh"), is_left);
        finish_query(running).await;

        assert_ne!(lake.text("VACUUM INDEX i").await, "0 0");
        let folder = lake.path("warehouse/indexes/i");
        let data_files = count_files(&folder) - count_files(&folder.join("_delta_log"));
        assert_eq!(data_files, usize::from(is_left));
        if is_left {
            finish_query(begin_query(&lake).await).await;
        }
    }
}
