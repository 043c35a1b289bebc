//! Tables in memory whose declared rules hold, and which a failed statement leaves as they were.
//!
//! DataFusion stores PRIMARY KEY and UNIQUE without a check, and its optimizer then trusts them.

mod changes;
pub(crate) mod rules;

use std::fmt;
use std::sync::Arc;

use async_trait::async_trait;
use datafusion::arrow::datatypes::{Field, Schema, SchemaRef};
use datafusion::catalog::{Session, TableProvider};
use datafusion::common::{Constraints, Result, not_impl_err};
use datafusion::datasource::sink::{DataSink, DataSinkExec};
use datafusion::datasource::{MemTable, source_as_provider};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::logical_expr::dml::InsertOp;
use datafusion::logical_expr::{Expr, TableSource, TableType};
use datafusion::physical_plan::common::collect;
use datafusion::physical_plan::{DisplayAs, DisplayFormatType, ExecutionPlan};

pub(super) use changes::InMemory;
pub(crate) use rules::Rules;

pub(super) fn is_memory_table(source: &Arc<dyn TableSource>) -> bool {
    source_as_provider(source).is_ok_and(|table| is_in_memory(table.as_ref()))
}

/// Whether it was made from a query with an ORDER BY, or a host has declared its order.
pub(super) fn is_sorted_table(source: &Arc<dyn TableSource>) -> bool {
    source_as_provider(source).is_ok_and(|table| {
        parts_of(table.as_ref()).is_some_and(|(rows, _)| !rows.sort_order.lock().is_empty())
    })
}

pub fn is_in_memory(table: &dyn TableProvider) -> bool {
    parts_of(table).is_some()
}

/// None, for a table that is not in memory.
pub fn rules_of(table: &dyn TableProvider) -> Rules {
    parts_of(table).map(|own| own.1).unwrap_or_default()
}

pub(super) fn parts_of(table: &dyn TableProvider) -> Option<(&MemTable, Rules)> {
    if let Some(checked) = table.downcast_ref::<CheckedTable>() {
        return Some((&checked.rows, checked.rules.clone()));
    }
    let rows = table.downcast_ref::<MemTable>()?;
    let keys = rows.constraints().map(|keys| keys.to_vec());
    Some((
        rows,
        Rules {
            keys: keys.unwrap_or_default(),
            max_lengths: Vec::new(),
        },
    ))
}

/// What a sink takes, so that a NULL is refused by [`Rules`], which name the column.
fn with_nulls(schema: &Schema) -> Vec<Field> {
    let fields = schema.fields().iter();
    fields
        .map(|field| field.as_ref().clone().with_nullable(true))
        .collect()
}

/// A table of one partition with keys or with text of a limited length.
#[derive(Debug, Clone)]
pub(super) struct CheckedTable {
    pub rows: Arc<MemTable>,
    pub rules: Rules,
}

#[async_trait]
impl TableProvider for CheckedTable {
    fn schema(&self) -> SchemaRef {
        self.rows.schema()
    }

    fn table_type(&self) -> TableType {
        TableType::Base
    }

    fn constraints(&self) -> Option<&Constraints> {
        self.rows.constraints()
    }

    fn get_column_default(&self, column: &str) -> Option<&Expr> {
        self.rows.get_column_default(column)
    }

    async fn scan(
        &self,
        state: &dyn Session,
        projection: Option<&Vec<usize>>,
        filters: &[Expr],
        limit: Option<usize>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        self.rows.scan(state, projection, filters, limit).await
    }

    async fn insert_into(
        &self,
        _: &dyn Session,
        input: Arc<dyn ExecutionPlan>,
        operation: InsertOp,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        if operation != InsertOp::Append {
            return not_impl_err!("{operation} is not supported on a table in memory");
        }
        let schema = Arc::new(Schema::new(with_nulls(&self.schema())));
        let sink = Append {
            table: self.clone(),
            schema,
        };
        Ok(Arc::new(DataSinkExec::new(input, Arc::new(sink), None)))
    }
}

#[derive(Debug)]
struct Append {
    table: CheckedTable,
    schema: SchemaRef,
}

impl DisplayAs for Append {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "CheckedInsert")
    }
}

#[async_trait]
impl DataSink for Append {
    fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    async fn write_all(
        &self,
        rows: SendableRecordBatchStream,
        _: &Arc<TaskContext>,
    ) -> Result<u64> {
        let CheckedTable { rows: table, rules } = &self.table;
        let added = rules.admit(&table.schema(), &collect(rows).await?)?;
        let count = added.iter().map(|batch| batch.num_rows() as u64).sum();
        let mut stored = table.batches[0].write().await;
        rules.check_keys(&added, &stored)?;
        stored.extend(added);
        Ok(count)
    }
}
