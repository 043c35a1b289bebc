//! Reading and indexing the neighbour side, once for all partitions.

use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, BinaryViewArray, RecordBatch, UInt64Array};
use datafusion::arrow::compute::concat_batches;
use datafusion::common::runtime::SpawnedTask;
use datafusion::common::utils::memory::RecordBatchMemoryCounter;
use datafusion::common::{DataFusionError, HashMap, Result};
use datafusion::execution::TaskContext;
use datafusion::execution::memory_pool::{MemoryConsumer, MemoryReservation};
use datafusion::physical_plan::{ExecutionPlan, execute_stream};
use datafusion_spatial_geometry::Wkb;
use datafusion_spatial_geometry::index::nearest::{Metric, NearestIndex, Site};
use datafusion_spatial_types::Crs;
use futures::future::{BoxFuture, Shared};
use futures::{FutureExt, TryFutureExt, TryStreamExt};

use super::NearestSearch;
use super::neighbours::{Group, Neighbours, Ties};
use super::pairs::NO_ROW;
use crate::exec::build::count_columns;
use crate::exec::metrics::BuildMetrics;
use crate::exec::sink::Pace;
use crate::plan::pages::Pages;
use datafusion_spatial_common::tasks::joined;

/// While building: a row's hash, and its entries in the table of distinct values and in the lists.
const BYTES_PER_ROW: usize = 96;

/// The least that an index takes, even for one row.
const BYTES_PER_GROUP: usize = 1024;

pub(super) type SharedNeighbours =
    Shared<BoxFuture<'static, Result<Arc<Neighbours>, Arc<DataFusionError>>>>;

pub(super) struct Build {
    pub input: Arc<dyn ExecutionPlan>,
    pub search: Arc<NearestSearch>,
    pub context: Arc<TaskContext>,
    pub metrics: BuildMetrics,
}

struct Input {
    batches: Vec<RecordBatch>,
    /// The shapes of each batch, their pages, and the hashes of its keys.
    values: Vec<(BinaryViewArray, Pages, UInt64Array)>,
    systems: Vec<Crs>,
    counter: RecordBatchMemoryCounter,
    reservation: MemoryReservation,
}

/// The distinct values of a group, and the rows that have them.
#[derive(Default)]
struct Draft {
    sites: Vec<Site>,
    placed: Vec<(u32, u32)>,
    blanks: Vec<u32>,
}

impl Build {
    pub fn share(self) -> SharedNeighbours {
        let built = self.run().map_ok(Arc::new);
        built.map_err(Arc::new).boxed().shared()
    }

    async fn run(self) -> Result<Neighbours> {
        let metric = self.search.metric()?;
        let input = self.read().await?;
        let drafts = self.find_sites(metric, &input).await?;
        // Sorting cannot yield.
        let index = move || self.index(metric, input, drafts);
        joined(SpawnedTask::spawn_blocking(index)).await
    }

    async fn read(&self) -> Result<Input> {
        let consumer = MemoryConsumer::new("SpatialJoinIndex");
        let mut input = Input {
            batches: Vec::new(),
            values: Vec::new(),
            systems: Vec::new(),
            counter: RecordBatchMemoryCounter::new(),
            reservation: consumer.register(self.context.memory_pool()),
        };
        let (search, mut len) = (&self.search, 0);
        let mut batches = execute_stream(Arc::clone(&self.input), Arc::clone(&self.context))?;
        while let Some(batch) = batches.try_next().await? {
            let _timer = self.metrics.build_time.timer();
            len += batch.num_rows();
            if len >= NO_ROW as usize {
                return Err(search.error(format!("there must be fewer than {NO_ROW} neighbours")));
            }
            let shapes = search.neighbour.evaluate(&batch)?;
            let (column, systems) = search.read(&search.neighbour, &shapes)?;
            for crs in systems {
                if !input.systems.contains(&crs) {
                    input.systems.push(crs);
                }
            }
            let column = column.into_wkb();
            let operand = RecordBatch::try_from_iter([("", Arc::new(column.clone()) as _)])?;
            let bytes = input.counter.count_batch(&batch) + input.counter.count_batch(&operand);
            (input.reservation).try_grow(bytes + batch.num_rows() * BYTES_PER_ROW)?;
            let hashes = search.neighbour_keys.hashes(&batch)?;
            input.values.push((column, Pages::default(), hashes));
            input.batches.push(batch);
        }
        self.metrics.indexed_rows.add(len);
        Ok(input)
    }

    /// Equal values share a site, or a query would measure each of a million rows at one address.
    async fn find_sites(&self, metric: Metric, input: &Input) -> Result<HashMap<u64, Draft>> {
        let len = input.batches.iter().map(RecordBatch::num_rows).sum();
        let (mut drafts, mut known) = (HashMap::<u64, Draft>::new(), HashMap::with_capacity(len));
        let (mut pace, mut rows) = (Pace::start(), 0..);
        for (column, pages, hashes) in &input.values {
            pace.keep().await;
            let _timer = self.metrics.build_time.timer();
            let (mut bytes, groups) = (0, drafts.len());
            for (at, ((value, key), row)) in column.iter().zip(hashes).zip(&mut rows).enumerate() {
                let Some(key) = key else {
                    continue;
                };
                let draft = drafts.entry(key).or_default();
                let next = draft.sites.len() as u32;
                let site = value.map(|wkb| *known.entry((key, wkb)).or_insert(next));
                if let Some(wkb) = value.filter(|_| site == Some(next)) {
                    let new = metric.read_in(Wkb::new(wkb), || pages.get(column, at));
                    let new = new.map_err(|cause| self.search.error(cause))?;
                    bytes += new.memory_size() + NearestIndex::BUILD_BYTES_PER_SITE;
                    draft.sites.push(new);
                }
                match site.filter(|&site| !draft.sites[site as usize].is_empty()) {
                    Some(site) => draft.placed.push((site, row)),
                    None => draft.blanks.push(row),
                }
            }
            (input.reservation).try_grow(bytes + (drafts.len() - groups) * BYTES_PER_GROUP)?;
        }
        Ok(drafts)
    }

    fn index(
        &self,
        metric: Metric,
        mut input: Input,
        drafts: HashMap<u64, Draft>,
    ) -> Result<Neighbours> {
        let _timer = self.metrics.build_time.timer();
        let rows = concat_batches(&self.input.schema(), &input.batches)?;
        let reservation = input.reservation;
        reservation.try_grow(input.counter.count_batch(&rows))?;
        drop(input.batches);
        let lent = input
            .values
            .into_iter()
            .filter(|(_, pages, _)| pages.are_lent());
        let lent: Vec<ArrayRef> = lent
            .map(|(column, ..)| Arc::new(column) as ArrayRef)
            .collect();
        let ties = Ties::new(&self.search.ties, &rows)?;
        let threads = match self.search.uses_index {
            true => self.context.session_config().target_partitions().max(1),
            false => 0,
        };
        let groups = drafts.into_iter().map(|(key, mut draft)| {
            let placed = &mut draft.placed;
            placed.sort_unstable_by(|a, b| a.0.cmp(&b.0).then_with(|| ties.compare(a.1, b.1)));
            let index = NearestIndex::new(metric, draft.sites, placed, threads);
            (key, Group::new(index, draft.blanks, &ties))
        });
        let groups: HashMap<_, _> = groups.collect();
        let index_bytes: usize = groups.values().map(Group::memory_size).sum();
        let columns = rows.columns().iter().chain(&lent);
        let row_bytes = count_columns(&mut RecordBatchMemoryCounter::new(), columns)?;
        reservation.try_resize(index_bytes + row_bytes)?;
        self.metrics.index_bytes.set_max(reservation.size());
        Ok(Neighbours {
            rows,
            metric,
            systems: input.systems,
            groups,
            ties,
            _reservation: reservation,
        })
    }
}
