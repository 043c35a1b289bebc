//! Rows of the indexed side in memory: all of them, or as many of one partition as fit.

pub(crate) mod index;
pub(crate) mod job;

use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, NullArray, RecordBatch};
use datafusion::arrow::compute::concat;
use datafusion::common::runtime::SpawnedTask;
use datafusion::common::utils::memory::RecordBatchMemoryCounter;
use datafusion::common::{Result, exec_err};
use datafusion::execution::memory_pool::MemoryReservation;
use datafusion_spatial_common::tasks::joined;
use datafusion_spatial_geometry::index::region::Region;
use datafusion_spatial_pruning::Pairing;

use super::matched_rows::MatchedRows;
use super::metrics::BuildMetrics;
use crate::plan::condition::{INDEXED, PROBE};
use crate::plan::{JoinPlan, Systems};
use index::{Index, TermRows};

/// Sorting more rows than this would hold up a thread of the runtime, and so a cancellation.
const MAX_ROWS_SORTED_IN_PLACE: usize = 100_000;

/// A row's number is that of its shape in the index.
pub(crate) struct IndexedSide {
    /// `None` if no row can match.
    pub index: Option<Index>,
    /// Empty if there are no rows. A column that is not read again is a placeholder.
    pub columns: Vec<ArrayRef>,
    pub len: usize,
    pub systems: Systems,
    pub matched: MatchedRows,
    _reservation: MemoryReservation,
}

/// Some consecutive working rows, prepared.
pub(crate) struct Piece {
    pub rows: RecordBatch,
    /// The operands that small shapes were left in.
    lent: Vec<ArrayRef>,
    terms: Vec<TermRows>,
    systems: Systems,
}

impl Piece {
    pub fn new(plan: &JoinPlan, rows: RecordBatch) -> Result<Self> {
        let values = plan.values(INDEXED, &rows)?;
        Ok(Self {
            systems: plan.systems(&values)?,
            terms: TermRows::prepare(&plan.condition, &values)?,
            lent: values.lent_columns(),
            rows,
        })
    }
}

/// Collects pieces into an [`IndexedSide`].
pub(crate) struct Loader {
    plan: Arc<JoinPlan>,
    pub reservation: MemoryReservation,
    /// Whether rows keep their operands, so that [`Self::into_rows`] can hand them on.
    keeps_operands: bool,
    counter: RecordBatchMemoryCounter,
    batches: Vec<RecordBatch>,
    lent: Vec<ArrayRef>,
    terms: Vec<TermRows>,
    systems: Systems,
    len: usize,
}

impl Loader {
    pub fn new(plan: &Arc<JoinPlan>, reservation: MemoryReservation, keeps_operands: bool) -> Self {
        Self {
            plan: Arc::clone(plan),
            reservation,
            keeps_operands,
            counter: RecordBatchMemoryCounter::new(),
            batches: Vec::new(),
            lent: Vec::new(),
            terms: plan
                .condition
                .terms
                .iter()
                .map(|_| TermRows::default())
                .collect(),
            systems: Systems::default(),
            len: 0,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Takes the piece in, and gives the bytes that the caller must reserve for it.
    pub fn push(&mut self, piece: Piece) -> Result<usize> {
        self.len += piece.rows.num_rows();
        if u32::try_from(self.len).is_err() {
            return exec_err!("a spatial index holds at most {} rows", u32::MAX);
        }
        let rows = if self.keeps_operands {
            piece.rows
        } else {
            self.without_operands(&piece.rows)?
        };
        let mut bytes = self.counter.count_batch(&rows);
        bytes += count_columns(&mut self.counter, &piece.lent)?;
        self.batches.push(rows);
        self.lent.extend(piece.lent);
        self.systems.add(piece.systems);
        for (own, more) in self.terms.iter_mut().zip(piece.terms) {
            bytes += more.memory_size();
            own.append(more);
        }
        Ok(bytes)
    }

    /// Columns past the working ones belong to the partitioned join, which reads them again.
    fn without_operands(&self, rows: &RecordBatch) -> Result<RecordBatch> {
        let width = self.plan.layouts[INDEXED].schema.fields().len();
        let placeholder = Arc::new(NullArray::new(rows.num_rows())) as ArrayRef;
        let columns = rows.columns().iter().enumerate().map(|(index, column)| {
            let is_read = index >= width || self.plan.output.reads(INDEXED, index);
            ("", Arc::clone(if is_read { column } else { &placeholder }))
        });
        Ok(RecordBatch::try_from_iter(columns)?)
    }

    /// What a probe must meet to match one of these rows by the first term.
    pub fn region(&self) -> Option<(Region, Pairing)> {
        let term = &self.plan.condition.terms[0];
        let pairing = Pairing {
            own: term.operands[PROBE].crs.clone(),
            others: self.systems.of_first_term().to_vec(),
            on_globe: term.test.is_on_globe(),
        };
        Some((self.terms[0].region(term)?, pairing))
    }

    /// Gives up on indexing.
    pub fn into_rows(self) -> Vec<RecordBatch> {
        self.batches
    }

    /// The cell grid may take up to `max_grid_bytes` more, if the pool has them.
    pub async fn finish(
        self,
        max_grid_bytes: usize,
        threads: usize,
        metrics: &BuildMetrics,
    ) -> Result<IndexedSide> {
        let metrics = metrics.clone();
        if self.len <= MAX_ROWS_SORTED_IN_PLACE {
            return self.index(max_grid_bytes, threads, &metrics);
        }
        joined(SpawnedTask::spawn_blocking(move || {
            self.index(max_grid_bytes, threads, &metrics)
        }))
        .await
    }

    fn index(
        mut self,
        max_grid_bytes: usize,
        threads: usize,
        metrics: &BuildMetrics,
    ) -> Result<IndexedSide> {
        let _timer = metrics.build_time.timer();
        let mut batches = std::mem::take(&mut self.batches);
        if self.keeps_operands {
            let stripped = batches.iter().map(|rows| self.without_operands(rows));
            batches = stripped.collect::<Result<_>>()?;
        }
        let width = batches.first().map_or(0, RecordBatch::num_columns);
        let columns = (0..width).map(|column| {
            let parts: Vec<_> = batches
                .iter()
                .map(|rows| rows.column(column).as_ref())
                .collect();
            concat(&parts)
        });
        let columns: Vec<_> = columns.collect::<Result<_, _>>()?;
        drop(batches);

        let (grid, grid_bytes) = (self.reservation.new_empty(), metrics.grid_bytes.clone());
        let reserve = move |bytes| {
            let fits = grid.size() + bytes <= max_grid_bytes && grid.try_grow(bytes).is_ok();
            grid_bytes.set_max(grid.size());
            fits
        };
        let index = Index::new(&self.plan.condition, self.terms, Box::new(reserve), threads)?;
        let mut counter = RecordBatchMemoryCounter::new();
        let row_bytes = count_columns(&mut counter, columns.iter().chain(&self.lent))?;
        // The memory is taken by now, and is close to what was reserved for it.
        (self.reservation).resize(row_bytes + index.as_ref().map_or(0, Index::memory_size));
        metrics.index_bytes.set_max(self.reservation.size());
        Ok(IndexedSide {
            index,
            columns,
            len: self.len,
            systems: self.systems,
            matched: MatchedRows::new(self.len),
            _reservation: self.reservation,
        })
    }
}

/// The bytes of those buffers of some columns that `counter` has not yet seen.
pub(crate) fn count_columns<'a>(
    counter: &mut RecordBatchMemoryCounter,
    columns: impl IntoIterator<Item = &'a ArrayRef>,
) -> Result<usize> {
    let count = |column| Ok(counter.count_batch(&RecordBatch::try_from_iter([("", column)])?));
    columns.into_iter().cloned().map(count).sum()
}
