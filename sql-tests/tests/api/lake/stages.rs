//! Streaming tables whose source is a table.

use std::fs;

use fastrand::Rng;

use super::{Lake, assert_has, log};

const RAW: &str = "CREATE EXTERNAL TABLE raw (id BIGINT, part TEXT, g GEOMETRY)
                   STORED AS DELTA LOCATION '$/raw' PARTITIONED BY (part)";

const CLEAN: &str = "CREATE OR REFRESH STREAMING TABLE clean AS SELECT * FROM STREAM(raw)";

impl Lake {
    async fn with_raw() -> Self {
        let lake = Self::new().await;
        lake.run(RAW).await;
        lake
    }

    async fn add_raw(&self, ids: &[u8]) {
        let row = |id: &u8| format!("({id}, 'a%/ {}', 'SRID=4326;POINT({id} 0)')", id % 2);
        let rows: Vec<_> = ids.iter().map(row).collect();
        self.run(&format!("INSERT INTO raw VALUES {}", rows.join(", ")))
            .await;
    }

    async fn clean_ids(&self) -> String {
        self.text("SELECT id FROM clean ORDER BY id").await
    }

    /// Deletes the commits before the last checkpoint, as their expiry does.
    fn clear_log(&self, table: &str) {
        let folder = self.path(table).join("_delta_log");
        let names = fs::read_dir(&folder)
            .unwrap()
            .map(|own| own.unwrap().file_name());
        let names: Vec<_> = names.map(|own| own.into_string().unwrap()).collect();
        let checkpoint = names
            .iter()
            .filter(|own| own.ends_with(".checkpoint.parquet"))
            .max();
        for name in &names {
            if checkpoint.is_some_and(|last| name.as_str() < &last[..20]) {
                fs::remove_file(folder.join(name)).unwrap();
            }
        }
    }

    /// Gives `raw` a checkpoint at every other version.
    fn checkpoint_raw_often(&self) {
        let commit = self.path("raw/_delta_log/00000000000000000000.json");
        let setting = r#""configuration":{"delta.checkpointInterval":"2","#;
        let text = fs::read_to_string(&commit).unwrap();
        fs::write(commit, text.replace(r#""configuration":{"#, setting)).unwrap();
    }
}

#[tokio::test]
async fn every_spelling_takes_only_what_was_appended() {
    let lake = Lake::with_raw().await;
    lake.run("CREATE TABLE stream AS SELECT 1 AS one").await;
    let sources = [
        "raw.id FROM STREAM(raw)",
        "raw.id FROM STREAM raw WHERE id >= 0",
        "r.id FROM stream (public.raw) AS r JOIN stream s ON one = 1",
        "r.id FROM STREAM raw WITH (SKIPCHANGECOMMITS) r",
        "r.id FROM stream, STREAM(raw) r WITH ('skipChangeCommits' = 'false')",
    ];
    for (step, ids) in [&[1, 3][..], &[5]].into_iter().enumerate() {
        lake.add_raw(ids).await;
        for (number, source) in sources.iter().enumerate() {
            let sql = format!("CREATE OR REFRESH STREAMING TABLE s{number} AS SELECT {source}");
            assert_has(
                &lake.text(&sql).await,
                ["created 1 2", "appended 1 1"][step],
            );
            assert_has(&lake.text(&sql).await, "unchanged 0 0");
        }
    }
    assert_eq!(lake.text("SELECT id FROM s2 ORDER BY id").await, "1, 3, 5");
}

#[tokio::test]
async fn what_cannot_be_a_stream_is_refused() {
    let lake = Lake::with_raw().await;
    lake.drop_file("a", "{\"id\": 1}\n");
    let of_files = "STREAM read_files('$/in', format => 'json')";
    for sql in [
        "CREATE TABLE m (id INT)",
        "CREATE VIEW part_of_raw AS SELECT * FROM raw WHERE id > 1",
        "CREATE MATERIALIZED VIEW v AS SELECT * FROM raw",
        "CREATE STREAMING TABLE s AS SELECT id FROM STREAM(raw)",
        &format!("CREATE STREAMING TABLE f AS SELECT id FROM {of_files}"),
    ] {
        lake.run(sql).await;
    }
    for (rest, cause) in [
        ("t AS SELECT id FROM STREAM(m)", "needs a Delta table"),
        (
            "t AS SELECT id FROM STREAM(part_of_raw)",
            "needs a Delta table",
        ),
        ("t AS SELECT id FROM STREAM(v)", "is a materialized view"),
        ("t AS SELECT id FROM STREAM(typo)", "typo"),
        (
            "t AS SELECT * FROM STREAM range(3)",
            "only a table or read_files",
        ),
        ("t AS SELECT count(*) FROM STREAM(raw)", "an aggregate"),
        (
            "t AS SELECT 1 FROM STREAM(raw) JOIN STREAM(s) USING (id)",
            "exactly one",
        ),
        (
            "t AS SELECT id FROM STREAM(raw) WITH (ignoreDeletes)",
            "no option ignoreDeletes",
        ),
        ("s FULL AS SELECT id FROM STREAM(s)", "its own source"),
        (
            "s AS SELECT id FROM STREAM(f)",
            "is not the table that was read before",
        ),
        ("s AS SELECT part FROM STREAM(raw)", "the query of"),
        (&format!("s AS SELECT id FROM {of_files}"), "the source of"),
        ("f AS SELECT id FROM STREAM(raw)", "the source of"),
    ] {
        let sql = format!("CREATE OR REFRESH STREAMING TABLE {rest}");
        assert_has(&lake.error(&sql).await, cause);
    }
}

#[tokio::test]
async fn changed_rows_stop_a_stream_until_they_are_skipped_or_it_starts_anew() {
    let lake = Lake::with_raw().await;
    lake.add_raw(&[1, 3]).await;
    lake.run(CLEAN).await;
    lake.add_raw(&[4]).await;
    let table = lake.path("raw");
    log::delete_rows(&table, &log::live_files(&table)[0], &[0]);
    lake.add_raw(&[6]).await;
    let message = lake.error(CLEAN).await;
    for part in [
        "deleted in version 3",
        "REFRESH STREAMING TABLE clean FULL",
        "skipChangeCommits",
    ] {
        assert_has(&message, part);
    }
    assert_eq!(lake.clean_ids().await, "1, 3");
    lake.run(&format!("{CLEAN} WITH (skipChangeCommits = true)"))
        .await;
    assert_eq!(lake.clean_ids().await, "1, 3, 4, 6");
    lake.run("REFRESH STREAMING TABLE clean FULL").await;
    assert_eq!(lake.clean_ids().await, "3, 4, 6");
}

#[tokio::test]
async fn a_source_that_lost_columns_or_needed_files_is_an_error() {
    let lake = Lake::with_raw().await;
    lake.add_raw(&[1]).await;
    lake.run(CLEAN).await;
    lake.add_raw(&[3]).await;
    lake.run("OPTIMIZE raw").await;
    lake.run("VACUUM raw RETAIN 0 HOURS").await;
    assert_has(&lake.error(CLEAN).await, "was vacuumed of files");
    lake.run("REFRESH TABLE clean FULL").await;
    assert_eq!(lake.clean_ids().await, "1, 3");

    lake.run("CREATE OR REPLACE TABLE raw STORED AS DELTA LOCATION '$/raw' AS SELECT 'x' AS id")
        .await;
    let skipping = format!("{CLEAN} WITH (skipChangeCommits)");
    assert_has(
        &lake.error(&skipping).await,
        "column 'id' dropped, renamed or retyped",
    );
}

#[tokio::test]
async fn a_deletion_is_found_although_its_commit_was_cleared() {
    let lake = Lake::with_raw().await;
    lake.checkpoint_raw_often();
    lake.add_raw(&[1, 1]).await;
    lake.run(CLEAN).await;
    lake.run("INSERT OVERWRITE raw SELECT * FROM raw LIMIT 1")
        .await;
    lake.add_raw(&[3]).await;
    lake.clear_log("raw");
    assert_has(&lake.error(CLEAN).await, "its log no longer tells");
    assert_eq!(lake.clean_ids().await, "1, 1");
}

/// The source has many equal rows, which the comparison of its files must count.
#[tokio::test(flavor = "multi_thread")]
async fn each_stage_has_each_row_once_whatever_is_done_to_the_one_before() {
    let last = "CREATE OR REFRESH STREAMING TABLE last AS SELECT * FROM STREAM clean";
    let mut compared = 0;
    for seed in 0..3 {
        let (mut lake, mut rng) = (Lake::with_raw().await, Rng::with_seed(seed));
        lake.checkpoint_raw_often();
        lake.run(CLEAN).await;
        for round in 0..7 {
            for _ in 0..rng.u8(1..6) {
                match rng.u8(..7) {
                    0..=2 => lake.add_raw(&[rng.u8(..4), rng.u8(..4)]).await,
                    3 | 4 => lake.run("OPTIMIZE raw").await,
                    5 => lake.run("OPTIMIZE clean").await,
                    _ => lake.run(CLEAN).await,
                }
            }
            let taken = lake.text("SELECT count(*) FROM clean").await;
            if rng.u8(..3) > 0 {
                lake.clear_log("raw");
                lake.clear_log("warehouse/tables/clean");
                compared += usize::from(taken != lake.text("SELECT count(*) FROM raw").await);
            }
            lake.reopen().await;
            for sql in [RAW, CLEAN, last] {
                lake.run(sql).await;
            }
            let rows = async |table: &str| {
                let sql = format!("SELECT id, part, ST_AsEWKT(g) FROM {table} ORDER BY id");
                lake.text(&sql).await
            };
            for table in ["clean", "last"] {
                assert_eq!(
                    rows(table).await,
                    rows("raw").await,
                    "seed {seed}, round {round}"
                );
            }
            if rng.bool() {
                lake.run("VACUUM raw RETAIN 0 HOURS").await;
                lake.run("VACUUM clean RETAIN 0 HOURS").await;
            }
        }
    }
    assert!(compared >= 5, "{compared}");
}
