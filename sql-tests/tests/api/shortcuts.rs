//! A shortcut for a whole batch gives what the function gives row by row.

use datafusion_spatial_sql_tests::random_table::{Content, PLANAR, random_table};
use datafusion_spatial_sql_tests::{context, rows, run};

#[tokio::test]
async fn values_that_pass_through_equal_those_that_are_rebuilt() {
    let ctx = context();
    random_table(&ctx, "t", Content::Shapes(120), PLANAR, 1).await;
    // With one row a batch, each value that can take a shortcut does.
    run(&ctx, "SET datafusion.execution.batch_size = 1").await;
    // A value that carries an SRID is not in the stored form, and so takes none.
    let table = "CREATE TABLE u AS SELECT id, ST_SetSRID(g, 4326) AS plain,
                   ST_SetSRID(g, 4326 + 0 * id) AS marked FROM t";
    run(&ctx, table).await;
    for call in [
        "ST_Force2D(G)",
        "ST_Multi(G)",
        "ST_CollectionExtract(G)",
        "ST_CollectionExtract(G, 3)",
        "ST_Collect(ST_Dump(G))",
        "ST_ToGeometry(G)",
        "ST_ToGeography(G)",
    ] {
        let [plain, marked] = ["plain", "marked"].map(|column| {
            let call = call.replace("(G", &format!("({column}"));
            format!("SELECT {call} FROM u ORDER BY id")
        });
        let without_srid =
            |rows: Vec<Vec<String>>| rows.concat().join("\n").replace("SRID=4326;", "");
        assert_eq!(
            without_srid(rows(&ctx, &plain).await),
            without_srid(rows(&ctx, &marked).await),
            "{call}"
        );
    }
    let same = |sql: &str| format!("SELECT {sql} FROM u WHERE plain IS NOT NULL ORDER BY id");
    for (quick, plain) in [
        (
            "ST_GeogFromWKB(ST_AsBinary(plain))",
            "ST_GeogFromWKB(ST_AsBinary(plain, 'XDR'))",
        ),
        (
            "ST_Collect([plain, NULL, ST_Reverse(plain)])",
            "ST_Collect(plain, ST_Reverse(plain))",
        ),
    ] {
        assert_eq!(
            rows(&ctx, &same(quick)).await,
            rows(&ctx, &same(plain)).await
        );
    }
}
