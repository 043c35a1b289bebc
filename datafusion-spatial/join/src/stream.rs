//! One output partition of the join.

use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, RecordBatch};
use datafusion::arrow::buffer::BooleanBuffer;
use datafusion::common::{DataFusionError, Result};
use datafusion::execution::{SendableRecordBatchStream, TaskContext, async_try_stream};
use datafusion::physical_plan::metrics::RecordOutput;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{ExecutionPlan, ExecutionPlanProperties};
use datafusion_spatial_types::panics::catch_in_stream;
use futures::{StreamExt, TryStreamExt};

use crate::build::{SharedBuild, Strategy};
use crate::condition::{INDEXED, PROBE};
use crate::gather::Singles;
use crate::indexed::IndexedSide;
use crate::metrics::ProbeMetrics;
use crate::partitioned::Partition;
use crate::plan::JoinPlan;
use crate::probe::{ProbeBatch, Prober};
use crate::sink::Sink;
use crate::spread::SharedInput;

pub(crate) struct Worker {
    pub plan: Arc<JoinPlan>,
    pub probe: Arc<dyn ExecutionPlan>,
    pub number: usize,
    pub is_spread: bool,
    pub context: Arc<TaskContext>,
    pub metrics: ProbeMetrics,
}

impl Worker {
    pub fn into_stream(self, build: SharedBuild) -> SendableRecordBatchStream {
        let (schema, baseline) = (
            Arc::clone(&self.plan.output.schema),
            self.metrics.baseline.clone(),
        );
        let batches = async_try_stream(|emitter| async move {
            // An endless input's next batch may be long in coming. Spread rows stay in small
            // batches so that the work on the pairs is shared out too. Merging batches would copy
            // their dictionaries.
            let is_prompt = self.is_spread
                || self.probe.boundedness().is_unbounded()
                || self.plan.output.dictionaries > 0;
            let mut sink = Sink::new(
                emitter,
                Arc::clone(&self.plan.output.schema),
                self.batch_size(),
                is_prompt,
            );
            self.run(build, &mut sink).await?;
            sink.flush().await
        });
        let batches = batches.map_ok(move |batch| batch.record_output(&baseline));
        let batches = catch_in_stream("the join", batches);
        Box::pin(RecordBatchStreamAdapter::new(schema, batches))
    }

    pub fn batch_size(&self) -> usize {
        self.context.session_config().batch_size().max(1)
    }

    async fn run(&self, build: SharedBuild, sink: &mut Sink) -> Result<()> {
        let built = build.await.map_err(DataFusionError::Shared)?;
        match &built.strategy {
            Strategy::Broadcast(indexed) => {
                self.stream_past(indexed, built.shared_probe.as_ref(), sink)
                    .await?;
                if built.finish_partition() && self.plan.output.singles(INDEXED).is_some() {
                    let matched = indexed.matched.slice(0, indexed.len);
                    self.output_singles(INDEXED, &indexed.columns, matched, sink)
                        .await?;
                }
            }
            Strategy::Partitioned(partitions) => {
                partitions.join_share_of(self, sink).await?;
                if built.finish_partition() {
                    partitions.output_singles(self, sink).await?;
                }
            }
        }
        Ok(())
    }

    async fn stream_past(
        &self,
        indexed: &IndexedSide,
        shared: Option<&SharedInput>,
        sink: &mut Sink,
    ) -> Result<()> {
        let singles = self.plan.output.singles(PROBE);
        if indexed.index.is_none() && matches!(singles, None | Some(Singles::Matched)) {
            return Ok(());
        }
        let mut input = match shared {
            Some(shared) => shared.reader(),
            None => self
                .probe
                .execute(self.number, Arc::clone(&self.context))?
                .boxed(),
        };
        while !self.is_settled(indexed)
            && let Some(batch) = input.try_next().await?
        {
            let rows = self.timed(|| self.plan.working_rows(PROBE, &batch))?;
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
        partition: Option<Partition<'_>>,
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
