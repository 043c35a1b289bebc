//! The engine's options, and the session that they describe.

use std::num::NonZeroUsize;
use std::path::PathBuf;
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
use datafusion_spatial_common::pool_share::PoolShare;
use datafusion_spatial_formats::table::FilesAsTables;

use super::{Error, memory, stores};
use crate::sql::database::Database;

/// How an [`Engine`](super::Engine) is set up. Start from [`Options::from_env`].
#[non_exhaustive]
pub struct Options {
    /// DataFusion's settings, and ours.
    pub config: SessionConfig,
    /// The bytes that queries may hold, or `None` for no limit. The default is three quarters of
    /// the machine's memory, or of the container's.
    pub memory_limit: Option<usize>,
    /// How operators share that memory.
    pub memory_sharing: MemorySharing,
    /// How many operators to name when memory runs out. With 0, none are tracked.
    pub top_memory_consumers: usize,
    /// The bytes that may be spilled to disk, or `None` for DataFusion's default.
    pub disk_limit: Option<usize>,
    /// Where object stores are kept, or `None` for a registry of the engine's own.
    pub stores: Option<Arc<dyn ObjectStoreRegistry>>,
    /// Whether standard input is taken, so that no table may be read from it.
    pub is_stdin_taken: bool,
    /// The folder in which tables and views are kept, or `None` to keep them in memory. It is made
    /// if it is missing, and it is also the warehouse.
    pub database: Option<PathBuf>,
}

/// How the operators of a query share the memory limit.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum MemorySharing {
    /// First come, first served. This is the default.
    Greedy,
    /// Those that can spill get equal shares.
    Fair,
}

impl Options {
    /// The defaults, with the settings of the `DATAFUSION_` environment variables.
    pub fn from_env() -> Result<Self, Error> {
        let mut config = SessionConfig::from_env()?.with_information_schema(true);
        if std::env::var_os("DATAFUSION_EXPLAIN_FORMAT").is_none() {
            config.options_mut().explain.format = ExplainFormat::Tree;
        }
        if std::env::var_os("DATAFUSION_FORMAT_NULL").is_none() {
            config.options_mut().format.null = "NULL".to_owned();
        }
        Ok(Self {
            config,
            memory_limit: memory::default_limit(),
            memory_sharing: MemorySharing::Greedy,
            top_memory_consumers: 3,
            disk_limit: None,
            stores: None,
            is_stdin_taken: false,
            database: None,
        })
    }
}

pub(super) fn create(
    options: Options,
    install: impl FnOnce(SessionStateBuilder) -> Result<SessionStateBuilder>,
) -> Result<SessionContext> {
    let runtime = runtime(&options).build_arc()?;
    let mut config = options.config.with_extension(Arc::new(FilesAsTables));
    if options.is_stdin_taken {
        config.set_extension(Arc::new(StdinCarriesCommands));
    }
    let builder = SessionStateBuilder::new()
        .with_config(config)
        .with_runtime_env(runtime)
        .with_default_features();
    let state = install(builder)?.build();
    let caches = Arc::clone(&state.runtime_env().cache_manager);

    let ctx = SessionContext::new_with_state(state);
    let catalogs = Arc::clone(ctx.state_ref().read().catalog_list());
    let connecting = DynamicObjectStoreCatalog::new(Arc::clone(&catalogs), ctx.state_weak_ref());
    ctx.register_catalog_list(Arc::new(connecting));
    if let Some(folder) = &options.database {
        Database::install(&ctx, folder, catalogs.as_ref(), stores::connect_remembered)?;
    }

    ctx.register_udtf("parquet_metadata", Arc::new(ParquetMetadataFunc {}));
    let metadata = MetadataCacheFunc::new(Arc::clone(&caches));
    ctx.register_udtf("metadata_cache", Arc::new(metadata));
    let statistics = StatisticsCacheFunc::new(Arc::clone(&caches));
    ctx.register_udtf("statistics_cache", Arc::new(statistics));
    let listings = ListFilesCacheFunc::new(caches);
    ctx.register_udtf("list_files_cache", Arc::new(listings));
    Ok(ctx)
}

fn runtime(options: &Options) -> RuntimeEnvBuilder {
    let mut runtime = RuntimeEnvBuilder::new();
    if let Some(bytes) = options.memory_limit {
        let consumers = options.top_memory_consumers;
        runtime = runtime.with_memory_pool(match options.memory_sharing {
            MemorySharing::Greedy if options.disk_limit == Some(0) => {
                tracked(GreedyMemoryPool::new(bytes), consumers)
            }
            MemorySharing::Greedy => {
                let pool = Arc::new(GreedyMemoryPool::new(bytes));
                tracked(PoolShare::with_room_to_merge(pool, bytes), consumers)
            }
            MemorySharing::Fair => tracked(FairSpillPool::new(bytes), consumers),
        });
    }
    if let Some(bytes) = options.disk_limit {
        runtime = runtime.with_max_temp_directory_size(bytes as u64);
    }
    if let Some(stores) = &options.stores {
        runtime = runtime.with_object_store_registry(Arc::clone(stores));
    }
    runtime
}

fn tracked(pool: impl MemoryPool + 'static, consumers: usize) -> Arc<dyn MemoryPool> {
    match NonZeroUsize::new(consumers) {
        Some(consumers) => Arc::new(TrackConsumersPool::new(pool, consumers)),
        None => Arc::new(pool),
    }
}
