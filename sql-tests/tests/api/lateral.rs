//! The plans of calls that give rows.

use datafusion_spatial::SessionContextExt;
use datafusion_spatial_sql_tests::random_table::{Content, PLANAR, random_table};
use datafusion_spatial_sql_tests::{assert_has, context, physical_plan, sorted_rows};

#[tokio::test]
async fn a_join_on_dumped_rows_is_spatial_and_computes_no_paths() {
    let ctx = context();
    random_table(&ctx, "a", Content::Shapes(60), PLANAR, 1).await;
    random_table(&ctx, "b", Content::Shapes(40), PLANAR, 2).await;
    let plain =
        "(SELECT id, unnest(ST_Dump(g)) AS geom FROM a) a JOIN b ON ST_Intersects(b.g, a.geom)";
    let wanted = sorted_rows(&ctx, &format!("SELECT a.id, b.id, geom FROM {plain}")).await;
    assert!(wanted.len() > 20);
    for from in [
        "a, ST_Dump(a.g) d, b WHERE ST_Intersects(b.g, d.geom)",
        "a, b, ST_Dump(a.g) d WHERE ST_Intersects(b.g, d.geom)",
        "a LEFT JOIN LATERAL ST_Dump(a.g) d ON true JOIN b ON ST_Intersects(b.g, d.geom)",
        "b CROSS JOIN a JOIN ST_Dump(a.g) d ON ST_Intersects(b.g, d.geom)",
        "(SELECT id, (ST_Dump(g)).geom FROM a) a JOIN b ON ST_Intersects(b.g, a.geom)",
    ] {
        let sql = format!("SELECT a.id, b.id, geom FROM {from}");
        let plan = physical_plan(&ctx, &sql).await;
        assert_has(&plan, "SpatialJoinExec");
        assert!(!plan.contains("dumppaths"), "{plan}");
        assert_eq!(sorted_rows(&ctx, &sql).await, wanted, "{from}");
    }
}

#[tokio::test]
async fn every_piece_has_a_path() {
    let ctx = context();
    random_table(&ctx, "t", Content::Shapes(200), PLANAR, 3).await;
    for dump in ["ST_Dump", "ST_DumpPoints", "ST_DumpSegments"] {
        let sql = format!(
            "SELECT count(*), count(geom), count(DISTINCT (id, path)), count(path) FROM t, {dump}(g)"
        );
        let counts = sorted_rows(&ctx, &sql).await.remove(0);
        assert!(
            counts.iter().all(|own| *own == counts[0] && own != "0"),
            "{dump}: {counts:?}"
        );
    }
}

#[tokio::test]
async fn only_a_session_that_allows_it_reads_files() {
    let refusal = context().spatial_sql("FROM read_csv('Cargo.toml')").await;
    assert_has(&refusal.unwrap_err().to_string(), "may not read files");
}
