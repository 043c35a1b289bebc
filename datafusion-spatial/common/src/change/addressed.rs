//! The two tables that stand in for the target of a statement: one is read, and one takes the changes.

use std::collections::HashMap;
use std::sync::Arc;

use async_trait::async_trait;
use datafusion::arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use datafusion::catalog::{Session, TableProvider};
use datafusion::common::{Result, TableReference};
use datafusion::datasource::provider_as_source;
use datafusion::datasource::sink::DataSinkExec;
use datafusion::logical_expr::dml::InsertOp;
use datafusion::logical_expr::{
    DmlStatement, Expr, ExprSchemable, LogicalPlan, Projection, TableProviderFilterPushDown,
    TableType, WriteOp,
};
use datafusion::physical_plan::ExecutionPlan;
use futures::lock::Mutex;

use super::{ADDRESS, Change, ChangeSink, Changeable, Version};

/// A table's columns, and the address of each row.
#[derive(Debug)]
pub struct Addressed {
    table: Arc<dyn Changeable>,
    change: Arc<Change>,
    /// By the start of each run that is being planned, since a prepared statement has many.
    versions: Mutex<HashMap<Option<i64>, Arc<dyn Version>>>,
}

fn run_of(state: &dyn Session) -> Option<i64> {
    (state.execution_props().query_execution_start_time)?.timestamp_nanos_opt()
}

impl Addressed {
    pub fn new(table: Arc<dyn Changeable>, change: Change) -> Arc<Self> {
        Arc::new(Self {
            table,
            change: Arc::new(change),
            versions: Mutex::default(),
        })
    }

    /// The statement. `exprs` give the address, the clause and the values for each of the `rows`.
    pub fn statement(
        self: &Arc<Self>,
        name: TableReference,
        rows: LogicalPlan,
        exprs: Vec<Expr>,
    ) -> Result<LogicalPlan> {
        let target = Target(Arc::clone(self));
        let assigned = assigned(rows, exprs, &target.schema())?;
        Ok(LogicalPlan::Dml(DmlStatement::new(
            name,
            provider_as_source(Arc::new(target)),
            WriteOp::Insert(InsertOp::Append),
            Arc::new(assigned),
        )))
    }
}

/// Casts each expression to its column, as INSERT does.
pub fn assigned(rows: LogicalPlan, exprs: Vec<Expr>, columns: &Schema) -> Result<LogicalPlan> {
    let exprs = exprs
        .into_iter()
        .zip(columns.fields())
        .map(|(expr, field)| {
            let value = expr.unalias().cast_to(field.data_type(), rows.schema());
            let value =
                value.map_err(|cause| cause.context(format!("column '{}'", field.name())))?;
            Ok(value.alias(field.name()))
        });
    let exprs = exprs.collect::<Result<_>>()?;
    Projection::try_new(exprs, Arc::new(rows)).map(LogicalPlan::Projection)
}

#[async_trait]
impl TableProvider for Addressed {
    fn schema(&self) -> SchemaRef {
        let (own, address) = (
            self.table.schema(),
            Field::new(ADDRESS, DataType::Int64, false),
        );
        Arc::new(Schema::new(
            [own.fields(), &[Arc::new(address)][..]].concat(),
        ))
    }

    fn table_type(&self) -> TableType {
        TableType::Base
    }

    fn supports_filters_pushdown(
        &self,
        filters: &[&Expr],
    ) -> Result<Vec<TableProviderFilterPushDown>> {
        Ok(vec![TableProviderFilterPushDown::Inexact; filters.len()])
    }

    async fn scan(
        &self,
        state: &dyn Session,
        projection: Option<&Vec<usize>>,
        filters: &[Expr],
        _: Option<usize>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let mut versions = self.versions.lock().await;
        let version = match versions.get(&run_of(state)) {
            Some(version) => Arc::clone(version),
            None => self.table.read(state, &self.change).await?,
        };
        versions.insert(run_of(state), Arc::clone(&version));
        let all = Vec::from_iter(0..self.schema().fields().len());
        (version.scan(state, projection.unwrap_or(&all), filters)).await
    }
}

#[derive(Debug)]
struct Target(Arc<Addressed>);

#[async_trait]
impl TableProvider for Target {
    /// A value is named for its column, which an error then names.
    fn schema(&self) -> SchemaRef {
        let table = self.0.table.schema();
        let mut fields = vec![
            Field::new(ADDRESS, DataType::Int64, true),
            Field::new("__clause", DataType::Int16, true),
        ];
        for (clause, column) in self.0.change.values(table.fields().len()) {
            let mut field = table.field(column).clone().with_nullable(true);
            if fields.iter().any(|own| own.name() == field.name()) {
                field.set_name(format!("{} in clause {}", field.name(), clause + 1));
            }
            fields.push(field);
        }
        Arc::new(Schema::new(fields))
    }

    fn table_type(&self) -> TableType {
        TableType::Base
    }

    async fn scan(
        &self,
        _: &dyn Session,
        _: Option<&Vec<usize>>,
        _: &[Expr],
        _: Option<usize>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        datafusion::common::internal_err!("the changes of a table cannot be read")
    }

    async fn insert_into(
        &self,
        state: &dyn Session,
        input: Arc<dyn ExecutionPlan>,
        _: InsertOp,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let Addressed { table, change, .. } = self.0.as_ref();
        // There is none if the optimizer saw that no row can match.
        let scanned = self.0.versions.lock().await.remove(&run_of(state));
        let sink = ChangeSink {
            was_scanned: scanned.is_some(),
            version: match scanned {
                Some(version) => version,
                None => table.read(state, change).await?,
            },
            change: Arc::clone(change),
            table: table.schema(),
            schema: self.schema(),
        };
        Ok(Arc::new(DataSinkExec::new(input, Arc::new(sink), None)))
    }
}
