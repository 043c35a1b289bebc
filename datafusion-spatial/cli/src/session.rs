//! The session that the flags describe.

use std::io::{IsTerminal, stderr};
use std::num::NonZeroUsize;
use std::sync::Arc;

use datafusion::error::Result;
use datafusion::execution::SessionStateBuilder;
use datafusion::execution::memory_pool::{
    FairSpillPool, GreedyMemoryPool, MemoryPool, TrackConsumersPool,
};
use datafusion::execution::object_store::ObjectStoreRegistry;
use datafusion::execution::runtime_env::RuntimeEnvBuilder;
use datafusion::logical_expr::ExplainFormat;
use datafusion::prelude::{SessionConfig, SessionContext};
use datafusion_cli::catalog::DynamicObjectStoreCatalog;
use datafusion_cli::functions::{
    ListFilesCacheFunc, MetadataCacheFunc, ParquetMetadataFunc, StatisticsCacheFunc,
};
use datafusion_cli::object_storage::StdinCarriesCommands;
use datafusion_cli::pool_type::PoolType;
use datafusion_spatial::SessionStateBuilderExt;
use datafusion_spatial_cluster::with_cluster;
use datafusion_spatial_formats::table::FilesAsTables;
use datafusion_spatial_lake::Activity;

use crate::args::Args;
use crate::interrupt::plans::StoppablePlans;

/// The cores of this machine say nothing of a cluster's. Ballista's own client has the same default.
const CLUSTER_PARTITIONS: usize = 16;

pub fn create(args: &Args, stores: Arc<dyn ObjectStoreRegistry>) -> Result<SessionContext> {
    let builder = SessionStateBuilder::new()
        .with_config(config(args)?)
        .with_runtime_env(
            runtime(args)
                .with_object_store_registry(stores)
                .build_arc()?,
        )
        .with_default_features();
    let state = match &args.cluster {
        Some(url) => with_cluster(builder, url)?.build(),
        None => builder
            .with_query_planner(Arc::new(StoppablePlans))
            .with_spatial()
            .build(),
    };
    let caches = Arc::clone(&state.runtime_env().cache_manager);

    let ctx = SessionContext::new_with_state(state);
    let catalogs = Arc::clone(ctx.state_ref().read().catalog_list());
    let catalogs = DynamicObjectStoreCatalog::new(catalogs, ctx.state_weak_ref());
    ctx.register_catalog_list(Arc::new(catalogs));

    ctx.register_udtf("parquet_metadata", Arc::new(ParquetMetadataFunc {}));
    let metadata = MetadataCacheFunc::new(Arc::clone(&caches));
    ctx.register_udtf("metadata_cache", Arc::new(metadata));
    let statistics = StatisticsCacheFunc::new(Arc::clone(&caches));
    ctx.register_udtf("statistics_cache", Arc::new(statistics));
    let listings = ListFilesCacheFunc::new(caches);
    ctx.register_udtf("list_files_cache", Arc::new(listings));
    Ok(ctx)
}

fn config(args: &Args) -> Result<SessionConfig> {
    let mut config = SessionConfig::from_env()?.with_information_schema(true);
    config.set_extension(Arc::new(FilesAsTables));
    if std::env::var_os("DATAFUSION_EXPLAIN_FORMAT").is_none() {
        config.options_mut().explain.format = ExplainFormat::Tree;
    }
    if std::env::var_os("DATAFUSION_FORMAT_NULL").is_none() {
        config.options_mut().format.null = "NULL".to_owned();
    }
    if args.cluster.is_some()
        && std::env::var_os("DATAFUSION_EXECUTION_TARGET_PARTITIONS").is_none()
    {
        config = config.with_target_partitions(CLUSTER_PARTITIONS);
    }
    if let Some(rows) = args.batch_size {
        config = config.with_batch_size(rows.get());
    }
    if args.reads_sql_from_stdin() {
        config.set_extension(Arc::new(StdinCarriesCommands));
    }
    if stderr().is_terminal() {
        config.set_extension(Arc::new(Activity::default()));
    }
    Ok(config)
}

fn runtime(args: &Args) -> RuntimeEnvBuilder {
    let mut runtime = RuntimeEnvBuilder::new();
    if let Some(bytes) = args.memory_limit() {
        runtime = runtime.with_memory_pool(match args.mem_pool_type {
            PoolType::Greedy => tracked(GreedyMemoryPool::new(bytes), args.top_memory_consumers),
            PoolType::Fair => tracked(FairSpillPool::new(bytes), args.top_memory_consumers),
        });
    }
    if let Some(bytes) = args.disk_limit {
        runtime = runtime.with_max_temp_directory_size(bytes as u64);
    }
    runtime
}

fn tracked(pool: impl MemoryPool + 'static, consumers: usize) -> Arc<dyn MemoryPool> {
    match NonZeroUsize::new(consumers) {
        Some(consumers) => Arc::new(TrackConsumersPool::new(pool, consumers)),
        None => Arc::new(pool),
    }
}
