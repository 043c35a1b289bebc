//! Tables of other programs whose files have other names or types than the table.

use std::fs::{self, File};
use std::sync::Arc;

use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::datatypes::{DataType, Field, Schema};
use datafusion::arrow::json::ReaderBuilder;
use datafusion::parquet::arrow::arrow_writer::ArrowWriterOptions;
use datafusion::parquet::arrow::{ArrowWriter, PARQUET_FIELD_ID_META_KEY};
use serde_json::{Value, json};

use super::{Lake, assert_has, log};

const OPEN: &str = "CREATE EXTERNAL TABLE t STORED AS DELTA LOCATION '$/t'";

fn logged(name: &str, id: u32, kind: Value) -> Value {
    let mapping = json!({
        "delta.columnMapping.id": id,
        "delta.columnMapping.physicalName": format!("col-{id}"),
    });
    json!({"name": name, "type": kind, "nullable": true, "metadata": mapping})
}

/// The first member was dropped, the next two have changed places, and the last is new.
fn logged_struct(base: u32) -> Value {
    let members = [("b", 3, "string"), ("a", 2, "long"), ("new", 4, "long")];
    let members = members.map(|(name, id, kind)| logged(name, base + id, kind.into()));
    json!({"type": "struct", "fields": members})
}

/// Writes two rows. Under mapping by id, the names in the file are those of other columns.
fn write_file(lake: &Lake, by_id: bool) {
    let name = |id: u32| format!("col-{}", if by_id { id ^ 1 } else { id });
    let field = |id: u32, kind| {
        let tag = [(PARQUET_FIELD_ID_META_KEY.to_owned(), id.to_string())];
        Field::new(name(id), kind, true).with_metadata(tag.into())
    };
    let members = |base: u32| {
        let kinds = [DataType::Int64, DataType::Int64, DataType::Utf8];
        let members = (base + 1..).zip(kinds).map(|(id, kind)| field(id, kind));
        DataType::Struct(members.collect())
    };
    let (key, value) = (
        Field::new("key", DataType::Utf8, false),
        Field::new("value", members(30), true),
    );
    let map = Field::new_map("", "key_value", key, value, false, true);
    let schema = Arc::new(Schema::new(vec![
        field(2, DataType::Int64),
        field(3, DataType::Int64),
        field(10, members(10)),
        field(20, DataType::new_list(members(20), true)),
        field(30, map.data_type().clone()),
    ]));
    let value = |base: u32| json!({name(base + 1): -1, name(base + 2): base, name(base + 3): "x"});
    let rows = [
        json!({
            name(2): 1,
            name(3): 100,
            name(10): value(10),
            name(20): [value(20), null],
            name(30): {"k": value(30)},
        }),
        json!({name(2): 2, name(3): 200}),
    ];
    let mut decoder = ReaderBuilder::new(Arc::clone(&schema))
        .build_decoder()
        .unwrap();
    decoder.serialize(&rows).unwrap();
    let rows: RecordBatch = decoder.flush().unwrap().unwrap();
    fs::create_dir_all(lake.path("t")).unwrap();
    let file = File::create(lake.path("t/data.parquet")).unwrap();
    let options = ArrowWriterOptions::new().with_skip_arrow_metadata(true);
    let mut writer = ArrowWriter::try_new_with_options(file, schema, options).unwrap();
    writer.write(&rows).unwrap();
    writer.close().unwrap();
}

#[tokio::test]
async fn mapped_structs_are_read_at_any_depth() {
    for mode in ["name", "id"] {
        let lake = Lake::new().await;
        write_file(&lake, mode == "id");
        let list = json!({"type": "array", "elementType": logged_struct(20), "containsNull": true});
        let map = json!({
            "type": "map",
            "keyType": "string",
            "valueType": logged_struct(30),
            "valueContainsNull": true,
        });
        let fields = [
            logged("id", 2, "long".into()),
            logged("n", 3, "long".into()),
            logged("s", 10, logged_struct(10)),
            logged("l", 20, list),
            logged("m", 30, map),
            logged("later", 40, logged_struct(40)),
        ];
        let (table, mut actions) = (lake.path("t"), log::definition(&[], &[]));
        actions[0] = json!({"protocol": {"minReaderVersion": 2, "minWriterVersion": 5}});
        let metadata = &mut actions[1]["metaData"];
        metadata["schemaString"] = (json!({"type": "struct", "fields": fields}).to_string()).into();
        metadata["configuration"] = json!({"delta.columnMapping.mode": mode});
        actions.push(log::add(&table, "data.parquet", None));
        log::commit(&table, &actions);
        lake.run(OPEN).await;

        for pushes in [false, true] {
            lake.run(&format!(
                "SET datafusion.execution.parquet.pushdown_filters = {pushes}"
            ))
            .await;
            for (query, expected) in [
                ("SELECT id, n FROM t WHERE n > 150", "2 200"),
                ("SELECT s.a, s.b, s.new FROM t WHERE id = 1", "10 x NULL"),
                ("SELECT id FROM t WHERE s.a = 10", "1"),
                ("SELECT id FROM t WHERE s IS NULL", "2"),
                ("SELECT id FROM t WHERE l IS NULL", "2"),
                ("SELECT id FROM t WHERE l[1].a = 20 AND l[2] IS NULL", "1"),
                ("SELECT m['k']['a'] FROM t ORDER BY id", "30, NULL"),
                ("SELECT count(s), count(later) FROM t", "1 0"),
                (
                    "SELECT * FROM t VERSION AS OF 0 WHERE id = 1",
                    "1 100 {b: x, a: 10, new: NULL} [{b: x, a: 20, new: NULL}, NULL] \
                     {k: {b: x, a: 30, new: NULL}} NULL",
                ),
            ] {
                assert_eq!(lake.text(query).await, expected, "by {mode}: {query}");
            }
        }
    }
}

fn with_feature(feature: &str) -> Value {
    json!({"protocol": {
        "minReaderVersion": 3,
        "minWriterVersion": 7,
        "readerFeatures": [feature],
        "writerFeatures": [feature],
    }})
}

#[tokio::test]
async fn a_table_that_asks_vacuum_to_check_its_protocol_is_as_any_other() {
    let (lake, mut actions) = (Lake::new().await, log::definition(&[("id", "long")], &[]));
    actions[0] = with_feature("vacuumProtocolCheck");
    actions[1]["metaData"]["configuration"] = json!({"delta.checkpointInterval": "2"});
    log::commit(&lake.path("t"), &actions);
    lake.run(OPEN).await;
    lake.run("INSERT INTO t VALUES (1)").await;
    lake.run("INSERT OVERWRITE t VALUES (2)").await;
    assert_has(&lake.text("VACUUM t RETAIN 0 HOURS").await, "1 ");
    assert_eq!(lake.text("SELECT id FROM t").await, "2");
    let features = "SELECT tableFeatures FROM (DESCRIBE DETAIL t)";
    assert_eq!(lake.text(features).await, "[vacuumProtocolCheck]");

    actions[0]["protocol"]["writerFeatures"] = json!(["vacuumProtocolCheck", "domainMetadata"]);
    log::commit(&lake.path("t"), &actions[..1]);
    assert_eq!(lake.text("SELECT id FROM t").await, "2");
    assert_has(&lake.error("VACUUM t").await, "DomainMetadata");
}

#[tokio::test]
async fn widened_columns_are_read_but_not_written() {
    let lake = Lake::new().await;
    lake.run("COPY (SELECT 1::INT AS id, 0.1::REAL AS x) TO '$/t/data.parquet'")
        .await;
    let columns = [("id", "long"), ("x", "double")];
    let (table, mut actions) = (lake.path("t"), log::definition(&columns, &[]));
    actions[0] = with_feature("typeWidening");
    let bounds = json!({"id": 1, "x": 0.1});
    let statistics = json!({"numRecords": 1, "minValues": bounds, "maxValues": bounds});
    actions.push(log::add(&table, "data.parquet", Some(statistics)));
    log::commit(&table, &actions);
    lake.run(OPEN).await;
    assert_eq!(lake.text("SELECT id FROM t WHERE x > 0.1").await, "1");
    let error = lake.error("INSERT INTO t VALUES (2, 2)").await;
    assert_has(&error, "TypeWidening");
}
