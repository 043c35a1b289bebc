//! DataFusion's CSV, JSON and Arrow writers, for results with spatial columns.

use std::fmt;
use std::sync::Arc;

use arrow_schema::SchemaRef;
use async_trait::async_trait;
use datafusion::common::{Result, internal_err};
use datafusion::datasource::sink::{DataSink, DataSinkExec};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{DisplayAs, DisplayFormatType, ExecutionPlan};
use futures::StreamExt;
use tokio::sync::mpsc;

use super::text::with_wkt;

/// Takes over from the plan of a stock writer. `typed` has the tags that batches may have lost.
pub fn wrap(
    plan: &Arc<dyn ExecutionPlan>,
    typed: SchemaRef,
    is_text: bool,
) -> Result<Arc<dyn ExecutionPlan>> {
    let Some(stock) = plan.downcast_ref::<DataSinkExec>() else {
        return internal_err!("a file writer was planned as {}", plan.name());
    };
    let sink = SpatialSink {
        stock: stock.clone(),
        typed,
        is_text,
    };
    Ok(Arc::new(DataSinkExec::new(
        Arc::clone(stock.input()),
        Arc::new(sink),
        stock.sort_order().clone(),
    )))
}

#[derive(Debug)]
struct SpatialSink {
    /// Kept for its sink, which it does not hand over.
    stock: DataSinkExec,
    typed: SchemaRef,
    is_text: bool,
}

impl DisplayAs for SpatialSink {
    fn fmt_as(&self, format: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        self.stock.sink().fmt_as(format, f)
    }
}

#[async_trait]
impl DataSink for SpatialSink {
    fn schema(&self) -> &SchemaRef {
        &self.typed
    }

    /// A stock writer that met an error would finish its files, and they would look whole. So it
    /// never sees one: it is kept waiting, and dropped.
    async fn write_all(
        &self,
        data: SendableRecordBatchStream,
        context: &Arc<TaskContext>,
    ) -> Result<u64> {
        let (typed, is_text) = (Arc::clone(&self.typed), self.is_text);
        let (report, mut errors) = mpsc::unbounded_channel();
        let batches = data.then(move |batch| {
            let batch = match batch {
                Ok(batch) if is_text => with_wkt(&batch, &typed),
                other => other,
            };
            let batch = batch.map_err(|error| report.send(error)).ok();
            async move {
                match batch {
                    Some(batch) => Ok(batch),
                    None => std::future::pending().await,
                }
            }
        });
        let sink = self.stock.sink();
        let batches = RecordBatchStreamAdapter::new(Arc::clone(sink.schema()), batches);
        tokio::select! {
            Some(error) = errors.recv() => Err(error),
            written = sink.write_all(Box::pin(batches), context) => written,
        }
    }
}
