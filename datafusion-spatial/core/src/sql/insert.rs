//! An INSERT without a column list that gives no values for a GeoParquet table's coverings.

use datafusion::common::DataFusionError;
use datafusion::prelude::SessionContext;
use datafusion::sql::parser::Statement;
use datafusion::sql::planner::object_name_to_table_reference;
use datafusion::sql::sqlparser::ast::{self, Ident, ObjectName, TableObject};
use datafusion_spatial_formats::covering::is_covering;
use datafusion_spatial_formats::table::FileTable;

/// The statement with a list of the other columns, if `error` is about the number of values.
pub async fn without_coverings(
    ctx: &SessionContext,
    mut statement: Statement,
    error: &DataFusionError,
) -> Option<Statement> {
    let message = error.strip_backtrace();
    if !message.contains("Column count") && !message.contains("Inconsistent data length") {
        return None;
    }
    let Statement::Statement(inner) = &mut statement else {
        return None;
    };
    let ast::Statement::Insert(ast::Insert {
        table: TableObject::TableName(name),
        columns,
        ..
    }) = inner.as_mut()
    else {
        return None;
    };
    let config = ctx.copied_config();
    let folds_case = config.options().sql_parser.enable_ident_normalization;
    let name = object_name_to_table_reference(name.clone(), folds_case).ok()?;
    let table = ctx.table_provider(name).await.ok()?;
    if !columns.is_empty() || !table.is::<FileTable>() {
        return None;
    }
    let schema = table.schema();
    let given = schema.fields().iter().filter(|field| !is_covering(field));
    columns.extend(given.map(|field| ObjectName::from(vec![Ident::with_quote('"', field.name())])));
    (columns.len() < schema.fields().len()).then_some(statement)
}
