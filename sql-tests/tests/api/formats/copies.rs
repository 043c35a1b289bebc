//! A COPY is all or nothing, in every format, on a disk and in an object store.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::sync::Arc;

use datafusion::dataframe::DataFrameWriteOptions;
use datafusion::execution::object_store::ObjectStoreUrl;
use datafusion::object_store::ObjectStore;
use datafusion::object_store::memory::InMemory;
use datafusion_spatial_sql_tests::assert_has;
use futures::TryStreamExt;

use super::Files;

/// Each format, with a column that makes it take each of its writers.
const WRITERS: [(&str, &str); 8] = [
    ("parquet", "0"),
    ("parquet", "ST_Point(1, 2)"),
    ("csv", "0"),
    ("csv", "ST_Point(1, 2)"),
    ("json", "0"),
    ("arrow", "0"),
    ("arrow", "ST_Point(1, 2)"),
    ("geojson", "ST_Point(1, 2)"),
];

/// Every file and folder below, hidden or not.
fn contents(folder: &Path) -> BTreeMap<String, Vec<u8>> {
    let mut found = BTreeMap::new();
    for path in fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path())
    {
        found.insert(
            path.display().to_string(),
            fs::read(&path).unwrap_or_default(),
        );
        if path.is_dir() {
            found.extend(contents(&path));
        }
    }
    found
}

fn with_bucket(files: &Files) -> Arc<InMemory> {
    let (url, store) = (
        ObjectStoreUrl::parse("memory://bucket").unwrap(),
        Arc::new(InMemory::new()),
    );
    files.ctx.register_object_store(url.as_ref(), store.clone());
    store
}

#[tokio::test]
async fn a_failure_changes_nothing() {
    for (format, column) in WRITERS {
        let files = Files::new();
        let bucket = with_bucket(&files);
        let state = async || {
            let objects: Vec<_> = bucket.list(None).try_collect().await.unwrap();
            (contents(files.folder.path()), objects)
        };
        for setting in [
            "batch_size = 100",
            "target_partitions = 1",
            "objectstore_writer_buffer_size = 200",
        ] {
            files
                .rows(&format!("SET datafusion.execution.{setting}"))
                .await;
        }
        let failing = format!(
            "COPY (SELECT n % 270 AS p, 1 / (n - 350) AS a, {column} AS g FROM range(400) t(n)) TO"
        );
        for root in ["$", "memory://bucket"] {
            let one = format!("'{root}/one.{format}'");
            let folder = format!("'{root}/old/' STORED AS {format}");
            for target in [&one, &folder] {
                files
                    .rows(&format!("COPY (SELECT 1 AS a, {column} AS g) TO {target}"))
                    .await;
            }
            let before = state().await;
            for target in [
                one,
                format!("{folder} OPTIONS (mode 'append')"),
                format!("{folder} PARTITIONED BY (p) OPTIONS (mode 'overwrite')"),
                format!("'{root}/new/' STORED AS {format}"),
            ] {
                files
                    .assert_fails(&format!("{failing} {target}"), &["zero"])
                    .await;
                assert!(state().await == before, "{target}");
            }
        }
    }
}

#[tokio::test]
async fn a_value_that_cannot_be_written_keeps_the_old_file() {
    let files = Files::new();
    files.write("keep.csv", "as before");
    files
        .assert_fails("COPY (SELECT {'a': 1} AS s) TO '$/keep.csv'", &["CSV"])
        .await;
    assert_eq!(
        contents(files.folder.path())
            .into_values()
            .collect::<Vec<_>>(),
        [b"as before"]
    );
}

#[tokio::test]
async fn a_folder_with_data_needs_a_mode() {
    for ((format, column), root) in WRITERS
        .into_iter()
        .flat_map(|own| [(own, "$"), (own, "memory://bucket")])
    {
        let files = Files::new();
        with_bucket(&files);
        files.write("out/README.md", "stays");
        files.write("out/metadata.json", "");
        let table = format!("'{root}/out/'");
        let copy = |a: i32, mode: &str| {
            format!(
                "COPY (SELECT {a} AS a, 'k{a}' AS p, {column} AS g) TO {table} STORED AS {format} PARTITIONED BY (p) {mode}"
            )
        };
        files.rows(&copy(1, "")).await;
        files
            .assert_fails(&copy(2, ""), &["already holds data", "mode 'append'"])
            .await;
        files
            .assert_fails(&copy(2, "OPTIONS (mode 'merge')"), &["not 'merge'"])
            .await;
        assert_eq!(files.values(&table).await, "1");
        files.rows(&copy(2, "OPTIONS (mode 'append')")).await;
        assert_eq!(files.values(&table).await, "1 2");
        files.rows(&copy(3, "OPTIONS (mode 'overwrite')")).await;
        assert_eq!(files.values(&table).await, "3");
        assert!(!files.folder.path().join("out/p=k1").exists());

        let from_itself = format!(
            "COPY (SELECT a + 1 AS a, {column} AS g FROM {table}) TO {table} STORED AS {format} OPTIONS (mode 'overwrite')"
        );
        files.rows(&from_itself).await;
        assert_eq!(files.values(&table).await, "4");
        assert_eq!(files.read("out/README.md"), b"stays");
    }
}

#[tokio::test]
async fn what_is_not_a_folder_of_that_format_is_never_overwritten() {
    let files = Files::new();
    files.put("mixed/a.csv", 1).await;
    files
        .rows("CREATE TABLE d STORED AS DELTA LOCATION '$/lake/d/' AS SELECT 1 AS a")
        .await;
    let before = contents(files.folder.path());
    for (target, mode, cause) in [
        ("mixed/", "overwrite", "also holds 'a.csv'"),
        ("lake/d/", "overwrite", "Delta table"),
        ("lake/d/", "append", "Delta table"),
        ("lake/", "overwrite", "Delta table"),
        ("mixed/*.parquet", "overwrite", "is a glob"),
        ("one.parquet", "append", "is one file"),
    ] {
        let copy = format!(
            "COPY (SELECT 2 AS a) TO '$/{target}' STORED AS PARQUET OPTIONS (mode '{mode}')"
        );
        files.assert_fails(&copy, &[cause]).await;
    }
    let only_keys = "COPY (SELECT 2 AS a) TO '$/keys/' STORED AS PARQUET PARTITIONED BY (a)";
    files.assert_fails(only_keys, &["every column"]).await;
    assert!(contents(files.folder.path()) == before);

    files.put("b [v2].csv", 5).await;
    assert_eq!(files.read("b [v2].csv"), b"a\n5\n");
}

#[tokio::test]
async fn plain_sql_is_guarded_too_and_a_data_frame_appends() {
    let files = Files::new();
    let copy = files.expand("COPY (SELECT 1 AS a) TO '$/out/' STORED AS CSV");
    let run = async || files.ctx.sql(&copy).await.unwrap().collect().await;
    run().await.unwrap();
    assert_has(&run().await.unwrap_err().to_string(), "already holds data");

    for target in ["$/frames/", "$/frames/", "$/one.parquet", "$/one.parquet"] {
        let frame = files
            .ctx
            .sql("SELECT 1 AS a, ST_Point(1, 2) AS g")
            .await
            .unwrap();
        let (path, options) = (files.expand(target), DataFrameWriteOptions::new());
        frame.write_parquet(&path, options, None).await.unwrap();
    }
    assert_eq!(files.values("'$/frames/'").await, "1 1");
    assert_eq!(files.values("'$/one.parquet'").await, "1");
}

#[tokio::test]
async fn keys_are_escaped_as_hive_does_and_null_stays_null() {
    for (format, column) in WRITERS {
        let files = Files::new();
        let keys = "(VALUES (1, 'x=y', 0), (2, NULL, NULL), (3, 'a/b: 5%', 1), (4, 'Köln', 1), (5, '', 1)) t(a, s, n)";
        let copy = format!(
            "COPY (SELECT *, {column} AS g FROM {keys}) TO '$/o/' STORED AS {format} PARTITIONED BY (s, n)"
        );
        files.rows(&copy).await;
        for folder in [
            "s=x%3Dy/n=0",
            "s=__HIVE_DEFAULT_PARTITION__/n=__HIVE_DEFAULT_PARTITION__",
            "s=a%2Fb%3A 5%25/n=1",
            "s=Köln/n=1",
        ] {
            assert!(
                files.folder.path().join("o").join(folder).is_dir(),
                "{format} {folder}"
            );
        }
        assert_eq!(
            files.rows("SELECT a, s, n FROM '$/o/' ORDER BY a").await,
            [
                "1|x=y|0",
                "2|NULL|NULL",
                "3|a/b: 5%|1",
                "4|Köln|1",
                "5|(empty)|1"
            ]
        );
    }
}

#[tokio::test]
async fn the_files_of_a_folder_have_the_rows_in_order() {
    let files = Files::new();
    for setting in ["batch_size = 10", "soft_max_rows_per_output_file = 30"] {
        files
            .rows(&format!("SET datafusion.execution.{setting}"))
            .await;
    }
    let copy = "COPY (SELECT value FROM range(500) ORDER BY 1 DESC) TO '$/o/' STORED AS CSV OPTIONS (has_header false)";
    files.rows(copy).await;
    let written = contents(&files.folder.path().join("o"));
    assert!(written.len() > 10);
    let expected: String = (0..500).rev().map(|own| format!("{own}\n")).collect();
    assert_eq!(
        written.into_values().flatten().collect::<Vec<_>>(),
        expected.as_bytes()
    );
}

#[tokio::test]
async fn a_covering_is_left_out_of_csv_and_geojson() {
    let files = Files::new();
    files
        .rows("COPY (SELECT 1 AS a, ST_Point(1, 2, 4326) AS g) TO '$/geo.parquet'")
        .await;
    for (query, expected) in [
        ("*", "a,g\n1,POINT(1 2)\n"),
        ("* EXCLUDE (g), ST_X(g) AS x", "a,x\n1,1.0\n"),
    ] {
        files
            .rows(&format!(
                "COPY (SELECT {query} FROM '$/geo.parquet') TO '$/keep.csv'"
            ))
            .await;
        assert_eq!(files.read("keep.csv"), expected.as_bytes());
    }
    files
        .rows("CREATE TABLE t AS SELECT * FROM '$/geo.parquet'")
        .await;
    files.rows("COPY t TO '$/o.geojson'").await;
    assert_eq!(
        files.rows("SELECT * FROM '$/o.geojson'").await,
        ["1|POINT(1 2)"]
    );
}

#[cfg(unix)]
#[tokio::test]
async fn a_private_file_stays_private() {
    use std::os::unix::fs::PermissionsExt;
    let files = Files::new();
    files.put("a.csv", 1).await;
    let path = files.folder.path().join("a.csv");
    fs::set_permissions(&path, fs::Permissions::from_mode(0o600)).unwrap();
    files.put("a.csv", 2).await;
    assert_eq!(
        fs::metadata(path).unwrap().permissions().mode() & 0o777,
        0o600
    );
}
