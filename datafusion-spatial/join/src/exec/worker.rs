//! Joining the probe rows of one output partition, batch by batch.

use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, RecordBatch};
use datafusion::arrow::buffer::BooleanBuffer;
use datafusion::common::Result;
use datafusion::execution::TaskContext;
use datafusion::physical_plan::{ExecutionPlan, ExecutionPlanProperties};
use futures::{StreamExt, TryStreamExt};

use super::build::IndexedSide;
use super::metrics::ProbeMetrics;
use super::probe::{OwnPairs, ProbeBatch, Prober};
use super::probe_order::nearby_together;
use super::probe_slices::SharedInput;
use super::sink::Sink;
use crate::plan::JoinPlan;
use crate::plan::condition::{INDEXED, PROBE};
use crate::plan::output::Singles;

/// Against an index of more rows than this, sorting the probes pays.
const MAX_ROWS_IN_CACHE: usize = 1 << 15;

pub(crate) struct Worker {
    pub plan: Arc<JoinPlan>,
    pub probe: Arc<dyn ExecutionPlan>,
    pub number: usize,
    pub is_spread: bool,
    pub context: Arc<TaskContext>,
    pub metrics: ProbeMetrics,
}

impl Worker {
    pub fn batch_size(&self) -> usize {
        self.context.session_config().batch_size().max(1)
    }

    pub async fn stream_past(
        &self,
        indexed: &IndexedSide,
        shared: Option<&SharedInput>,
        sink: &mut Sink,
    ) -> Result<()> {
        let singles = self.plan.output.singles(PROBE);
        if indexed.index.is_none() && matches!(singles, None | Some(Singles::Matched)) {
            return Ok(());
        }
        let input = match shared {
            Some(shared) => shared.reader(),
            None => self
                .probe
                .execute(self.number, Arc::clone(&self.context))?
                .boxed(),
        };
        let working_rows =
            |batch: Result<RecordBatch>| self.timed(|| self.plan.working_rows(PROBE, &batch?));
        let mut input = input.map(working_rows).boxed();
        if indexed.len > MAX_ROWS_IN_CACHE
            && shared.is_none()
            && !self.probe.boundedness().is_unbounded()
        {
            let time = self.metrics.baseline.elapsed_compute().clone();
            input = nearby_together(
                input,
                self.plan.layouts[PROBE].operand(),
                &self.context,
                time,
            );
        }
        while !self.is_settled(indexed)
            && let Some(rows) = input.try_next().await?
        {
            let matched = self.join_batch(indexed, None, &rows, sink).await?;
            self.output_singles(PROBE, rows.columns(), matched, sink)
                .await?;
        }
        Ok(())
    }

    /// Whether the join only asks which indexed rows have a match, and all of them do.
    fn is_settled(&self, indexed: &IndexedSide) -> bool {
        self.plan.output.settles(INDEXED) && indexed.matched.are_all_set()
    }

    /// Outputs the pairs of some working rows. Tells which have a match, if the join needs to know.
    pub async fn join_batch(
        &self,
        indexed: &IndexedSide,
        partition: Option<&dyn OwnPairs>,
        rows: &RecordBatch,
        sink: &mut Sink,
    ) -> Result<BooleanBuffer> {
        self.metrics.probe_rows.add(rows.num_rows());
        let prober = Prober {
            plan: &self.plan,
            indexed,
            partition,
            batch_size: self.batch_size(),
            metrics: &self.metrics,
        };
        let mut probe = self.timed(|| ProbeBatch::new(prober, rows))?;
        loop {
            sink.push(self.timed(|| probe.step())?).await?;
            if probe.is_done() || self.is_settled(indexed) {
                return Ok(probe.into_matched());
            }
        }
    }

    pub async fn output_singles(
        &self,
        side: usize,
        columns: &[ArrayRef],
        matched: BooleanBuffer,
        sink: &mut Sink,
    ) -> Result<()> {
        for start in (0..matched.len()).step_by(self.batch_size()) {
            let matched = matched.slice(start, self.batch_size().min(matched.len() - start));
            let batch =
                self.timed(|| self.plan.output.single_rows(side, columns, start, matched))?;
            sink.push(Some(batch)).await?;
        }
        Ok(())
    }

    pub fn timed<T>(&self, work: impl FnOnce() -> T) -> T {
        let _timer = self.metrics.baseline.elapsed_compute().timer();
        work()
    }
}
