//! Groups that are gathered in buckets, or by a sort, are those of DataFusion's own aggregate.

use std::sync::Arc;

use datafusion::execution::SessionStateBuilder;
use datafusion::execution::runtime_env::RuntimeEnvBuilder;
use datafusion::prelude::SessionContext;
use datafusion_spatial::SessionStateBuilderExt;
use datafusion_spatial_sql_tests::{assert_has, config, physical_plan, sorted_rows};

fn session(memory_limit: usize, partitions: usize, gathers: bool) -> SessionContext {
    let runtime = RuntimeEnvBuilder::new().with_memory_limit(memory_limit, 1.0);
    let mut builder = SessionStateBuilder::new()
        .with_config(config().with_target_partitions(partitions))
        .with_runtime_env(Arc::new(runtime.build().unwrap()))
        .with_default_features()
        .with_spatial();
    let rules = &mut builder.physical_optimizers().as_mut().unwrap().rules;
    rules.retain(|rule| gathers || rule.name() != "spatial_gathering");
    SessionContext::new_with_state(builder.build())
}

#[tokio::test]
async fn buckets_and_sorted_runs_give_the_groups_of_the_stock_aggregate() {
    let mut rng = fastrand::Rng::with_seed(5);
    for (limit, partitions) in [(1 << 30, 1), (1 << 30, 2), (12 << 20, 2)] {
        let (factor, groups) = (rng.u32(1000..9000), rng.u32(2..400));
        let query = format!(
            "SELECT nullif(n % {groups}, 1), side, md5(ST_AsBinary(ST_MakeLine(g ORDER BY place))), \
                 count(*) FILTER (WHERE n % 3 = 0), ST_NumGeometries(ST_Collect(g)) \
             FROM (SELECT n, n * {factor} % 1000003 AS place, (n % 2)::text AS side, \
                       CASE WHEN n % 11 > 0 THEN ST_Point(n, 0) END AS g \
                   FROM (SELECT value * 7 % 80001 AS n FROM range(80001))) \
             GROUP BY 1, 2"
        );
        let ctx = session(limit, partitions, true);
        assert_has(&physical_plan(&ctx, &query).await, "GatherExec");
        assert_eq!(
            sorted_rows(&ctx, &query).await,
            sorted_rows(&session(1 << 30, partitions, false), &query).await,
            "{query} in {limit} bytes"
        );
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 4)]
async fn no_partition_takes_the_memory_that_the_others_need_to_sort() {
    let query = "SELECT count(*), sum(ST_NPoints(line)) \
                 FROM (SELECT ST_MakeLine(ST_Point(value, 0) ORDER BY value) AS line \
                       FROM range(1000000) GROUP BY value % 5000)";
    let found = sorted_rows(&session(16 << 20, 4, true), query).await;
    assert_eq!(found, [["5000", "1000000"]]);
}
