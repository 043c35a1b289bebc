//! Tables that other programs have written, or written to.

use std::fs;

use datafusion_spatial_sql_tests::{error, physical_plan};
use serde_json::{Value, json};

use super::{Lake, assert_has, log, scattered};

const OPEN: &str = "CREATE EXTERNAL TABLE t STORED AS DELTA LOCATION '$/t'";

/// Changes the `metaData` of [`log::definition`], and the metadata of each column.
fn amend(definition: &mut [Value], properties: Value, column: impl Fn(usize) -> Value) {
    let metadata = &mut definition[1]["metaData"];
    let mut schema: Value =
        serde_json::from_str(metadata["schemaString"].as_str().unwrap()).unwrap();
    for (position, field) in schema["fields"]
        .as_array_mut()
        .unwrap()
        .iter_mut()
        .enumerate()
    {
        field["metadata"] = column(position);
    }
    metadata["schemaString"] = schema.to_string().into();
    metadata["configuration"] = properties;
}

#[tokio::test]
async fn rows_appended_without_a_box_are_found() {
    let (lake, near) = (
        Lake::new().await,
        "ST_DWithin(geom, ST_Point(500, 500, 3857), 1)",
    );
    lake.run(&format!("{OPEN} AS {}", scattered(0..100))).await;
    lake.run(
        "COPY (SELECT 777 AS id, ST_AsBinary(ST_Point(500, 500)) AS geom) TO '$/t/other.parquet'",
    )
    .await;
    let table = lake.path("t");
    log::commit(&table, &[log::add(&table, "other.parquet", None)]);

    let query = format!("SELECT id, x FROM t WHERE {near}");
    assert_eq!(lake.text(&query).await, "777 NULL");
    assert_eq!(lake.text("SELECT count(*) FROM t").await, "101");
    let plan = physical_plan(&lake.ctx, &query).await;
    assert!(
        plan.contains("other.parquet") && !plan.contains("part-"),
        "{plan}"
    );
    lake.run("OPTIMIZE t").await;
    assert_eq!(lake.text(&query).await, "777 NULL");
}

#[tokio::test]
async fn the_log_alone_rules_files_out() {
    let lake = Lake::new().await;
    lake.run(&format!("{OPEN} AS {}", scattered(0..100))).await;
    lake.run("INSERT INTO t VALUES (500, 500, 500, ST_Point(500, 500, 3857))")
        .await;
    let table = lake.path("t");
    let first = &log::live_files(&table)[0];
    fs::remove_file(table.join(first["path"].as_str().unwrap())).unwrap();

    for query in [
        "SELECT id FROM t WHERE ST_DWithin(geom, ST_Point(500, 500, 3857), 1)",
        "SELECT id FROM t WHERE ST_DWithin(ST_Point(x, y), ST_Point(500, 500), 1)",
        "SELECT id FROM t WHERE id > 100",
        "SELECT id FROM t JOIN (VALUES (ST_Buffer(ST_Point(500, 500, 3857), 2))) AS z(area)
           ON ST_Contains(area, geom)",
    ] {
        assert_eq!(lake.text(query).await, "500", "{query}");
    }
    assert_has(&error(&lake.ctx, "SELECT id FROM t").await, "part-");
}

#[tokio::test]
async fn deleted_rows_stay_deleted() {
    let lake = Lake::new().await;
    lake.run(&format!("{OPEN} AS {}", scattered(0..6))).await;
    lake.run(&format!("INSERT INTO t {}", scattered(6..8)))
        .await;
    let table = lake.path("t");
    log::delete_rows(&table, &log::live_files(&table)[0], &[0, 2, 3]);

    for _ in ["with a deletion vector", "and without"] {
        assert_eq!(
            lake.text("SELECT id FROM t ORDER BY id").await,
            "1, 4, 5, 6, 7"
        );
        assert_eq!(lake.text("SELECT count(*), min(id) FROM t").await, "5 1");
        let near = "SELECT count(*) FROM t WHERE ST_DWithin(geom, ST_Point(0, 0, 3857), 500)";
        assert_eq!(lake.text(near).await, "5");
        lake.run("OPTIMIZE t").await;
    }
    let files = log::live_files(&table);
    assert!(files.len() == 1 && files[0]["deletionVector"].is_null());
}

#[tokio::test]
async fn a_timestamp_that_the_log_has_cut_short_is_found() {
    let lake = Lake::new().await;
    lake.run(&format!(
        "{OPEN} AS SELECT TIMESTAMP '2024-05-06 07:08:09.123456' AS seen"
    ))
    .await;
    let later = "SELECT count(*) FROM t WHERE seen > TIMESTAMP '2024-05-06 07:08:09.1234'";
    assert_eq!(lake.text(later).await, "1");
}

#[tokio::test]
async fn a_table_is_read_from_its_checkpoint() {
    let (lake, columns) = (Lake::new().await, [("id", "long"), ("geom", "binary")]);
    let (table, mut definition) = (lake.path("t"), log::definition(&columns, &[]));
    amend(
        &mut definition,
        json!({"delta.checkpointInterval": "3"}),
        |_| json!({}),
    );
    log::commit(&table, &definition);
    let open =
        "CREATE OR REPLACE EXTERNAL TABLE t (geom GEOMETRY(4326)) STORED AS DELTA LOCATION '$/t'";
    lake.run(open).await;
    for id in 0..3 {
        lake.run(&format!("INSERT INTO t VALUES ({id}, 'POINT({id} 0)')"))
            .await;
    }
    for version in 0..3 {
        fs::remove_file(table.join(format!("_delta_log/{version:020}.json"))).unwrap();
    }

    lake.run(open).await;
    let query = "SELECT id, ST_SRID(geom) FROM t WHERE ST_Intersects(geom, 'POINT(1 0)')";
    assert_eq!(lake.text(query).await, "1 4326");
    assert_eq!(
        physical_plan(&lake.ctx, query)
            .await
            .matches("part-")
            .count(),
        1
    );
}

#[tokio::test]
async fn mapped_columns_are_read_but_not_written() {
    let lake = Lake::new().await;
    lake.run("COPY (SELECT 1 AS b, 2 AS a) TO '$/t/data.parquet'")
        .await;
    let columns = [("a", "long"), ("b", "long"), ("day", "date")];
    let (table, mut actions) = (lake.path("t"), log::definition(&columns, &["day"]));
    actions[0] = json!({"protocol": {"minReaderVersion": 2, "minWriterVersion": 5}});
    amend(
        &mut actions,
        json!({"delta.columnMapping.mode": "name"}),
        |position| {
            let name = ["b", "a", "col-3"][position];
            json!({"delta.columnMapping.id": position + 1, "delta.columnMapping.physicalName": name})
        },
    );
    let bounds = json!({"b": 1, "a": 2});
    let statistics = json!({"numRecords": 1, "minValues": bounds, "maxValues": bounds});
    let mut file = log::add(&table, "data.parquet", Some(statistics));
    file["add"]["partitionValues"] = json!({"col-3": "2024-01-02"});
    actions.push(file);
    log::commit(&table, &actions);

    lake.run(OPEN).await;
    assert_eq!(
        lake.text("SELECT * FROM t WHERE a = 1").await,
        "1 2 2024-01-02"
    );
    for statement in [
        "INSERT INTO t (a) VALUES (1)",
        "OPTIMIZE t",
        "CREATE INDEX i ON t (a)",
    ] {
        assert_has(&error(&lake.ctx, statement).await, "column mapping");
    }
}

#[tokio::test]
async fn a_tables_rules_are_not_broken() {
    for (properties, statement, message) in [
        (
            json!({"delta.constraints.c": "id > 0"}),
            "INSERT INTO",
            "CHECK constraints",
        ),
        (
            json!({"delta.appendOnly": "true"}),
            "INSERT OVERWRITE",
            "append-only",
        ),
    ] {
        let (lake, mut definition) = (Lake::new().await, log::definition(&[("id", "long")], &[]));
        amend(&mut definition, properties, |_| json!({}));
        log::commit(&lake.path("t"), &definition);
        lake.run(OPEN).await;
        assert_has(
            &error(&lake.ctx, &format!("{statement} t VALUES (0)")).await,
            message,
        );
        assert_eq!(fs::read_dir(lake.path("t")).unwrap().count(), 1);
    }
}

#[tokio::test]
async fn a_table_made_anew_in_the_same_place_is_noticed() {
    let lake = Lake::new().await;
    lake.run(&format!("{OPEN} AS SELECT 1 AS id")).await;
    assert_eq!(lake.text("SELECT id FROM t").await, "1");
    fs::remove_dir_all(lake.path("t")).unwrap();
    lake.run("CREATE TABLE u STORED AS DELTA LOCATION '$/t' AS SELECT 22 AS id")
        .await;
    assert_eq!(lake.text("SELECT id FROM t").await, "22");
    lake.run("CREATE OR REPLACE TABLE u STORED AS DELTA LOCATION '$/t' AS SELECT 'x' AS id")
        .await;
    assert_has(&error(&lake.ctx, "SELECT id FROM t").await, "open it again");
}

#[tokio::test]
async fn an_index_of_a_later_format_is_left_alone() {
    let lake = Lake::new().await;
    lake.run(&format!("{OPEN} AS {}", scattered(0..10))).await;
    lake.run("CREATE INDEX i ON t (id)").await;
    let commit = lake.path("warehouse/indexes/i/_delta_log/00000000000000000000.json");
    let text = fs::read_to_string(&commit).unwrap();
    fs::write(
        &commit,
        text.replace(r#"format_version\":1"#, r#"format_version\":22"#),
    )
    .unwrap();

    let query = "SELECT id FROM t WHERE id = 3";
    assert_eq!(lake.text(query).await, "3");
    assert_has(
        &physical_plan(&lake.ctx, query).await,
        "i cannot be read: it has format version 22",
    );
    assert_has(&lake.text("SHOW INDEXES").await, "unreadable");
    assert_has(
        &error(&lake.ctx, "VACUUM INDEX i").await,
        "format version 22",
    );
}

#[tokio::test]
async fn the_removal_of_an_index_that_was_cut_short_is_finished() {
    let lake = Lake::new().await;
    lake.run(&format!("{OPEN} AS {}", scattered(0..10))).await;
    lake.run("CREATE INDEX i ON t (id)").await;
    lake.run("DROP INDEX i").await;
    fs::write(lake.path("warehouse/indexes/i/_removed"), "").unwrap();
    fs::remove_file(lake.path("warehouse/indexes/i/_delta_log/00000000000000000000.json")).unwrap();

    assert_eq!(lake.text("SHOW INDEXES").await, "");
    assert_eq!(lake.text("CREATE INDEX i ON t (geom)").await, "1 0 10");
}
