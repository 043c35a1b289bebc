//! The work that is done once for all partitions, and the choice between the two ways to join.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use datafusion::arrow::array::RecordBatch;
use datafusion::common::runtime::SpawnedTask;
use datafusion::common::{DataFusionError, Result};
use datafusion::execution::memory_pool::{MemoryConsumer, MemoryLimit};
use datafusion::physical_plan::{ExecutionPlanProperties, execute_stream};
use datafusion_spatial_common::JoinMode;
use futures::future::{BoxFuture, Shared};
use futures::stream::FuturesOrdered;
use futures::{FutureExt, StreamExt, TryFutureExt, TryStreamExt, stream};

use crate::exec::build::job::Build;
use crate::exec::build::{IndexedSide, Loader, Piece};
use crate::exec::probe_slices::{SharedInput, slices_for};
use crate::partitioned::Partitions;
use crate::plan::condition::{INDEXED, PROBE};
use datafusion_spatial_common::tasks::joined;

pub(crate) type SharedBuild = Shared<BoxFuture<'static, Result<Arc<Built>, Arc<DataFusionError>>>>;

pub(crate) struct Built {
    pub strategy: Strategy,
    /// If there is none, each output partition reads its own partition of the probe side.
    pub shared_probe: Option<SharedInput>,
    /// The output partitions that may still find matches.
    unfinished: AtomicUsize,
}

pub(crate) enum Strategy {
    Broadcast(IndexedSide),
    Partitioned(Partitions),
}

impl Built {
    /// Whether the caller is the last, and so sees the marks of all the others.
    pub fn finish_partition(&self) -> bool {
        self.unfinished.fetch_sub(1, Ordering::AcqRel) == 1
    }
}

impl Build {
    pub fn share(self) -> SharedBuild {
        let unfinished = AtomicUsize::new(self.output_partitions());
        let shared_probe = self.spread.map(|threads| {
            SharedInput::new(
                Arc::clone(&self.inputs[PROBE]),
                Arc::clone(&self.context),
                threads,
            )
        });
        let built = self.run().map_ok(|strategy| {
            Arc::new(Built {
                strategy,
                shared_probe,
                unfinished,
            })
        });
        built.map_err(Arc::new).boxed().shared()
    }

    async fn run(self) -> Result<Strategy> {
        // A recursive query leaves that of its last round.
        self.probe_region.update(|| None);
        let is_finite = self
            .inputs
            .iter()
            .all(|input| !input.boundedness().is_unbounded());
        let threads = self.context.session_config().target_partitions().max(1);
        let mut input =
            execute_stream(Arc::clone(&self.inputs[INDEXED]), Arc::clone(&self.context))?
                .inspect_ok(|batch| self.metrics.indexed_rows.add(batch.num_rows()))
                .fuse()
                .boxed();
        let working_rows = |batch: Result<RecordBatch>| self.plan.working_rows(INDEXED, &batch?);
        if self.mode == JoinMode::Partitioned && is_finite {
            let partitions = Partitions::new(&self, input.map(working_rows).boxed(), 0).await?;
            return Ok(Strategy::Partitioned(partitions));
        }

        let may_give_up = self.mode == JoinMode::Auto && is_finite && self.can_spill();
        let pool = self.context.memory_pool();
        // The operators around the join need some room too.
        let max_bytes = match pool.memory_limit() {
            MemoryLimit::Finite(bytes) if may_give_up => bytes / 5 * 4,
            _ => usize::MAX,
        };
        let reservation = MemoryConsumer::new("SpatialJoinIndex").register(pool);
        let mut loader = Loader::new(&self.plan, reservation, may_give_up);
        let mut tasks = FuturesOrdered::new();
        loop {
            while tasks.len() < threads
                && let Some(batch) = input.try_next().await?
            {
                // Even one small batch may hold megabytes of WKT, so it is split among threads.
                tasks.extend(slices_for(batch, threads).map(|rows| self.spawn_preparation(rows)));
            }
            let Some(piece) = tasks.try_next().await? else {
                break;
            };
            let bytes = loader.push(piece)?;
            match loader.reservation.try_grow(bytes) {
                Ok(()) if loader.reservation.size() <= max_bytes => {}
                Err(error) if !may_give_up => return Err(error),
                _ => {
                    let fitted = loader.reservation.size();
                    let rows = stream::iter(loader.into_rows())
                        .map(Ok)
                        .chain(tasks.map_ok(|piece| piece.rows))
                        .chain(input.map(working_rows));
                    let partitions = Partitions::new(&self, rows.boxed(), fitted).await?;
                    return Ok(Strategy::Partitioned(partitions));
                }
            }
        }
        self.probe_region.update(|| loader.region());
        let max_grid_bytes = max_bytes - loader.reservation.size();
        let indexed = loader
            .finish(max_grid_bytes, threads, &self.metrics)
            .await?;
        Ok(Strategy::Broadcast(indexed))
    }

    fn spawn_preparation(&self, input: RecordBatch) -> BoxFuture<'static, Result<Piece>> {
        let (plan, time) = (Arc::clone(&self.plan), self.metrics.build_time.clone());
        joined(SpawnedTask::spawn(async move {
            let _timer = time.timer();
            Piece::new(&plan, plan.working_rows(INDEXED, &input)?)
        }))
        .boxed()
    }
}
