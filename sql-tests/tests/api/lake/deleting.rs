//! A statement removes the files that it means, and deletes only those that it has understood.

use std::fs::{self, File};
use std::time::UNIX_EPOCH;

use datafusion_spatial_sql_tests::count_files;
use serde_json::json;

use super::{Lake, assert_has, log};

const OPEN: &str = "CREATE OR REPLACE EXTERNAL TABLE t STORED AS DELTA LOCATION '$/t'";
const IDS: &str = "SELECT id FROM t ORDER BY id";

/// Where a file is in the table's folder, and how a log may name it. `$/` is the table's path.
const SPELLINGS: [(&str, &str); 11] = [
    ("city=München/a.parquet", "city=München/a.parquet"),
    ("city=München/b.parquet", "city=M%c3%bcnchen/b.parquet"),
    ("pickup zone=a/c.parquet", "pickup zone=a/c.parquet"),
    ("k=a b/d.parquet", "k%3Da%20b/d.parquet"),
    ("k=a%3Ab/e.parquet", "k=a%253Ab/e.parquet"),
    ("f+[1].parquet", "f%2B[1].parquet"),
    ("g.parquet", "./g.parquet"),
    ("h.parquet", "other/../h.parquet"),
    ("i.parquet", "file://$/i.parquet"),
    ("j.parquet", "file:$/j.parquet"),
    ("k.parquet", "$/k.parquet"),
];

impl Lake {
    fn old_file(&self, name: &str, content: impl AsRef<[u8]>) {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        File::open(path).unwrap().set_modified(UNIX_EPOCH).unwrap();
    }

    /// A table with one old file of one row for each spelling.
    async fn with_files(spellings: &[(&str, &str)], properties: serde_json::Value) -> Self {
        let lake = Self::new().await;
        lake.run("COPY (SELECT 1 AS id) TO '$/one.parquet'").await;
        let (table, mut actions) = (lake.path("t"), log::definition(&[("id", "long")], &[]));
        actions[1]["metaData"]["configuration"] = properties;
        let root = format!("{}/", table.display())
            .replace('%', "%25")
            .replace(' ', "%20");
        for (name, logged) in spellings {
            lake.old_file(
                &format!("t/{name}"),
                fs::read(lake.path("one.parquet")).unwrap(),
            );
            let mut add = log::add(&table, name, Some(json!({"numRecords": 1})));
            add["add"]["path"] = logged.replace("$/", &root).into();
            actions.push(add);
        }
        log::commit(&table, &actions);
        lake.run(OPEN).await;
        lake
    }
}

#[tokio::test]
async fn a_file_is_restored_however_its_path_is_spelled() {
    let lake = Lake::with_files(&SPELLINGS, json!({})).await;
    lake.run("INSERT OVERWRITE t VALUES (5)").await;
    for _ in ["its files come back", "it has them already"] {
        lake.run("RESTORE t VERSION AS OF 0").await;
        lake.run("VACUUM t RETAIN 0 HOURS").await;
        assert_eq!(lake.text("SELECT count(*), sum(id) FROM t").await, "11 11");
    }
}

#[tokio::test]
async fn a_remove_repeats_the_path_of_its_add() {
    for (statement, total) in [
        ("OPTIMIZE t", "11 11"),
        ("INSERT OVERWRITE t VALUES (5)", "1 5"),
        (&format!("{OPEN} AS SELECT 7 AS id"), "1 7"),
    ] {
        let lake = Lake::with_files(&SPELLINGS, json!({})).await;
        let totals = "SELECT count(*), sum(id) FROM t";
        assert_eq!(lake.text("VACUUM t RETAIN 0 HOURS").await, "0 0");
        assert_eq!(lake.text(totals).await, "11 11");
        lake.run(statement).await;
        assert_eq!(log::live_files(&lake.path("t")).len(), 1, "{statement}");
        assert_eq!(
            lake.text("VACUUM t").await,
            "0 0",
            "they have only just left"
        );
        assert!(
            lake.text("VACUUM t RETAIN 0 HOURS")
                .await
                .starts_with("11 ")
        );
        assert_eq!(lake.text(totals).await, total);
    }
}

#[tokio::test]
async fn a_path_from_a_checkpoint_is_repeated_too() {
    let lake = Lake::with_files(&SPELLINGS, json!({"delta.checkpointInterval": "2"})).await;
    lake.run("INSERT INTO t VALUES (2)").await;
    fs::remove_file(lake.path("t/_delta_log/00000000000000000000.json")).unwrap();
    lake.run(OPEN).await;
    lake.run("INSERT OVERWRITE t VALUES (5)").await;
    assert_eq!(lake.text(IDS).await, "5");
}

#[cfg(unix)]
#[tokio::test]
async fn vacuum_keeps_a_file_that_the_log_names_through_a_link() {
    let lake = Lake::with_files(&[("a.parquet", "file://$/../link/a.parquet")], json!({})).await;
    std::os::unix::fs::symlink(lake.path("t"), lake.path("link")).unwrap();
    assert_eq!(lake.text("VACUUM t RETAIN 0 HOURS").await, "0 0");
    assert_eq!(lake.text(IDS).await, "1");
}

#[tokio::test]
async fn vacuum_takes_leftovers_and_leaves_what_is_not_the_tables() {
    let lake = Lake::new().await;
    lake.run(&format!(
        "{OPEN} PARTITIONED BY (k) AS SELECT 1 AS id, 'a' AS k"
    ))
    .await;
    let others = [
        "notes.txt",
        "notes.txt#1",
        "k=a/export.csv",
        "backup/a.parquet",
        "other=1/a.parquet",
        "k=b/_delta_log/00000000000000000000.json",
        "k=b/a.parquet",
    ];
    let leftovers = [
        "k=c/a.parquet",
        "k=a/b.parquet#1",
        "deletion_vector_1.bin",
        "_delta_log/00000000000000000001.json#1",
    ];
    for name in others.iter().chain(&leftovers) {
        lake.old_file(&format!("t/{name}"), "x");
    }
    assert_eq!(lake.text("VACUUM t").await, "4 4");
    let exists = |name: &&str| lake.path("t").join(name).exists();
    assert!(others.iter().all(exists) && !leftovers.iter().any(exists));
    assert_eq!(lake.text(IDS).await, "1");
}

const VIEW: &str = "CREATE MATERIALIZED VIEW v AS SELECT 1 AS a";

#[tokio::test]
async fn drop_deletes_nothing_that_it_cannot_read_as_its_kind() {
    let commit = "warehouse/tables/v/_delta_log/00000000000000000000.json";
    let plain = "CREATE TABLE x STORED AS DELTA LOCATION '$/warehouse/tables/v/' AS SELECT 1 AS a";
    for (create, (from, to), cause) in [
        (plain, ("", ""), "it is no streaming table"),
        (
            VIEW,
            (r#"format_version\":1"#, r#"format_version\":3"#),
            "format version 3",
        ),
        (VIEW, (r#"\"kind\""#, r#"\"sort\""#), "damaged"),
        (VIEW, ("metaData", "\n"), "cannot read"),
    ] {
        let mut lake = Lake::new().await;
        lake.run(create).await;
        let text = fs::read_to_string(lake.path(commit)).unwrap();
        fs::write(lake.path(commit), text.replace(from, to)).unwrap();
        lake.reopen().await;
        for kind in [
            "MATERIALIZED VIEW",
            "STREAMING TABLE IF EXISTS",
            "TABLE",
            "VIEW",
        ] {
            assert_has(&lake.error(&format!("DROP {kind} v")).await, cause);
        }
        assert_eq!(count_files(&lake.path("warehouse")), 2);
    }
}

#[tokio::test]
async fn only_the_drop_of_its_kind_deletes_a_view() {
    let lake = Lake::new().await;
    lake.run(VIEW).await;
    for kind in ["TABLE", "TABLE IF EXISTS", "VIEW", "STREAMING TABLE"] {
        assert_has(
            &lake.error(&format!("DROP {kind} v")).await,
            "is a materialized view",
        );
    }
    assert_eq!(lake.text("SELECT a FROM v").await, "1");
}

#[tokio::test]
async fn the_files_of_others_outlive_a_view_and_an_index() {
    let lake = Lake::new().await;
    lake.run(&format!("{OPEN} AS SELECT 1 AS id")).await;
    for (folder, create, remove) in [
        ("tables/v", VIEW, &["DROP MATERIALIZED VIEW v"][..]),
        (
            "indexes/i",
            "CREATE INDEX i ON t (id)",
            &["DROP INDEX i", "VACUUM INDEX i"],
        ),
    ] {
        let folder = format!("warehouse/{folder}");
        lake.old_file(&format!("{folder}/mine.parquet"), "x");
        for _ in 0..2 {
            lake.run(create).await;
            let inner = format!("IF NOT EXISTS x STORED AS DELTA LOCATION '$/{folder}/inner'");
            lake.run(&format!("CREATE TABLE {inner} AS SELECT 2 AS id"))
                .await;
            for statement in remove {
                lake.run(statement).await;
            }
            assert_eq!(lake.text("SELECT id FROM x").await, "2");
            assert_eq!(count_files(&lake.path(&folder)), 3);
            lake.run("DROP TABLE x").await;
        }
        // Spark names its plain Parquet files as we name ours.
        let name = "part-00000-af430de3-ce50-4782-997d-24d5c9ce2ac3-c000.snappy.parquet";
        lake.old_file(&format!("{folder}/{name}"), "x");
        assert_has(&lake.error(create).await, name);
    }
}

#[tokio::test]
async fn an_index_and_a_plain_table_are_not_taken_for_each_other() {
    let lake = Lake::new().await;
    let at =
        |name: &str| format!("TABLE {name} STORED AS DELTA LOCATION '$/warehouse/indexes/{name}'");
    lake.run(&format!("CREATE {} AS SELECT 1 AS id", at("t")))
        .await;
    for statement in ["DROP INDEX t", "VACUUM INDEX t", "CREATE INDEX t ON t (id)"] {
        assert_has(&lake.error(statement).await, "no index");
    }
    lake.run("CREATE INDEX i ON t (id)").await;
    let replace = format!("CREATE OR REPLACE {} AS SELECT 2 AS id", at("i"));
    assert_has(&lake.error(&replace).await, "is an index");
    assert_eq!(lake.text("SELECT id FROM t WHERE id = 1").await, "1");
}

#[tokio::test]
async fn a_failed_creation_leaves_no_claim_on_its_folder() {
    let lake = Lake::new().await;
    assert_has(
        &lake
            .error(&format!("{OPEN} AS SELECT 1 / value AS id FROM range(2)"))
            .await,
        "zero",
    );
    assert_eq!(count_files(&lake.path("t")), 0);
    // As after a kill.
    lake.old_file("t/_unfinished", "");
    lake.old_file("t/mine.parquet", "x");
    assert_has(
        &lake.error(&format!("{OPEN} AS SELECT 1 AS id")).await,
        "mine.parquet",
    );
}

#[tokio::test]
async fn void_columns_are_kept_out_of_the_files() {
    let lake = Lake::new().await;
    let (table, mut actions) = (
        lake.path("t"),
        log::definition(&[("id", "long"), ("v", "void")], &[]),
    );
    for id in [1, 2] {
        lake.run(&format!("COPY (SELECT {id} AS id) TO '$/t/{id}.parquet'"))
            .await;
        actions.push(log::add(&table, &format!("{id}.parquet"), None));
    }
    log::commit(&table, &actions);
    for statement in [
        OPEN,
        "OPTIMIZE t",
        "INSERT INTO t VALUES (3, NULL)",
        "OPTIMIZE t CLUSTER BY (id)",
    ] {
        lake.run(statement).await;
    }
    assert_eq!(log::live_files(&table).len(), 1);
    assert_eq!(
        lake.text("SELECT * FROM t ORDER BY id").await,
        "1 NULL, 2 NULL, 3 NULL"
    );
}
