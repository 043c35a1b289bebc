//! The join of inputs that do not fit in memory.
//!
//! 1. Both inputs are stored and sampled ([`collect`]).
//! 2. The samples give a [`Partitioning`], and each row is copied to its partitions ([`route`]).
//! 3. Each output partition joins its share of them ([`join`]).
//!
//! The first two steps belong to the build that all output partitions share, so none of those ever
//! waits for another to be polled. A row may match in any of several partitions, so its mark is
//! kept by its number, and single rows are output at the very end, from the first step's stores.

mod collect;
mod join;
mod route;

use std::sync::{Arc, Mutex};

use datafusion::arrow::array::RecordBatch;
use datafusion::common::Result;
use datafusion::common::runtime::SpawnedTask;
use datafusion::execution::memory_pool::{MemoryConsumer, MemoryLimit, MemoryReservation};
use datafusion::physical_plan::metrics::SpillMetrics;
use datafusion_spatial_common::spill::{SpillSpace, Spilled};
use datafusion_spatial_geometry::index::partitioning::{Partitioning, Side};
use futures::StreamExt;
use futures::future::try_join_all;
use futures::stream::BoxStream;

use crate::exec::build::job::Build;
use crate::exec::matched_rows::MatchedRows;
use crate::exec::metrics::{BuildMetrics, record_loads};
use crate::plan::Systems;
use crate::plan::condition::{INDEXED, PROBE};
use collect::{Collected, Collector};
use datafusion_spatial_common::tasks::joined;
use route::Router;

const SIDES: [Side; 2] = [Side::Left, Side::Right];

/// For each side.
const MAX_SAMPLES: usize = 1 << 15;

/// Each partition keeps two files open.
const MAX_PARTITIONS: usize = 128;

/// A task gains little from holding more rows than this before it writes them.
const MAX_WAITING_BYTES: usize = 16 << 20;

/// A small polygon takes about this much in an index, besides a multiple of its stored size.
const INDEXED_BYTES_PER_ROW: usize = 450;

pub(crate) struct Partitions {
    scheme: Arc<Partitioning>,
    /// The rows of both sides. A partition is taken out to be joined, and so removed when it is.
    partitions: Vec<Mutex<[Spilled; 2]>>,
    /// For a side whose single rows are output: all its rows in order, and their marks.
    inputs: [Option<(Vec<Spilled>, MatchedRows)>; 2],
    /// The memory that one output partition may use.
    share: usize,
    output_partitions: usize,
    metrics: BuildMetrics,
    reservation: MemoryReservation,
    _storage: SpillSpace,
}

impl Partitions {
    /// `indexed` gives working rows. The pool has been seen to grant `granted` bytes.
    pub async fn new(
        build: &Build,
        indexed: BoxStream<'_, Result<RecordBatch>>,
        granted: usize,
    ) -> Result<Self> {
        let (plan, context) = (&build.plan, &build.context);
        let storage = if build.can_spill() {
            let metrics = SpillMetrics::new(&build.all_metrics, 0);
            SpillSpace::on_disk(context, "partitioning a spatial join", metrics)
        } else {
            SpillSpace::in_memory(context, "SpatialJoinPartitions")
        };
        let collector = Collector {
            plan,
            storage: &storage,
            side: INDEXED,
            max_samples: MAX_SAMPLES,
            other_systems: &Systems::default(),
        };
        let indexed = collector.collect(indexed, 0).await?;
        let probe = collect_probe_side(build, &storage, &indexed.systems).await?;

        let (pool, output_partitions) = (context.memory_pool(), build.output_partitions());
        // The rest is for batches in flight, the grids and the operators around the join.
        let budget = match pool.memory_limit() {
            MemoryLimit::Finite(bytes) => bytes.saturating_sub(pool.reserved()).max(bytes / 8) / 2,
            MemoryLimit::Unknown if granted > 0 => granted / 2,
            _ => usize::MAX,
        };
        let share = (budget / output_partitions).max(1);
        let needed = INDEXED_BYTES_PER_ROW * indexed.store.rows + 3 * indexed.store.bytes;
        let wanted = (needed
            .div_ceil(share)
            .max(context.session_config().target_partitions()))
        .next_multiple_of(output_partitions)
        .min(MAX_PARTITIONS);

        let mut samples = Vec::new();
        let stores = [vec![indexed], probe].map(|side| {
            let stores = side.into_iter().map(|collected| {
                samples.extend(collected.samples);
                collected.store
            });
            stores.collect::<Vec<_>>()
        });
        let scheme = Arc::new(Partitioning::new(samples, wanted));

        let reservation = MemoryConsumer::new("SpatialJoinPartitions").register(pool);
        let batch_size = context.session_config().batch_size().max(1);
        let routers = [INDEXED, PROBE]
            .map(|side| Arc::new(Router::new(plan, &scheme, side, &storage, batch_size)));
        let max_bytes = (budget / (1 + output_partitions)).min(MAX_WAITING_BYTES);
        let mut tasks = Vec::new();
        for (router, stores) in routers.iter().zip(&stores) {
            let mut first = 0;
            for store in stores {
                let (router, rows, memory) =
                    (Arc::clone(router), store.read()?, reservation.new_empty());
                let task = async move { router.route(rows, first, memory, max_bytes).await };
                tasks.push(joined(SpawnedTask::spawn(task)));
                first += store.rows as u64;
            }
        }
        try_join_all(tasks).await?;
        let partitions = routers[INDEXED].finish(&storage)?.into_iter();
        let partitions: Vec<_> = partitions.zip(routers[PROBE].finish(&storage)?).collect();
        let loads = partitions
            .iter()
            .map(|(indexed, probe)| indexed.rows + probe.rows);
        record_loads(&build.all_metrics, &loads.collect::<Vec<_>>());

        let mut inputs = [None, None];
        for (side, stores) in stores.into_iter().enumerate() {
            if plan.output.singles(side).is_some() {
                let rows: usize = stores.iter().map(|store| store.rows).sum();
                reservation.try_grow(rows / 8)?;
                inputs[side] = Some((stores, MatchedRows::new(rows)));
            }
        }
        Ok(Self {
            scheme,
            partitions: partitions
                .into_iter()
                .map(|sides| Mutex::new(sides.into()))
                .collect(),
            inputs,
            share,
            output_partitions,
            metrics: build.metrics.clone(),
            reservation,
            _storage: storage,
        })
    }
}

async fn collect_probe_side(
    build: &Build,
    storage: &SpillSpace,
    indexed: &Systems,
) -> Result<Vec<Collected>> {
    let count = build.probe_partitions();
    let mut tasks = Vec::new();
    for partition in 0..count {
        let input = build.inputs[PROBE].execute(partition, Arc::clone(&build.context))?;
        let (plan, storage, indexed) = (Arc::clone(&build.plan), storage.clone(), indexed.clone());
        tasks.push(joined(SpawnedTask::spawn(async move {
            let collector = Collector {
                plan: &plan,
                storage: &storage,
                side: PROBE,
                // One partition of the input may hold nearly all of its rows.
                max_samples: MAX_SAMPLES / count.min(4),
                other_systems: &indexed,
            };
            let rows = input.map(|batch| plan.working_rows(PROBE, &batch?));
            collector.collect(rows.boxed(), 1 + partition as u64).await
        })));
    }
    try_join_all(tasks).await
}
