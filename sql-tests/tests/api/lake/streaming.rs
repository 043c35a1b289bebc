//! Streaming tables and materialized views, over files that the tests drop into a folder.

use std::fs::File;
use std::time::SystemTime;

use datafusion_spatial_sql_tests::{context, error};

use super::{Lake, assert_has};

const SCHEMA: &str = "schema => 'id BIGINT, x DOUBLE, y DOUBLE'";

fn pings(options: &str) -> String {
    format!(
        "CREATE OR REFRESH STREAMING TABLE pings AS SELECT id, ST_Point(x, y, 4326) AS point
         FROM STREAM read_files('$/in', {options})"
    )
}

fn json() -> String {
    pings(&format!("format => 'json', {SCHEMA}"))
}

fn ping(id: u64) -> String {
    format!("{{\"id\": {id}, \"x\": {}, \"y\": 2}}\n", id % 90)
}

impl Lake {
    pub(super) fn drop_file(&self, name: &str, content: impl AsRef<[u8]>) {
        let path = self.path("in").join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
    }

    pub(super) async fn error(&self, sql: &str) -> String {
        error(&self.ctx, &self.sql(sql)).await
    }

    /// As in a later process.
    pub(super) async fn reopen(&mut self) {
        self.ctx = context();
        self.run("SET spatial.warehouse = '$/warehouse'").await;
    }

    async fn ids(&self) -> String {
        self.text("SELECT id FROM pings ORDER BY id").await
    }
}

#[tokio::test]
async fn each_file_is_taken_once_whatever_its_name_or_time() {
    let mut lake = Lake::new().await;
    lake.drop_file("m.json", ping(1) + &ping(2));
    assert_eq!(lake.text(&json()).await, "pings created 1 2 NULL");
    assert_eq!(lake.text(&json()).await, "pings unchanged 0 0 NULL");

    lake.drop_file("a/late.json", ping(3));
    let late = File::options()
        .write(true)
        .open(lake.path("in/a/late.json"));
    late.unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
    lake.drop_file("no rows.json", "\n");
    for name in [
        ".a.json",
        "_SUCCESS",
        "b.json.tmp",
        "c.json~",
        "_temporary/d.json",
    ] {
        lake.drop_file(name, ping(9));
    }
    lake.drop_file("being written.json", "");
    lake.reopen().await;
    assert_eq!(
        lake.text("REFRESH TABLE pings").await,
        "pings appended 2 1 NULL"
    );

    lake.drop_file("being written.json", ping(4));
    lake.drop_file("m.json", ping(1) + &ping(2) + &ping(5));
    assert_eq!(lake.text(&json()).await, "pings appended 2 2 NULL");
    lake.reopen().await;
    assert_eq!(lake.ids().await, "1, 2, 3, 4, 5");
    assert_has(&lake.text("DESCRIBE pings").await, "GEOMETRY(4326)");
    let boxes = "SELECT ST_AsText(ST_Extent(box)) FROM file_boxes('pings')";
    assert_has(&lake.text(boxes).await, "5 2");
}

#[tokio::test]
async fn the_record_outlives_checkpoints_log_clearing_optimize_and_vacuum() {
    let mut lake = Lake::new().await;
    for id in 0..36 {
        lake.drop_file(&format!("{id}.json"), ping(id));
        assert_has(&lake.text(&json()).await, " 1 1 NULL");
    }
    let files = "SELECT count(*) FROM file_boxes('pings') WHERE row_group IS NULL";
    assert_eq!(lake.text(files).await, "6", "two merges of 16, and 4 more");
    let count = |folder: &str| std::fs::read_dir(lake.path(folder)).unwrap().count();
    assert!(count("warehouse/tables/pings/_ledger") <= 6);

    lake.run("OPTIMIZE pings").await;
    lake.run("VACUUM pings RETAIN 0 HOURS").await;
    for version in 0..29 {
        let commit = format!("warehouse/tables/pings/_delta_log/{version:020}.json");
        std::fs::remove_file(lake.path(&commit)).unwrap();
    }
    lake.reopen().await;
    lake.drop_file("new.json", ping(36));
    assert_eq!(lake.text(&json()).await, "pings appended 1 1 NULL");
    let totals = "SELECT count(*), count(DISTINCT id) FROM pings";
    assert_eq!(lake.text(totals).await, "37 37");
}

#[tokio::test]
async fn files_as_people_save_them_give_the_same_rows() {
    let json_files = [
        "\u{feff}{\"id\":1,\"x\":1,\"y\":2}\r\n\r\n{\"id\":\"2\",\"y\":2,\"x\":2,\"z\":[{}]}",
        "[\n {\n  \"id\": 1, \"note\": \"\\\"}\",\n  \"x\": 1, \"y\": 2\n },\n {\"id\":2,\"x\":2,\"y\":2.0}\n]\n",
    ];
    let csv_files = [
        ("", "\u{feff}id,x,y\r\n1,1,2\r\n\r\n2,2,2"),
        ("", "Y,note, X,ID\n2,\"a,\nb\",1,1\n2,,2, 2\n"),
        (", sep => ';', header => false", "1;1;2\n2;2;2\n"),
    ];
    let json_files = json_files.map(|text| ("'json'".to_owned(), text));
    let csv_files = csv_files.map(|(options, text)| (format!("'csv'{options}"), text));
    for (format, text) in json_files.into_iter().chain(csv_files) {
        let lake = Lake::new().await;
        lake.drop_file("a", text);
        lake.quieten("a");
        lake.run(&pings(&format!("{SCHEMA}, format => {format}")))
            .await;
        let rows = lake.text("SELECT * FROM pings ORDER BY id").await;
        assert_eq!(rows, "1 POINT(1 2), 2 POINT(2 2)", "{text}");
    }
}

#[tokio::test]
async fn parquet_keeps_its_crs_and_needs_no_schema() {
    let lake = Lake::new().await;
    let copy = |id, srid| {
        format!("COPY (SELECT {id} AS id, ST_Point(1, 2, {srid}) AS g) TO '$/in/{id}.parquet'")
    };
    let create = "CREATE OR REFRESH STREAMING TABLE pings AS
                  SELECT id, g FROM STREAM(read_files('$/in', format => 'parquet'))";
    for id in [1, 2] {
        lake.run(&copy(id, 2263)).await;
        lake.run(create).await;
    }
    assert_eq!(
        lake.text("SELECT id, ST_SRID(g) FROM pings ORDER BY 1")
            .await,
        "1 2263, 2 2263"
    );
    lake.run(&copy(3, 4326)).await;
    assert_has(
        &lake.error(create).await,
        "3.parquet' is malformed: column 'g'",
    );
    lake.drop_file("3.parquet", "PAR1 and no more");
    assert_has(&lake.error(create).await, "3.parquet' is malformed");
}

#[tokio::test]
async fn a_malformed_file_stops_the_refresh_until_it_is_mended() {
    let good = ping(2) + "\n";
    let faults = [
        (
            "json",
            format!("{good}{{\"id\": 3, \"x\": 1\n{}", ping(4)),
            "line 3: an object is not closed",
        ),
        (
            "json",
            format!("{good}{{\"id\": 3.5}}"),
            "line 3: column 'id'",
        ),
        ("json", format!("{good}{{\"id\": 3,, \"x\" 1}}"), "line 3: "),
        (
            "json",
            format!("{good}oops"),
            "line 3: expected a JSON object",
        ),
        (
            "csv",
            "id,x,y\n2,1,1\n3,east,1\n".to_owned(),
            "line 3: column 'x'",
        ),
        (
            "csv",
            "id,x,y\r\n2,1,1\r\n3,1\r\n".to_owned(),
            "line 3: it has 2 fields",
        ),
        (
            "csv",
            "id,x,y\n\n2,1,1\n\n3,east,1\n".to_owned(),
            "line 5: column 'x'",
        ),
        (
            "csv",
            "id;x;y\n2;1;1\n".to_owned(),
            "line 1: the header has no 'id', only 'id;x;y'",
        ),
    ];
    for (format, content, cause) in faults {
        let (lake, create) = (
            Lake::new().await,
            pings(&format!("format => '{format}', {SCHEMA}")),
        );
        let clean = |id| {
            if format == "json" {
                ping(id)
            } else {
                format!("id,x,y\n{id},1,1\n")
            }
        };
        lake.drop_file("a", clean(1));
        lake.run(&create).await;
        lake.drop_file("b", content);
        assert_has(
            &lake.error(&create).await,
            &format!("in/b' is malformed: {cause}"),
        );
        assert_eq!(lake.ids().await, "1");
        lake.drop_file("b", clean(2));
        lake.run(&create).await;
        assert_eq!(lake.ids().await, "1, 2");
    }
}

#[tokio::test]
async fn a_malformed_file_can_be_set_aside() {
    let lake = Lake::new().await;
    lake.drop_file("a", ping(1));
    lake.run(&json()).await;
    lake.drop_file("b", ping(2) + "oops");
    lake.drop_file("c", ping(3));
    let lenient = pings(&format!(
        "format => 'json', {SCHEMA}, ignoreCorruptFiles => true"
    ));
    assert_has(
        &lake.text(&lenient).await,
        "appended 1 1 'b' is set aside: line 2",
    );
    assert_has(
        &lake.text(&lenient).await,
        "unchanged 0 0 'b' is set aside: line 2",
    );
    assert_eq!(lake.ids().await, "1, 3");
    lake.drop_file("b", ping(2));
    assert_eq!(lake.text(&lenient).await, "pings appended 1 1 NULL");
    assert_eq!(lake.ids().await, "1, 2, 3");
}

#[tokio::test]
async fn existing_files_can_be_left_out() {
    let lake = Lake::new().await;
    let create = pings(&format!(
        "format => 'json', {SCHEMA}, includeExistingFiles => false"
    ));
    lake.drop_file("old", ping(1));
    lake.run(&create).await;
    lake.drop_file("new", ping(2));
    lake.run(&create).await;
    assert_eq!(lake.ids().await, "2");
    lake.run("REFRESH STREAMING TABLE pings FULL").await;
    assert_eq!(lake.ids().await, "2");
}

#[tokio::test]
async fn a_changed_definition_needs_a_full_refresh() {
    let lake = Lake::new().await;
    lake.drop_file("a", ping(1));
    lake.run(&json()).await;
    let respelled = json().replace("SELECT id,", "select /* the key */ ID ,");
    lake.run(&respelled.replace("pings AS", "pings COMMENT \"it's new\" AS"))
        .await;
    assert_has(&lake.text("SHOW STREAMING TABLES").await, "pings it's new");

    let changed = json().replace("SELECT id,", "SELECT id + 10 AS id, x,");
    assert_has(
        &lake.error(&changed).await,
        "query of streaming table 'pings' changed",
    );
    assert_has(&lake.error(&json().replace("BIGINT", "INT")).await, "FULL");
    std::fs::create_dir(lake.path("other")).unwrap();
    assert_has(
        &lake.error(&json().replace("$/in", "$/other")).await,
        "folder",
    );
    assert_eq!(lake.ids().await, "1");
    let full = changed.replace("pings AS", "pings FULL AS");
    assert_eq!(lake.text(&full).await, "pings replaced 1 1 NULL");
    assert_eq!(lake.text(&changed).await, "pings unchanged 0 0 NULL");
    assert_eq!(lake.text("SELECT id, x FROM pings").await, "11 1");
}

#[tokio::test]
async fn a_query_may_join_but_must_be_incremental() {
    let lake = Lake::new().await;
    lake.run("CREATE TABLE zones AS SELECT 'west' AS zone, ST_MakeEnvelope(0, 0, 5, 5) AS g")
        .await;
    let stream = format!("STREAM read_files('$/in', format => 'json', {SCHEMA}) p");
    let create = |query: &str| {
        format!(
            "CREATE OR REFRESH STREAMING TABLE t AS {}",
            query.replace("PINGS", &stream)
        )
    };
    lake.drop_file("a", ping(1));
    for query in [
        "SELECT count(*) FROM PINGS",
        "SELECT DISTINCT id FROM PINGS",
        "SELECT id FROM PINGS LIMIT 1",
        "SELECT row_number() OVER () FROM PINGS",
        "SELECT id FROM PINGS UNION ALL SELECT 1",
        "SELECT zone FROM zones LEFT JOIN PINGS ON ST_Contains(g, ST_Point(x, y))",
        "SELECT zone FROM zones WHERE EXISTS (SELECT 1 FROM PINGS)",
        "SELECT id FROM zones JOIN PINGS ON ST_KNN(g, ST_Point(x, y), 1)",
        "WITH s AS (SELECT id FROM PINGS) SELECT a.id FROM s a, s b",
        "SELECT * FROM zones",
    ] {
        assert_has(&lake.error(&create(query)).await, "materialized view");
    }
    let join = create(
        "SELECT id, zone FROM PINGS LEFT JOIN zones ON ST_Contains(g, ST_Point(x, y))
         WHERE id > (SELECT count(*) FROM zones)",
    );
    for id in [2, 7] {
        lake.drop_file(&id.to_string(), ping(id));
        lake.run(&join).await;
    }
    assert_eq!(
        lake.text("SELECT * FROM t ORDER BY id").await,
        "2 west, 7 NULL"
    );
    assert_has(
        &lake.error("INSERT INTO t VALUES (1, 'a')").await,
        "only from its query",
    );
}

#[tokio::test]
async fn a_view_is_replaced_only_when_an_input_has_changed() {
    let mut lake = Lake::new().await;
    let view = "CREATE OR REFRESH MATERIALIZED VIEW v AS
                SELECT count(*) * max(a.n) * max(b.n) AS total FROM recent, a, b";
    let mut refresh = async |least: u64, a: u64| {
        lake.reopen().await;
        match least {
            0 => lake.drop_file("1", ping(1) + &ping(2)),
            1 => lake.drop_file("2", ping(3)),
            _ => {}
        }
        if !lake.path("b.csv").exists() || a == 3 {
            std::fs::write(lake.path("b.csv"), format!("n\n{a}0\n")).unwrap();
        }
        lake.run(&json()).await;
        lake.run(&format!(
            "CREATE VIEW recent AS SELECT * FROM pings WHERE id >= {least}"
        ))
        .await;
        lake.run(&format!("CREATE TABLE a AS SELECT {} AS n", a.min(2)))
            .await;
        lake.run("CREATE EXTERNAL TABLE b STORED AS CSV LOCATION '$/b.csv'")
            .await;
        format!(
            "{}: {}",
            lake.text(view).await,
            lake.text("SELECT * FROM v").await
        )
    };
    assert_eq!(refresh(0, 1).await, "v created NULL 1 NULL: 20");
    assert_eq!(refresh(0, 1).await, "v unchanged NULL 0 NULL: 20");
    assert_eq!(
        refresh(1, 1).await,
        "v replaced NULL 1 NULL: 30",
        "a new file"
    );
    assert_eq!(
        refresh(3, 1).await,
        "v replaced NULL 1 NULL: 10",
        "a changed view"
    );
    assert_eq!(
        refresh(3, 2).await,
        "v replaced NULL 1 NULL: 20",
        "other rows in memory"
    );
    assert_eq!(
        refresh(3, 3).await,
        "v replaced NULL 1 NULL: 60",
        "a changed file"
    );

    let failing = "CREATE OR REFRESH MATERIALIZED VIEW v AS SELECT 1 / (id - 3) AS n FROM pings";
    assert_has(&lake.error(failing).await, "zero");
    assert_eq!(lake.text("SELECT * FROM v").await, "60");
    let timed = "CREATE OR REFRESH MATERIALIZED VIEW v AS SELECT now() AS at";
    for _ in 0..2 {
        assert_has(&lake.text(timed).await, "replaced");
    }
}

#[tokio::test]
async fn dropping_removes_a_table_for_good() {
    let mut lake = Lake::new().await;
    lake.drop_file("a", ping(1));
    for drop in [
        "DROP STREAMING TABLE pings",
        "DROP STREAMING TABLE IF EXISTS pings",
    ] {
        assert_eq!(lake.text(&json()).await, "pings created 1 1 NULL");
        lake.reopen().await;
        assert_has(
            &lake.error("DROP MATERIALIZED VIEW pings").await,
            "is a streaming table",
        );
        assert_has(
            &lake.error("DROP TABLE pings").await,
            "use DROP STREAMING TABLE pings",
        );
        assert_eq!(lake.ids().await, "1");
        lake.run(drop).await;
        assert_has(&lake.error("SELECT * FROM pings").await, "not found");
        assert!(!lake.path("warehouse/tables/pings").exists());
    }
    lake.run("DROP STREAMING TABLE IF EXISTS pings").await;
    lake.run("CREATE TABLE pings (id INT)").await;
    assert_has(&lake.error(&json()).await, "already exists");
}
