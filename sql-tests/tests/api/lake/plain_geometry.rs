//! A column of plain GEOMETRY is pruned and indexed, and no error about its SRIDs is lost by that.

use std::fs;

use datafusion_spatial_sql_tests::{physical_plan, query};
use fastrand::Rng;

use super::{Lake, assert_has, log};

const DELTA: &str =
    "CREATE EXTERNAL TABLE t (id BIGINT, g GEOMETRY) STORED AS DELTA LOCATION '$/t'";

const NEAR: &str = "SELECT id FROM t WHERE ST_DWithin(g, ST_Point(10, 0), 0.1)";

/// Ten points in a row along the x axis, which are their ids.
fn strip(first: u64, srid: &str) -> String {
    let last = first + 10;
    format!(
        "SELECT id, ST_SetSRID(ST_Point(id, 0), {srid}) AS g FROM range({first}, {last}) AS ids(id)"
    )
}

impl Lake {
    /// How many Parquet files the plan of a query names.
    pub(super) async fn files_in_plan(&self, sql: &str) -> usize {
        physical_plan(&self.ctx, sql)
            .await
            .matches(".parquet")
            .count()
    }

    /// Its sorted rows, or `None` if it fails for an SRID.
    async fn outcome(&self, sql: &str) -> Option<Vec<Vec<String>>> {
        let outcome = query(&self.ctx, sql).await;
        let mut rows = outcome
            .inspect_err(|cause| assert_has(&cause.to_string(), "SRID"))
            .ok()?
            .1;
        rows.sort_unstable();
        Some(rows)
    }

    pub(super) async fn set_shortcuts(&self, are_on: bool) {
        for setting in ["enable_pruning", "enable_indexes"] {
            self.run(&format!("SET spatial.{setting} = {are_on}")).await;
        }
    }
}

#[tokio::test]
async fn files_are_skipped_and_indexed_in_delta_and_parquet() {
    let parquet = DELTA.replace("DELTA LOCATION '$/t'", "PARQUET LOCATION '$/t/'");
    for (create, srid) in [(DELTA, "4326"), (&parquet, "4326"), (&parquet, "0")] {
        let mut lake = Lake::new().await;
        lake.run(create).await;
        for first in [0, 10, 20] {
            lake.run(&format!("INSERT INTO t {}", strip(first, srid)))
                .await;
        }
        lake.run("SET datafusion.execution.target_partitions = 1")
            .await;
        assert_eq!(lake.files_in_plan(NEAR).await, 1, "{create}");
        assert_eq!(lake.text(NEAR).await, "10");
        let depth = "SELECT average_overlap_depth FROM clustering_metrics('t', 'g')";
        assert_eq!(lake.text(depth).await, "1");

        lake.run("CREATE INDEX i ON t (g) INCLUDE (id)").await;
        // In a later session, the column has the CRS of the Parquet files.
        for _ in 0..2 {
            let wide =
                "SELECT max(ST_SRID(g)), count(id) FROM t WHERE ST_DWithin(g, ST_Point(15, 0), 6)";
            assert_has(&physical_plan(&lake.ctx, wide).await, "IndexScanExec");
            assert_eq!(lake.text(wide).await, format!("{srid} 13"));
            let in_feet = "SELECT id FROM t WHERE ST_Intersects(g, ST_Point(1e6, 1e6, 2263))";
            assert_has(&lake.error(in_feet).await, "cannot mix");
            lake.reopen().await;
            lake.run(create).await;
        }
    }
}

#[tokio::test]
async fn pages_are_skipped_by_filters_joins_and_sorts() {
    let lake = Lake::new().await;
    lake.run("SET datafusion.execution.target_partitions = 1")
        .await;
    lake.run(DELTA).await;
    lake.run("INSERT INTO t SELECT id, ST_Point(id, 0, 3857) FROM range(12288) AS ids(id)")
        .await;
    lake.run("CREATE TABLE zones (area GEOMETRY)").await;
    lake.run("INSERT INTO zones VALUES (ST_MakeEnvelope(0, -1, 5, 1, 3857))")
        .await;
    for sql in [
        "SELECT id FROM t WHERE ST_Intersects(g, 'SRID=3857;POINT(3 0)')",
        "SELECT id FROM t JOIN zones ON ST_Contains(area, g)",
        "SELECT id FROM t ORDER BY ST_Distance(g, ST_Point(0, 0, 3857)) LIMIT 1",
    ] {
        let report = lake.text(&format!("EXPLAIN ANALYZE {sql}")).await;
        assert_has(&report, "spatial_pages=3 total → 1 matched");
    }
    let boxes = "SELECT DISTINCT ST_SRID(box), ST_XMax(box) FROM file_boxes('t')";
    assert_eq!(lake.text(boxes).await, "3857 12287");
}

#[tokio::test]
async fn a_streaming_table_is_pruned() {
    let lake = Lake::new().await;
    for id in [10, 50] {
        lake.drop_file(
            &id.to_string(),
            format!("id,g\n{id},SRID=4326;POINT({id} 0)\n"),
        );
        lake.run(
            "CREATE OR REFRESH STREAMING TABLE t AS SELECT *
             FROM STREAM read_files('$/in', format => 'csv', schema => 'id INT, g GEOMETRY')",
        )
        .await;
    }
    assert_eq!(lake.files_in_plan(NEAR).await, 1);
    assert_eq!(lake.text(NEAR).await, "10");
}

#[tokio::test]
async fn files_without_a_list_of_srids_are_read_until_they_are_optimized() {
    let mut lake = Lake::new().await;
    lake.run(DELTA).await;
    lake.run(&format!("INSERT INTO t {}", strip(50, "4326")))
        .await;
    lake.run("OPTIMIZE t").await;
    assert_eq!(lake.files_in_plan(NEAR).await, 0);
    let version = log::versions(&lake.path("t")) - 1;
    let commit = lake.path(&format!("t/_delta_log/{version:020}.json"));
    let text = fs::read_to_string(&commit).unwrap();
    fs::write(commit, text.replace("spatial.srids", "spatial.other")).unwrap();
    lake.reopen().await;
    lake.run(DELTA).await;
    assert_eq!(lake.files_in_plan(NEAR).await, 1);
    lake.run("OPTIMIZE t").await;
    assert_eq!(lake.files_in_plan(NEAR).await, 0);
}

#[tokio::test]
async fn a_join_fails_for_indexed_rows_of_another_crs_however_far_they_lie() {
    let lake = Lake::new().await;
    let rows = strip(0, "4326");
    lake.run(&format!(
        "CREATE TABLE t STORED AS DELTA LOCATION '$/t' AS {rows}"
    ))
    .await;
    lake.run("CREATE TABLE zones (area GEOMETRY)").await;
    lake.run("INSERT INTO zones VALUES (ST_MakeEnvelope(1e6, 1e6, 2e6, 2e6, 2263))")
        .await;
    let join = "SELECT id FROM t JOIN zones ON ST_Contains(area, g)";
    assert_has(&lake.error(join).await, "cannot mix");
}

fn random_query(rng: &mut Rng, srids: &[&str]) -> String {
    let (x, srid) = (rng.u8(..60), srids[rng.usize(..srids.len())]);
    let at = format!("ST_SetSRID(ST_Point({x}, 0), {srid})");
    let condition = match rng.u8(..11) {
        0 => format!("ST_Intersects(g, {at}) OR ST_Equals(g, ST_Translate({at}, 7, 0))"),
        1 => format!("ST_DWithin(g::geography, ST_Point({x}, 0)::geography, 200000)"),
        2 => format!("ST_DWithin(g::geometry(3857), ST_Point({x}, 0, 3857), 2)"),
        3 => format!("ST_DWithin(ST_SetSRID(g, {srid}), {at}, 2)"),
        4 => format!("ST_DistanceSphere(g, ST_Point({x}, 0)) < 200000"),
        5 => format!("ST_Force2D(g) && (SELECT area FROM zones WHERE srid = {srid})"),
        6 | 7 => {
            let zones = format!("(SELECT area FROM zones WHERE srid = {srid})");
            return format!("SELECT id FROM t JOIN {zones} ON ST_Contains(area, g)");
        }
        8 => return format!("SELECT id FROM t ORDER BY ST_Distance(g, {at}), id LIMIT 3"),
        _ => format!("ST_DWithin(g, {at}, 2)"),
    };
    format!("SELECT id, ST_AsEWKT(g) FROM t WHERE {condition}")
}

#[tokio::test(flavor = "multi_thread")]
async fn pruning_and_indexes_change_no_row_and_no_error() {
    const MIXES: [&[&str]; 4] = [
        &["4326", "0"],
        &["3857"],
        &["0", "4269", "4326"],
        &["4326", "3857"],
    ];
    let (mut failed, mut skipping, mut indexed) = (0, 0, 0);
    for (seed, srids) in (0..).zip(MIXES) {
        let (lake, mut rng) = (Lake::new().await, Rng::with_seed(seed));
        lake.run("SET datafusion.execution.target_partitions = 1")
            .await;
        lake.run(DELTA).await;
        lake.run(
            "CREATE TABLE zones AS SELECT srid, ST_SetSRID(ST_MakeEnvelope(12, -1, 15, 1), srid) AS area
             FROM (VALUES (0), (3857), (4269), (4326)) AS srids(srid)",
        )
        .await;
        for step in 0..5 {
            let [usual, rare] = [(); 2].map(|()| srids[rng.usize(..srids.len())]);
            let rows = strip(
                10 * step,
                &format!("CASE WHEN id % 10 = 4 THEN {rare} ELSE {usual} END"),
            );
            lake.run(&format!("INSERT INTO t {rows}")).await;
            let table = lake.path("t");
            match step {
                1 => {
                    lake.run("INSERT INTO t VALUES (-1, NULL), (-2, 'SRID=4326;POINT EMPTY')")
                        .await
                }
                2 => lake.run("CREATE INDEX i ON t (g) INCLUDE (id)").await,
                // The index still has these rows, whose SRIDs must no longer matter.
                3 => log::commit(&table, &[log::removal(&log::live_files(&table)[0])]),
                _ => {}
            }
            let pushes_filters = rng.bool();
            let setting = "datafusion.execution.parquet.pushdown_filters";
            lake.run(&format!("SET {setting} = {pushes_filters}")).await;
            for _ in 0..6 {
                let sql = random_query(&mut rng, srids);
                lake.set_shortcuts(false).await;
                let (expected, all) = (lake.outcome(&sql).await, lake.files_in_plan(&sql).await);
                lake.set_shortcuts(true).await;
                let plan = physical_plan(&lake.ctx, &sql).await;
                assert_eq!(
                    lake.outcome(&sql).await,
                    expected,
                    "seed {seed}, step {step}: {sql}\n{plan}"
                );
                failed += usize::from(expected.is_none());
                skipping += usize::from(step < 2 && lake.files_in_plan(&sql).await < all);
                indexed += usize::from(expected.is_some() && plan.contains("IndexScanExec"));
            }
        }
    }
    assert!(
        failed >= 15 && skipping >= 8 && indexed >= 8,
        "{failed}, {skipping}, {indexed}"
    );
}
