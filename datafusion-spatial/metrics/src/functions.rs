//! The table functions `clustering_metrics` and `file_boxes`.

use std::sync::Arc;

use arrow_schema::SchemaRef;
use async_trait::async_trait;
use datafusion::arrow::array::RecordBatch;
use datafusion::catalog::{
    Session, TableFunction, TableFunctionArgs, TableFunctionImpl, TableProvider,
};
use datafusion::common::{Result, plan_err};
use datafusion::datasource::memory::MemorySourceConfig;
use datafusion::execution::SessionStateBuilder;
use datafusion::logical_expr::{Expr, TableType};
use datafusion::physical_plan::ExecutionPlan;

use super::{Layout, Metrics, file_boxes};

/// Adds the functions, unless the host has its own of those names.
pub fn install(builder: &mut SessionStateBuilder) {
    let functions = builder.table_functions().get_or_insert_default();
    for report in [Report::ClusteringMetrics, Report::FileBoxes] {
        // DataFusion looks up a table function's name as it was typed.
        for name in [report.name().to_owned(), report.name().to_uppercase()] {
            let function = Arc::new(TableFunction::new(name.clone(), Arc::new(report)));
            functions.entry(name).or_insert(function);
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Report {
    ClusteringMetrics,
    FileBoxes,
}

impl Report {
    fn name(self) -> &'static str {
        match self {
            Self::ClusteringMetrics => "clustering_metrics",
            Self::FileBoxes => "file_boxes",
        }
    }

    /// The report as a table, which is made anew each time that it is read.
    pub fn on(self, table: &str, columns: &[&str]) -> Result<Arc<dyn TableProvider>> {
        let schema = match self {
            Self::ClusteringMetrics => Metrics::to_batch(&[])?.schema(),
            Self::FileBoxes if columns.len() > 1 => {
                return plan_err!("file_boxes takes a table and at most one column");
            }
            Self::FileBoxes => file_boxes::schema(),
        };
        Ok(Arc::new(ReportTable {
            report: self,
            table: table.to_owned(),
            columns: columns.iter().map(|&column| column.to_owned()).collect(),
            schema,
        }))
    }
}

impl TableFunctionImpl for Report {
    fn call_with_args(&self, args: TableFunctionArgs) -> Result<Arc<dyn TableProvider>> {
        let texts = args
            .exprs()
            .iter()
            .map(|arg| arg.as_literal()?.try_as_str()?);
        match texts.collect::<Option<Vec<_>>>().as_deref() {
            Some([table, columns @ ..]) => self.on(table, columns),
            _ => plan_err!(
                "{0} takes a table and columns as text, as in {0}('trips', 'geom')",
                self.name()
            ),
        }
    }
}

#[derive(Debug)]
struct ReportTable {
    report: Report,
    table: String,
    columns: Vec<String>,
    schema: SchemaRef,
}

impl ReportTable {
    async fn metrics(&self, state: &dyn Session, layout: &Layout) -> Result<RecordBatch> {
        let named = self.columns.iter().map(|column| layout.subject(column));
        let subjects = match self.columns.is_empty() {
            true => layout.stored_columns(),
            false => named.collect::<Result<_>>()?,
        };
        let mut rows = Vec::new();
        for subject in &subjects {
            let row = layout.measure(state, subject).await?;
            if row.has_statistics {
                rows.push(row);
            } else if !self.columns.is_empty() {
                return plan_err!("'{}' has no statistics for '{subject}'", self.table);
            }
        }
        Metrics::to_batch(&rows)
    }
}

#[async_trait]
impl TableProvider for ReportTable {
    fn schema(&self) -> SchemaRef {
        Arc::clone(&self.schema)
    }

    fn table_type(&self) -> TableType {
        TableType::Temporary
    }

    async fn scan(
        &self,
        state: &dyn Session,
        projection: Option<&Vec<usize>>,
        _: &[Expr],
        _: Option<usize>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let layout = Layout::of(state, &self.table).await?;
        let rows = match self.report {
            Report::ClusteringMetrics => self.metrics(state, &layout).await?,
            Report::FileBoxes => file_boxes::rows(state, &layout, self.columns.first()).await?,
        };
        Ok(MemorySourceConfig::try_new_exec(
            &[vec![rows]],
            self.schema(),
            projection.cloned(),
        )?)
    }
}
