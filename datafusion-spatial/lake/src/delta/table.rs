//! A Delta table in a query.

use std::collections::HashMap;
use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};

use async_trait::async_trait;
use datafusion::arrow::datatypes::SchemaRef;
use datafusion::catalog::{Session, TableProvider};
use datafusion::common::{
    DFSchema, Result, not_impl_err, plan_datafusion_err, plan_err, project_schema,
};
use datafusion::execution::runtime_env::RuntimeEnv;
use datafusion::logical_expr::dml::InsertOp;
use datafusion::logical_expr::{Expr, TableProviderFilterPushDown, TableType};
use datafusion::physical_expr::conjunction;
use datafusion::physical_plan::ExecutionPlan;
use datafusion_spatial_formats::indexes;

use super::file_set::names_of;
use super::own_files::Kind;
use super::{Columns, Log, LogStatistics, Snapshot, folder_url, insert, mapping};

/// Each scan reads the version that is the latest when it is planned.
pub struct DeltaTable {
    log: Log,
    pub(super) columns: Columns,
    known: Mutex<Arc<Snapshot>>,
    /// What it is, if a session has it only because the warehouse does.
    pub(crate) attached_as: Option<Kind>,
    defaults: HashMap<String, Expr>,
}

impl DeltaTable {
    pub async fn open(runtime: &RuntimeEnv, location: &str) -> Result<Self> {
        let log = Log::at(runtime, folder_url(location)?)?;
        log.existing(None).await.map(Self::new)
    }

    /// As [`Self::open`], but it is no error if the location holds something else.
    pub(crate) async fn find(runtime: &RuntimeEnv, location: &str) -> Result<Option<Self>> {
        let Ok(log) = folder_url(location).and_then(|url| Log::at(runtime, url)) else {
            return Ok(None);
        };
        // The location may be a file, which cannot be listed.
        if !matches!(log.store.is_delta_table_location().await, Ok(true)) {
            return Ok(None);
        }
        Ok(log.latest(None).await?.map(Self::new))
    }

    pub(crate) fn new(snapshot: Arc<Snapshot>) -> Self {
        Self {
            log: snapshot.log.clone(),
            columns: snapshot.columns.clone(),
            known: Mutex::new(snapshot),
            attached_as: None,
            defaults: HashMap::new(),
        }
    }

    /// The values that an INSERT gives to the columns which it leaves out.
    #[must_use]
    pub fn with_defaults(self, defaults: HashMap<String, Expr>) -> Self {
        Self { defaults, ..self }
    }

    pub(crate) fn log(&self) -> &Log {
        &self.log
    }

    pub(crate) fn columns(&self) -> &Columns {
        &self.columns
    }

    /// The version that was read last.
    pub(crate) fn known(&self) -> Arc<Snapshot> {
        Arc::clone(&self.known.lock().unwrap_or_else(PoisonError::into_inner))
    }

    /// The latest version, whatever its columns.
    pub(crate) async fn latest(&self) -> Result<Arc<Snapshot>> {
        self.log.existing(Some(&self.known())).await
    }

    /// The same table, with the columns that it has now.
    pub(crate) async fn reopened(&self) -> Result<Self> {
        let mut table = Self::new(self.latest().await?);
        table.columns = table.columns.declared_as(&self.columns);
        Ok(table)
    }

    pub(crate) async fn current(&self) -> Result<Arc<Snapshot>> {
        let latest = self.latest().await?;
        if !self.columns.are_among(&latest.columns) {
            return self.outdated();
        }
        *self.known.lock().unwrap_or_else(PoisonError::into_inner) = Arc::clone(&latest);
        Ok(latest)
    }

    /// As [`Self::current`], if files of these columns may be added to it.
    pub(crate) async fn current_to_write(&self) -> Result<Arc<Snapshot>> {
        self.check_writable(self.current().await?)
    }

    fn check_writable(&self, latest: Arc<Snapshot>) -> Result<Arc<Snapshot>> {
        latest.check_protocol_for_writing()?;
        if latest.maps_columns() {
            return not_impl_err!("{} has column mapping, and can only be read", self.log.url);
        }
        if latest.columns != self.columns {
            return self.outdated();
        }
        Ok(latest)
    }

    /// As [`Self::current_to_write`], but it may lack the files that this process has appended.
    pub(super) async fn current_to_append(&self) -> Result<Arc<Snapshot>> {
        let known = self.known();
        match self.log.latest_append(&known).await? {
            Some(_) => self.check_writable(known),
            None => self.current_to_write().await,
        }
    }

    fn outdated<T>(&self) -> Result<T> {
        plan_err!(
            "the columns of {} have changed since it was opened; open it again",
            self.log.url
        )
    }
}

pub(crate) fn as_delta<'a>(
    table: &'a dyn TableProvider,
    name: &str,
    statement: &str,
) -> Result<&'a DeltaTable> {
    (table.downcast_ref()).ok_or_else(|| {
        plan_datafusion_err!("{statement} needs a Delta table, which '{name}' is not")
    })
}

impl fmt::Debug for DeltaTable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "DeltaTable({})", self.log.url)
    }
}

#[async_trait]
impl TableProvider for DeltaTable {
    fn schema(&self) -> SchemaRef {
        Arc::clone(&self.columns.shown)
    }

    fn table_type(&self) -> TableType {
        TableType::Base
    }

    fn get_column_default(&self, column: &str) -> Option<&Expr> {
        self.defaults.get(column)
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
        let (snapshot, schema) = (self.current().await?, self.schema());
        let kept = snapshot.files_for(state, &schema, filters)?;
        snapshot.scan(state, &schema, kept, projection).await
    }

    async fn insert_into(
        &self,
        state: &dyn Session,
        input: Arc<dyn ExecutionPlan>,
        operation: InsertOp,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        insert::plan(self, state, input, operation).await
    }
}

impl Snapshot {
    /// The positions of the files that the log does not rule out.
    pub fn files_for(
        self: &Arc<Self>,
        state: &dyn Session,
        schema: &SchemaRef,
        filters: &[Expr],
    ) -> Result<Vec<usize>> {
        let columns = DFSchema::try_from(Arc::clone(schema))?;
        let physical = |filter: &Expr| state.create_physical_expr(filter.clone(), &columns).ok();
        let predicate = conjunction(filters.iter().filter_map(physical));
        let verdicts = LogStatistics::may_match(self, schema, predicate);
        Ok((0..verdicts.len()).filter(|&file| verdicts[file]).collect())
    }

    /// An index knows its rows by their files, so it serves any version that has those.
    pub async fn scan(
        self: &Arc<Self>,
        state: &dyn Session,
        schema: &SchemaRef,
        files: Vec<usize>,
        projection: Option<&Vec<usize>>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let files = self.file_set(state, schema, files)?;
        let output = project_schema(schema, projection)?;
        let names = names_of(&output);
        let stored: Vec<_> = names.iter().map(|own| self.stored_name(own)).collect();
        let stored: Vec<_> = stored.iter().map(String::as_str).collect();
        let partitions = state.config().target_partitions();
        let mut scans = files.scans(state, &stored, partitions).await?;
        if self.maps_columns() {
            (scans.iter_mut())
                .for_each(|own| own.expr_adapter_factory = self.file_adapter(&output));
            return mapping::renamed(files.union(scans, &stored)?, &output);
        }
        for scan in &mut scans {
            indexes::offer(state, scan).await?;
        }
        files.union(scans, &stored)
    }
}
