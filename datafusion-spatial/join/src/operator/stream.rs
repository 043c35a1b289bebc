//! One output partition of the join.

use std::sync::Arc;

use datafusion::common::{DataFusionError, Result};
use datafusion::execution::{SendableRecordBatchStream, async_try_stream};
use datafusion::physical_plan::ExecutionPlanProperties;
use datafusion::physical_plan::metrics::RecordOutput;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion_spatial_common::panics::catch_in_stream;
use futures::TryStreamExt;

use super::strategy::{SharedBuild, Strategy};
use crate::exec::sink::Sink;
use crate::exec::worker::Worker;
use crate::plan::condition::INDEXED;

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
}
