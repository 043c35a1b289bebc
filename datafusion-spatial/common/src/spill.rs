//! Batches that are set aside and read again in order, from memory or from disk.

use std::sync::{Arc, Mutex, PoisonError};

use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::datatypes::SchemaRef;
use datafusion::common::Result;
use datafusion::common::utils::memory::{RecordBatchMemoryCounter, get_record_batch_memory_size};
use datafusion::execution::memory_pool::{MemoryConsumer, MemoryLimit, MemoryReservation};
use datafusion::execution::{SpillFile, TaskContext};
use datafusion::physical_plan::SpillManager;
use datafusion::physical_plan::metrics::{ExecutionPlanMetricsSet, SpillMetrics};
use futures::stream::{self, BoxStream, StreamExt};

pub type Batches = BoxStream<'static, Result<RecordBatch>>;

/// What [`SpillSpace::memory_then_disk`] keeps in memory if the pool has no limit.
const UNLIMITED_BUDGET: usize = 1 << 30;

pub fn memory_limit(context: &TaskContext) -> Option<usize> {
    match context.memory_pool().memory_limit() {
        MemoryLimit::Finite(bytes) => Some(bytes),
        _ => None,
    }
}

/// Where buffers keep their batches.
#[derive(Clone)]
pub struct SpillSpace {
    context: Arc<TaskContext>,
    /// Names the work in the pool and in errors.
    user: &'static str,
    metrics: SpillMetrics,
    room: Room,
}

#[derive(Clone)]
enum Room {
    /// Each buffer holds its first batches in memory, up to so many bytes, and the rest on disk.
    Budget(usize),
    /// All stays in memory. Buffers share bytes, so they are counted together.
    Shared(Arc<Mutex<(RecordBatchMemoryCounter, MemoryReservation)>>),
}

impl SpillSpace {
    pub fn on_disk(context: &Arc<TaskContext>, user: &'static str, metrics: SpillMetrics) -> Self {
        Self {
            metrics,
            ..Self::new(context, user, Room::Budget(0))
        }
    }

    /// Its bytes stay reserved until the space is dropped.
    pub fn in_memory(context: &Arc<TaskContext>, user: &'static str) -> Self {
        let reservation = MemoryConsumer::new(user).register(context.memory_pool());
        let counted = Mutex::new((RecordBatchMemoryCounter::new(), reservation));
        Self::new(context, user, Room::Shared(Arc::new(counted)))
    }

    /// Leaves most of the pool to whatever feeds or reads a buffer.
    pub fn memory_then_disk(context: &Arc<TaskContext>, user: &'static str) -> Self {
        let budget = match memory_limit(context) {
            _ if !context.runtime_env().disk_manager.tmp_files_enabled() => usize::MAX,
            Some(limit) => limit / 8,
            None => UNLIMITED_BUDGET,
        };
        Self::new(context, user, Room::Budget(budget))
    }

    fn new(context: &Arc<TaskContext>, user: &'static str, room: Room) -> Self {
        Self {
            context: Arc::clone(context),
            user,
            metrics: SpillMetrics::new(&ExecutionPlanMetricsSet::new(), 0),
            room,
        }
    }

    pub fn buffer(&self) -> SpillBuffer {
        SpillBuffer {
            space: self.clone(),
            spilled: Spilled::default(),
            reservation: None,
            append: None,
        }
    }

    fn create_file(&self, schema: SchemaRef) -> Result<Append> {
        let manager = SpillManager::new(self.context.runtime_env(), self.metrics.clone(), schema)
            .with_compression_type(self.context.session_config().spill_compression());
        let mut file = manager.create_in_progress_file(self.user)?;
        Ok(Box::new(move |batch, spilled| {
            match batch {
                Some(batch) => spilled.bytes += file.append_batch(batch)?,
                None => spilled.file = file.finish()?.map(|file| (manager.clone(), file)),
            }
            Ok(())
        }))
    }
}

/// Appends a batch or, given none, ends the file. DataFusion's own type for this has no public name.
type Append = Box<dyn FnMut(Option<&RecordBatch>, &mut Spilled) -> Result<()> + Send>;

pub struct SpillBuffer {
    space: SpillSpace,
    spilled: Spilled,
    reservation: Option<MemoryReservation>,
    append: Option<Append>,
}

impl SpillBuffer {
    pub fn push(&mut self, batch: RecordBatch) -> Result<()> {
        self.spilled.rows += batch.num_rows();
        match &mut self.space.room {
            Room::Shared(counted) => {
                let (counter, reservation) =
                    &mut *counted.lock().unwrap_or_else(PoisonError::into_inner);
                reservation.try_grow(counter.count_batch(&batch))?;
                self.spilled.held.push((batch, None));
                return Ok(());
            }
            Room::Budget(left) if *left > 0 => {
                let bytes = get_record_batch_memory_size(&batch);
                let (user, pool) = (self.space.user, self.space.context.memory_pool());
                let reservation = (self.reservation)
                    .get_or_insert_with(|| MemoryConsumer::new(user).register(pool));
                if bytes <= *left && reservation.try_grow(bytes).is_ok() {
                    *left -= bytes;
                    self.spilled.held.push((batch, Some(reservation.take())));
                    return Ok(());
                }
                // A later batch that fits must not overtake this one.
                *left = 0;
            }
            Room::Budget(_) => {}
        }
        let append = match &mut self.append {
            Some(append) => append,
            none => none.insert(self.space.create_file(batch.schema())?),
        };
        append(Some(&batch), &mut self.spilled)
    }

    pub fn finish(mut self) -> Result<Spilled> {
        if let Some(mut append) = self.append {
            append(None, &mut self.spilled)?;
        }
        Ok(self.spilled)
    }
}

/// What a buffer was given. Its file is removed when it is dropped.
#[derive(Default)]
pub struct Spilled {
    pub rows: usize,
    /// Of the batches on disk.
    pub bytes: usize,
    held: Vec<(RecordBatch, Option<MemoryReservation>)>,
    file: Option<(SpillManager, Arc<dyn SpillFile>)>,
}

impl Spilled {
    pub fn read(&self) -> Result<Batches> {
        let held = self.held.iter().map(|(batch, _)| (batch.clone(), None));
        let copy = Self {
            held: held.collect(),
            file: self.file.clone(),
            ..*self
        };
        copy.into_batches()
    }

    /// As [`Self::read`], but each batch leaves the pool as it is read.
    pub fn into_batches(self) -> Result<Batches> {
        let held = stream::iter(self.held).map(|(batch, _)| Ok(batch));
        Ok(match self.file {
            Some((manager, file)) => {
                let rest = manager.read_spill_as_stream_unbuffered(file, None)?;
                held.chain(rest).boxed()
            }
            None => held.boxed(),
        })
    }
}
