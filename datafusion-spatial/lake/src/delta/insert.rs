//! INSERT INTO and INSERT OVERWRITE.

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;

use async_trait::async_trait;
use datafusion::arrow::datatypes::SchemaRef;
use datafusion::catalog::Session;
use datafusion::common::{Result, exec_err, not_impl_err, plan_err};
use datafusion::datasource::sink::{DataSink, DataSinkExec};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::logical_expr::dml::InsertOp;
use datafusion::physical_plan::{DisplayAs, DisplayFormatType, ExecutionPlan};
use datafusion_spatial_metrics::target_file_size;
use deltalake_core::DeltaTableError;
use deltalake_core::kernel::transaction::PROTOCOL;
use deltalake_core::kernel::{Action, StructTypeExt};
use deltalake_core::protocol::{DeltaOperation, SaveMode};
use deltalake_core::table::config::TablePropertiesExt;

use super::own_files::{DERIVED_PROPERTY, INDEX_PROPERTY};
use super::{Columns, Cut, DataFile, DeltaTable, Snapshot, Writer};

pub(super) async fn plan(
    table: &DeltaTable,
    state: &dyn Session,
    input: Arc<dyn ExecutionPlan>,
    operation: InsertOp,
) -> Result<Arc<dyn ExecutionPlan>> {
    let mode = match operation {
        InsertOp::Append => SaveMode::Append,
        InsertOp::Overwrite => SaveMode::Overwrite,
        InsertOp::Replace => return not_impl_err!("a Delta table has no key to REPLACE rows by"),
    };
    let read = match mode {
        SaveMode::Append => table.current_to_append().await?,
        _ => table.current_to_write().await?,
    };
    check_rules(&read, mode)?;
    let sink = DeltaSink {
        read,
        columns: table.columns().clone(),
        mode,
        file_size: target_file_size(state.config_options())?,
    };
    Ok(Arc::new(DataSinkExec::new(input, Arc::new(sink), None)))
}

/// Refuses a table with rules that new rows would have to be held to, or that forbid the change.
pub(super) fn check_rules(snapshot: &Snapshot, mode: SaveMode) -> Result<()> {
    check_takes_rows(snapshot)?;
    check_has_no_constraints(snapshot)?;
    if mode == SaveMode::Overwrite {
        (PROTOCOL.check_append_only(&snapshot.state)).map_err(DeltaTableError::from)?;
    }
    Ok(())
}

pub(crate) fn check_takes_rows(snapshot: &Snapshot) -> Result<()> {
    if snapshot.property(DERIVED_PROPERTY).is_some() {
        return plan_err!(
            "{} is a streaming table or materialized view, whose rows come only from its query",
            snapshot.log.url
        );
    }
    if snapshot.property(INDEX_PROPERTY).is_some() {
        return plan_err!(
            "{} is an index, whose rows come only from its table",
            snapshot.log.url
        );
    }
    Ok(())
}

pub(super) fn check_has_no_constraints(snapshot: &Snapshot) -> Result<()> {
    let (state, schema) = (&snapshot.state, snapshot.state.schema());
    let invariants = schema.get_invariants().map_err(DeltaTableError::from)?;
    let generated = (schema.get_generated_columns()).map_err(DeltaTableError::from)?;
    let constraints = state.table_properties().get_constraints();
    if !(invariants.is_empty() && generated.is_empty() && constraints.is_empty()) {
        return not_impl_err!(
            "cannot add rows to {} or set its values, since it has CHECK constraints or generated columns",
            snapshot.log.url
        );
    }
    Ok(())
}

/// Removes all files, unless the table has changed since `read`: its new rows would be lost unseen.
pub(super) fn clearing(read: &Snapshot, latest: Option<&Snapshot>) -> Result<Vec<Action>> {
    let latest = read.same_table(latest)?;
    let known: HashMap<_, _> = read
        .files
        .iter()
        .map(|own| (&own.logged_path, own))
        .collect();
    let is_known = |file: &DataFile| known.get(&file.logged_path).is_some_and(|own| own.is(file));
    if latest.files.len() != read.files.len() || !latest.files.iter().all(is_known) {
        return exec_err!(
            "another writer changed {} while it was being overwritten; nothing was written",
            read.log.url
        );
    }
    Ok(latest.files.iter().map(|file| file.removal(true)).collect())
}

struct DeltaSink {
    read: Arc<Snapshot>,
    columns: Columns,
    mode: SaveMode,
    file_size: u64,
}

impl fmt::Debug for DeltaSink {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "DeltaSink({}, {:?})", self.read.log.url, self.mode)
    }
}

impl DisplayAs for DeltaSink {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

#[async_trait]
impl DataSink for DeltaSink {
    fn schema(&self) -> &SchemaRef {
        &self.columns.shown
    }

    async fn write_all(
        &self,
        rows: SendableRecordBatchStream,
        context: &Arc<TaskContext>,
    ) -> Result<u64> {
        let (read, mode) = (&self.read, self.mode);
        let mut writer = Writer::new(&read.log, &self.columns, context)?;
        let key = read.cluster_key(&self.columns);
        let rows = self.columns.sort(rows, key.as_ref(), context);
        let count = writer.write(rows, Cut::Bytes(self.file_size)).await?;
        if count == 0 && mode == SaveMode::Append {
            return Ok(0);
        }
        let operation = DeltaOperation::Write {
            mode,
            partition_by: Some(self.columns.partitioned_by.clone()),
            predicate: None,
        };
        let check = |latest: Option<&Snapshot>| check_rules(read.same_table(latest)?, mode);
        let (log, files) = (&read.log, writer.finish());
        if mode == SaveMode::Append {
            log.append(read, operation, files, check).await?;
        } else {
            let prepare =
                |latest: Option<&Snapshot>| check(latest).and_then(|()| clearing(read, latest));
            log.commit(Some(read), operation, files, prepare).await?;
        }
        Ok(count)
    }
}
