//! Keeping a query's conditions from the rows that an index still has, and its table no longer.
//!
//! DataFusion merges the filter that drops those rows with the query's own. A condition that fails
//! on such a row, say for its SRID, would then fail although the row has been deleted.

use std::sync::Arc;

use datafusion::common::Result;
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode};
use datafusion::config::ConfigOptions;
use datafusion::datasource::physical_plan::{FileSource, ParquetSource};
use datafusion::datasource::source::DataSourceExec;
use datafusion::physical_expr::utils::collect_columns;
use datafusion::physical_expr::{PhysicalExprRef, conjunction, split_conjunction};
use datafusion::physical_optimizer::PhysicalOptimizerRule;
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::filter::{FilterExec, FilterExecBuilder};

use super::record::SOURCE_FILE;

type Plan = Arc<dyn ExecutionPlan>;

/// Tests which file a row of an index came from before anything else.
#[derive(Debug)]
pub struct DropReplacedRowsFirst;

impl PhysicalOptimizerRule for DropReplacedRowsFirst {
    fn optimize(&self, plan: Plan, _: &ConfigOptions) -> Result<Plan> {
        plan.transform_up(|node| {
            let changed = match node.downcast_ref() {
                Some(filter) => in_two_steps(filter)?,
                None => node.downcast_ref().and_then(in_order),
            };
            Ok(changed.map_or(Transformed::no(node), Transformed::yes))
        })
        .data()
    }

    fn name(&self) -> &str {
        "spatial_index_replaced_rows"
    }

    fn schema_check(&self) -> bool {
        true
    }
}

/// The test of the source file and the rest, if a predicate has both.
fn split(predicate: &PhysicalExprRef) -> Option<[PhysicalExprRef; 2]> {
    let parts = split_conjunction(predicate).into_iter().cloned();
    let (ours, rest): (Vec<_>, Vec<_>) =
        parts.partition(|part| (collect_columns(part).iter()).any(|own| own.name() == SOURCE_FILE));
    (!ours.is_empty() && !rest.is_empty()).then(|| [ours, rest].map(conjunction))
}

fn in_two_steps(filter: &FilterExec) -> Result<Option<Plan>> {
    let Some([first, rest]) = split(filter.predicate()) else {
        return Ok(None);
    };
    let rows = Arc::new(FilterExec::try_new(first, Arc::clone(filter.input()))?);
    let filter = FilterExecBuilder::from(filter).with_input(rows);
    Ok(Some(Arc::new(filter.with_predicate(rest).build()?)))
}

/// A scan that filters rows itself tests each conjunct on the rows that those before it have left.
fn in_order(exec: &DataSourceExec) -> Option<Plan> {
    let (scan, parquet) = exec.downcast_to_file_source::<ParquetSource>()?;
    let predicate = conjunction(split(&parquet.filter()?)?);
    let mut scan = scan.clone();
    scan.file_source = Arc::new(
        parquet
            .with_predicate(predicate)
            .with_reorder_filters(false),
    );
    Some(Arc::new(exec.clone().with_data_source(Arc::new(scan))))
}
