//! Sorting rows along a Hilbert curve that is fitted to them.
//!
//! The rows are stored and sampled first, since the curve must be known before any row has a key.
//! DataFusion's sort does the rest. Both steps spill.

mod columns;
mod compact;

use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};

use arrow_schema::{DataType, Field, FieldRef, Schema, SchemaRef, SortOptions};
use datafusion::arrow::array::{Array, BinaryViewArray, RecordBatch, UInt64Array};
use datafusion::common::{Result, exec_datafusion_err, internal_datafusion_err};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::expressions::Column;
use datafusion::physical_expr::{LexOrdering, PhysicalSortExpr};
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::sorts::sort::SortExec;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::streaming::{PartitionStream, StreamingTableExec};
use datafusion_spatial_common::spill::{Batches, SpillSpace, memory_limit};
use datafusion_spatial_geometry::cells::hilbert::FittedCurve;
use datafusion_spatial_geometry::{Wkb, Xy};
use datafusion_spatial_types::to_wkb_array;
use futures::{StreamExt, TryStreamExt, stream};

pub use columns::sort_by_columns;

const SAMPLE_ROWS: usize = 1 << 14;

/// A merge holds several batches of each run, so the pool must have room for many.
const BATCHES_IN_POOL: usize = 128;

/// An order that keeps near rows together. Rows that are NULL or empty come last.
#[derive(Debug, Clone)]
pub struct CurveSort {
    /// The position of the geometry column.
    pub column: usize,
    /// Its field, with the tag that batches may lose.
    pub field: FieldRef,
    /// Columns to sort by first, such as those of a partitioned table.
    pub within: Vec<usize>,
}

impl CurveSort {
    /// Reads all of `input`, and gives its rows in order.
    pub async fn sort(
        &self,
        mut input: SendableRecordBatchStream,
        context: &Arc<TaskContext>,
    ) -> Result<SendableRecordBatchStream> {
        let schema = input.schema();
        let limit = memory_limit(context);
        let (mut spool, mut sample) = (
            SpillSpace::memory_then_disk(context, "writing GeoParquet").buffer(),
            Sample::new(),
        );
        let mut batch_rows = context.session_config().batch_size();
        while let Some(batch) = input.try_next().await? {
            let values = self.values(&batch)?;
            sample.add(values.len(), |row| self.centre(&values, row))?;
            match limit {
                Some(limit) if batch.num_rows() > 0 => {
                    let fitting = compact::rows_within(&batch, limit / BATCHES_IN_POOL)?;
                    batch_rows = batch_rows.min(fitting);
                    for piece in compact::pieces(&batch, fitting) {
                        spool.push(piece?)?;
                    }
                }
                _ => spool.push(batch)?,
            }
        }
        drop(input);

        let curve = FittedCurve::new(&sample.centres);
        let key = schema.fields().len();
        let sorted = (self.with_keys(spool.finish()?.into_batches()?, &schema, curve))
            .sorted(&[&self.within[..], &[key]].concat(), context, batch_rows)?
            .map_ok(move |mut batch| {
                batch.remove_column(key);
                batch
            });
        Ok(Box::pin(RecordBatchStreamAdapter::new(schema, sorted)))
    }

    fn with_keys(&self, batches: Batches, schema: &Schema, curve: FittedCurve) -> Keyed {
        let key = Arc::new(Field::new("hilbert_key", DataType::UInt64, true));
        let schema = Arc::new(Schema::new([&schema.fields()[..], &[key]].concat()));
        let (curve_sort, keyed) = (self.clone(), Arc::clone(&schema));
        let batches = batches.map(move |batch| {
            let batch = batch?;
            let values = curve_sort.values(&batch)?;
            let keys = (0..values.len())
                .map(|row| Ok(curve_sort.centre(&values, row)?.map(|at| curve.key(at))))
                .collect::<Result<UInt64Array>>()?;
            let columns = [batch.columns(), &[Arc::new(keys)]].concat();
            Ok(RecordBatch::try_new(Arc::clone(&keyed), columns)?)
        });
        Keyed {
            schema,
            batches: Mutex::new(Some(batches.boxed())),
        }
    }

    fn values(&self, batch: &RecordBatch) -> Result<BinaryViewArray> {
        to_wkb_array(batch.column(self.column), &self.field)
    }

    fn centre(&self, values: &BinaryViewArray, row: usize) -> Result<Option<Xy>> {
        if values.is_null(row) {
            return Ok(None);
        }
        let bounds = Wkb::new(values.value(row)).bounds().map_err(|cause| {
            exec_datafusion_err!("cannot cluster by '{}': {cause}", self.field.name())
        })?;
        Ok((!bounds.is_empty()).then(|| bounds.center()))
    }
}

fn sort_context(context: &TaskContext, batch_rows: usize) -> Arc<TaskContext> {
    let mut config = context.session_config().clone().with_batch_size(batch_rows);
    if let Some(limit) = memory_limit(context) {
        let for_merging = &mut config.options_mut().execution.sort_spill_reservation_bytes;
        *for_merging = (limit / 8).min(*for_merging);
    }
    let sorting = TaskContext::default().with_session_config(config);
    Arc::new(sorting.with_runtime(context.runtime_env()))
}

/// A uniform sample of the rows so far. The seed is fixed, so that equal input is sorted alike.
struct Sample {
    centres: Vec<Xy>,
    rows: u64,
    rng: fastrand::Rng,
}

impl Sample {
    fn new() -> Self {
        Self {
            centres: Vec::new(),
            rows: 0,
            rng: fastrand::Rng::with_seed(0),
        }
    }

    fn add(&mut self, rows: usize, centre: impl Fn(usize) -> Result<Option<Xy>>) -> Result<()> {
        for row in 0..rows {
            self.rows += 1;
            if self.centres.len() < SAMPLE_ROWS {
                self.centres.extend(centre(row)?);
            } else if let Some(slot) = self.centres.get_mut(self.rng.u64(..self.rows) as usize) {
                *slot = centre(row)?.unwrap_or(*slot);
            }
        }
        Ok(())
    }
}

/// The sort's input, which can be read once.
struct Keyed {
    schema: SchemaRef,
    batches: Mutex<Option<Batches>>,
}

impl Keyed {
    fn sorted(
        self,
        columns: &[usize],
        context: &TaskContext,
        batch_rows: usize,
    ) -> Result<SendableRecordBatchStream> {
        let schema = Arc::clone(&self.schema);
        let order = columns.iter().map(|&index| {
            let column = Column::new(schema.field(index).name(), index);
            PhysicalSortExpr::new(Arc::new(column), SortOptions::new(false, false))
        });
        let order = LexOrdering::new(order).ok_or_else(|| internal_datafusion_err!("no key"))?;
        let rows = vec![Arc::new(self) as _];
        let source = StreamingTableExec::try_new(schema, rows, None, [], false, None)?;
        SortExec::new(order, Arc::new(source)).execute(0, sort_context(context, batch_rows))
    }
}

impl fmt::Debug for Keyed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Keyed")
    }
}

impl PartitionStream for Keyed {
    fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    fn execute(&self, _: Arc<TaskContext>) -> SendableRecordBatchStream {
        let mut batches = self.batches.lock().unwrap_or_else(PoisonError::into_inner);
        let batches = batches.take().unwrap_or_else(|| {
            stream::iter([Err(internal_datafusion_err!("the rows were read twice"))]).boxed()
        });
        let schema = Arc::clone(&self.schema);
        Box::pin(RecordBatchStreamAdapter::new(schema, batches))
    }
}
