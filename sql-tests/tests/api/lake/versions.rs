//! Earlier versions, and the way back to one.

use std::fs::{self, File};
use std::time::{Duration, UNIX_EPOCH};

use datafusion_spatial_sql_tests::{context, count_files, physical_plan, query};
use serde_json::{Value, json};

use super::commits::faulty_lake;
use super::faulty_store::{Fate, Reply};
use super::{Lake, assert_has, log, scattered};

const OPEN: &str = "CREATE OR REPLACE EXTERNAL TABLE t STORED AS DELTA LOCATION '$/t'";
const IDS: &str = "SELECT id FROM t ORDER BY id";

impl Lake {
    /// Version n of the table has the ids from 1 to n.
    async fn counting_to(last: usize, properties: Value) -> Self {
        let (lake, mut definition) = (Self::new().await, log::definition(&[("id", "long")], &[]));
        definition[1]["metaData"]["configuration"] = properties;
        log::commit(&lake.path("t"), &definition);
        lake.run(OPEN).await;
        for id in 1..=last {
            lake.run(&format!("INSERT INTO t VALUES ({id})")).await;
        }
        lake
    }

    fn backdate(&self, name: &str, seconds: u64) {
        let time = UNIX_EPOCH + Duration::from_secs(seconds);
        let file = File::open(self.path(name)).unwrap();
        file.set_modified(time).unwrap();
    }
}

fn commit_file(version: usize) -> String {
    format!("t/_delta_log/{version:020}.json")
}

#[tokio::test]
async fn each_version_has_the_rows_that_it_had() {
    for seed in 0..2 {
        let (lake, mut rng) = (Lake::new().await, fastrand::Rng::with_seed(seed));
        lake.run(&format!("{OPEN} AS {}", scattered(0..20))).await;
        lake.run("CREATE INDEX i ON t (geom) INCLUDE (id)").await;
        let near = |table: &str| {
            format!(
                "SELECT id FROM {table} WHERE ST_DWithin(geom, ST_Point(30, 30, 3857), 35) ORDER BY id"
            )
        };
        let (plain, mut seen) = (Lake::new().await, Vec::new());
        plain.run("SET spatial.enable_pruning = false").await;
        plain.run(&lake.sql(OPEN)).await;
        seen.push(plain.text(&near("t")).await);
        for step in 1..12 {
            let (rows, earlier) = (
                scattered(step * 20..step * 20 + 20),
                rng.usize(..seen.len()),
            );
            let statement = match rng.u8(..6) {
                0 => format!("INSERT OVERWRITE t {rows}"),
                1 => "OPTIMIZE t".to_owned(),
                2 | 3 => format!("RESTORE t VERSION AS OF {earlier}"),
                _ => format!("INSERT INTO t {rows}"),
            };
            lake.run(&statement).await;
            if rng.bool() {
                lake.run("REFRESH INDEX i").await;
            }
            let now = plain.text(&near("t")).await;
            if statement.starts_with("RESTORE") {
                assert_eq!(now, seen[earlier], "seed {seed}: {statement}");
            }
            seen.resize(log::versions(&lake.path("t")), now);
        }
        for (version, rows) in seen.iter().enumerate() {
            let query = near(&format!("t VERSION AS OF {version}"));
            assert_eq!(&lake.text(&query).await, rows, "seed {seed}: {query}");
        }
    }
}

#[tokio::test]
async fn an_index_gives_a_version_only_the_rows_of_its_files() {
    let lake = Lake::new().await;
    lake.run(&format!("{OPEN} AS {}", scattered(0..50))).await;
    lake.run(&format!("INSERT INTO t {}", scattered(0..50)))
        .await;
    lake.run("CREATE INDEX i ON t (id)").await;
    let query = "SELECT id FROM t VERSION AS OF 0 WHERE id = 7";
    assert_has(&physical_plan(&lake.ctx, query).await, "IndexScanExec");
    assert_eq!(lake.text(query).await, "7");
}

#[tokio::test]
async fn boxes_prune_an_earlier_version_and_a_restored_one() {
    let lake = Lake::new().await;
    lake.run(&format!("{OPEN} AS {}", scattered(0..10))).await;
    lake.run("INSERT INTO t VALUES (500, 500, 500, ST_Point(500, 500, 3857))")
        .await;
    let before = log::live_files(&lake.path("t"));
    lake.run(&format!("INSERT OVERWRITE t {}", scattered(0..1)))
        .await;
    for table in ["t VERSION AS OF 1", "t"] {
        let query =
            format!("SELECT id FROM {table} WHERE ST_DWithin(geom, ST_Point(500, 500, 3857), 1)");
        assert_eq!(lake.text(&query).await, "500");
        let plan = physical_plan(&lake.ctx, &query).await;
        assert_eq!(plan.matches("part-").count(), 1, "{plan}");
        lake.run("RESTORE t VERSION AS OF 1").await;
    }
    assert_eq!(log::live_files(&lake.path("t")), before);
}

#[tokio::test]
async fn deletion_vectors_are_those_of_the_version() {
    let lake = Lake::new().await;
    lake.run(&format!("{OPEN} AS {}", scattered(0..4))).await;
    let table = lake.path("t");
    for rows in [&[0][..], &[0, 2]] {
        log::delete_rows(&table, &log::live_files(&table)[0], rows);
    }
    for (version, ids) in [(1, "1, 2, 3"), (0, "0, 1, 2, 3"), (2, "1, 3")] {
        let past = format!("SELECT id FROM t VERSION AS OF {version} ORDER BY id");
        assert_eq!(lake.text(&past).await, ids);
        lake.run(&format!("RESTORE t VERSION AS OF {version}"))
            .await;
        assert_eq!(lake.text(IDS).await, ids);
    }
    let reader_version = "SELECT minReaderVersion FROM (DESCRIBE DETAIL t)";
    assert_eq!(lake.text(reader_version).await, "3");
}

#[tokio::test]
async fn vacuum_keeps_the_deletion_vector_of_a_recent_version() {
    const VECTOR: &str = "t/deletion_vector_00000000-0000-0000-0000-000000000000.bin";
    let lake = Lake::counting_to(1, json!({})).await;
    let table = lake.path("t");
    log::delete_rows(&table, &log::live_files(&table)[0], &[0]);
    let inline = log::live_files(&table).remove(0);
    let mut stored = inline.clone();
    stored["deletionVector"]["storageType"] = "u".into();
    stored["deletionVector"]["pathOrInlineDv"] = "0".repeat(20).into();
    stored["deletionVector"]["offset"] = 1.into();
    log::commit(&table, &[log::removal(&inline), json!({"add": stored})]);
    log::commit(&table, &[log::removal(&stored), json!({"add": inline})]);
    fs::write(lake.path(VECTOR), "old").unwrap();
    lake.backdate(VECTOR, 0);

    assert_eq!(lake.text("VACUUM t").await, "0 0");
    (0..5).for_each(|version| lake.backdate(&commit_file(version), 1));
    assert_eq!(lake.text("VACUUM t").await, "1 3");
    let error = lake.error("RESTORE t VERSION AS OF 3").await;
    assert_has(&error, "deletion_vector_0000");
}

#[tokio::test]
async fn a_dry_run_lists_what_vacuum_then_deletes() {
    let lake = Lake::counting_to(1, json!({})).await;
    let table = lake.path("t");
    let old = table.join(log::live_files(&table)[0]["path"].as_str().unwrap());
    lake.run("INSERT OVERWRITE t VALUES (2)").await;
    fs::write(table.join("z.parquet#1"), "").unwrap();
    let files = count_files(&table);
    assert_eq!(lake.text("VACUUM t DRY RUN").await, "");
    assert_eq!(
        lake.text("VACUUM t RETAIN 0 HOURS DRY RUN").await,
        format!("{}, {}/z.parquet#1", old.display(), table.display())
    );
    assert_eq!(count_files(&table), files);
    lake.run("VACUUM t RETAIN 0 HOURS").await;
    assert!(!old.exists() && count_files(&table) == files - 2);
}

#[tokio::test]
async fn a_time_gives_the_version_that_was_the_latest_then() {
    let lake = Lake::counting_to(3, json!({})).await;
    // The third is no later than the second, and so counts as just after it.
    for (version, hour) in [1, 2, 2, 30].into_iter().enumerate() {
        lake.backdate(&commit_file(version), hour * 3600);
    }
    let count = async |time: &str| {
        (lake.text(&format!("SELECT count(*) FROM t TIMESTAMP AS OF {time}"))).await
    };
    for (time, expected) in [
        ("'1970-01-01 01:00:00'", "0"),
        ("'1970-01-01 01:59:59.9999'", "0"),
        ("TIMESTAMP '1970-01-01 02:00:00'", "1"),
        ("'1970-01-01T02:00:00.001Z'", "2"),
        ("'1970-01-01T05:00:00+03:00'", "1"),
        ("DATE '1970-01-02'", "2"),
        ("'1970-01-03'", "3"),
        ("current_date() - INTERVAL '1' DAY", "3"),
    ] {
        assert_eq!(count(time).await, expected, "{time}");
    }
    lake.run("SET datafusion.execution.time_zone = '-07:00'")
        .await;
    for time in [
        "'1970-01-02'",
        "DATE '1970-01-02'",
        "TIMESTAMP '1970-01-02'",
    ] {
        assert_eq!(count(time).await, "3", "{time}");
    }
}

#[tokio::test]
async fn a_commit_that_states_its_time_is_believed() {
    let lake = Lake::counting_to(1, json!({})).await;
    let table = lake.path("t");
    let info = |time: i64| json!({"commitInfo": {"inCommitTimestamp": time}});
    let mut actions = log::definition(&[("id", "long")], &[]);
    actions[0] = json!({"protocol": {
        "minReaderVersion": 1,
        "minWriterVersion": 7,
        "writerFeatures": ["inCommitTimestamp"],
    }});
    actions[1]["metaData"]["configuration"] = json!({
        "delta.enableInCommitTimestamps": "true",
        "delta.inCommitTimestampEnablementVersion": "2",
        "delta.inCommitTimestampEnablementTimestamp": "10000",
    });
    actions.insert(0, info(10_000));
    log::commit(&table, &actions);
    let removal = log::removal(&log::live_files(&table)[0]);
    log::commit(&table, &[info(20_000), removal]);
    (0..2).for_each(|version| lake.backdate(&commit_file(version), version as u64 + 1));

    let times = "SELECT to_unixtime(timestamp) FROM (DESCRIBE HISTORY t)";
    assert_eq!(lake.text(times).await, "20, 10, 2, 1");
    for (seconds, count) in [(1, "0"), (9, "1"), (19, "1"), (20, "0")] {
        let query = format!("SELECT count(*) FROM t TIMESTAMP AS OF to_timestamp({seconds})");
        assert_eq!(lake.text(&query).await, count, "{seconds}");
    }
}

#[tokio::test]
async fn a_version_before_the_oldest_checkpoint_is_gone() {
    let lake = Lake::counting_to(4, json!({"delta.checkpointInterval": "3"})).await;
    fs::remove_file(lake.path(&commit_file(0))).unwrap();
    let error = lake.error("SELECT * FROM t VERSION AS OF 1").await;
    assert_has(&error, "no longer has version 1; its versions are 2 to 4");
    let versions = "SELECT version FROM (DESCRIBE HISTORY t)";
    assert_eq!(lake.text(versions).await, "4, 3, 2, 1");
    let before = log::statistics(&added_in(&lake, 1));
    lake.run("INSERT OVERWRITE t VALUES (9)").await;
    lake.run("RESTORE t VERSION AS OF 2").await;
    assert_eq!(lake.text(IDS).await, "1, 2");
    let restored = fs::read_to_string(lake.path(&commit_file(6))).unwrap();
    let mut actions = restored.lines().map(|own| own.parse::<Value>().unwrap());
    assert!(actions.any(|own| log::statistics(&own["add"]) == before));
}

fn added_in(lake: &Lake, version: usize) -> Value {
    let text = fs::read_to_string(lake.path(&commit_file(version))).unwrap();
    let mut actions = text.lines().map(|own| own.parse::<Value>().unwrap());
    actions.find_map(|own| own.get("add").cloned()).unwrap()
}

#[tokio::test]
async fn a_declared_type_holds_for_earlier_versions() {
    let lake = Lake::new().await;
    lake.run(&format!(
        "{OPEN} AS SELECT ST_AsBinary(ST_Point(1, 2)) AS geom"
    ))
    .await;
    lake.run(&format!("{OPEN} AS SELECT geom, 1 AS id FROM t"))
        .await;
    lake.run(&OPEN.replace("TABLE t", "TABLE t (geom GEOMETRY(4326))"))
        .await;
    for table in ["t VERSION AS OF 0", "t"] {
        let query = format!("SELECT ST_SRID(geom), * FROM {table}");
        assert_eq!(lake.text(&query).await, "4326 POINT(1 2)");
        lake.run("RESTORE t VERSION AS OF 0").await;
    }
}

#[tokio::test]
async fn what_must_not_go_back_is_not_restored() {
    let lake = Lake::counting_to(2, json!({"delta.appendOnly": "true"})).await;
    let error = lake.error("RESTORE t VERSION AS OF 1").await;
    assert_has(&error, "append-only");
    lake.run("CREATE MATERIALIZED VIEW v AS SELECT id FROM t VERSION AS OF 1")
        .await;
    lake.run("REFRESH MATERIALIZED VIEW v").await;
    assert_eq!(lake.text("SELECT id FROM v VERSION AS OF 0").await, "1");
    let error = lake.error("RESTORE v VERSION AS OF 0").await;
    assert_has(&error, "materialized view");
}

#[tokio::test]
async fn restore_gives_way_to_a_writer_that_changes_the_table() {
    const APPEND: &str = r#"{"add":{"path":"a.parquet","partitionValues":{},"size":1,"modificationTime":0,"dataChange":true}}"#;
    let (lake, store) = faulty_lake().await;
    lake.run("CREATE TABLE t STORED AS DELTA LOCATION 'faulty://store/t' AS SELECT 1 AS id")
        .await;
    lake.run("INSERT INTO t VALUES (2)").await;
    let inject = |fate| (store.faults.lock().unwrap()).push_back((fate, Reply::AlreadyExists));
    inject(Fate::IsBeaten);
    lake.run("RESTORE t VERSION AS OF 0").await;
    assert_eq!(lake.text(IDS).await, "1");
    inject(Fate::IsBeatenBy(APPEND));
    let error = lake.error("RESTORE t VERSION AS OF 1").await;
    assert_has(&error, "another writer changed");
    let history = "SELECT version, operation FROM (DESCRIBE HISTORY t LIMIT 3)";
    assert_eq!(lake.text(history).await, "4 NULL, 3 RESTORE, 2 NULL");
}

#[tokio::test]
async fn a_path_names_a_table_in_any_statement() {
    let lake = Lake::with(context().enable_url_table()).await;
    lake.run("CREATE TABLE t STORED AS DELTA LOCATION '$/T.x' AS SELECT 1 AS id")
        .await;
    let text = async |sql: &str| lake.text(&sql.replace('@', "delta.`$/T.x`")).await;
    text("CREATE VIEW v AS SELECT sum(id) FROM @").await;
    assert_eq!(text("INSERT INTO @ SELECT id + 1 FROM @").await, "1");
    assert_eq!(text("SELECT * FROM v").await, "3");
    assert_eq!(text("DESCRIBE @").await, "id Int64 YES");
    let join = "SELECT a.id FROM @ a JOIN @ VERSION AS OF 0 b USING (id)";
    assert_eq!(text(join).await, "1");
    assert_eq!(text("FROM '$/T.x' VERSION AS OF 0").await, "1");
    text("OPTIMIZE @ ZORDER BY (id)").await;
    text("ALTER TABLE @ CLUSTER BY (id)").await;
    text("RESTORE TABLE @ TO VERSION AS OF 0").await;
    assert_has(&text("VACUUM @ RETAIN 0 HOURS").await, "2 ");
    assert_eq!(text("CREATE INDEX i ON @ (id)").await, "1 0 1");
    assert_has(&text("DESCRIBE HISTORY @ LIMIT 1").await, "RESTORE");
    assert_eq!(text("UPDATE @ SET id = 7").await, "1");
    let merge = "MERGE INTO @ AS new USING @ VERSION AS OF 0 AS old ON new.id = old.id
                 WHEN NOT MATCHED THEN INSERT *";
    text(merge).await;
    assert_eq!(text("DELETE FROM @ WHERE id = 7").await, "1");
    let error = lake.error("SELECT * FROM delta.`$/none`").await;
    assert_has(&error, "there is no Delta table at");

    lake.run("CREATE SCHEMA delta").await;
    lake.run("CREATE TABLE delta.t AS SELECT 5 AS id").await;
    assert_eq!(text("SELECT * FROM delta.`t`, @").await, "5 1");
    assert_has(&lake.error("FROM delta.u").await, "not found");
}

#[tokio::test]
async fn the_columns_are_those_of_databricks() {
    let lake = Lake::counting_to(0, json!({})).await;
    for (statement, expected) in [
        (
            "DESCRIBE HISTORY t",
            "version timestamp userId userName operation operationParameters job notebook clusterId \
             readVersion isolationLevel isBlindAppend operationMetrics userMetadata engineInfo",
        ),
        (
            "DESCRIBE DETAIL t",
            "format id name description location createdAt lastModified partitionColumns \
             clusteringColumns numFiles sizeInBytes properties minReaderVersion minWriterVersion \
             tableFeatures",
        ),
        (
            "RESTORE t VERSION AS OF 0",
            "table_size_after_restore num_of_files_after_restore num_removed_files \
             num_restored_files removed_files_size restored_files_size",
        ),
        ("VACUUM t DRY RUN", "path"),
    ] {
        let (schema, _) = query(&lake.ctx, statement).await.unwrap();
        let names = Vec::from_iter(schema.fields().iter().map(|own| own.name().as_str()));
        assert_eq!(names.join(" "), expected);
    }
}
