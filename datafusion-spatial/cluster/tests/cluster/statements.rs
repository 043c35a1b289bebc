//! Types, pruning, COPY and refusals.

use datafusion_spatial::{Crs, Kind, SessionContextExt, SpatialType};
use datafusion_spatial_sql_tests::{error, rows, run};

use crate::{Cluster, assert_has, count_files};

const PLACES: &str =
    "SELECT id, ST_Point(id / 100.0 + 170, 50 - id / 100.0, 4326) AS g FROM range(900) AS t(id)";

#[tokio::test]
async fn values_keep_their_kind_and_crs() {
    let cluster = Cluster::start();
    let pair = cluster.pair();
    pair.store(&pair.local, "t", PLACES, "id").await;
    for sql in [
        "SELECT round(ST_Distance(g::geography, 'POINT(-179 45)')), ST_Buffer(g::geography, 10, 1) FROM t WHERE id < 5",
        "SELECT round(ST_Area(CASE WHEN id > 1 THEN ST_Expand(g, 1)::geography END)) FROM t WHERE id < 5",
        "SELECT id % 4, ST_Extent(g), ST_NPoints(ST_Union(g)), ST_MakeLine(g ORDER BY id) FROM t GROUP BY 1",
        "SELECT ST_AsEWKT(ST_Transform(g, 3857)), unnest(ST_DumpPoints(ST_Expand(g, 1))) FROM t WHERE id = 7",
        "SELECT count(DISTINCT c) FROM (SELECT ST_ClusterDBSCAN(g, 0.02, 2) OVER () AS c FROM t WHERE id % 50 > 0)",
        "SELECT id, rank() OVER (PARTITION BY k ORDER BY id DESC), count(*) OVER (PARTITION BY k)
         FROM (SELECT id, id % 7 AS k FROM t) WHERE k = 1",
        "SELECT id FROM t WHERE ST_Intersects(g::geography, (SELECT ST_Buffer(g::geography, 5000) FROM t WHERE id = 9))",
        "SELECT id FROM t WHERE ST_XMin(g) > ST_XMin((SELECT g FROM t WHERE id = 9))",
    ] {
        assert!(pair.assert_same(sql).await > 0, "{sql}");
        assert_has(&pair.explain("", sql).await, "ClusterExec");
    }
    let frame = pair
        .remote
        .spatial_sql("SELECT g::geography, ST_Transform(g, 3857) FROM t")
        .await;
    let schema = frame.unwrap().collect().await.unwrap()[0].schema();
    let expected = [(Kind::Geography, 4326), (Kind::Geometry, 3857)];
    for (field, (kind, srid)) in schema.fields().iter().zip(expected) {
        assert_eq!(
            SpatialType::of(field).unwrap(),
            Some(SpatialType::new(kind, Crs::Srid(srid)))
        );
    }
}

#[tokio::test]
async fn executors_write_geoparquet_and_prune_it() {
    let cluster = Cluster::start();
    let pair = cluster.pair();
    pair.store(&pair.local, "t", PLACES, "id").await;
    let copy = format!(
        "COPY t TO '{}/' STORED AS PARQUET OPTIONS (cluster_by 'g', max_row_group_size 100)",
        pair.path("out")
    );
    let plan = pair.explain("", &copy).await;
    assert!(
        plan.find("ClusterExec").unwrap() < plan.find("DataSinkExec").unwrap(),
        "{plan}"
    );
    assert_eq!(rows(&pair.remote, &copy).await, [["900"]]);
    assert_eq!(count_files(pair.folder.path().join("out").as_path()), 1);
    pair.open("out", &pair.path("out")).await;
    assert_eq!(
        rows(&pair.local, "SELECT count(*), max(ST_SRID(g)) FROM out").await,
        [["900", "4326"]]
    );

    pair.store(
        &pair.local,
        "spot",
        "SELECT id, ST_Expand(g, 0.015) AS g FROM t WHERE id = 450",
        "id",
    )
    .await;
    for sql in [
        "SELECT id FROM out WHERE ST_DWithin(g, ST_Point(174.5, 45.5), 0.015)",
        "SELECT out.id FROM out JOIN spot ON ST_Contains(spot.g, out.g)",
    ] {
        assert_eq!(pair.assert_same(sql).await, 3);
        assert_has(
            &pair.explain("ANALYZE", sql).await,
            "spatial_row_groups=9 total → 1 matched",
        );
    }
    run(
        &pair.remote,
        &format!("COPY t TO '{}'", pair.path("map.svg")),
    )
    .await;
    assert_has(
        &std::fs::read_to_string(pair.path("map.svg")).unwrap(),
        "Rows: 900",
    );
}

#[tokio::test]
async fn what_cannot_travel_is_refused() {
    let cluster = Cluster::start();
    let pair = cluster.pair();
    pair.store(&pair.local, "t", PLACES, "id").await;
    let (geojson, delta) = (pair.path("a.geojson"), pair.path("delta"));
    run(
        &pair.local,
        &format!("COPY (SELECT g FROM t) TO '{geojson}'"),
    )
    .await;
    run(
        &pair.remote,
        &format!("CREATE EXTERNAL TABLE j STORED AS GEOJSON LOCATION '{geojson}'"),
    )
    .await;
    assert_has(
        &error(&pair.remote, "SELECT * FROM j").await,
        "a.geojson' cannot be read on a cluster",
    );
    let recursive = "WITH RECURSIVE r AS (SELECT id FROM t UNION ALL SELECT id + 900 FROM r WHERE id < 2) SELECT * FROM r";
    assert_has(
        &error(&pair.remote, recursive).await,
        "a recursive query cannot run on a cluster",
    );
    assert_has(
        &error(&pair.remote, "SELECT ST_GeomFromText(id::text) FROM t").await,
        "ST_GeomFromText",
    );

    run(
        &pair.remote,
        &format!("CREATE TABLE d STORED AS DELTA LOCATION '{delta}' AS SELECT id, g FROM t"),
    )
    .await;
    assert_eq!(
        rows(&pair.remote, "SELECT sum(id), max(ST_X(g)) FROM d").await,
        [["404550", "178.99"]]
    );
}

#[tokio::test]
async fn executors_find_csv_columns_by_name_and_keep_to_a_mode() {
    let cluster = Cluster::start();
    let pair = cluster.pair();
    let (csv, out) = (pair.path("csv"), pair.path("out"));
    std::fs::create_dir(&csv).unwrap();
    std::fs::write(format!("{csv}/a.csv"), "zip,n\n01001,1\n,\n").unwrap();
    std::fs::write(format!("{csv}/b.csv"), "n,zip\n2,\n").unwrap();
    let create = format!("CREATE EXTERNAL TABLE c STORED AS CSV LOCATION '{csv}/'");
    pair.run_on_both(&create).await;
    let expected = [["01001", "1"], ["NULL", "2"]];
    assert_has(&pair.explain("", "SELECT * FROM c").await, "ClusterExec");
    assert_eq!(
        rows(&pair.remote, "SELECT * FROM c ORDER BY n").await,
        expected
    );

    let copy = format!("COPY c TO '{out}/' STORED AS PARQUET PARTITIONED BY (zip)");
    run(&pair.remote, &copy).await;
    assert_has(&error(&pair.remote, &copy).await, "already holds data");
    run(&pair.remote, &format!("{copy} OPTIONS (mode 'overwrite')")).await;
    pair.open("out", &out).await;
    assert_eq!(
        rows(&pair.local, "SELECT zip, n FROM out ORDER BY n").await,
        expected
    );
}
