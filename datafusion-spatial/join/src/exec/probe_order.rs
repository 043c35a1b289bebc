//! Putting nearby probe rows together.
//!
//! An index that outgrows the cache makes each probe wait for memory, unless the probe before it has
//! just read the same nodes and shapes. One batch is too sparse for that, so several are sorted.

use datafusion::arrow::array::{Array, RecordBatch};
use datafusion::arrow::compute::interleave_record_batch;
use datafusion::arrow::datatypes::DataType;
use datafusion::common::Result;
use datafusion::common::utils::memory::RecordBatchMemoryCounter;
use datafusion::execution::memory_pool::{MemoryConsumer, MemoryLimit};
use datafusion::execution::{TaskContext, async_try_stream};
use datafusion::physical_plan::metrics::Time;
use datafusion_spatial_geometry::index::visiting_order;
use datafusion_spatial_geometry::{Wkb, Xy};
use datafusion_spatial_types::GeometryColumn;
use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt};

/// About the most that one partition sorts at a time.
const MAX_ROWS: usize = 1 << 17;
const MAX_BYTES: usize = 16 << 20;

/// All partitions together take at most this fraction of a memory limit.
const SHARE_OF_POOL: usize = 16;

/// A row's source, its place, its cell and its position in the order.
const SORTING_BYTES_PER_ROW: usize = 32;

/// The rows of `input`, a finite stream, sorted a stretch at a time by the shape in column `operand`.
pub(crate) fn nearby_together<'a>(
    input: BoxStream<'a, Result<RecordBatch>>,
    operand: usize,
    context: &TaskContext,
    time: Time,
) -> BoxStream<'a, Result<RecordBatch>> {
    let (config, pool) = (context.session_config(), context.memory_pool());
    let batch_size = config.batch_size().max(1);
    let max_bytes = match pool.memory_limit() {
        MemoryLimit::Finite(bytes) => bytes / SHARE_OF_POOL / config.target_partitions().max(1),
        _ => usize::MAX,
    };
    let reservation = MemoryConsumer::new("SpatialJoinProbes").register(pool);
    let mut input = input.fuse();
    let sorted = async_try_stream(move |mut emitter| async move {
        while !input.is_done() {
            let (mut batches, mut rows) = (Vec::new(), 0);
            let mut counter = RecordBatchMemoryCounter::new();
            while let Some(batch) = input.try_next().await? {
                rows += batch.num_rows();
                let bytes = counter.count_batch(&batch) + batch.num_rows() * SORTING_BYTES_PER_ROW;
                let may_wait = (batch.columns().iter()).all(|own| is_flat(own.data_type()))
                    && rows < MAX_ROWS
                    && reservation.size() + bytes < max_bytes.min(MAX_BYTES)
                    && reservation.try_grow(bytes).is_ok();
                batches.push(batch);
                if !may_wait {
                    break;
                }
            }
            if batches.len() < 2 {
                if let Some(batch) = batches.pop() {
                    emitter.emit(batch).await;
                }
            } else {
                let stretch = Stretch::new(batches, operand, &time)?;
                for positions in stretch.order.chunks(batch_size) {
                    let batch = stretch.take(positions, &time)?;
                    emitter.emit(batch).await;
                }
            }
            reservation.free();
        }
        Ok(())
    });
    sorted.boxed()
}

/// Whether rows are cheap to move. Dictionaries would have to be merged, and might outgrow their keys.
fn is_flat(data_type: &DataType) -> bool {
    match data_type {
        DataType::Struct(fields) => fields.iter().all(|field| is_flat(field.data_type())),
        DataType::Dictionary(..) | DataType::RunEndEncoded(..) => false,
        other => !other.is_nested(),
    }
}

/// Some batches, and the order of their rows.
struct Stretch {
    batches: Vec<RecordBatch>,
    /// The batch and the row in it, for each row.
    sources: Vec<(u32, u32)>,
    order: Vec<u32>,
}

impl Stretch {
    fn new(batches: Vec<RecordBatch>, operand: usize, time: &Time) -> Result<Self> {
        let _timer = time.timer();
        let rows = batches.iter().map(RecordBatch::num_rows).sum();
        let (mut places, mut sources) = (Vec::with_capacity(rows), Vec::with_capacity(rows));
        for (number, batch) in (0..).zip(&batches) {
            sources.extend((0..batch.num_rows() as u32).map(|row| (number, row)));
            match GeometryColumn::try_new(batch.column(operand))? {
                GeometryColumn::Points(points) => {
                    places.extend((0..batch.num_rows()).map(|row| points.get(row)));
                }
                GeometryColumn::Wkb(values) => places.extend(values.iter().map(first_vertex)),
            }
        }
        Ok(Self {
            batches,
            sources,
            order: visiting_order(&places),
        })
    }

    fn take(&self, positions: &[u32], time: &Time) -> Result<RecordBatch> {
        let _timer = time.timer();
        let sources = positions
            .iter()
            .map(|&position| self.sources[position as usize]);
        let sources = Vec::from_iter(sources.map(|(batch, row)| (batch as usize, row as usize)));
        Ok(interleave_record_batch(
            &Vec::from_iter(&self.batches),
            &sources,
        )?)
    }
}

/// Any place will do for a value that has none. One that is malformed is reported when it is probed.
#[inline]
fn first_vertex(value: Option<&[u8]>) -> Xy {
    let first = value.map(Wkb::new).and_then(|wkb| {
        let mut first = wkb.as_plain_point();
        if first.is_none() {
            let visit = wkb.for_each_path(|_, path| first = first.or_else(|| path.xys().next()));
            visit.ok()?;
        }
        first
    });
    first.unwrap_or_default()
}
