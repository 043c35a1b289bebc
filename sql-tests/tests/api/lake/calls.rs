//! The Rust call of each statement.

use std::time::Duration;

use datafusion::dataframe::{DataFrame, DataFrameWriteOptions};
use datafusion::error::Result;
use datafusion::prelude::col;
use datafusion_spatial::expr_fn::st_point;
use datafusion_spatial::{lake, layout, sql};
use datafusion_spatial_sql_tests::physical_plan;

use super::{Lake, assert_has, scattered};

async fn text(rows: Result<DataFrame>) -> String {
    rows.unwrap().to_string().await.unwrap()
}

#[tokio::test]
async fn a_table_is_made_measured_optimized_and_indexed() -> Result<()> {
    let own = Lake::new().await;
    let (ctx, location) = (&own.ctx, own.sql("$/t"));
    let rows = ctx.sql(&scattered(0..100)).await?;
    assert_eq!(lake::create_delta(rows, &location, &[]).await?, 100);
    lake::register_delta(ctx, "t", &location).await?;
    let more = ctx.sql(&scattered(100..200)).await?;
    more.write_table("t", DataFrameWriteOptions::new()).await?;

    assert_has(
        &text(layout::clustering_metrics(ctx, "t", &["geom"])).await,
        "recluster",
    );
    assert_eq!(layout::file_boxes(ctx, "t", None)?.count().await?, 4);
    assert_has(
        &text(lake::optimize(ctx, "t", &[col("geom")]).await).await,
        "fine",
    );
    assert_has(
        &text(lake::vacuum(ctx, &location, Some(Duration::ZERO)).await).await,
        "| 2 ",
    );

    let query = "SELECT id FROM t WHERE ST_DWithin(ST_Point(x, y), ST_Point(5, 5), 9)";
    lake::create_index(ctx, "i", "t", &[st_point(col("x"), col("y"))], &["id"]).await?;
    assert_has(&physical_plan(ctx, query).await, "index=i");
    lake::drop_index(ctx, "i").await?;
    assert_has(&text(lake::show_indexes(ctx).await).await, "dropped");
    lake::restore_index(ctx, "i").await?;
    assert_has(&text(lake::refresh_index(ctx, "i").await).await, "| 0 ");
    assert_has(&text(lake::rebuild_index(ctx, "i").await).await, "| 200 ");
    assert_has(&text(lake::vacuum_index(ctx, "i").await).await, "| 1 ");
    Ok(())
}

#[tokio::test]
async fn statements_keep_their_text() {
    let texts = [
        "OPTIMIZE 'it''s' CLUSTER BY (\"a\"\"b\")",
        "SELECT 1",
        "CREATE TABLE t STORED AS DELTA LOCATION 'x' AS SELECT a <-> b FROM u",
    ];
    let state = Lake::new().await.ctx.state();
    let statements = sql::parse(&state, &texts.join(" ;\n")).unwrap();
    let printed: Vec<_> = statements.iter().map(ToString::to_string).collect();
    assert_eq!(printed, texts);
}
