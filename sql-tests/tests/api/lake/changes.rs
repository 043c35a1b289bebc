//! What DELETE, UPDATE and MERGE do to the files of a Delta table, and beside other writers.

use std::collections::BTreeSet;
use std::fs;
use std::sync::Arc;

use datafusion::physical_plan::{ExecutionPlan, collect};
use datafusion_spatial::SessionContextExt;
use datafusion_spatial_sql_tests::{count_files, error, physical_plan};
use serde_json::{Value, json};

use super::{Lake, assert_has, log, scattered};

const OPEN: &str = "CREATE EXTERNAL TABLE t STORED AS DELTA LOCATION '$/t'";

impl Lake {
    /// The actions of one kind in the table's last commit.
    fn last_actions(&self, table: &str, kind: &str) -> Vec<Value> {
        let entries = fs::read_dir(self.path(table).join("_delta_log")).unwrap();
        let commits = entries.map(|own| own.unwrap().path());
        let last = commits
            .filter(|own| own.extension().unwrap_or_default() == "json")
            .max();
        let text = fs::read_to_string(last.unwrap()).unwrap();
        let actions = text
            .lines()
            .map(|own| serde_json::from_str::<Value>(own).unwrap());
        actions.filter_map(|own| own.get(kind).cloned()).collect()
    }

    /// It has read the table, and has yet to run.
    async fn begin(&self, sql: &str) -> Arc<dyn ExecutionPlan> {
        let statement = self.ctx.spatial_sql(sql).await.unwrap();
        statement.create_physical_plan().await.unwrap()
    }
}

/// Two files, whose points lie apart.
async fn east_and_west() -> Lake {
    let lake = Lake::new().await;
    lake.run(&format!("{OPEN} AS {}", scattered(0..100))).await;
    lake.run("INSERT INTO t SELECT id + 100, x, y, ST_Translate(geom, 1000, 0) FROM t")
        .await;
    lake
}

const WEST: &str = "ST_Intersects(geom, ST_MakeEnvelope(0, 0, 50, 100, 3857))";
const EAST: &str = "ST_Intersects(geom, ST_MakeEnvelope(1000, 0, 1050, 100, 3857))";

#[tokio::test]
async fn only_files_with_a_changed_row_are_written_and_they_keep_their_boxes() {
    let lake = east_and_west().await;
    let update =
        format!("UPDATE t SET geom = ST_Buffer(ST_Translate(geom, 0, 500), 1) WHERE {WEST}");
    assert_eq!(
        physical_plan(&lake.ctx, &update)
            .await
            .matches("part-")
            .count(),
        1
    );
    lake.run(&update).await;
    assert_eq!(lake.last_actions("t", "remove").len(), 1);
    let added = lake.last_actions("t", "add");
    let sides = added[0]["tags"]["datafusion-spatial.box.geom"]
        .as_str()
        .unwrap();
    let sides = Vec::from_iter(sides.split(' ').map(|own| own.parse::<f64>().unwrap()));
    assert!(
        sides[0] < 0.0 && sides[2] < 100.0 && sides[3] > 590.0,
        "{sides:?}"
    );

    let files = count_files(&lake.path("t"));
    assert_eq!(lake.text("DELETE FROM t WHERE id % 7 = 7").await, "0");
    assert_has(
        &error(&lake.ctx, "UPDATE t SET x = 1 / (id - 150)").await,
        "Divide by zero",
    );
    assert_eq!(count_files(&lake.path("t")), files);
}

#[tokio::test]
async fn a_join_in_an_update_is_a_spatial_join() {
    let lake = east_and_west().await;
    lake.run("CREATE TABLE z AS SELECT 7 AS k, ST_MakeEnvelope(0, 0, 50, 50, 3857) AS geom")
        .await;
    for sql in [
        "UPDATE t SET x = z.k FROM z WHERE ST_Contains(z.geom, t.geom)",
        "DELETE FROM t USING z WHERE ST_Contains(z.geom, t.geom)",
        "MERGE INTO t USING z ON ST_Contains(z.geom, t.geom) WHEN MATCHED THEN DELETE",
    ] {
        assert_has(&physical_plan(&lake.ctx, sql).await, "SpatialJoinExec");
    }
}

/// A memory limit makes the row groups small, and the changes too many to sort in memory.
#[tokio::test(flavor = "multi_thread")]
async fn copying_column_chunks_agrees_with_writing_every_row() {
    let lake = Lake::new().await;
    lake.run("SET datafusion.runtime.memory_limit = '6M'").await;
    let rows = "SELECT id, id * 0.5 AS x, 'row ' || id AS name, {'a': id, 'b': [id]} AS nested,
                  to_timestamp_micros(id * 1001) AS at, to_date(id::INT) AS day, id % 2 = 0 AS is_even,
                  CASE WHEN id % 9 > 0 THEN ST_Point(id, id % 100, 3857) END AS geom FROM range(30000) t(id)";
    for table in ["copied", "plain"] {
        lake.run(&format!(
            "CREATE TABLE {table} STORED AS DELTA LOCATION '$/{table}' AS {rows}"
        ))
        .await;
    }
    let mut random = fastrand::Rng::with_seed(5);
    let mut stretch = || {
        let first = random.u32(..24000);
        format!("id BETWEEN {first} AND {}", first + random.u32(..9000))
    };
    for statement in [
        format!("UPDATE $t SET name = 'new', at = NULL WHERE {}", stretch()),
        "ALTER TABLE $t ADD COLUMN more DOUBLE".to_owned(),
        "DELETE FROM $t WHERE id < 9000 OR id = 29999".to_owned(),
        "UPDATE $t SET more = x * 2, name = repeat(name, 6)".to_owned(),
        format!(
            "UPDATE $t SET geom = ST_Translate(geom, 0, 7), nested = NULL WHERE {}",
            stretch()
        ),
    ] {
        let mut outcomes = Vec::new();
        for (table, copies) in [("copied", true), ("plain", false)] {
            lake.run(&format!("SET spatial.enable_pruning = {copies}"))
                .await;
            let count = lake.text(&statement.replace("$t", table)).await;
            lake.run("SET spatial.enable_pruning = true").await;
            let digest = format!(
                "SELECT count(*), sum(id * x), sum(id * length(name)), sum(id * nested.b[1]), count(at), max(day),
                   sum(id * ST_Y(geom)), count(*) FILTER (WHERE is_even) FROM {table}
                 UNION ALL SELECT count(*), 0, sum(id), 0, 0, NULL, 0, 0 FROM {table}
                 WHERE geom && ST_MakeEnvelope(12000, 101, 20000, 110, 3857) ORDER BY 1"
            );
            let added = lake.last_actions(table, "add").into_iter().map(|add| {
                let logged: Value = serde_json::from_str(add["stats"].as_str().unwrap()).unwrap();
                let bounds = ["minValues", "maxValues", "nullCount"];
                let bounds = bounds.map(|own| {
                    ["id", "x", "name", "day", "more"].map(|name| logged[own][name].clone())
                });
                json!([add["tags"], logged["numRecords"], bounds]).to_string()
            });
            outcomes.push((count, lake.text(&digest).await, BTreeSet::from_iter(added)));
        }
        assert_eq!(outcomes[0], outcomes[1], "{statement}");
    }
    assert_eq!(lake.ctx.runtime_env().memory_pool.reserved(), 0);
}

#[tokio::test]
async fn a_change_fails_if_another_writer_touched_what_it_read() {
    let merge = "MERGE INTO t USING (SELECT 777 AS id) s ON t.id = s.id WHEN NOT MATCHED THEN INSERT (id) VALUES (id)";
    let (delete_west, delete_east) = (
        format!("DELETE FROM t WHERE {WEST}"),
        format!("DELETE FROM t WHERE {EAST}"),
    );
    let move_west = format!("UPDATE t SET geom = ST_Point(1, 1, 3857) WHERE {EAST}");
    let append = "INSERT INTO t VALUES (500, 1, 1, ST_Point(1, 1, 3857))";
    for (slow, quick, succeeds) in [
        (&*delete_west, &*delete_east, true),
        (&delete_west, append, true),
        (&delete_west, "UPDATE t SET x = 0 WHERE id = 3", false),
        (&delete_west, &move_west, false),
        (&delete_west, "OPTIMIZE t", false),
        (&delete_west, "ALTER TABLE t ADD COLUMN z INT", false),
        ("TRUNCATE t", &delete_east, false),
        (merge, merge, false),
    ] {
        let lake = east_and_west().await;
        let in_west = lake
            .text(&format!("SELECT count(*) FROM t WHERE {WEST}"))
            .await;
        let (in_west, begun) = (in_west.parse::<u32>().unwrap(), lake.begin(slow).await);
        lake.run(quick).await;
        let count = async || {
            lake.text("SELECT count(*) FROM t")
                .await
                .parse::<u32>()
                .unwrap()
        };
        let (rows, files) = (count().await, count_files(&lake.path("t")));
        match collect(begun, lake.ctx.task_ctx()).await {
            Ok(_) => {
                assert!(succeeds, "{slow} after {quick}");
                assert_eq!(count().await, rows - in_west);
            }
            Err(error) => {
                assert!(!succeeds, "{slow} after {quick}: {error}");
                assert_has(&error.to_string(), "another writer");
                assert_eq!((count().await, count_files(&lake.path("t"))), (rows, files));
            }
        }
    }
}

#[tokio::test]
async fn the_rules_of_a_table_hold() {
    const DELETE: &str = "DELETE FROM t WHERE id = 1";
    const UPDATE: &str = "UPDATE t SET id = -1 WHERE id = 2";
    const ADD: &str = "MERGE INTO t USING (SELECT -5 AS id) s ON false WHEN NOT MATCHED THEN INSERT (id) VALUES (id)";
    const RENAME: &str = "ALTER TABLE t RENAME x TO z";
    for (property, value, cause, refused, allowed) in [
        (
            "delta.appendOnly",
            "true",
            "append",
            &[DELETE, UPDATE, RENAME, "TRUNCATE t"][..],
            &[ADD][..],
        ),
        (
            "delta.enableChangeDataFeed",
            "true",
            "change data feed",
            &[DELETE, UPDATE, RENAME],
            &[ADD, "TRUNCATE t"],
        ),
        (
            "delta.constraints.positive",
            "id >= 0",
            "CHECK",
            &[UPDATE, ADD, RENAME],
            &[DELETE],
        ),
    ] {
        let lake = Lake::new().await;
        lake.run(&format!("{OPEN} AS {}", scattered(0..10))).await;
        let mut metadata = lake.last_actions("t", "metaData").remove(0);
        metadata["configuration"][property] = value.into();
        let protocol = json!({"protocol": {"minReaderVersion": 1, "minWriterVersion": 4}});
        log::commit(&lake.path("t"), &[protocol, json!({"metaData": metadata})]);
        for statement in refused {
            assert_has(&error(&lake.ctx, statement).await, cause);
        }
        assert_eq!(lake.text("SELECT sum(id) FROM t").await, "45");
        for statement in allowed {
            assert_ne!(lake.text(statement).await, "0");
        }
    }
}

#[tokio::test]
async fn a_prepared_statement_reads_the_table_anew_each_time() {
    let lake = east_and_west().await;
    lake.run("PREPARE p(BIGINT, TEXT) AS UPDATE t SET geom = $2 WHERE id = $1")
        .await;
    for (id, change) in [
        (3, "DELETE FROM t WHERE id < 50"),
        (153, "OPTIMIZE t"),
        (53, "SELECT 1"),
    ] {
        assert_eq!(
            lake.text(&format!("EXECUTE p({id}, 'POINT(-1 -1)')")).await,
            "1"
        );
        lake.run(change).await;
    }
    let moved = "SELECT id FROM t WHERE ST_X(geom) = -1 ORDER BY id";
    assert_eq!(lake.text(moved).await, "53, 153");
}
