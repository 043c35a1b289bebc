//! datafusion-spatial on [Apache DataFusion Ballista](https://datafusion.apache.org/ballista).
//!
//! [`with_cluster`] makes a session send its queries to the processes of the program
//! `datafusion-spatial-cluster`. The session plans them, and Ballista cuts the plans into stages
//! and runs those.
//!
//! ```no_run
//! # async fn run() -> datafusion::error::Result<()> {
//! use datafusion::execution::SessionStateBuilder;
//! use datafusion::prelude::SessionContext;
//!
//! let builder = SessionStateBuilder::new().with_default_features();
//! let builder = datafusion_spatial_cluster::with_cluster(builder, "df://localhost:50050")?;
//! let ctx = SessionContext::new_with_state(builder.build());
//! # Ok(())
//! # }
//! ```

#![warn(missing_docs)]

mod codec;
mod connect;
mod distribute;
mod exec;
mod job;
mod operator;
mod place;
mod position;
mod repeat;
mod report;
mod secret;
#[cfg(feature = "server")]
#[doc(hidden)]
pub mod server;
mod shuffle;
mod stage;
mod watch;
mod wire;

use std::sync::Arc;

use ballista_core::config::BallistaConfig;
use datafusion::common::Result;
use datafusion::execution::SessionStateBuilder;
use datafusion::physical_optimizer::PhysicalOptimizerRule;
use datafusion::physical_plan::ExecutionPlan;
use datafusion_spatial::SessionStateBuilderExt;
use datafusion_spatial_formats::geoparquet::Pruning;
use datafusion_spatial_functions::gathering::GatherInBuckets;
use datafusion_spatial_join::{GroupByIndexedRow, HINT_SEARCH};

use crate::connect::Scheduler;
use crate::place::Placement;

type Plan = Arc<dyn ExecutionPlan>;

/// Installs the spatial extension, and has the scheduler at `df://host:port` run each query that
/// reads files. Call this last, in place of `with_spatial`.
///
/// The cluster's secret is read from `~/.datafusion-spatial/cluster-secret`, where the scheduler
/// makes it, unless the address ends in `?secret-file=PATH`.
///
/// The setting `datafusion.execution.target_partitions` is then the number of tasks in a stage, so
/// make it at least the number of cores in the cluster.
pub fn with_cluster(builder: SessionStateBuilder, url: &str) -> Result<SessionStateBuilder> {
    let placement = Placement(Scheduler::at(url)?);
    let mut builder = builder.with_spatial();
    let options = builder.config().get_or_insert_default().options_mut();
    // Neither reaches from one task to another.
    options.optimizer.enable_round_robin_repartition = false;
    options.set(
        "datafusion.optimizer.enable_dynamic_filter_pushdown",
        "false",
    )?;
    if options.extensions.get::<BallistaConfig>().is_none() {
        options.extensions.insert(BallistaConfig::default());
    }
    let rules = &mut builder.physical_optimizers().get_or_insert_default().rules;
    let pruning = Pruning::Scans(HINT_SEARCH);
    let not_for_clusters = [
        pruning.name(),
        GroupByIndexedRow.name(),
        GatherInBuckets.name(),
        placement.name(),
    ];
    rules.retain(|rule| !not_for_clusters.contains(&rule.name()));
    rules.push(Arc::new(placement));
    Ok(builder)
}
