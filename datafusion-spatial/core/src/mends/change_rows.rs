//! DELETE and UPDATE of a table in memory: apache/datafusion#24654.
//!
//! DataFusion hands a table only the filters that it finds in the optimized plan, and changes the
//! table batch by batch while it plans. Here the statement becomes a query for the numbers and new
//! values of the matching rows, inserted into a stand-in that changes the table in one step.

use std::fmt;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use async_trait::async_trait;
use datafusion::arrow::array::{AsArray, BooleanArray, RecordBatch, UInt64Array};
use datafusion::arrow::compute::{concat_batches, filter_record_batch, interleave_record_batch};
use datafusion::arrow::datatypes::{DataType, Field, Schema, SchemaRef, UInt64Type};
use datafusion::catalog::{Session, TableProvider};
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode};
use datafusion::common::{Result, exec_err, internal_datafusion_err, not_impl_err};
use datafusion::config::ConfigOptions;
use datafusion::datasource::memory::MemorySourceConfig;
use datafusion::datasource::sink::{DataSink, DataSinkExec};
use datafusion::datasource::{MemTable, provider_as_source, source_as_provider};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::logical_expr::dml::InsertOp;
use datafusion::logical_expr::{
    DmlStatement, Expr, LogicalPlan, LogicalPlanBuilder, TableType, WriteOp,
};
use datafusion::optimizer::{AnalyzerRule, OptimizerConfig, OptimizerRule};
use datafusion::physical_plan::common::collect;
use datafusion::physical_plan::{DisplayAs, DisplayFormatType, ExecutionPlan};

use super::memory::{Rules, is_memory_table, parts_of, with_nulls};
use crate::mends::order::{columns, project};

/// The place of a row in the table, and the [`version`] of the table.
const ADDRESS: [&str; 2] = ["__row", "__version"];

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
        LogicalPlan::Dml(dml)
            if matches!(dml.op, WriteOp::Delete | WriteOp::Update)
                && is_memory_table(&dml.target) =>
        {
            dml
        }
        other => return Ok(Transformed::no(other)),
    };
    let table = source_as_provider(&dml.target)?;
    let (mut exprs, rows) = match (&dml.op, Arc::unwrap_or_clone(dml.input)) {
        (WriteOp::Update, LogicalPlan::Projection(values)) => {
            (values.expr, Arc::unwrap_or_clone(values.input))
        }
        (WriteOp::Update, rows) => (columns(rows.schema()), rows),
        (_, rows) => (Vec::new(), rows),
    };
    let rows = with_addresses(rows, &table)?;
    let mut own = columns(rows.schema());
    exprs.extend(own.drain(own.len() - ADDRESS.len()..));
    let change = Change::new(table, dml.op == WriteOp::Update);
    Ok(Transformed::yes(LogicalPlan::Dml(DmlStatement::new(
        dml.table_name,
        provider_as_source(Arc::new(change)),
        WriteOp::Insert(InsertOp::Append),
        Arc::new(project(rows, exprs)?),
    ))))
}

fn with_addresses(rows: LogicalPlan, table: &Arc<dyn TableProvider>) -> Result<LogicalPlan> {
    match rows {
        LogicalPlan::TableScan(scan)
            if scan.filters.is_empty()
                && scan.fetch.is_none()
                && Arc::ptr_eq(&source_as_provider(&scan.source)?, table) =>
        {
            let source = provider_as_source(Arc::new(Change::new(Arc::clone(table), true)));
            LogicalPlanBuilder::scan(scan.table_name, source, None)?.build()
        }
        LogicalPlan::Filter(_) | LogicalPlan::SubqueryAlias(_) | LogicalPlan::Limit(_) => {
            let rows =
                rows.map_children(|input| with_addresses(input, table).map(Transformed::yes));
            rows.data()?.recompute_schema()
        }
        _ => not_impl_err!(
            "DELETE and UPDATE take one table, with no join and no list of column names; use a subquery in WHERE or SET"
        ),
    }
}

/// Differs once a statement has changed the table, as long as the earlier batches are held.
fn version<'a>(batches: impl IntoIterator<Item = &'a RecordBatch>) -> u64 {
    let mut hasher = DefaultHasher::new();
    for column in batches.into_iter().flat_map(RecordBatch::columns) {
        Arc::as_ptr(column).cast::<()>().hash(&mut hasher);
    }
    hasher.finish()
}

/// A table's rows with their addresses. Inserting one replaces that row, or deletes it if it is
/// only an address.
#[derive(Debug, Clone)]
struct Change {
    table: Arc<dyn TableProvider>,
    has_values: bool,
    schema: SchemaRef,
}

impl Change {
    fn new(table: Arc<dyn TableProvider>, has_values: bool) -> Self {
        let mut fields = if has_values {
            with_nulls(&table.schema())
        } else {
            Vec::new()
        };
        fields.extend(ADDRESS.map(|name| Field::new(name, DataType::UInt64, true)));
        Self {
            table,
            has_values,
            schema: Arc::new(Schema::new(fields)),
        }
    }

    fn parts(&self) -> Result<(&MemTable, Rules)> {
        parts_of(self.table.as_ref())
            .ok_or_else(|| internal_datafusion_err!("the table is not in memory"))
    }

    async fn batches(&self) -> Result<Vec<RecordBatch>> {
        let mut partitions = Vec::new();
        for partition in &self.parts()?.0.batches {
            partitions.push(partition.read().await);
        }
        Ok(partitions
            .iter()
            .flat_map(|own| own.iter().cloned())
            .collect())
    }
}

#[async_trait]
impl TableProvider for Change {
    fn schema(&self) -> SchemaRef {
        Arc::clone(&self.schema)
    }

    fn table_type(&self) -> TableType {
        TableType::Base
    }

    async fn scan(
        &self,
        _: &dyn Session,
        projection: Option<&Vec<usize>>,
        _: &[Expr],
        _: Option<usize>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let mut batches = self.batches().await?;
        let (version, mut first) = (version(&batches), 0);
        let longest = batches
            .iter()
            .map(RecordBatch::num_rows)
            .fold(0, usize::max);
        let versions = UInt64Array::from_value(version, longest);
        for batch in &mut batches {
            let (mut columns, end) = (batch.columns().to_vec(), first + batch.num_rows() as u64);
            columns.push(Arc::new(UInt64Array::from_iter_values(first..end)));
            columns.push(Arc::new(versions.slice(0, batch.num_rows())));
            (*batch, first) = (RecordBatch::try_new(self.schema(), columns)?, end);
        }
        Ok(MemorySourceConfig::try_new_exec(
            &[batches],
            self.schema(),
            projection.cloned(),
        )?)
    }

    async fn insert_into(
        &self,
        _: &dyn Session,
        input: Arc<dyn ExecutionPlan>,
        _: InsertOp,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let sink = Apply {
            change: self.clone(),
            planned: self.batches().await?,
        };
        Ok(Arc::new(DataSinkExec::new(input, Arc::new(sink), None)))
    }
}

#[derive(Debug)]
struct Apply {
    change: Change,
    planned: Vec<RecordBatch>,
}

impl DisplayAs for Apply {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(if self.change.has_values {
            "UpdateRows"
        } else {
            "DeleteRows"
        })
    }
}

#[async_trait]
impl DataSink for Apply {
    fn schema(&self) -> &SchemaRef {
        &self.change.schema
    }

    async fn write_all(
        &self,
        rows: SendableRecordBatchStream,
        _: &Arc<TaskContext>,
    ) -> Result<u64> {
        let (table, rules) = self.change.parts()?;
        let matches = collect(rows).await?;
        let address = |part: usize| {
            let index = self.change.schema.fields().len() - ADDRESS.len() + part;
            (matches.iter())
                .flat_map(move |batch| batch.column(index).as_primitive::<UInt64Type>().values())
        };
        // Each row of the table, with its place among the matches.
        let mut hits: Vec<(usize, usize)> = address(0).map(|&row| row as usize).zip(0..).collect();
        if hits.is_empty() {
            return Ok(0);
        }
        hits.sort_unstable();
        if hits.windows(2).any(|pair| pair[0].0 == pair[1].0) {
            return exec_err!("a subquery gave more than one value for a row");
        }
        let values = match self.change.has_values {
            true => Some(concat_batches(
                &table.schema(),
                &rules.admit(&table.schema(), &matches)?,
            )?),
            false => None,
        };

        let mut partitions = Vec::new();
        for partition in &table.batches {
            partitions.push(partition.write().await);
        }
        let now = version(partitions.iter().flat_map(|own| own.iter()));
        if now != version(&self.planned) || address(1).next() != Some(&now) {
            return exec_err!(
                "another statement changed the table meanwhile, so this one changed nothing; run it again"
            );
        }
        let (mut changed, mut first, mut rest) = (Vec::new(), 0, &hits[..]);
        for partition in &partitions {
            let mut batches = Vec::new();
            for batch in partition.iter() {
                let own;
                (own, rest) =
                    rest.split_at(rest.partition_point(|hit| hit.0 < first + batch.num_rows()));
                batches.push(changed_batch(batch, first, own, values.as_ref())?);
                first += batch.num_rows();
            }
            batches.retain(|batch| batch.num_rows() > 0);
            changed.push(batches);
        }
        if values.is_some() {
            rules.check_keys(&changed.concat(), &[])?;
            table.sort_order.lock().clear();
        }
        for (partition, batches) in partitions.iter_mut().zip(changed) {
            **partition = batches;
        }
        Ok(hits.len() as u64)
    }
}

fn changed_batch(
    batch: &RecordBatch,
    first_row: usize,
    hits: &[(usize, usize)],
    values: Option<&RecordBatch>,
) -> Result<RecordBatch> {
    if hits.is_empty() {
        return Ok(batch.clone());
    }
    // Each row as a place in `values` (0), whose schema is the table's, or in `batch` (1).
    let mut places: Vec<_> = (0..batch.num_rows()).map(|row| (1, row)).collect();
    for &(row, value) in hits {
        places[row - first_row] = (0, value);
    }
    Ok(match values {
        Some(values) => interleave_record_batch(&[values, batch], &places)?,
        None => {
            let is_kept: BooleanArray = places.iter().map(|place| Some(place.0 == 1)).collect();
            filter_record_batch(batch, &is_kept)?
        }
    })
}
