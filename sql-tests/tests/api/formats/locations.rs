//! Which files a location names.

use std::collections::BTreeSet;
use std::fs;
use std::sync::Arc;

use datafusion::execution::object_store::ObjectStoreUrl;
use datafusion::object_store::ObjectStoreExt;
use datafusion::object_store::memory::InMemory;
use datafusion::prelude::ParquetReadOptions;
use datafusion_spatial::SessionContextExt;
use datafusion_spatial_sql_tests::{assert_has, context, error, query, shapefile};

use super::Files;

impl Files {
    /// A file of one row, whose column `a` has that value.
    pub(super) async fn put(&self, name: &str, value: i32) {
        let sql = format!("COPY (SELECT {value} AS a) TO '$/{name}'");
        self.rows(&sql).await;
    }

    /// The values of the column `a`, in order.
    pub(super) async fn values(&self, table: &str) -> String {
        let sql = format!("SELECT a FROM {table} ORDER BY a");
        self.rows(&sql).await.join(" ")
    }
}

#[tokio::test]
async fn each_query_sees_the_files_as_they_are() {
    for format in ["parquet", "csv", "json", "arrow"] {
        let files = Files::new();
        files.put(&format!("k/1.{format}"), 1).await;
        let create = format!("CREATE EXTERNAL TABLE t STORED AS {format} LOCATION '$/k/'");
        files.rows(&create).await;
        files.rows("CREATE VIEW v AS SELECT * FROM '$/k/'").await;
        let check = async |expected: &str, greatest: &str| {
            for table in ["'$/k/'", "t", "v"] {
                assert_eq!(files.values(table).await, expected, "{format} {table}");
                let sql = format!("SELECT max(a) FROM {table}");
                assert_eq!(files.rows(&sql).await, [greatest]);
            }
        };
        check("1", "1").await;

        // Another program replaces it by a file of the same size and time.
        let [old, new] =
            ["k/1", "new"].map(|own| files.folder.path().join(format!("{own}.{format}")));
        files.put(&format!("new.{format}"), 2).await;
        let time = fs::metadata(&old).unwrap().modified().unwrap();
        fs::File::open(&new).unwrap().set_modified(time).unwrap();
        fs::rename(new, &old).unwrap();
        check("2", "2").await;

        files.put(&format!("k/later/2.{format}"), 3).await;
        check("2 3", "3").await;
        fs::remove_file(old).unwrap();
        check("3", "3").await;
    }
}

#[tokio::test]
async fn keys_are_unescaped_however_they_are_spelled() {
    let files = Files::new();
    let folders = [
        "region=US%3ANY",
        "region=US:NY",
        "region=M%C3%BCnchen",
        "region=München",
        "region=a%20b%2Fc%3Dd",
        "region=100%",
        "region=__HIVE_DEFAULT_PARTITION__",
        "region=x.tmp",
    ];
    for (value, folder) in (1..).zip(folders) {
        files.put(&format!("h/{folder}/a.parquet"), value).await;
    }
    files.rows("CREATE EXTERNAL TABLE t (a BIGINT, region TEXT) STORED AS PARQUET LOCATION '$/h/' PARTITIONED BY (region)").await;
    files
        .rows("CREATE EXTERNAL TABLE u (a BIGINT, region TEXT) STORED AS PARQUET LOCATION '$/h/'")
        .await;
    for table in ["'$/h/'", "'$/h'", "'$/h/*/*'", "'$/h/*.parquet'", "t", "u"] {
        for (condition, expected) in [
            ("= 'US:NY'", "1 2"),
            ("= 'München'", "3 4"),
            ("IN ('a b/c=d', '100%')", "5 6"),
            ("IS NULL", "7"),
            ("LIKE 'x%'", "8"),
        ] {
            let found = files
                .values(&format!("{table} WHERE region {condition}"))
                .await;
            assert_eq!(found, expected, "{table} {condition}");
        }
    }
}

#[tokio::test]
async fn a_key_is_read_as_its_type_and_beside_a_column_of_its_name() {
    let files = Files::new();
    for (folder, value) in [("m=01", 1), ("m=1", 2), ("m=NULL", 3), ("old", 4)] {
        files.put(&format!("h/{folder}/a.csv"), value).await;
    }
    files.rows("CREATE EXTERNAL TABLE t (a INT, m INT) STORED AS CSV LOCATION '$/h/' PARTITIONED BY (m)").await;
    assert_eq!(files.values("t WHERE m = 1").await, "1 2");
    assert_eq!(files.values("t WHERE m IS NULL").await, "3 4");
    files.put("h/m=May/a.csv", 5).await;
    files
        .assert_fails("SELECT * FROM t", &["m=May", "Int32"])
        .await;

    files
        .rows("COPY (SELECT 7 AS a, 8 AS m) TO '$/kept/m=8/a.parquet'")
        .await;
    files.put("kept/m=9/a.parquet", 6).await;
    assert_eq!(
        files
            .rows("SELECT a, m + 1 FROM '$/kept/' ORDER BY a")
            .await,
        ["6|10", "7|9"]
    );
    files
        .rows("COPY (SELECT 5 AS a, 4 AS m) TO '$/kept/a.parquet'")
        .await;
    files
        .assert_fails(
            "SELECT * FROM '$/kept/'",
            &["'m' is a column of some files"],
        )
        .await;
}

#[tokio::test]
async fn globs_and_folders_reach_every_level() {
    let files = Files::new();
    let names = [
        "d/a.parquet",
        "d/2024/b.parquet",
        "d/2024/05/c.PARQUET",
        "d/_temporary/d.parquet",
        "d/.e.parquet",
        "ov/theme=divisions/type=area/part-0.zstd.parquet",
        "ov/theme=divisions/type=line/part-0.zstd.parquet",
        "ov/theme=places/type=place/part-0.zstd.parquet",
        "odd [v2]/ny [v2].parquet",
        "odd [v2]/ny 2.parquet",
        "odd [v2]/a[.parquet",
    ];
    for (value, name) in (1..).zip(names) {
        files.put("next.parquet", value).await;
        files.write(name, files.read("next.parquet"));
    }
    for (location, expected) in [
        ("d/", "1 2 3"),
        ("d/**/*.parquet", "1 2 3"),
        ("d/**", "1 2 3"),
        ("d/*.parquet", "1"),
        ("d/*/*.parquet", "2"),
        ("d/20??/", "2 3"),
        ("d/_temporary/", "4"),
        ("d/.*", "5"),
        ("d/2024/05/c.PARQUET", "3"),
        ("ov/theme=divisions/type=*/*", "6 7"),
        ("ov/*/type=[ap]*/*.parquet", "6 8"),
        ("odd [v2]/ny [v2].parquet", "9"),
        ("odd [v2]/ny*", "9 10"),
        ("o*/ny [v2].parquet", "9"),
        ("odd [v2]/a[.parquet", "11"),
    ] {
        assert_eq!(
            files.values(&format!("'$/{location}'")).await,
            expected,
            "{location}"
        );
        let create =
            format!("CREATE OR REPLACE EXTERNAL TABLE t STORED AS PARQUET LOCATION '$/{location}'");
        files.rows(&create).await;
        assert_eq!(files.values("t").await, expected, "{location}");
    }
    let types = "SELECT type FROM '$/ov/theme=divisions/type=*/*' ORDER BY a";
    assert_eq!(files.rows(types).await, ["area", "line"]);
    let frame = (files.ctx).read_geoparquet(
        files.expand("$/d/**/*.parquet"),
        ParquetReadOptions::default(),
    );
    assert_eq!(frame.await.unwrap().count().await.unwrap(), 3);
}

#[tokio::test]
async fn what_is_missing_is_named() {
    let files = Files::new();
    files.write("empty.csv", "");
    files.write("notes.txt", "a\n1\n");
    for (location, cause) in [
        ("gone.parquet", "no such file"),
        ("gone/", "no such folder"),
        ("*.gpkg", "nothing matches"),
        ("empty.csv", "is empty"),
        ("notes.txt", "STORED AS"),
    ] {
        let sql = format!("SELECT * FROM '$/{location}'");
        files.assert_fails(&sql, &[location, cause]).await;
    }
    files
        .assert_fails("SELECT * FROM gone", &["table", "not found"])
        .await;
    files
        .rows("CREATE EXTERNAL TABLE t (a INT) STORED AS CSV LOCATION '$/typo.csv'")
        .await;
    files
        .assert_fails("SELECT * FROM t", &["no such file", "typo.csv"])
        .await;
}

#[tokio::test]
async fn a_session_that_allows_no_files_in_from_reads_none() {
    let files = Files::new();
    files.put("a.csv", 1).await;
    let message = error(&context(), &files.expand("SELECT * FROM '$/a.csv'")).await;
    assert_has(&message, "not found");
}

#[tokio::test]
async fn markers_and_stray_files_are_no_data() {
    for format in ["parquet", "csv", "arrow"] {
        let files = Files::new();
        files.put(&format!("f/m.{format}"), 1).await;
        for stray in [
            "metadata.json",
            "a-manifest.json",
            "_SUCCESS",
            "_metadata",
            "README.md",
            "LICENSE",
            "index.html",
            ".DS_Store",
            &format!(".m.{format}.crc"),
            &format!("._m.{format}"),
            &format!("n.{format}.tmp"),
        ] {
            files.write(&format!("f/{stray}"), r#"{"a": 2}"#);
        }
        files.write(&format!("f/nothing.{format}"), "");
        assert_eq!(files.values("'$/f/'").await, "1");
        assert_eq!(files.values("'$/f/*'").await, "1");
        for columns in ["", "(a BIGINT)"] {
            let create = format!(
                "CREATE OR REPLACE EXTERNAL TABLE t {columns} STORED AS {format} LOCATION '$/f/'"
            );
            files.rows(&create).await;
            assert_eq!(files.values("t").await, "1");
        }

        files.put("f/rows.json", 3).await;
        let both = ["both", &format!(".{format}"), "rows.json"];
        files.assert_fails("SELECT * FROM '$/f/'", &both).await;
        assert_eq!(files.values("t").await, "1");
    }
}

#[tokio::test]
async fn stored_as_takes_files_of_other_names_and_packed_ones() {
    let files = Files::new();
    files.write("txt/a.txt", "a\n1\n");
    files.write("txt/README", "words");
    files.write("hive/000000_0", "a\n2\n");
    files.write("hive/b.csv", "a\n3\n");
    files
        .rows("COPY (SELECT 4 AS a) TO '$/gz/' STORED AS CSV OPTIONS (compression gzip)")
        .await;
    for (location, expected) in [
        ("txt/", "1"),
        ("txt/*.txt", "1"),
        ("hive/", "2 3"),
        ("gz/", "4"),
    ] {
        let create =
            format!("CREATE OR REPLACE EXTERNAL TABLE t STORED AS CSV LOCATION '$/{location}'");
        files.rows(&create).await;
        assert_eq!(files.values("t").await, expected, "{location}");
    }
    files.rows("INSERT INTO t VALUES (5)").await;
    assert_eq!(files.values("'$/gz/'").await, "4 5");
    files.put("gz/plain.csv", 6).await;
    let create = "CREATE EXTERNAL TABLE u STORED AS CSV LOCATION '$/gz/'";
    files.assert_fails(create, &["both", ".csv.gz"]).await;
}

#[tokio::test]
async fn extensions_count_in_any_case() {
    let files = Files::new();
    for (extension, bytes) in shapefile::of_points(&[(1.0, 2.0)]) {
        files.write(&format!("s/UP.{}", extension.to_uppercase()), &bytes);
        files.write(&format!("s/low.{extension}"), &bytes);
    }
    files
        .rows("CREATE EXTERNAL TABLE t STORED AS SHAPEFILE LOCATION '$/s/'")
        .await;
    for table in ["t", "'$/s/'", "'$/s/*.shp'", "'$/s/*.SHP'"] {
        assert_eq!(
            files.rows(&format!("SELECT count(*) FROM {table}")).await,
            ["2"]
        );
    }
}

#[tokio::test]
async fn the_files_of_a_delta_table_are_not_read_as_a_folder() {
    let files = Files::new();
    files
        .rows("CREATE TABLE d STORED AS DELTA LOCATION '$/lake/d/' AS SELECT 1 AS a")
        .await;
    files.rows("INSERT OVERWRITE d VALUES (2)").await;
    assert_eq!(files.values("'$/lake/d/'").await, "2");
    files
        .assert_fails("SELECT * FROM '$/lake/'", &["Delta table"])
        .await;
    let create = "CREATE EXTERNAL TABLE t STORED AS PARQUET LOCATION '$/lake/d/'";
    files.assert_fails(create, &["Delta table"]).await;
}

#[tokio::test]
async fn geojson_is_known_under_the_name_json() {
    let files = Files::new();
    let feature = r#"{"geometry":{"type":"Point","coordinates":[1,2]},"properties":{"a":1},"type":"Feature"}"#;
    for text in [
        format!(r#"{{"type":"FeatureCollection","features":[{feature},{feature}]}}"#),
        format!(
            "\u{feff}{{\n\"features\": [\n{feature},\n{feature}\n],\n\"type\": \"FeatureCollection\"}}"
        ),
        format!("{feature}\n{feature}\n"),
    ] {
        files.write("one.json", &text);
        let found = files.rows("SELECT a, geometry FROM '$/one.json'").await;
        assert_eq!(found, ["1|POINT(1 2)"; 2], "{text}");
    }
    files.write(
        "tickets.json",
        format!(r#"{{"type":"Feature","features":["a"],"place":{feature}}}"#),
    );
    assert_eq!(
        files.rows("SELECT type FROM '$/tickets.json'").await,
        ["Feature"]
    );
}

#[tokio::test]
async fn a_stream_takes_the_same_globs() {
    let files = Files::new();
    files.rows("SET spatial.warehouse = '$/warehouse'").await;
    for (value, name) in (1..).zip([
        "in/x1/a.csv",
        "in/x2/deep/b.CSV",
        "in/y/c.csv",
        "in/x1/_d.csv",
    ]) {
        files.put(name, value).await;
    }
    files.rows("CREATE STREAMING TABLE s AS SELECT * FROM STREAM read_files('$/in/x*/*.csv', format => 'csv')").await;
    assert_eq!(files.values("s").await, "1 2");
}

/// The plain twin of a glob's one name.
fn name_matches(pattern: &[u8], name: &[u8]) -> bool {
    match (pattern, name) {
        ([], _) => name.is_empty(),
        ([b'*', rest @ ..], _) => (0..=name.len()).any(|own| name_matches(rest, &name[own..])),
        (_, []) => false,
        ([b'[', a, b, b']', rest @ ..], [own, name @ ..]) => {
            [a, b].contains(&own) && name_matches(rest, name)
        }
        ([wanted, rest @ ..], [own, name @ ..]) => {
            (wanted == own || *wanted == b'?') && name_matches(rest, name)
        }
    }
}

/// The plain twin of a listing: the numbers in the files that a glob finds below a path.
fn walk(path: &std::path::Path, glob: &[&str], found: &mut BTreeSet<i32>) {
    if path.is_file() && glob.is_empty() {
        found.insert(fs::read_to_string(path).unwrap()[2..].parse().unwrap());
    }
    if path.is_dir() && glob.len() > 1 && glob[0] == "**" {
        walk(path, &glob[1..], found);
    }
    for entry in fs::read_dir(path).into_iter().flatten().flatten() {
        let name = entry.file_name().into_string().unwrap();
        match glob {
            _ if name.starts_with(['_', '.']) => {}
            [] | ["**"] => walk(&entry.path(), &[], found),
            ["**", ..] => walk(&entry.path(), glob, found),
            [first, rest @ ..] if name_matches(first.as_bytes(), name.as_bytes()) => {
                walk(&entry.path(), rest, found);
            }
            _ => {}
        }
    }
}

#[tokio::test]
async fn a_glob_finds_what_a_plain_walk_does() {
    let mut random = fastrand::Rng::with_seed(14);
    let mut pick = |choices: &[&'static str]| random.choice(choices).copied().unwrap();
    let (files, mut matched) = (Files::new(), 0);
    let memory = ObjectStoreUrl::parse("memory://bucket").unwrap();
    let store = Arc::new(InMemory::new());
    files
        .ctx
        .register_object_store(memory.as_ref(), store.clone());
    for number in 0..120 {
        let folders = ["a", "ab", "b", "b a", "k=a", "_h", ".h"];
        let mut path: Vec<_> = (0..number % 4).map(|_| pick(&folders)).collect();
        path.push(pick(&["a.csv", "b.csv", "ab.csv", "k=b.csv", "_a.csv"]));
        let (path, text) = (format!("t/{}", path.join("/")), format!("a\n{number}"));
        files.write(&path, &text);
        store.put(&path.into(), text.into()).await.unwrap();
    }
    for round in 0..150 {
        let folders = ["*", "**", "a", "a*", "?", "[ab]", "*a", "k=*"];
        let mut glob: Vec<_> = (0..round % 4).map(|_| pick(&folders)).collect();
        glob.push(pick(&[
            "*",
            "**",
            "*.csv",
            "a*",
            "?.csv",
            "[ab]*.csv",
            "b.csv",
        ]));
        let mut expected = BTreeSet::new();
        walk(&files.folder.path().join("t"), &glob, &mut expected);
        matched += usize::from(!expected.is_empty());
        for root in ["$", "memory://bucket"] {
            let sql = files.expand(&format!(
                "SELECT a FROM '{root}/t/{}' ORDER BY a",
                glob.join("/")
            ));
            let found = query(&files.ctx, &sql).await.map(|(_, rows)| rows.concat());
            match found {
                Ok(found) => assert_eq!(
                    found,
                    Vec::from_iter(expected.iter().map(i32::to_string)),
                    "{sql}"
                ),
                Err(error) => assert!(
                    expected.is_empty() && error.to_string().contains("no such"),
                    "{sql}: {error}"
                ),
            }
        }
    }
    assert!(matched > 75, "{matched}");
}
