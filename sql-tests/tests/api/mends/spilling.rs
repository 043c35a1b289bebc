use std::sync::Arc;
use std::time::Duration;

use datafusion::execution::SessionStateBuilder;
use datafusion::execution::runtime_env::RuntimeEnvBuilder;
use datafusion::physical_expr::expressions::col;
use datafusion::physical_plan::repartition::RepartitionExec;
use datafusion::physical_plan::{Partitioning, collect};
use datafusion::prelude::SessionContext;
use datafusion_spatial::SessionStateBuilderExt;
use datafusion_spatial_sql_tests::config;

#[tokio::test(flavor = "multi_thread", worker_threads = 4)]
async fn a_repartition_that_spills_from_several_threads_ends() {
    const ROWS: usize = 300_000;
    let runtime = RuntimeEnvBuilder::new().with_memory_limit(1, 1.0);
    let builder = SessionStateBuilder::new()
        .with_config(config().with_batch_size(2048))
        .with_runtime_env(runtime.build_arc().unwrap())
        .with_default_features();
    let ctx = SessionContext::new_with_state(builder.with_spatial().build());
    for _ in 0..10 {
        let numbers = ctx.sql(&format!("SELECT * FROM range({ROWS})")).await;
        let mut plan = numbers.unwrap().create_physical_plan().await.unwrap();
        let by_value = Partitioning::Hash(vec![col("value", &plan.schema()).unwrap()], 2);
        for partitioning in [Partitioning::RoundRobinBatch(4), by_value] {
            plan = Arc::new(RepartitionExec::try_new(plan, partitioning).unwrap());
        }
        let batches = tokio::time::timeout(Duration::from_secs(60), collect(plan, ctx.task_ctx()));
        let batches = batches.await.expect("it hangs").unwrap();
        assert_eq!(
            batches.iter().map(|own| own.num_rows()).sum::<usize>(),
            ROWS
        );
    }
}
