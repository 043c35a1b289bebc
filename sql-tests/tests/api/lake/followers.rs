//! Indexes, views and streams of a table whose rows and columns are changed.

use datafusion_spatial_sql_tests::physical_plan;
use fastrand::Rng;

use super::{Lake, assert_has, log};

const CREATE: &str =
    "CREATE EXTERNAL TABLE t (id BIGINT, n INT, g GEOMETRY) STORED AS DELTA LOCATION '$/t'";

const TOTALS: &str = "SELECT count(*) AS c, sum(id) AS s, sum(n) AS n, max(ST_XMax(g)) AS x FROM t";

fn points(first: u64) -> String {
    let ids = format!("range({first}, {}) AS ids(id)", first + 8);
    format!("SELECT id, id % 3 AS n, ST_Point(id, 0, 4326) AS g FROM {ids}")
}

fn random_change(rng: &mut Rng, step: u64, versions: usize) -> String {
    let (id, rows) = (rng.u64(..8 * step), points(8 * step));
    match rng.u8(..12) {
        0..=2 => format!("INSERT INTO t {rows}"),
        3 | 4 => format!("DELETE FROM t WHERE ST_DWithin(g, ST_Point({id}, 0), 2)"),
        5 => format!("UPDATE t SET n = n + 1 WHERE id % 5 = {}", id % 5),
        6 => format!("UPDATE t SET g = ST_Translate(g, 30, 0) WHERE id = {id}"),
        7 => format!(
            "MERGE INTO t USING ({}) s ON t.id = s.id
             WHEN MATCHED THEN UPDATE SET n = 9 WHEN NOT MATCHED THEN INSERT *",
            points(id)
        ),
        8 => format!(
            "ALTER TABLE t ALTER COLUMN n TYPE {}",
            ["INT", "BIGINT"][rng.usize(..2)]
        ),
        9 if rng.bool() => "TRUNCATE t".to_owned(),
        _ => format!(
            "RESTORE TABLE t TO VERSION AS OF {}",
            rng.usize(1..versions)
        ),
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn no_change_leaves_a_wrong_row_in_an_index_or_a_refreshed_view() {
    let mut used = 0;
    for seed in 0..2 {
        let (lake, mut rng) = (Lake::new().await, Rng::with_seed(seed));
        for sql in [
            CREATE,
            &format!("INSERT INTO t {}", points(0)),
            "CREATE INDEX by_place ON t (g) INCLUDE (id, n)",
            "CREATE INDEX by_n ON t (n) INCLUDE (id)",
            &format!("CREATE MATERIALIZED VIEW v AS {TOTALS}"),
        ] {
            lake.run(sql).await;
        }
        for step in 1..13 {
            let versions = log::versions(&lake.path("t"));
            let change = random_change(&mut rng, step, versions);
            lake.run(&change).await;
            for index in ["by_place", "by_n"].into_iter().filter(|_| rng.bool()) {
                lake.run(&format!("REFRESH INDEX {index}")).await;
            }
            lake.run("REFRESH MATERIALIZED VIEW v").await;
            assert_eq!(
                lake.text("SELECT * FROM v").await,
                lake.text(TOTALS).await,
                "{change}"
            );

            let earlier = format!("t VERSION AS OF {}", rng.usize(..versions));
            for table in ["t", &earlier] {
                let near = format!("ST_DWithin(g, ST_Point({}, 0), 25)", rng.u8(..60));
                for sql in [
                    format!("SELECT id, n, g FROM {table} WHERE {near} ORDER BY 1, 2, ST_X(g)"),
                    format!("SELECT n, count(*), sum(id) FROM {table} GROUP BY 1 ORDER BY 1"),
                ] {
                    lake.set_shortcuts(false).await;
                    let expected = lake.text(&sql).await;
                    lake.set_shortcuts(true).await;
                    assert_eq!(
                        lake.text(&sql).await,
                        expected,
                        "seed {seed}, {change}: {sql}"
                    );
                    used += usize::from(
                        physical_plan(&lake.ctx, &sql)
                            .await
                            .contains("IndexScanExec"),
                    );
                }
            }
        }
    }
    assert!(used >= 20, "{used}");
}

#[tokio::test]
async fn a_changed_file_knows_the_srids_of_its_old_and_new_values() {
    let lake = Lake::new().await;
    lake.run(CREATE).await;
    lake.run(&format!("INSERT INTO t {}", points(0))).await;
    let far = |srid| format!("SELECT id FROM t WHERE ST_Intersects(g, ST_Point(80, 80, {srid}))");
    for change in [
        "UPDATE t SET n = 7 WHERE id = 1",
        "DELETE FROM t WHERE id = 2",
    ] {
        lake.run(change).await;
        assert_eq!(lake.files_in_plan(&far(4326)).await, 0, "{change}");
        assert_has(&lake.error(&far(3857)).await, "cannot mix");
    }
    lake.run("UPDATE t SET g = ST_SetSRID(g, 3857) WHERE id = 3")
        .await;
    assert_has(&lake.error(&far(4326)).await, "cannot mix");
    lake.run("DELETE FROM t WHERE id = 3").await;
    assert_eq!(lake.files_in_plan(&far(4326)).await, 0);
}

#[tokio::test]
async fn a_stream_takes_an_inserting_merge_and_never_a_restored_row() {
    let lake = Lake::new().await;
    let refresh = "CREATE OR REFRESH STREAMING TABLE s AS SELECT id FROM STREAM(t)";
    let totals = "SELECT count(*), count(DISTINCT id) FROM s";
    for sql in [
        CREATE,
        &format!("INSERT INTO t {}", points(0)),
        refresh,
        &format!(
            "MERGE INTO t USING ({}) s ON t.id = s.id WHEN NOT MATCHED THEN INSERT *",
            points(4)
        ),
        "ALTER TABLE t ADD COLUMN note TEXT",
        refresh,
        "TRUNCATE t",
    ] {
        lake.run(sql).await;
    }
    assert_eq!(lake.text(totals).await, "12 12");
    assert_has(
        &lake.error(refresh).await,
        "changed or deleted in version 4",
    );
    let skipping = format!("{refresh} WITH (skipChangeCommits)");
    lake.run(&skipping).await;
    lake.run("RESTORE TABLE t TO VERSION AS OF 3").await;
    assert_has(&lake.error(refresh).await, "version 5 (RESTORE)");
    lake.run(&skipping).await;
    assert_eq!(lake.text(totals).await, "12 12");
}
