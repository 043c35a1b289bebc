//! One partition of a nearest-neighbour join.

use std::sync::Arc;

use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::datatypes::{Field, Schema, SchemaRef};
use datafusion::common::{DataFusionError, Result};
use datafusion::execution::memory_pool::MemoryConsumer;
use datafusion::execution::{SendableRecordBatchStream, TaskContext, async_try_stream};
use datafusion::physical_plan::metrics::RecordOutput;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{ExecutionPlan, ExecutionPlanProperties};
use datafusion_spatial_common::panics::catch_in_stream;
use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt};

use super::NearestSearch;
use super::build::SharedNeighbours;
use super::pairs::Source;
use super::probe::{Queries, Scratch};
use crate::exec::metrics::ProbeMetrics;
use crate::exec::probe_order::nearby_together;
use crate::exec::sink::Sink;

/// Among more neighbours than this, sorting the queries pays.
const MAX_ROWS_IN_CACHE: usize = 2048;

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

    /// The rows of this partition, each with the shape to search from in a last column.
    fn read_queries(&self, neighbours: usize) -> Result<BoxStream<'_, Result<RecordBatch>>> {
        let (time, schema) = (
            self.metrics.baseline.elapsed_compute(),
            self.queries.schema(),
        );
        let operand = schema.fields().len();
        let shapes = Field::new("", self.search.query.expr.data_type(&schema)?, true);
        let fields = schema
            .fields()
            .iter()
            .map(|field| Field::clone(field).with_nullable(true));
        let schema = Arc::new(Schema::new(Vec::from_iter(fields.chain([shapes]))));
        let input = (self.queries).execute(self.number, Arc::clone(&self.context))?;
        let input = input.map(move |rows| {
            let (rows, _timer) = (rows?, time.timer());
            let columns = [rows.columns(), &[self.search.query.evaluate(&rows)?]].concat();
            Ok(RecordBatch::try_new(Arc::clone(&schema), columns)?)
        });
        if neighbours <= MAX_ROWS_IN_CACHE || self.queries.boundedness().is_unbounded() {
            return Ok(input.boxed());
        }
        Ok(nearby_together(
            input.boxed(),
            operand,
            &self.context,
            time.clone(),
        ))
    }

    async fn run(&self, neighbours: SharedNeighbours, sink: &mut Sink) -> Result<()> {
        let ranks = self.search.ranks()?;
        let neighbours = neighbours.await.map_err(DataFusionError::Shared)?;
        let reservation = MemoryConsumer::new(format!("SpatialJoinNearest[{}]", self.number))
            .register(self.context.memory_pool());
        let (batch_size, time) = (self.batch_size(), self.metrics.baseline.elapsed_compute());
        let mut scratch = Scratch::default();
        let mut input = self.read_queries(neighbours.rows.num_rows())?;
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
