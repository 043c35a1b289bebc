//! One INSERT after another.

use std::sync::atomic::Ordering;

use serde_json::json;

use super::commits::faulty_lake;
use super::{Lake, assert_has, log};

#[tokio::test]
async fn a_further_insert_does_not_read_the_log() {
    let (lake, store) = faulty_lake().await;
    lake.run("CREATE TABLE t STORED AS DELTA LOCATION 'faulty://store/t' AS SELECT 0 AS id")
        .await;
    lake.run("INSERT INTO t VALUES (1)").await;
    let reads = store.log_reads.load(Ordering::SeqCst);
    for id in 2..6 {
        lake.run(&format!("INSERT INTO t VALUES ({id})")).await;
    }
    assert_eq!(store.log_reads.load(Ordering::SeqCst), reads);
    assert_eq!(lake.text("SELECT count(*), sum(id) FROM t").await, "6 15");
    assert!(store.log_reads.load(Ordering::SeqCst) > reads);
}

#[tokio::test]
async fn inserts_go_with_checkpoints_and_with_other_writers() {
    let lake = Lake::new().await;
    let mut definition = log::definition(&[("id", "long")], &[]);
    definition[1]["metaData"]["configuration"] = json!({"delta.checkpointInterval": "4"});
    log::commit(&lake.path("t"), &definition);
    for name in ["a", "b"] {
        lake.run(&format!(
            "CREATE EXTERNAL TABLE {name} STORED AS DELTA LOCATION '$/t'"
        ))
        .await;
    }
    let (mut random, mut ids) = (fastrand::Rng::with_seed(5), Vec::new());
    for id in 1..=20 {
        let name = if random.u8(..4) == 0 { "b" } else { "a" };
        let verb = if id == 6 { "OVERWRITE" } else { "INTO" };
        ids.retain(|_| id != 6);
        ids.push(id.to_string());
        lake.run(&format!("INSERT {verb} {name} VALUES ({id})"))
            .await;
    }
    assert_eq!(
        lake.text("SELECT id FROM a ORDER BY id").await,
        ids.join(", ")
    );
    for version in [3, 7, 11, 15, 19] {
        let checkpoint = format!("t/_delta_log/{version:020}.checkpoint.parquet");
        assert!(lake.path(&checkpoint).exists(), "{checkpoint}");
    }

    // A rule that another writer adds holds for the very next one.
    lake.run("INSERT INTO a VALUES (21)").await;
    definition[1]["metaData"]["configuration"] = json!({"delta.constraints.small": "id < 22"});
    log::commit(&lake.path("t"), &definition[1..]);
    let error = datafusion_spatial_sql_tests::error(&lake.ctx, "INSERT INTO a VALUES (22)").await;
    assert_has(&error, "CHECK constraints");
}
