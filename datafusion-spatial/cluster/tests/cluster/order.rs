//! What the engine adds to DataFusion's SQL reaches the executors.

use datafusion_spatial_sql_tests::{rows, run};

use crate::{Cluster, assert_has};

#[tokio::test]
async fn a_line_follows_its_files_and_a_date_its_pattern() {
    let cluster = Cluster::start();
    let pair = cluster.pair();
    let folder = pair.path("parts");
    for part in 0..5 {
        let query = format!("SELECT i FROM range({part} * 100, {part} * 100 + 100) t(i)");
        run(
            &pair.local,
            &format!("COPY ({query}) TO '{folder}/{part}.parquet'"),
        )
        .await;
    }
    pair.open("t", &folder).await;
    for (sql, expected) in [
        (
            "SELECT ST_Length(ST_MakeLine(ST_Point(i, 0))) FROM t WHERE i > 9",
            "489",
        ),
        (
            "SELECT sum(l) FROM (SELECT ST_Length(ST_MakeLine(ST_Point(i, 0))) AS l FROM t GROUP BY i % 2)",
            "996",
        ),
        (
            "SELECT count(*) FROM (SELECT i, row_number() OVER () AS n FROM t) WHERE n = i + 1",
            "500",
        ),
        (
            "SELECT max(to_char(to_timestamp(i), 'MI:SS')) FROM t",
            "08:19",
        ),
    ] {
        assert_eq!(rows(&pair.remote, sql).await, [[expected]], "{sql}");
        assert_has(&pair.explain("", sql).await, "ClusterExec");
    }
    run(&pair.remote, "CREATE TABLE loaded AS SELECT i FROM t").await;
    let second = rows(&pair.remote, "SELECT i FROM loaded LIMIT 1 OFFSET 321").await;
    assert_eq!(second, [["321"]]);
}
