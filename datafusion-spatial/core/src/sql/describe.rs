//! DESCRIBE, with spatial types under their SQL names.

use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, RecordBatch, StringArray};
use datafusion::arrow::datatypes::{DataType, Field};
use datafusion::common::{Result, ToDFSchema};
use datafusion::logical_expr::{DescribeTable, LogicalPlan};
use datafusion::sql::parser::Statement;
use datafusion::sql::sqlparser::ast;
use datafusion_spatial_types::Declaration;
use datafusion_spatial_types::nested::{children_of, holds_spatial};

/// The query of `DESCRIBE SELECT ..`, which must be typed first, and whether it was one.
pub fn unwrap_query(statement: Statement) -> (Statement, bool) {
    if let Statement::Statement(inner) = &statement
        && let ast::Statement::Explain {
            describe_alias,
            statement: query,
            ..
        } = inner.as_ref()
        && *describe_alias != ast::DescribeAlias::Explain
        && matches!(**query, ast::Statement::Query(_))
    {
        return (Statement::Statement(query.clone()), true);
    }
    (statement, false)
}

pub fn of_query(query: &LogicalPlan) -> Result<LogicalPlan> {
    Ok(LogicalPlan::DescribeTable(DescribeTable {
        schema: Arc::clone(query.schema().inner()),
        output_schema: LogicalPlan::describe_schema().to_dfschema_ref()?,
    }))
}

pub fn rows(table: &DescribeTable) -> Result<RecordBatch> {
    let column = |text: fn(&Field) -> Result<String>| {
        let texts = table
            .schema
            .fields()
            .iter()
            .map(|field| text(field).map(Some));
        Ok(Arc::new(texts.collect::<Result<StringArray>>()?) as ArrayRef) as Result<ArrayRef>
    };
    let columns = vec![
        column(|field| Ok(field.name().clone()))?,
        column(type_name)?,
        column(|field| Ok(if field.is_nullable() { "YES" } else { "NO" }.to_owned()))?,
    ];
    Ok(RecordBatch::try_new(
        Arc::clone(table.output_schema.inner()),
        columns,
    )?)
}

fn type_name(field: &Field) -> Result<String> {
    if let Some(declared) = Declaration::of(field)? {
        return Ok(declared.to_string());
    }
    Ok(match field.data_type() {
        plain if !holds_spatial(field) => plain.to_string(),
        DataType::Struct(members) => {
            let members = members
                .iter()
                .map(|member| Ok(format!("{:?}: {}", member.name(), type_name(member)?)));
            format!(
                "Struct({})",
                members.collect::<Result<Vec<_>>>()?.join(", ")
            )
        }
        list => format!("List({})", type_name(&children_of(list)[0])?),
    })
}
