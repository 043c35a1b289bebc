//! The queries of the SQL tests, with their tables as Parquet files.

use datafusion::datasource::MemTable;
use datafusion::prelude::SessionContext;
use datafusion_spatial::SpatialType;
use datafusion_spatial_sql_tests::{context, physical_plan, query};
use sqllogictest::{DefaultColumnType, Record, parse_file};

use crate::{Cluster, Pair, count_files};

/// Gives how many queries went to the cluster.
async fn replay(cluster: &Cluster, file: &str, mode: &str) -> usize {
    let (pair, in_memory, mut sent) = (cluster.pair(), context(), 0);
    pair.run_on_both(&format!("SET spatial.join_mode = '{mode}'"))
        .await;
    let path = format!(
        "{}/../../sql-tests/slt/{file}.slt",
        env!("CARGO_MANIFEST_DIR")
    );
    for record in parse_file::<DefaultColumnType>(path).unwrap() {
        let (Record::Statement { sql, .. } | Record::Query { sql, .. }) = record else {
            continue;
        };
        let sql = sql.replace("$SCRATCH", &pair.path("scratch"));
        let begins = |words: &[&str]| words.iter().any(|own| sql.starts_with(own));
        if begins(&["EXPLAIN"]) || sql.contains("target_partitions") || sql.contains("RECURSIVE") {
            continue;
        }
        if begins(&["CREATE TABLE", "INSERT", "COPY"]) {
            query(&in_memory, &sql).await.ok();
            store_tables(&pair, &in_memory).await;
            continue;
        }
        let [expected, found] = [
            query(&pair.local, &sql).await,
            query(&pair.remote, &sql).await,
        ];
        match (expected, found) {
            (Ok((expected_schema, mut expected)), Ok((schema, mut found))) => {
                let types = [expected_schema, schema].map(|own| {
                    Vec::from_iter(
                        own.fields()
                            .iter()
                            .map(|field| SpatialType::of(field).unwrap()),
                    )
                });
                assert_eq!(types[0], types[1], "{sql}");
                if !is_ordered(&sql) {
                    expected.sort();
                    found.sort();
                }
                assert_eq!(found, expected, "{file}: {sql}");
                if begins(&["SELECT", "WITH"]) {
                    sent += usize::from(
                        physical_plan(&pair.remote, &sql)
                            .await
                            .contains("ClusterExec"),
                    );
                }
            }
            (Err(_), Err(_)) => {}
            (expected, found) => panic!("{file}: {sql}\ngave {found:?}\nand not {expected:?}"),
        }
    }
    sent
}

fn is_ordered(sql: &str) -> bool {
    let last_order = sql.rsplit_once("ORDER BY");
    last_order.is_some_and(|(_, rest)| rest.matches('(').count() == rest.matches(')').count())
}

async fn store_tables(pair: &Pair, source: &SessionContext) {
    let tables = source
        .catalog("datafusion")
        .unwrap()
        .schema("public")
        .unwrap();
    for name in tables.table_names() {
        if !tables.table(&name).await.unwrap().unwrap().is::<MemTable>() {
            continue;
        }
        let folder = pair.path(&format!("{name}{}", count_files(pair.folder.path())));
        // Version 2.0 adds no column of boxes.
        let has_shapes = source
            .table(&name)
            .await
            .unwrap()
            .schema()
            .fields()
            .iter()
            .any(|f| SpatialType::is_spatial(f));
        let options = if has_shapes {
            "OPTIONS (geoparquet_version '2.0')"
        } else {
            ""
        };
        let copy = format!("COPY {name} TO '{folder}/all.parquet' {options}");
        query(source, &copy).await.unwrap();
        pair.open(&name, &folder).await;
    }
}

#[tokio::test]
async fn joins_give_the_same_rows() {
    let cluster = Cluster::start();
    for file in ["join", "join_forms", "join_rewrites", "nearest"] {
        for mode in ["auto", "partitioned"] {
            assert!(replay(&cluster, file, mode).await > 3, "{file}");
        }
    }
    for executor in [0, 1] {
        assert!(
            count_files(&cluster.work_folder(executor)) > 0,
            "executor {executor} did nothing"
        );
    }
}

#[tokio::test]
async fn geography_pruning_and_aggregates_give_the_same_rows() {
    let cluster = Cluster::start();
    for file in ["geography", "pruning", "functions/aggregates"] {
        assert!(replay(&cluster, file, "auto").await > 0, "{file}");
    }
}
