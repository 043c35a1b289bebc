//! The engine that the flags describe.

use std::sync::Arc;

use datafusion::execution::object_store::ObjectStoreRegistry;
use datafusion_cli::pool_type::PoolType;
use datafusion_spatial::engine::{Engine, MemorySharing, Options, Result};
use datafusion_spatial_cluster::with_cluster;

use crate::args::{Args, Limit};

/// The cores of this machine say nothing of a cluster's. Ballista's own client has the same default.
const CLUSTER_PARTITIONS: usize = 16;

pub fn create(args: &Args, stores: Arc<dyn ObjectStoreRegistry>) -> Result<Engine> {
    let mut options = Options::from_env()?;
    if let Some(Limit(bytes)) = args.memory_limit {
        options.memory_limit = bytes;
    }
    options.memory_sharing = match args.mem_pool_type {
        PoolType::Greedy => MemorySharing::Greedy,
        PoolType::Fair => MemorySharing::Fair,
    };
    options.top_memory_consumers = args.top_memory_consumers;
    options.disk_limit = args.disk_limit;
    options.database.clone_from(&args.database);
    options.stores = Some(stores);
    options.is_stdin_taken = args.reads_sql_from_stdin();
    if let Some(rows) = args.batch_size {
        options.config = options.config.with_batch_size(rows.get());
    }
    let Some(url) = &args.cluster else {
        return Engine::new(options);
    };
    if std::env::var_os("DATAFUSION_EXECUTION_TARGET_PARTITIONS").is_none() {
        options.config = options.config.with_target_partitions(CLUSTER_PARTITIONS);
    }
    Engine::with_extension(options, |builder| with_cluster(builder, url))
}
