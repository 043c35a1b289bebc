//! `INSERT INTO t VALUES ..` with no values for the coverings of a GeoParquet table.
//!
//! The writer computes those, so the statement gets a list of the other columns.

use datafusion::execution::SessionState;
use datafusion::sql::parser::Statement;
use datafusion::sql::planner::object_name_to_table_reference;
use datafusion::sql::sqlparser::ast::{self, Ident, ObjectName, Query, SetExpr, TableObject};
use datafusion_spatial_formats::covering::is_covering;
use datafusion_spatial_formats::table::FileTable;

/// What is wrong with the statement is left for its planning to report.
pub async fn name_other_columns(state: &SessionState, statement: &mut Statement) {
    if let Statement::Statement(statement) = statement
        && let ast::Statement::Insert(insert) = statement.as_mut()
        && insert.columns.is_empty()
        && let Some(columns) = other_columns(state, insert).await
    {
        insert.columns = columns;
    }
}

async fn other_columns(state: &SessionState, insert: &ast::Insert) -> Option<Vec<ObjectName>> {
    let TableObject::TableName(name) = &insert.table else {
        return None;
    };
    let folds_case = state.config_options().sql_parser.enable_ident_normalization;
    let name = object_name_to_table_reference(name.clone(), folds_case).ok()?;
    let tables = state.schema_for_ref(name.clone()).ok()?;
    let table = tables.table(name.table()).await.ok()??;
    let schema = table.schema();
    let fields = schema.fields();
    if !table.is::<FileTable>()
        || !fields.iter().any(|field| is_covering(field))
        || width(state, insert.source.as_deref()?).await? == fields.len()
    {
        return None;
    }
    let others = fields.iter().filter(|field| !is_covering(field));
    let quoted = |name: &String| ObjectName::from(vec![Ident::with_quote('"', name)]);
    Some(others.map(|field| quoted(field.name())).collect())
}

/// The number of a query's columns.
async fn width(state: &SessionState, query: &Query) -> Option<usize> {
    let mut first = query.body.as_ref();
    while let SetExpr::SetOperation { left, .. } = first {
        first = left;
    }
    if let SetExpr::Values(values) = first {
        return Some(values.rows.first()?.content.len());
    }
    let query = ast::Statement::Query(Box::new(query.clone()));
    let plan = state.statement_to_plan(Statement::Statement(Box::new(query)));
    Some(plan.await.ok()?.schema().fields().len())
}
