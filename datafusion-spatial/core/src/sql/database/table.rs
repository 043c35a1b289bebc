//! The tables that CREATE TABLE makes in a database.

use std::sync::Arc;

use chrono::SubsecRound;
use datafusion::arrow::datatypes::{Fields, Schema};
use datafusion::catalog::TableProvider;
use datafusion::common::{Constraint, DFSchema, Result, internal_err, not_impl_err};
use datafusion::execution::SessionState;
use datafusion::logical_expr::{CreateMemoryTable, DdlStatement, LogicalPlan};
use datafusion::sql::sqlparser::ast::{ColumnDef, ColumnOption, DataType};
use datafusion_spatial_common::sql_text::sql_of_value;
use datafusion_spatial_lake::delta::{self, Clauses, ColumnClauses, DeltaTable};

use crate::mends::max_length;
use crate::sql::rewrite::integer_of_serial;
use crate::sql::tables::views;
use crate::sql::typed_plan::typed_plan;

const DIGITS_OF_MICROSECONDS: u16 = 6;

/// What the log is to keep of the declared columns. Refuses what a Delta table would not hold to.
pub fn clauses_of(table: &CreateMemoryTable, columns: &[ColumnDef]) -> Result<Vec<ColumnClauses>> {
    let name_at = |position: usize| format!("'{}'", table.input.schema().field(position).name());
    if let Some(key) = table.constraints.first() {
        let (kind, positions) = match key {
            Constraint::PrimaryKey(positions) => ("a PRIMARY KEY", positions),
            Constraint::Unique(positions) => ("UNIQUE", positions),
        };
        return not_impl_err!(
            "column {} cannot be {kind} in a database, since nothing keeps a Delta table to it; \
             leave that out, or use CREATE TEMP TABLE",
            Vec::from_iter(positions.iter().map(|&own| name_at(own))).join(" with ")
        );
    }
    let clauses = columns.iter().enumerate().map(|(position, column)| {
        let name = name_at(position);
        if integer_of_serial(&column.data_type).is_some() {
            return not_impl_err!(
                "column {name} cannot be serial in a database, since a Delta table has no counter; \
                 fill it with row_number() or DEFAULT uuid(), or use CREATE TEMP TABLE"
            );
        }
        if matches!(column.data_type, DataType::Timestamp(Some(digits), _)
            if digits > u64::from(DIGITS_OF_MICROSECONDS))
        {
            return not_impl_err!(
                "column {name} cannot be {} in a database, since Delta keeps microseconds",
                column.data_type
            );
        }
        let mut clauses = ColumnClauses {
            max_length: max_length(&column.data_type),
            ..ColumnClauses::default()
        };
        for own in &column.options {
            match &own.option {
                ColumnOption::Default(value) => clauses.default = Some(sql_of_value(value)),
                ColumnOption::Comment(text) => clauses.comment = Some(text.clone()),
                _ => {}
            }
        }
        Ok(clauses)
    });
    clauses.collect()
}

/// Runs the statement's query into a location, in place of any table there.
pub async fn write(
    mut state: SessionState,
    location: &str,
    table: &CreateMemoryTable,
    columns: &[ColumnDef],
    clauses: &Clauses,
) -> Result<()> {
    // The nanoseconds of now() would be refused.
    let now = &mut state.execution_props_mut().query_execution_start_time;
    *now = now.map(|own| own.trunc_subsecs(DIGITS_OF_MICROSECONDS));
    let query = state.optimize(&table.input)?;
    let fields = query.schema().fields().iter().enumerate();
    let fields = fields.map(|(position, field)| {
        let mut options = columns
            .get(position)
            .into_iter()
            .flat_map(|own| &own.options);
        let is_nullable = options.all(|own| own.option != ColumnOption::NotNull);
        field.as_ref().clone().with_nullable(is_nullable)
    });
    let schema = Schema::new(fields.collect::<Fields>());
    DFSchema::try_from(schema.clone())?.check_names()?;
    let rows = (state.query_planner().create_physical_plan(&query, &state)).await?;
    delta::create_managed(&state, location, &schema, clauses, rows).await
}

pub async fn open(state: SessionState, location: &str) -> Result<Arc<dyn TableProvider>> {
    let table = DeltaTable::open(state.runtime_env(), location).await?;
    with_defaults(state, table).await
}

pub async fn with_defaults(
    state: SessionState,
    table: DeltaTable,
) -> Result<Arc<dyn TableProvider>> {
    let (mut names, mut defaults) = (Vec::new(), Vec::new());
    for (field, clauses) in table.schema().fields().iter().zip(table.column_clauses()) {
        if let Some(sql) = clauses.default {
            names.push(field.name().clone());
            defaults.push(sql);
        }
    }
    if names.is_empty() {
        return Ok(Arc::new(table));
    }
    // They are planned as those of a table in memory. INSERT gives each its column's type.
    let columns = defaults.iter().enumerate();
    let columns = columns.map(|(position, sql)| format!("c{position} INT DEFAULT {sql}"));
    let sql = format!("CREATE TABLE t ({})", Vec::from_iter(columns).join(", "));
    let statement = views::statement_of(&state, &sql)?;
    let LogicalPlan::Ddl(DdlStatement::CreateMemoryTable(planned)) =
        typed_plan(state, statement).await?
    else {
        return internal_err!("the defaults were not planned as those of a table");
    };
    let defaults = planned.column_defaults.into_iter().map(|(_, value)| value);
    let defaults = names.into_iter().zip(defaults).collect();
    Ok(Arc::new(table.with_defaults(defaults)))
}
