//! Counting the rows of a spatial window function against the memory pool.
//!
//! DataFusion's window holds all its input and reserves none of it. Such a function then needs several
//! times as much, and cannot spill. So the rows are counted on their way in, and too many are refused.

use std::sync::Arc;

use datafusion::arrow::array::{AsArray, RecordBatch};
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode};
use datafusion::common::utils::memory::RecordBatchMemoryCounter;
use datafusion::common::{Result, resources_datafusion_err};
use datafusion::config::ConfigOptions;
use datafusion::execution::memory_pool::MemoryConsumer;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::utils::collect_columns;
use datafusion::physical_expr::window::{StandardWindowExpr, WindowExpr};
use datafusion::physical_optimizer::PhysicalOptimizerRule;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::windows::{WindowAggExec, WindowUDFExpr};
use datafusion::physical_plan::{ExecutionPlan, replace_children_if_necessary};
use datafusion_spatial_common::explain_note::{NoteExec, Watcher};
use futures::StreamExt;

use super::SpatialUdwf;
use crate::memory::pool_message;

/// What a function takes for each row, besides what it takes for each byte of its shapes.
const WORKING_BYTES_A_ROW: usize = 200;

/// The physical rule that puts the count under each window that has a spatial function.
#[derive(Debug)]
pub struct ReserveClusteredRows;

impl PhysicalOptimizerRule for ReserveClusteredRows {
    fn optimize(
        &self,
        plan: Arc<dyn ExecutionPlan>,
        _: &ConfigOptions,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        plan.transform_up(|node| {
            let Some(window) = node.downcast_ref::<WindowAggExec>() else {
                return Ok(Transformed::no(node));
            };
            let Some(held) = window
                .window_expr()
                .iter()
                .find_map(|own| HeldRows::of(own.as_ref()))
            else {
                return Ok(Transformed::no(node));
            };
            let facts = vec![("for", held.name.to_owned())];
            let input = NoteExec::new("ReserveRowsExec", facts, Arc::clone(window.input()));
            let input = Arc::new(input.with_watcher(Arc::new(held)));
            replace_children_if_necessary(node, vec![input]).map(Transformed::yes)
        })
        .data()
    }

    fn name(&self) -> &str {
        "spatial_reserve_clustered_rows"
    }

    fn schema_check(&self) -> bool {
        true
    }
}

#[derive(Debug)]
struct HeldRows {
    name: &'static str,
    working_bytes_a_byte: usize,
    /// The columns that the shapes are made of. `None` with PARTITION BY, since the work is then on
    /// one partition at a time.
    operand: Option<Vec<usize>>,
}

impl HeldRows {
    fn of(window: &dyn WindowExpr) -> Option<Self> {
        let standard = window.as_any().downcast_ref::<StandardWindowExpr>()?;
        let call = (standard.get_standard_func_expr().as_any()).downcast_ref::<WindowUDFExpr>()?;
        let function = SpatialUdwf::of(call.fun())?.function;
        let columns = collect_columns(window.expressions().first()?);
        let operand = columns.iter().map(|column| column.index()).collect();
        Some(Self {
            name: function.name,
            working_bytes_a_byte: function.working_bytes,
            operand: window.partition_by().is_empty().then_some(operand),
        })
    }

    fn working_bytes(&self, batch: &RecordBatch) -> usize {
        self.operand.as_ref().map_or(0, |columns| {
            let shapes = columns
                .iter()
                .filter_map(|&own| batch.column(own).as_binary_view_opt());
            let bytes: usize = shapes.map(|own| own.total_buffer_bytes_used()).sum();
            WORKING_BYTES_A_ROW * batch.num_rows() + self.working_bytes_a_byte * bytes
        })
    }
}

impl Watcher for HeldRows {
    fn watch(
        self: Arc<Self>,
        input: SendableRecordBatchStream,
        context: &TaskContext,
    ) -> SendableRecordBatchStream {
        let reservation = MemoryConsumer::new(self.name).register(context.memory_pool());
        let (schema, mut counter) = (input.schema(), RecordBatchMemoryCounter::new());
        let counted = input.map(move |batch| {
            let batch = batch?;
            let bytes = counter.count_batch(&batch) + self.working_bytes(&batch);
            reservation.try_grow(bytes).map_err(|cause| {
                resources_datafusion_err!(
                    "{} holds all its rows in memory, and they take more than {} MB; raise the \
                     memory limit, or give it fewer rows at a time. {}",
                    self.name,
                    reservation.size() >> 20,
                    pool_message(cause)
                )
            })?;
            Ok(batch)
        });
        Box::pin(RecordBatchStreamAdapter::new(schema, counted))
    }
}
