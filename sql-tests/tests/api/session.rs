//! A spatial session is still a whole DataFusion session.

use datafusion_spatial_sql_tests::{context, error, physical_plan, run, sorted_rows};

#[tokio::test]
async fn plain_sql_plans_runs_and_fails_as_usual() {
    let ctx = context();
    run(&ctx, "CREATE TABLE t AS VALUES (2, 'b'), (1, NULL)").await;
    assert_eq!(
        sorted_rows(&ctx, "SELECT * FROM t").await,
        [["1", "NULL"], ["2", "b"]]
    );
    let plan = physical_plan(&ctx, "SELECT * FROM t a JOIN t b USING (column1)").await;
    assert!(plan.contains("HashJoinExec"), "{plan}");
    let message = error(&ctx, "SELECT 1 / (column1 - 1) FROM t").await;
    assert!(message.contains("Divide by zero"), "{message}");
}
