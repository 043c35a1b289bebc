//! DELETE and UPDATE through DataFusion's own `sql`: apache/datafusion#24654.
//!
//! DataFusion hands a table only the filters that it finds in the optimized plan, and changes the
//! table batch by batch while it plans. Here the statement becomes a query for its
//! [changes](datafusion_spatial_common::change), which the table then makes in one step.

use std::sync::Arc;

use datafusion::catalog::TableProvider;
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode};
use datafusion::common::{Result, not_impl_err};
use datafusion::config::ConfigOptions;
use datafusion::datasource::{provider_as_source, source_as_provider};
use datafusion::logical_expr::{LogicalPlan, LogicalPlanBuilder, WriteOp, lit};
use datafusion::optimizer::{AnalyzerRule, OptimizerConfig, OptimizerRule};
use datafusion_spatial_common::change::{Addressed, Change, Changeable, Clause, Operation};

use super::memory::{InMemory, is_in_memory};
use crate::mends::order::columns;

/// Why a statement without a join would change a row twice.
pub const REPEATED_BY_SUBQUERY: &str = "a subquery gave more than one value for a row";

/// `None` unless the table is in memory, or a Delta table.
pub fn changeable(table: &Arc<dyn TableProvider>) -> Option<Arc<dyn Changeable>> {
    #[cfg(feature = "lake")]
    if let Some(delta) = datafusion_spatial_lake::delta::changeable(table) {
        return Some(delta);
    }
    is_in_memory(table.as_ref()).then(|| Arc::new(InMemory(Arc::clone(table))) as _)
}

/// The first rule of the analyzer and, for PREPARE, of the optimizer.
#[derive(Debug)]
pub struct ChangeMatchingRows;

impl AnalyzerRule for ChangeMatchingRows {
    fn name(&self) -> &str {
        "change_matching_rows"
    }

    fn analyze(&self, plan: LogicalPlan, _: &ConfigOptions) -> Result<LogicalPlan> {
        as_query(plan).data()
    }
}

impl OptimizerRule for ChangeMatchingRows {
    fn name(&self) -> &str {
        AnalyzerRule::name(self)
    }

    fn rewrite(
        &self,
        plan: LogicalPlan,
        _: &dyn OptimizerConfig,
    ) -> Result<Transformed<LogicalPlan>> {
        as_query(plan)
    }
}

fn as_query(plan: LogicalPlan) -> Result<Transformed<LogicalPlan>> {
    let dml = match plan {
        LogicalPlan::Analyze(_) | LogicalPlan::Explain(_) => return plan.map_children(as_query),
        LogicalPlan::Dml(dml) if matches!(dml.op, WriteOp::Delete | WriteOp::Update) => dml,
        other => return Ok(Transformed::no(other)),
    };
    let table = source_as_provider(&dml.target).ok();
    let Some((changeable, table)) = table.and_then(|own| Some((changeable(&own)?, own))) else {
        return Ok(Transformed::no(LogicalPlan::Dml(dml)));
    };
    let (values, rows) = match (&dml.op, Arc::unwrap_or_clone(dml.input)) {
        (WriteOp::Update, LogicalPlan::Projection(values)) => {
            (values.expr, Arc::unwrap_or_clone(values.input))
        }
        (WriteOp::Update, rows) => (columns(rows.schema()), rows),
        (_, rows) => (Vec::new(), rows),
    };
    let (operation, clause) = match dml.op {
        WriteOp::Update => (
            Operation::Update,
            Clause::Update((0..values.len()).collect()),
        ),
        _ => (Operation::Delete, Clause::Delete),
    };
    let change = Change {
        operation,
        clauses: vec![clause],
        condition: None,
        deletes_all: false,
        if_repeated: Some(REPEATED_BY_SUBQUERY),
    };
    let addressed = Addressed::new(changeable, change);
    let rows = with_addresses(rows, &table, &addressed)?;
    let address = columns(rows.schema()).pop();
    let exprs = address.into_iter().chain([lit(0_i16)]).chain(values);
    (addressed.statement(dml.table_name, rows, exprs.collect())).map(Transformed::yes)
}

fn with_addresses(
    rows: LogicalPlan,
    table: &Arc<dyn TableProvider>,
    addressed: &Arc<Addressed>,
) -> Result<LogicalPlan> {
    match rows {
        LogicalPlan::TableScan(scan)
            if scan.filters.is_empty()
                && scan.fetch.is_none()
                && Arc::ptr_eq(&source_as_provider(&scan.source)?, table) =>
        {
            let source = provider_as_source(Arc::clone(addressed) as _);
            LogicalPlanBuilder::scan(scan.table_name, source, None)?.build()
        }
        LogicalPlan::Filter(_) | LogicalPlan::SubqueryAlias(_) | LogicalPlan::Limit(_) => {
            let rows = rows.map_children(|input| {
                with_addresses(input, table, addressed).map(Transformed::yes)
            });
            rows.data()?.recompute_schema()
        }
        _ => not_impl_err!(
            "here DELETE and UPDATE take one table, with no join; use a subquery, or spatial_sql"
        ),
    }
}
