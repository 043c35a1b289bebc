//! The key of a table, and ZORDER BY.

use serde_json::{Value, json};

use super::{Lake, log, scattered};

#[tokio::test]
async fn a_key_that_has_lost_its_column_is_ignored() {
    let (lake, mut actions) = (Lake::new().await, log::definition(&[("id", "long")], &[]));
    actions[1]["metaData"]["configuration"] = json!({"spatial.clusterBy": "\"gone\""});
    log::commit(&lake.path("t"), &actions);
    lake.run("CREATE EXTERNAL TABLE t STORED AS DELTA LOCATION '$/t'")
        .await;
    lake.run("INSERT INTO t VALUES (2), (1)").await;
    lake.run("OPTIMIZE t").await;
    assert_eq!(lake.text("SELECT id FROM t").await, "2, 1");
}

#[tokio::test]
async fn a_z_order_narrows_each_column_whatever_its_type_and_scale() {
    let lake = Lake::new().await;
    lake.run(&format!(
        "CREATE TABLE t STORED AS DELTA LOCATION '$/t' AS
         SELECT id, x * 1e9 AS wide, lpad(CAST(CAST(y AS INT) AS TEXT), 2, '0') AS label,
                CAST(NULL AS INT) AS nothing
         FROM ({})",
        scattered(0..20_000)
    ))
    .await;
    let totals = "SELECT count(DISTINCT id), sum(id * CAST(label AS INT)) FROM t";
    let before = lake.text(totals).await;
    let table = lake.path("t");
    let size = log::live_files(&table)[0]["size"].as_u64().unwrap();
    lake.run(&format!("SET spatial.target_file_size = '{}K'", size >> 14))
        .await;
    let share = |column: &str, value: Value| {
        let files = log::live_files(&table);
        let has = |file: &&Value| {
            let own = log::statistics(file);
            let [min, max] = ["minValues", "maxValues"].map(|side| own[side][column].clone());
            match value.as_str() {
                Some(_) => (min.as_str()..=max.as_str()).contains(&value.as_str()),
                None => (min.as_f64()..=max.as_f64()).contains(&value.as_f64()),
            }
        };
        files.iter().filter(has).count() as f64 / files.len() as f64
    };

    lake.run("OPTIMIZE t CLUSTER BY (wide, label)").await;
    assert_eq!(share("label", "40".into()), 1.0);
    lake.run("OPTIMIZE t ZORDER BY wide, label").await;
    assert!(share("label", "40".into()) < 0.5 && share("wide", 4e10.into()) < 0.5);
    let versions = log::versions(&table);
    lake.run("OPTIMIZE t").await;
    assert_eq!(log::versions(&table), versions, "it was in that order");
    lake.run("OPTIMIZE t ZORDER BY (id, nothing, label)").await;
    assert_eq!(lake.text(totals).await, before);
}

#[tokio::test]
async fn a_z_order_steps_from_each_cell_of_a_grid_to_a_neighbour() {
    let lake = Lake::new().await;
    lake.run(
        "CREATE TABLE t STORED AS DELTA LOCATION '$/t' AS
         SELECT n % 8 AS a, n / 8 % 8 AS b, n / 64 AS c FROM range(512) AS cells(n)",
    )
    .await;
    lake.run("OPTIMIZE t ZORDER BY (a, b, c)").await;
    let steps = "SELECT count(step), max(step) FROM (
        SELECT abs(a - lag(a) OVER ()) + abs(b - lag(b) OVER ()) + abs(c - lag(c) OVER ()) AS step FROM t)";
    assert_eq!(lake.text(steps).await, "511 1");
}
