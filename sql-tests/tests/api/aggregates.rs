//! However DataFusion splits and merges an aggregate, it equals the scalar function over a list.

use datafusion_spatial_sql_tests::{context, rows, run};

use datafusion_spatial_sql_tests::random_table::{Content, PLANAR, random_table};

const SETTINGS: [&[&str]; 3] = [
    &["target_partitions = 1"],
    &["batch_size = 7"],
    &[
        "skip_partial_aggregation_probe_rows_threshold = 1",
        "skip_partial_aggregation_probe_ratio_threshold = 0.0",
    ],
];

#[tokio::test]
async fn merged_states_equal_the_list_forms() {
    for (seed, settings) in SETTINGS.into_iter().enumerate() {
        let ctx = context();
        random_table(&ctx, "t", Content::Shapes(150), PLANAR, seed as u64).await;
        for setting in settings {
            run(&ctx, &format!("SET datafusion.execution.{setting}")).await;
        }
        for (aggregate, plain) in [
            ("ST_Collect(g ORDER BY id)", "ST_Collect(LIST)"),
            ("ST_MakeLine(g ORDER BY id)", "ST_MakeLine(LIST)"),
            (
                "round(ST_Area(ST_Union(g)), 6)",
                "round(ST_Area(ST_Union(LIST)), 6)",
            ),
            ("ST_XMax(ST_Extent(g))", "max(ST_XMax(g))"),
            ("ST_Analyze_Agg(g)['miny']", "min(ST_YMin(g))"),
            ("ST_Analyze_Agg(g)['count']", "count(g)"),
        ] {
            let plain = plain.replace("LIST", "array_agg(g ORDER BY id)");
            for groups in ["", "GROUP BY id % 17 ORDER BY id % 17"] {
                assert_eq!(
                    rows(&ctx, &format!("SELECT {aggregate} FROM t {groups}")).await,
                    rows(&ctx, &format!("SELECT {plain} FROM t {groups}")).await,
                    "{aggregate} {groups} with {settings:?}"
                );
            }
        }
    }
}
