//! The SQL by which a database remembers an external table.

use std::sync::Arc;

use datafusion::catalog::TableProvider;
use datafusion::common::{Result, internal_err};
use datafusion::config::Dialect;
use datafusion::execution::SessionState;
use datafusion::logical_expr::{DdlStatement, LogicalPlan};
use datafusion::sql::parser::{CreateExternalTable, Statement};
use datafusion::sql::sqlparser::ast::{ColumnDef, Ident, Value};
use datafusion_spatial_common::sql_text::quoted;
use datafusion_spatial_lake::database::StoredSql;
use datafusion_spatial_lake::delta::{self, DeltaTable};
use datafusion_spatial_lake::locate;

use super::catalog::scratch;
use super::{Connect, Name};
use crate::sql::secrets::is_secret_name;
use crate::sql::tables::views;
use crate::sql::typed_plan::typed_plan;

/// A statement that opens the `table` which `given` has made, changes nothing and holds no secret.
///
/// DataFusion's own text of a statement leaves out its columns, partitions and options.
pub fn sql_of(given: &CreateExternalTable, table: &dyn TableProvider) -> String {
    let mut given = given.clone();
    given.options.retain(|(name, _)| !is_secret_name(name));
    // Its log has all else, which ALTER TABLE may change.
    if let Some(table) = table.downcast_ref::<DeltaTable>() {
        let typed = table.columns_typed_by_list();
        let is_typed =
            |own: &ColumnDef| (typed.iter()).any(|name| name.eq_ignore_ascii_case(&own.name.value));
        given.columns.retain(is_typed);
        given
            .options
            .retain(|(name, _)| delta::options::is_of_store(name));
        given.table_partition_cols.clear();
    }
    let clause = |words: &str, items: Vec<String>| match items[..] {
        [] => String::new(),
        _ => format!("{words} ({})", items.join(", ")),
    };
    let option = |(name, value): &(String, Value)| {
        let text = value.clone().into_string();
        let text = text.unwrap_or_else(|| value.to_string());
        format!("{} {}", quoted(name), quoted(&text))
    };
    let partitions =
        (given.table_partition_cols.iter()).map(|own| Ident::with_quote('"', own).to_string());
    let orders = (given.order_exprs.iter()).map(|keys| {
        clause(
            " WITH ORDER",
            keys.iter().map(ToString::to_string).collect(),
        )
    });
    format!(
        "CREATE {}EXTERNAL TABLE {}{} STORED AS {}{}{}{}{}",
        if given.unbounded { "UNBOUNDED " } else { "" },
        given.name,
        clause("", given.columns.iter().map(ToString::to_string).collect()),
        given.file_type,
        match &given.locations[..] {
            [only] => format!(" LOCATION {}", quoted(only)),
            several => clause(" LOCATION", several.iter().map(|own| quoted(own)).collect()),
        },
        clause(" PARTITIONED BY", partitions.collect()),
        String::from_iter(orders),
        clause(" OPTIONS", given.options.iter().map(option).collect()),
    )
}

pub async fn open(
    mut state: SessionState,
    name: &Name,
    stored: &StoredSql,
    connect: Connect,
) -> Result<Arc<dyn TableProvider>> {
    stored.origin.enter(&mut state)?;
    // That of `sql_of`.
    state.config_mut().options_mut().sql_parser.dialect = Dialect::Generic;
    let mut statement = views::statement_named(&state, &stored.sql, name)?;
    if let Statement::CreateExternalTable(table) = &mut statement {
        for location in &mut table.locations {
            *location = locate(&state, location);
        }
    }
    let scratch = scratch(state, name)?;
    let mut plan = typed_plan(scratch.state(), statement).await?;
    let LogicalPlan::Ddl(DdlStatement::CreateExternalTable(table)) = &mut plan else {
        return internal_err!("the definition of '{name}' makes no external table");
    };
    table.name = name.clone().into();
    connect(&scratch, table).await?;
    // Given columns, the statement would make an empty table in place of a missing one.
    if table.file_type == delta::FORMAT {
        let opened = DeltaTable::open(&scratch.runtime_env(), &table.locations[0]).await?;
        if table.schema.fields().is_empty() {
            return super::table::with_defaults(scratch.state(), opened).await;
        }
    }
    scratch.execute_logical_plan(plan).await?;
    scratch.table_provider(name.clone()).await
}
