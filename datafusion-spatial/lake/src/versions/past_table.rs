//! A table with `VERSION AS OF` or `TIMESTAMP AS OF`.

use std::fmt;
use std::sync::Arc;

use async_trait::async_trait;
use datafusion::arrow::datatypes::SchemaRef;
use datafusion::catalog::{Session, TableProvider};
use datafusion::common::{Result, plan_err};
use datafusion::logical_expr::{Expr, LogicalPlan, TableProviderFilterPushDown, TableType};
use datafusion::physical_plan::ExecutionPlan;

use super::{Scale, check_files, lacking_in};
use crate::delta::{DeltaTable, History, Snapshot};

/// Each scan finds the version anew, since a view may ask for that of a day ago.
pub(crate) struct PastTable {
    scale: Scale,
    value: LogicalPlan,
    schema: SchemaRef,
    /// As they were when it was opened.
    latest: Arc<Snapshot>,
    past: Arc<Snapshot>,
}

impl PastTable {
    pub async fn open(
        state: &dyn Session,
        table: &DeltaTable,
        scale: Scale,
        value: LogicalPlan,
    ) -> Result<Self> {
        let as_of = scale.evaluate(state, &value).await?;
        let latest = table.latest().await?;
        let past = History::of(&latest).await?.snapshot(as_of, None).await?;
        Ok(Self {
            schema: past.columns.declared_as(table.columns()).shown,
            scale,
            value,
            latest,
            past,
        })
    }
}

impl fmt::Debug for PastTable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (url, version) = (&self.past.log.url, self.past.version());
        write!(f, "PastTable({url}, {version})")
    }
}

#[async_trait]
impl TableProvider for PastTable {
    fn schema(&self) -> SchemaRef {
        Arc::clone(&self.schema)
    }

    fn table_type(&self) -> TableType {
        TableType::View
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
        _limit: Option<usize>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let as_of = self.scale.evaluate(state, &self.value).await?;
        let latest = self.latest.log.existing(Some(&self.latest)).await?;
        let history = History::of(&latest).await?;
        let past = history.snapshot(as_of, Some(&self.past)).await?;
        if !self.past.columns.are_among(&past.columns) {
            return plan_err!(
                "version {} of {} has other columns than were planned for; create the view again",
                past.version(),
                past.log.url
            );
        }
        let kept = past.files_for(state, &self.schema, filters)?;
        let files = kept.iter().map(|&own| &past.files[own]);
        check_files(&past, &lacking_in(&latest, files)).await?;
        past.scan(state, &self.schema, kept, projection).await
    }
}
