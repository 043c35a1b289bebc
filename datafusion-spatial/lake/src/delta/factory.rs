//! `STORED AS DELTA`.

use std::sync::Arc;

use async_trait::async_trait;
use datafusion::arrow::array::RecordBatch;
use datafusion::catalog::{Session, TableProvider, TableProviderFactory};
use datafusion::common::{Result, not_impl_err, plan_err};
use datafusion::logical_expr::{CreateExternalTable, LogicalPlan};
use datafusion::physical_plan::empty::EmptyExec;
use datafusion::prelude::SessionContext;
use datafusion_spatial_common::columns::column_named;

use super::create::create;
use super::{Clauses, DeltaTable, IfExists, Log, create_from, folder_url};

/// Opens a table. Given columns, it makes an empty one if the location has none.
#[derive(Debug)]
pub(crate) struct DeltaFactory;

#[async_trait]
impl TableProviderFactory for DeltaFactory {
    async fn create(
        &self,
        state: &dyn Session,
        command: &CreateExternalTable,
    ) -> Result<Arc<dyn TableProvider>> {
        let (location, declared) = (location_of(command)?, command.schema.inner());
        let partitions = &command.table_partition_cols;
        let clauses = Clauses::new(partitions, &command.options)?;
        let log = Log::at(state.runtime_env(), folder_url(location)?)?;
        let mut table = match log.latest(None).await?.filter(|_| !clauses.empties) {
            Some(snapshot) => DeltaTable::new(snapshot),
            None if declared.fields().is_empty() => {
                return plan_err!(
                    "there is no Delta table at {}; to make one, list its columns or add AS SELECT",
                    log.url
                );
            }
            None => {
                let rows = Arc::new(EmptyExec::new(Arc::clone(declared)));
                let if_exists = IfExists::of(!clauses.empties, clauses.empties);
                (create(state, location, declared, &clauses, rows, if_exists).await?).0
            }
        };
        if !declared.fields().is_empty() {
            table.columns.declare(declared)?;
        }
        clauses.check_are_those_of(&table.known(), &table.columns)?;
        let (schema, found) = (table.schema(), &table.columns.partitioned_by);
        for name in partitions {
            let field = schema.field(column_named(&schema, name.trim_matches('"'))?);
            if !found.contains(field.name()) {
                return plan_err!(
                    "the Delta table at {} is not partitioned by {name}",
                    log.url
                );
            }
        }
        Ok(Arc::new(table))
    }
}

/// Writes the rows of a query as a table, and registers it. Gives their count.
pub async fn create_as(
    ctx: &SessionContext,
    command: &CreateExternalTable,
    query: &LogicalPlan,
) -> Result<RecordBatch> {
    let (location, name) = (location_of(command)?, &command.name);
    if !command.schema.fields().is_empty() {
        return plan_err!(
            "a Delta table takes its columns from its query; name and cast them there"
        );
    }
    let clauses = Clauses::new(&command.table_partition_cols, &command.options)?;
    let if_exists = IfExists::of(command.if_not_exists, command.or_replace);
    match (ctx.table_exist(name.clone())?, if_exists) {
        (true, IfExists::Fail) => return plan_err!("table '{name}' already exists"),
        (true, IfExists::Keep) => return report(0),
        _ => {}
    }
    let (table, count) = create_from(&ctx.state(), location, &clauses, query, if_exists).await?;
    ctx.deregister_table(name.clone())?;
    ctx.register_table(name.clone(), Arc::new(table))?;
    report(count)
}

pub(crate) fn report(rows: u64) -> Result<RecordBatch> {
    crate::counts([("count", rows)])
}

/// Also refuses the clauses that would otherwise be ignored.
fn location_of(command: &CreateExternalTable) -> Result<&str> {
    let clauses = [
        ("WITH ORDER", !command.order_exprs.is_empty()),
        ("UNBOUNDED", command.unbounded),
        ("DEFAULT", !command.column_defaults.is_empty()),
        ("a key", !command.constraints.is_empty()),
    ];
    if let Some((clause, _)) = clauses.iter().find(|(_, is_given)| *is_given) {
        return not_impl_err!("a Delta table cannot have {clause}");
    }
    match &command.locations[..] {
        [location] => Ok(location),
        _ => plan_err!("a Delta table has one location"),
    }
}
