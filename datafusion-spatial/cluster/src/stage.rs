//! What an executor adds to a stage: the parts that cannot travel.

use std::sync::Arc;

use ballista_core::execution_plans::{ShuffleWriterExec, SortShuffleWriterExec};
use datafusion::arrow::array::{
    Array, ArrayRef, AsArray, GenericByteViewArray, RecordBatch, RecordBatchOptions,
};
use datafusion::arrow::datatypes::{ByteViewType, DataType, SchemaRef};
use datafusion::common::Result;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::config::ConfigOptions;
use datafusion::execution::SendableRecordBatchStream;
use datafusion::physical_optimizer::PhysicalOptimizerRule;
use datafusion::physical_plan::replace_children_if_necessary;
use datafusion_spatial_formats::csv;
use datafusion_spatial_formats::geoparquet::{self, Pruning};
use datafusion_spatial_join::HINT_SEARCH;
use futures::StreamExt;

use crate::Plan;
use crate::connect::Client;
use crate::operator::{Batches, Step, StepExec, only};
use crate::watch::Watch;

/// It changes only the top of a stage, and adds no operator with metrics: the scheduler knows
/// those by their order.
pub fn prepare(plan: Plan, config: &ConfigOptions, scheduler: &Client) -> Result<Plan> {
    let writes_as_given = plan.is::<ShuffleWriterExec>();
    let job = (plan.downcast_ref().map(ShuffleWriterExec::job_id))
        .or_else(|| plan.downcast_ref().map(SortShuffleWriterExec::job_id));
    let Some(job_id) = job.map(ToString::to_string) else {
        return Ok(plan);
    };
    let mut config = config.clone();
    // Within one task, a join or a sort can tell its scan what it needs.
    config.optimizer.enable_join_dynamic_filter_pushdown = true;
    config.optimizer.enable_topk_dynamic_filter_pushdown = true;
    let input = only(plan.children().into_iter().cloned().collect())?;
    let input = Pruning::Scans(HINT_SEARCH)
        .optimize(input, &config)?
        .transform_up(|node| {
            let sink = node
                .downcast_ref()
                .map(geoparquet::remote::unpack)
                .transpose()?;
            let scan = node.downcast_ref().map(csv::remote::unpack).transpose()?;
            Ok((sink.or(scan).flatten()).map_or(Transformed::no(node), Transformed::yes))
        })?;
    let input = match writes_as_given {
        true => StepExec::over(Arc::new(Compact), input.data),
        false => input.data,
    };
    let input = StepExec::over(Watch::start(scheduler.clone(), job_id), input);
    replace_children_if_necessary(plan, vec![input])
}

/// A batch is written with every buffer that it points into, such as all of a join's polygons.
#[derive(Debug)]
struct Compact;

impl Step for Compact {
    fn name(&self) -> &'static str {
        "CompactExec"
    }

    fn details(&self) -> String {
        "views".to_owned()
    }

    fn schema(&self, input: SchemaRef) -> SchemaRef {
        input
    }

    fn run(self: Arc<Self>, input: SendableRecordBatchStream, _: SchemaRef) -> Result<Batches> {
        let batches = input.map(|batch| {
            let (schema, columns, rows) = batch?.into_parts();
            let columns = columns.into_iter().map(|column| match column.data_type() {
                DataType::BinaryView => compacted(column.as_binary_view()).unwrap_or(column),
                DataType::Utf8View => compacted(column.as_string_view()).unwrap_or(column),
                _ => column,
            });
            let options = RecordBatchOptions::new().with_row_count(Some(rows));
            Ok(RecordBatch::try_new_with_options(
                schema,
                columns.collect(),
                &options,
            )?)
        });
        Ok(batches.boxed())
    }
}

/// `None` if copies of the values would take about as much, as when one is repeated.
fn compacted<T: ByteViewType>(values: &GenericByteViewArray<T>) -> Option<ArrayRef> {
    let held: usize = values.data_buffers().iter().map(|own| own.len()).sum();
    (2 * values.total_buffer_bytes_used() < held).then(|| Arc::new(values.gc()) as _)
}
