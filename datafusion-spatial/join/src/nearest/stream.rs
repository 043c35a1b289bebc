//! One partition of a nearest-neighbour join.

use std::sync::Arc;

use datafusion::arrow::datatypes::SchemaRef;
use datafusion::common::{DataFusionError, Result};
use datafusion::execution::memory_pool::MemoryConsumer;
use datafusion::execution::{SendableRecordBatchStream, TaskContext, async_try_stream};
use datafusion::physical_plan::metrics::RecordOutput;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{ExecutionPlan, ExecutionPlanProperties};
use datafusion_spatial_common::panics::catch_in_stream;
use futures::TryStreamExt;

use super::NearestSearch;
use super::build::SharedNeighbours;
use super::pairs::Source;
use super::probe::{Queries, Scratch};
use crate::exec::metrics::ProbeMetrics;
use crate::exec::sink::Sink;

pub(super) struct Worker {
    pub search: Arc<NearestSearch>,
    pub queries: Arc<dyn ExecutionPlan>,
    pub number: usize,
    pub columns: Vec<Source>,
    pub schema: SchemaRef,
    pub context: Arc<TaskContext>,
    pub metrics: ProbeMetrics,
}

impl Worker {
    pub fn into_stream(self, neighbours: SharedNeighbours) -> SendableRecordBatchStream {
        let (schema, baseline) = (Arc::clone(&self.schema), self.metrics.baseline.clone());
        let batches = async_try_stream(|emitter| async move {
            let is_endless = self.queries.boundedness().is_unbounded();
            let schema = Arc::clone(&self.schema);
            let mut sink = Sink::new(emitter, schema, self.batch_size(), is_endless);
            self.run(neighbours, &mut sink).await?;
            sink.flush().await
        });
        let batches = batches.map_ok(move |batch| batch.record_output(&baseline));
        let batches = catch_in_stream("the join", batches);
        Box::pin(RecordBatchStreamAdapter::new(schema, batches))
    }

    fn batch_size(&self) -> usize {
        self.context.session_config().batch_size().max(1)
    }

    async fn run(&self, neighbours: SharedNeighbours, sink: &mut Sink) -> Result<()> {
        let ranks = self.search.ranks()?;
        let neighbours = neighbours.await.map_err(DataFusionError::Shared)?;
        let reservation = MemoryConsumer::new(format!("SpatialJoinNearest[{}]", self.number))
            .register(self.context.memory_pool());
        let (batch_size, time) = (self.batch_size(), self.metrics.baseline.elapsed_compute());
        let mut scratch = Scratch::default();
        let mut input = (self.queries).execute(self.number, Arc::clone(&self.context))?;
        while let Some(rows) = input.try_next().await? {
            self.metrics.probe_rows.add(rows.num_rows());
            let timer = time.timer();
            let mut queries = Queries::new(&self.search, &neighbours, &rows, ranks.clone())?;
            timer.done();
            while !queries.is_done() || !scratch.ready.is_empty() {
                let timer = time.timer();
                let batch = if queries.is_done() || scratch.ready.len() >= batch_size {
                    let count = scratch.ready.len().min(batch_size);
                    let pairs = &scratch.ready.make_contiguous()[..count];
                    let batch = (queries.tables).gather(pairs, &self.columns, &self.schema)?;
                    scratch.ready.drain(..count);
                    Some(batch)
                } else {
                    queries.step(&mut scratch, batch_size, &self.metrics)?;
                    reservation.try_resize(scratch.memory_size())?;
                    None
                };
                timer.done();
                sink.push(batch).await?;
            }
        }
        Ok(())
    }
}
