//! Reading the indexed side, once for all partitions.

use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, NullArray, RecordBatch};
use datafusion::arrow::compute::concat_batches;
use datafusion::common::runtime::SpawnedTask;
use datafusion::common::utils::memory::RecordBatchMemoryCounter;
use datafusion::common::{DataFusionError, Result};
use datafusion::execution::TaskContext;
use datafusion::execution::memory_pool::{MemoryConsumer, MemoryReservation};
use datafusion::physical_plan::{ExecutionPlan, execute_stream};
use datafusion_spatial_geometry::Prepared;
use datafusion_spatial_geometry::index::ShapeIndex;
use datafusion_spatial_types::Crs;
use futures::future::{BoxFuture, Shared};
use futures::{FutureExt, TryFutureExt, TryStreamExt, stream};

use crate::condition::SpatialCondition;
use crate::gather::Output;
use crate::metrics::BuildMetrics;
use crate::operand::prepare;

/// Fewer rows than this are not worth a task of their own.
const MIN_TASK_ROWS: usize = 16;

/// Resolves to `None` if no row can match, so that the probe side need not be read.
pub(crate) type SharedBuild =
    Shared<BoxFuture<'static, Result<Option<Arc<IndexedSide>>, Arc<DataFusionError>>>>;

/// The rows of the indexed side. A row's number is that of its shape in the index.
pub(crate) struct IndexedSide {
    pub index: ShapeIndex,
    /// A column that the output does not read is a placeholder.
    pub columns: Vec<ArrayRef>,
    pub systems: Vec<Crs>,
    _reservation: MemoryReservation,
}

pub(crate) struct Build {
    pub input: Arc<dyn ExecutionPlan>,
    pub condition: Arc<SpatialCondition>,
    pub output: Arc<Output>,
    pub context: Arc<TaskContext>,
    pub metrics: BuildMetrics,
}

/// Some consecutive rows, prepared.
struct Piece {
    rows: RecordBatch,
    shapes: Vec<Option<Prepared>>,
    systems: Vec<Crs>,
}

impl Build {
    pub fn share(self) -> SharedBuild {
        self.run().map_err(Arc::new).boxed().shared()
    }

    async fn run(self) -> Result<Option<Arc<IndexedSide>>> {
        let reservation =
            MemoryConsumer::new("SpatialJoinIndex").register(self.context.memory_pool());
        let schema = self.input.schema();
        let width = schema.fields().len();
        let kept: Vec<_> = (0..width)
            .filter(|&column| self.output.reads_indexed(column))
            .collect();

        let threads = self.context.session_config().target_partitions().max(1);
        let mut pieces = execute_stream(Arc::clone(&self.input), Arc::clone(&self.context))?
            .map_ok(|batch| stream::iter(slices(&batch, 4 * threads)))
            .try_flatten()
            .map_ok(|rows| self.spawn_preparation(rows))
            .try_buffered(threads);
        let (mut batches, mut shapes, mut systems) = (Vec::new(), Vec::new(), Vec::new());
        let mut row_bytes = RecordBatchMemoryCounter::new();
        while let Some(piece) = pieces.try_next().await? {
            let rows = piece.rows.project(&kept)?;
            let sizes = piece.shapes.iter().flatten().map(Prepared::memory_size);
            reservation.try_grow(row_bytes.count_batch(&rows) + sizes.sum::<usize>())?;
            batches.push(rows);
            shapes.extend(piece.shapes);
            for crs in piece.systems {
                if !systems.contains(&crs) {
                    systems.push(crs);
                }
            }
        }

        let _timer = self.metrics.build_time.timer();
        self.metrics.indexed_rows.add(shapes.len());
        if shapes.iter().all(Option::is_none) {
            return Ok(None);
        }
        let Some(condition) = self.condition.resolve()? else {
            return Ok(None);
        };
        let rows = concat_batches(&Arc::new(schema.project(&kept)?), &batches)?;
        reservation.try_grow(row_bytes.count_batch(&rows))?;
        drop(batches);
        let mut columns = vec![Arc::new(NullArray::new(0)) as ArrayRef; width];
        for (&column, values) in kept.iter().zip(rows.columns()) {
            columns[column] = Arc::clone(values);
        }

        let (grid_reservation, grid_bytes) =
            (reservation.new_empty(), self.metrics.grid_bytes.clone());
        let reserve = move |bytes| {
            grid_reservation
                .try_grow(bytes)
                .map(|()| grid_bytes.add(bytes))
                .is_ok()
        };
        let index = ShapeIndex::new(shapes, condition, Box::new(reserve))
            .map_err(|cause| self.condition.error(cause))?;
        reservation
            .try_resize(RecordBatchMemoryCounter::new().count_batch(&rows) + index.memory_size())?;
        self.metrics.index_bytes.set(reservation.size());
        Ok(Some(Arc::new(IndexedSide {
            index,
            columns,
            systems,
            _reservation: reservation,
        })))
    }

    fn spawn_preparation(&self, rows: RecordBatch) -> BoxFuture<'static, Result<Piece>> {
        let (condition, time) = (Arc::clone(&self.condition), self.metrics.build_time.clone());
        let task = SpawnedTask::spawn(async move {
            let _timer = time.timer();
            let column = condition.left.evaluate(&rows)?;
            let shapes = (0..column.len()).map(|row| prepare(&column, row));
            Ok(Piece {
                rows,
                shapes: shapes
                    .collect::<Result<_, _>>()
                    .map_err(|cause| condition.error(cause))?,
                systems: condition
                    .left
                    .systems(&column)
                    .map_err(|cause| condition.error(cause))?,
            })
        });
        async move {
            task.join_unwind()
                .await
                .map_err(|cause| DataFusionError::ExecutionJoin(Box::new(cause)))?
        }
        .boxed()
    }
}

/// Even one small batch may hold megabytes of WKT, so it is split among threads.
fn slices(batch: &RecordBatch, count: usize) -> Vec<Result<RecordBatch>> {
    let rows = batch.num_rows();
    let step = rows.div_ceil(count).max(MIN_TASK_ROWS);
    let starts = (0..rows).step_by(step);
    starts
        .map(|start| Ok(batch.slice(start, step.min(rows - start))))
        .collect()
}
