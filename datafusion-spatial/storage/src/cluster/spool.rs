//! Batches that are set aside and then read once, in order.

use std::sync::Arc;

use arrow_schema::SchemaRef;
use datafusion::arrow::array::RecordBatch;
use datafusion::common::Result;
use datafusion::common::utils::memory::get_record_batch_memory_size;
use datafusion::execution::memory_pool::{MemoryConsumer, MemoryReservation};
use datafusion::execution::{SpillFile, TaskContext};
use datafusion::physical_plan::SpillManager;
use datafusion::physical_plan::metrics::{ExecutionPlanMetricsSet, SpillMetrics};
use futures::{StreamExt, stream};

use super::{Batches, memory_limit};

/// What stays in memory if the pool has no limit.
const UNLIMITED_BUDGET: usize = 1 << 30;

/// Appends a batch or, given none, ends the file.
type SpillWriter =
    Box<dyn FnMut(Option<&RecordBatch>) -> Result<Option<Arc<dyn SpillFile>>> + Send>;

/// The first batches stay in memory, and the rest go to disk.
pub struct Spool {
    held: Vec<(RecordBatch, MemoryReservation)>,
    reservation: MemoryReservation,
    /// The bytes that may still be held. Whatever feeds or reads the spool needs the pool too.
    budget: usize,
    manager: SpillManager,
    spilled: Option<SpillWriter>,
}

impl Spool {
    pub fn new(schema: &SchemaRef, context: &TaskContext) -> Self {
        let runtime = context.runtime_env();
        let budget = match memory_limit(context) {
            _ if !runtime.disk_manager.tmp_files_enabled() => usize::MAX,
            Some(limit) => limit / 8,
            None => UNLIMITED_BUDGET,
        };
        let metrics = SpillMetrics::new(&ExecutionPlanMetricsSet::new(), 0);
        Self {
            held: Vec::new(),
            reservation: MemoryConsumer::new("SpatialSpool").register(context.memory_pool()),
            budget,
            manager: SpillManager::new(runtime, metrics, Arc::clone(schema))
                .with_compression_type(context.session_config().spill_compression()),
            spilled: None,
        }
    }

    pub fn push(&mut self, batch: RecordBatch) -> Result<()> {
        let bytes = get_record_batch_memory_size(&batch);
        let write = match &mut self.spilled {
            Some(write) => write,
            None if bytes <= self.budget && self.reservation.try_grow(bytes).is_ok() => {
                self.budget -= bytes;
                self.held.push((batch, self.reservation.take()));
                return Ok(());
            }
            none => {
                let mut file = self.manager.create_in_progress_file("writing GeoParquet")?;
                none.insert(Box::new(move |batch| match batch {
                    Some(batch) => file.append_batch(batch).map(|_| None),
                    None => file.finish(),
                }))
            }
        };
        write(Some(&batch)).map(drop)
    }

    /// Each batch leaves the pool as it is read.
    pub fn read(self) -> Result<Batches> {
        let held = stream::iter(self.held).map(|(batch, _)| Ok(batch));
        let file = self.spilled.map_or(Ok(None), |mut write| write(None))?;
        Ok(match file {
            Some(file) => held
                .chain(self.manager.read_spill_as_stream_unbuffered(file, None)?)
                .boxed(),
            None => held.boxed(),
        })
    }
}
