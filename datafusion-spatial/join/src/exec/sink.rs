//! Handing out batches of a useful size, and the thread itself now and then.

use std::time::{Duration, Instant};

use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::compute::BatchCoalescer;
use datafusion::arrow::datatypes::SchemaRef;
use datafusion::common::{DataFusionError, Result};
use datafusion::execution::TryEmitter;

/// The longest that work keeps a thread, even if it has no output, so that it can be cancelled.
const TURN: Duration = Duration::from_millis(10);

pub(crate) struct Pace(Instant);

impl Pace {
    pub fn start() -> Self {
        Self(Instant::now())
    }

    /// Yields if the turn is over, and tells whether it was.
    pub async fn keep(&mut self) -> bool {
        let is_over = self.0.elapsed() > TURN;
        if is_over {
            tokio::task::yield_now().await;
            self.0 = Instant::now();
        }
        is_over
    }
}

pub(crate) struct Sink {
    emitter: TryEmitter<RecordBatch, DataFusionError>,
    /// Batches of fewer than `min_rows` wait here, for a turn at most.
    small: BatchCoalescer,
    min_rows: usize,
    pace: Pace,
}

impl Sink {
    /// No batch waits if it `is_prompt`.
    pub fn new(
        emitter: TryEmitter<RecordBatch, DataFusionError>,
        schema: SchemaRef,
        batch_size: usize,
        is_prompt: bool,
    ) -> Self {
        Self {
            emitter,
            small: BatchCoalescer::new(schema, batch_size),
            min_rows: if is_prompt { 0 } else { batch_size / 16 },
            pace: Pace::start(),
        }
    }

    /// Ends a step of work.
    pub async fn push(&mut self, batch: Option<RecordBatch>) -> Result<()> {
        match batch.filter(|batch| batch.num_rows() > 0) {
            Some(batch) if batch.num_rows() >= self.min_rows => self.emitter.emit(batch).await,
            Some(batch) => self.small.push_batch(batch)?,
            None => {}
        }
        if self.pace.keep().await || self.small.has_completed_batch() {
            self.flush().await?;
        }
        Ok(())
    }

    pub async fn flush(&mut self) -> Result<()> {
        self.small.finish_buffered_batch()?;
        while let Some(batch) = self.small.next_completed_batch() {
            self.emitter.emit(batch).await;
        }
        Ok(())
    }
}
