//! Batches that are written once and read again, on disk or in memory.

use std::sync::{Arc, Mutex, PoisonError};

use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::datatypes::SchemaRef;
use datafusion::common::Result;
use datafusion::common::utils::memory::RecordBatchMemoryCounter;
use datafusion::execution::memory_pool::{MemoryConsumer, MemoryReservation};
use datafusion::execution::{SpillFile, TaskContext};
use datafusion::physical_plan::SpillManager;
use datafusion::physical_plan::metrics::SpillMetrics;
use futures::stream::{self, BoxStream, StreamExt};

/// Where a join's stores keep their batches.
#[derive(Clone)]
pub(super) enum Storage {
    Disk(Arc<TaskContext>, SpillMetrics),
    /// Stores share buffers, so they are counted together.
    Memory(Arc<Mutex<(RecordBatchMemoryCounter, MemoryReservation)>>),
}

/// Its file is removed when it is dropped.
#[derive(Default)]
pub(super) struct Store {
    pub rows: usize,
    /// Known only on disk.
    pub bytes: usize,
    batches: Vec<RecordBatch>,
    file: Option<(SpillManager, Arc<dyn SpillFile>)>,
}

/// Appends a batch or, given none, ends the file. DataFusion's own type for this has no public name.
type Append = Box<dyn FnMut(Option<&RecordBatch>, &mut Store) -> Result<()> + Send>;

pub(super) struct StoreWriter {
    storage: Storage,
    store: Store,
    append: Option<Append>,
}

impl Storage {
    pub fn in_memory(context: &TaskContext) -> Self {
        let reservation =
            MemoryConsumer::new("SpatialJoinPartitions").register(context.memory_pool());
        Self::Memory(Arc::new(Mutex::new((
            RecordBatchMemoryCounter::new(),
            reservation,
        ))))
    }

    pub fn writer(&self) -> StoreWriter {
        StoreWriter {
            storage: self.clone(),
            store: Store::default(),
            append: None,
        }
    }
}

impl StoreWriter {
    pub fn push(&mut self, batch: RecordBatch) -> Result<()> {
        self.store.rows += batch.num_rows();
        match &self.storage {
            Storage::Memory(shared) => {
                let (counter, reservation) =
                    &mut *shared.lock().unwrap_or_else(PoisonError::into_inner);
                reservation.try_grow(counter.count_batch(&batch))?;
                self.store.batches.push(batch);
                Ok(())
            }
            Storage::Disk(context, metrics) => {
                let append = match &mut self.append {
                    Some(append) => append,
                    none => none.insert(create_file(context, metrics, batch.schema())?),
                };
                append(Some(&batch), &mut self.store)
            }
        }
    }

    pub fn finish(mut self) -> Result<Store> {
        if let Some(mut append) = self.append {
            append(None, &mut self.store)?;
        }
        Ok(self.store)
    }
}

fn create_file(context: &TaskContext, metrics: &SpillMetrics, schema: SchemaRef) -> Result<Append> {
    let manager = SpillManager::new(context.runtime_env(), metrics.clone(), schema)
        .with_compression_type(context.session_config().spill_compression());
    let mut file = manager.create_in_progress_file("partitioning a spatial join")?;
    Ok(Box::new(move |batch, store| {
        match batch {
            Some(batch) => store.bytes += file.append_batch(batch)?,
            None => store.file = file.finish()?.map(|file| (manager.clone(), file)),
        }
        Ok(())
    }))
}

impl Store {
    pub fn read(&self) -> Result<BoxStream<'static, Result<RecordBatch>>> {
        Ok(match &self.file {
            Some((manager, file)) => manager
                .read_spill_as_stream_unbuffered(Arc::clone(file), None)?
                .boxed(),
            None => stream::iter(self.batches.clone()).map(Ok).boxed(),
        })
    }
}
