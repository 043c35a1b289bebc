//! From a stock statement to a logical plan whose spatial expressions have their types.

use std::sync::Arc;

use datafusion::arrow::datatypes::{DataType, Field, FieldRef};
use datafusion::common::Result;
use datafusion::execution::SessionState;
use datafusion::logical_expr::planner::TypePlanner;
use datafusion::logical_expr::{DdlStatement, LogicalPlan};
use datafusion::sql::parser;
use datafusion::sql::sqlparser::ast;
use datafusion_spatial_functions::typing::{SpatialTypePlanner, assign_columns, type_plan};

use super::{change, describe, rewrite, secrets};

/// The `state` is the one that `tables::find` gave for the statement.
pub(super) async fn typed_plan(
    mut state: SessionState,
    statement: parser::Statement,
) -> Result<LogicalPlan> {
    let (mut statement, describes_query) = describe::unwrap_query(statement);
    let declared = declared_columns(&statement)?;
    let change = change::as_query(&mut state, &mut statement).await?;
    let mut plan = rewrite::plan(state, statement).await?;
    if let Some(change) = change {
        plan = change.finish(plan)?;
    }
    let plan = match plan {
        LogicalPlan::Ddl(DdlStatement::CreateMemoryTable(mut table)) => {
            table.input = Arc::new(assign_columns(
                Arc::unwrap_or_clone(table.input),
                &declared,
            )?);
            type_plan(LogicalPlan::Ddl(DdlStatement::CreateMemoryTable(table)))?
        }
        // DataFusion types these itself, and shows each step.
        plan @ (LogicalPlan::Explain(_) | LogicalPlan::Statement(_)) => plan,
        plan => type_plan(plan)?,
    };
    if describes_query {
        describe::of_query(&plan)
    } else {
        Ok(secrets::hide_in_definition(plan))
    }
}

/// The columns of `CREATE TABLE t (..) AS`, whose spatial types DataFusion's plan has lost.
fn declared_columns(statement: &parser::Statement) -> Result<Vec<FieldRef>> {
    let parser::Statement::Statement(statement) = statement else {
        return Ok(Vec::new());
    };
    let ast::Statement::CreateTable(ast::CreateTable {
        columns,
        query: Some(_),
        ..
    }) = statement.as_ref()
    else {
        return Ok(Vec::new());
    };
    let declared = |column: &ast::ColumnDef| {
        let field = SpatialTypePlanner::default().plan_type_field(&column.data_type)?;
        Ok(Arc::new(
            field
                .map_or_else(
                    || Field::new("", DataType::Null, true),
                    Arc::unwrap_or_clone,
                )
                .with_name(&column.name.value),
        ))
    };
    columns.iter().map(declared).collect()
}
