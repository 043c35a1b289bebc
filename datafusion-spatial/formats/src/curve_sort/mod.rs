//! Sorting rows along a Hilbert curve that is fitted to them.
//!
//! The rows are read and sampled first, since the curve must be known before any row has a key.
//! If they fit in memory, they are sorted there. Otherwise they are set aside, and
//! then go through DataFusion's sort.

mod places;

use std::sync::Arc;

use arrow_schema::{DataType, Field, Schema};
use datafusion::arrow::array::{RecordBatch, UInt64Array};
use datafusion::common::Result;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion_spatial_common::compact;
use datafusion_spatial_common::key_sort::{Held, hold};
use datafusion_spatial_common::sort::{BATCHES_IN_POOL, sort_pieces};
use datafusion_spatial_common::spill::{Batches, SpillSpace, memory_limit};
use futures::{StreamExt, TryStreamExt};

pub use places::Places;

use places::Sample;

/// An order that keeps near rows together. Rows that are NULL or empty come last.
#[derive(Debug, Clone)]
pub struct CurveSort {
    pub places: Places,
    /// Columns to sort by first, such as those of a partitioned table.
    pub within: Vec<usize>,
}

impl CurveSort {
    /// Reads all of `input`, and gives its rows in order.
    pub async fn sort(
        &self,
        input: SendableRecordBatchStream,
        context: &Arc<TaskContext>,
    ) -> Result<SendableRecordBatchStream> {
        let schema = input.schema();
        let sorted = self.sorted(input, context).await?;
        Ok(Box::pin(RecordBatchStreamAdapter::new(schema, sorted)))
    }

    async fn sorted(
        &self,
        input: SendableRecordBatchStream,
        context: &Arc<TaskContext>,
    ) -> Result<Batches> {
        let schema = input.schema();
        let held = match self.within.is_empty() {
            true => hold(input.boxed(), "SpatialSort", context).await?,
            false => Held::TooMany(input.boxed()),
        };
        match held {
            Held::All(rows) => {
                let (places, mut sample) = (self.places.clone(), Sample::new());
                (rows.batches.iter()).try_for_each(|batch| sample.add(&places, batch))?;
                let curve = sample.curve();
                (rows.sort(move |batch| places.keys(batch, &curve), context)).await
            }
            Held::TooMany(rows) => self.sorted_by_spilling(rows, &schema, context).await,
        }
    }

    async fn sorted_by_spilling(
        &self,
        mut input: Batches,
        schema: &Schema,
        context: &Arc<TaskContext>,
    ) -> Result<Batches> {
        let mut buffer = SpillSpace::memory_then_disk(context, "SpatialSort").buffer();
        let (mut sample, mut batch_rows) = (Sample::new(), context.session_config().batch_size());
        while let Some(batch) = input.try_next().await? {
            sample.add(&self.places, &batch)?;
            match memory_limit(context) {
                Some(limit) if batch.num_rows() > 0 => {
                    let fitting = compact::rows_within(&batch, limit / BATCHES_IN_POOL)?;
                    batch_rows = batch_rows.min(fitting);
                    compact::pieces(&batch, fitting).try_for_each(|piece| buffer.push(piece?))?;
                }
                _ => buffer.push(batch)?,
            }
        }
        drop(input);

        let (places, curve, key) = (self.places.clone(), sample.curve(), schema.fields().len());
        let field = Arc::new(Field::new("hilbert_key", DataType::UInt64, false));
        let schema = Arc::new(Schema::new([&schema.fields()[..], &[field]].concat()));
        let with_key = Arc::clone(&schema);
        let batches = buffer.finish()?.into_batches()?.map(move |batch| {
            let batch = batch?;
            let keys = UInt64Array::from(places.keys(&batch, &curve)?);
            let columns = [batch.columns(), &[Arc::new(keys)]].concat();
            Ok(RecordBatch::try_new(Arc::clone(&with_key), columns)?)
        });
        let order = [&self.within[..], &[key]].concat();
        let sorted = sort_pieces(schema, batches.boxed(), &order, 1, context, batch_rows)?;
        let without_key = move |mut batch: RecordBatch| {
            batch.remove_column(key);
            batch
        };
        Ok(sorted.map_ok(without_key).boxed())
    }
}
