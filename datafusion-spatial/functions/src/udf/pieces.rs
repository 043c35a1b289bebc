//! Running a slow call on pieces of a batch, so that idle cores can help.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use datafusion::arrow::array::{ArrayRef, AsArray, BinaryViewArray};
use datafusion::arrow::compute::concat;
use datafusion::common::Result;
use datafusion::config::ConfigOptions;
use datafusion_spatial_common::idle_cores::{self, WORTH_SHARING};

use super::Binding;
use crate::declare::{Column, ConstantCache};
use crate::memory::ResultMemory;

/// Enough for the threads to end together, although shapes differ much in size.
const PIECES_PER_THREAD: usize = 32;

/// A piece that is expected to take less is not worth its own result.
const LEAST_PIECE: Duration = Duration::from_micros(250);

/// How long a call took for each row of its last batch, in nanoseconds. 0 before the first.
#[derive(Default)]
struct Pace(AtomicU64);

impl Pace {
    fn time<T>(&self, rows: usize, work: impl FnOnce() -> T) -> T {
        let (start, outcome) = (Instant::now(), work());
        let each = start.elapsed().as_nanos() as u64 / rows as u64;
        self.0.store(each.max(1), Ordering::Relaxed);
        outcome
    }

    fn expected(&self, rows: usize) -> Duration {
        Duration::from_nanos(self.0.load(Ordering::Relaxed).saturating_mul(rows as u64))
    }
}

impl Binding {
    pub(super) fn run_in_pieces(
        &self,
        columns: &[Column],
        rows: usize,
        cache: &ConstantCache,
        memory: &ResultMemory,
        config: &ConfigOptions,
    ) -> Result<ArrayRef> {
        let run_whole = || self.run_all(columns, rows, cache, memory, config);
        let threads = config.execution.target_partitions;
        let most = (PIECES_PER_THREAD * threads).min(memory.most_pieces());
        if threads.min(most).min(rows) < 2 {
            return run_whole();
        }
        let run = |range: Range<usize>| {
            let mut columns = columns.to_vec();
            for column in columns.iter_mut().filter(|column| !column.is_constant) {
                column.array = column.array.slice(range.start, range.len());
            }
            let memory = ResultMemory::new(self.function.name, config).for_one_of(most);
            memory.spend_on(|| self.run_all(&columns, range.len(), cache, &memory, config))
        };

        let pace = cache.get_or_make(0, None, || Ok(Pace::default()));
        let pace = pace.map_err(|cause| self.error(cause))?;
        let (mut results, mut first) = (Vec::new(), 0);
        if pace.expected(rows).is_zero() {
            first = rows.div_ceil(most);
            results.push(pace.time(first, || run(0..first))?);
        }
        let expected = pace.expected(rows);
        if expected < WORTH_SHARING {
            return pace.time(rows, run_whole);
        }
        let rest = rows - first;
        let size = rest.div_ceil(most.min(expected.div_duration_f32(LEAST_PIECE) as usize));
        let run_piece =
            |piece: usize| run(first + piece * size..rows.min(first + (piece + 1) * size));
        let run_rest = || idle_cores::map(rest.div_ceil(size), threads, run_piece);
        results.extend(pace.time(rest, run_rest)?);
        joined(&results)
    }
}

fn joined(pieces: &[ArrayRef]) -> Result<ArrayRef> {
    let all = concat(&Vec::from_iter(pieces.iter().map(AsRef::as_ref)))?;
    // Pieces that point into their argument each bring all its buffers, which DataFusion would count.
    let repeats_buffers = |shapes: &&BinaryViewArray| {
        let mut seen = HashSet::new();
        !(shapes.data_buffers().iter()).all(|buffer| seen.insert(buffer.as_ptr()))
    };
    Ok(match all.as_binary_view_opt().filter(repeats_buffers) {
        Some(shapes) => Arc::new(shapes.gc()),
        None => all,
    })
}
