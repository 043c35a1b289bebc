//! Sorting rows that fit in memory by a number, on all cores, by a
//! [sample sort](https://en.wikipedia.org/wiki/Samplesort).
//!
//! The rows stay where they are, and only their keys and positions are sorted. Those of each batch
//! are sorted first. The order is then cut into stretches, each of which is merged and gathered alone.

use std::sync::Arc;

use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::compute::interleave_record_batch;
use datafusion::common::Result;
use datafusion::execution::TaskContext;
use datafusion::execution::memory_pool::{MemoryConsumer, MemoryReservation};
use futures::{StreamExt, TryStreamExt, stream};

use crate::compact;
use crate::spill::{Batches, memory_limit};
use crate::tasks::spawn;

/// The key, the batch and the row, from the highest bits down. No two are equal.
type Entry = u128;

/// What the sort needs for each row, besides the row.
const ENTRY_BYTES: usize = size_of::<Entry>();

/// A stretch of this size stays in the cache while it is sorted.
const STRETCH_ROWS: usize = 1 << 16;
const STRETCH_BYTES: usize = 8 << 20;

/// Each stretch looks at every batch, so there must not be too many of them.
const MAX_STRETCHES: usize = 2048;

/// The samples for each stretch, which make stretches equal to within about a tenth.
const OVERSAMPLING: usize = 64;

struct Runs {
    batches: Vec<RecordBatch>,
    /// Those of each batch, in order.
    entries: Vec<Vec<Entry>>,
    _memory: MemoryReservation,
}

pub enum Held {
    All(InMemory),
    /// The same rows, of which only some have been read.
    TooMany(Batches),
}

pub struct InMemory {
    /// None is empty.
    pub batches: Vec<RecordBatch>,
    /// It covers the batches and their entries.
    memory: MemoryReservation,
}

/// Reads rows for as long as the pool has room to sort them.
pub async fn hold(mut rows: Batches, user: &str, context: &TaskContext) -> Result<Held> {
    // The stretches on their way and the writer need room too.
    let budget = memory_limit(context).map_or(usize::MAX, |limit| limit / 3);
    let memory = MemoryConsumer::new(user).register(context.memory_pool());
    let mut batches = Vec::new();
    while let Some(batch) = rows.try_next().await? {
        let entries = batch.num_rows() * ENTRY_BYTES;
        if entries > 0 {
            let (batch, bytes) = compact::for_keeping(batch)?;
            let bytes = bytes + entries;
            batches.push(batch);
            if memory.size() + bytes > budget || memory.try_grow(bytes).is_err() {
                let all = stream::iter(batches).map(Ok).chain(rows);
                return Ok(Held::TooMany(all.boxed()));
            }
        }
    }
    Ok(Held::All(InMemory { batches, memory }))
}

impl InMemory {
    /// Rows with equal keys keep their order.
    pub async fn sort(
        self,
        keys: impl Fn(&RecordBatch) -> Result<Vec<u64>> + Clone + Send + 'static,
        context: &TaskContext,
    ) -> Result<Batches> {
        let Self { batches, memory } = self;
        let config = context.session_config();
        let (threads, batch_rows) = (config.target_partitions().max(1), config.batch_size());
        let entries =
            stream::iter(batches.clone().into_iter().zip(0..)).map(move |(batch, number)| {
                let keys = keys.clone();
                spawn(async move {
                    let keys = keys(&batch)?.into_iter();
                    let entry =
                        |(key, row): (u64, u128)| u128::from(key) << 64 | number << 32 | row;
                    let mut entries: Vec<Entry> = keys.zip(0..).map(entry).collect();
                    entries.sort_unstable();
                    Ok(entries)
                })
            });
        let entries: Vec<_> = entries.buffered(4 * threads).try_collect().await?;
        let cuts = cuts(&entries, memory.size());
        let runs = Arc::new(Runs {
            batches,
            entries,
            _memory: memory,
        });
        let stretches = stream::iter(1..cuts.len()).map(move |end| {
            let (runs, from, to) = (Arc::clone(&runs), cuts[end - 1], cuts[end]);
            spawn(async move { runs.stretch(from, to, batch_rows) })
        });
        let stretches = (stretches.buffered(threads)).map_ok(|rows| stream::iter(rows).map(Ok));
        Ok(stretches.try_flatten().boxed())
    }
}

/// Where the stretches begin, and where the last ends.
fn cuts(runs: &[Vec<Entry>], bytes: usize) -> Vec<Entry> {
    let rows: usize = runs.iter().map(Vec::len).sum();
    let count = (rows / STRETCH_ROWS).min(MAX_STRETCHES);
    let count = count.max(bytes / STRETCH_BYTES);
    // Even steps would find the same ranks in every run.
    let (mut rng, step) = (
        fastrand::Rng::with_seed(0),
        rows / (count * OVERSAMPLING + 1),
    );
    let (mut sample, mut next) = (Vec::new(), 0);
    for run in runs.iter().filter(|_| count > 1) {
        while let Some(&entry) = run.get(next) {
            sample.push(entry);
            next += rng.usize(1..=(2 * step).max(1));
        }
        next -= run.len();
    }
    sample.sort_unstable();
    let inner = sample.into_iter().step_by(OVERSAMPLING).skip(1);
    [0].into_iter().chain(inner).chain([Entry::MAX]).collect()
}

impl Runs {
    fn stretch(&self, from: Entry, to: Entry, batch_rows: usize) -> Result<Vec<RecordBatch>> {
        let mut entries = Vec::new();
        for run in &self.entries {
            let [start, end] = [from, to].map(|cut| run.partition_point(|&entry| entry < cut));
            entries.extend_from_slice(&run[start..end]);
        }
        if entries.is_empty() {
            return Ok(Vec::new());
        }
        entries.sort_unstable();
        let position = |entry: Entry| ((entry >> 32) as u32 as usize, entry as u32 as usize);
        let positions = Vec::from_iter(entries.into_iter().map(position));
        let rows = interleave_record_batch(&Vec::from_iter(&self.batches), &positions)?;
        // Its values lie all over the memory, and whatever reads them would wait for each.
        compact::pieces(&rows, batch_rows).collect()
    }
}
