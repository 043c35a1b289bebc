//! The partitions of a scan get even shares of the row groups, and each row group once.

use datafusion::physical_plan::collect_partitioned;
use datafusion_spatial_sql_tests::run;

use super::files::{GROUP_ROWS, Statistics};
use super::{Tables, points};

/// A session whose `partitions` share even the smallest files by ranges of bytes.
async fn cutting_files(partitions: usize) -> Tables {
    let tables = Tables::new();
    for setting in [
        &format!("execution.target_partitions = {partitions}"),
        "execution.batch_size = 8",
        "execution.enable_file_stream_work_stealing = false",
        "optimizer.repartition_file_min_size = 0",
        "optimizer.enable_round_robin_repartition = false",
    ] {
        run(&tables.ctx, &format!("SET datafusion.{setting}")).await;
    }
    tables
}

#[tokio::test]
async fn two_partitions_get_two_of_four_row_groups_each() {
    let Tables { ctx, folder } = cutting_files(2).await;
    let file = folder.path().join("t.parquet");
    let file = file.display();
    for statement in [
        format!(
            "COPY (SELECT ST_Point(sin(value), cos(value)) AS g FROM range(8000)) TO '{file}'
             OPTIONS (max_row_group_size 2000)"
        ),
        format!("CREATE EXTERNAL TABLE t STORED AS PARQUET LOCATION '{file}'"),
    ] {
        run(&ctx, &statement).await;
    }
    let query = ctx.sql("SELECT g FROM t").await.unwrap();
    let plan = query.create_physical_plan().await.unwrap();
    let shares = collect_partitioned(plan, ctx.task_ctx()).await.unwrap();
    let rows = shares
        .iter()
        .map(|share| share.iter().map(|batch| batch.num_rows()).sum::<usize>());
    assert_eq!(rows.collect::<Vec<_>>(), [4000, 4000]);
}

#[tokio::test]
async fn any_number_of_partitions_reads_each_row_once() {
    for (files, partitions) in (1..=3).flat_map(|files| (2..15).map(move |count| (files, count))) {
        let tables = cutting_files(partitions).await;
        let points = &points()[..files * 4 * GROUP_ROWS];
        tables.add("t", points, Statistics::Native, false).await;
        let all = Vec::from_iter(0..points.len() as i64);
        for filter in ["true", "ST_DWithin(g, 'POINT(0 0)', 100)"] {
            let ids = tables
                .ids(&format!("SELECT id FROM t WHERE {filter}"))
                .await;
            assert_eq!(ids, all, "{files} files, {partitions} partitions");
        }
    }
}
