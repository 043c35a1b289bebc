//! VACUUM: deleting the files that a Delta table no longer needs.

use std::collections::HashSet;
use std::time::Duration;

use chrono::TimeDelta;
use datafusion::arrow::array::RecordBatch;
use datafusion::catalog::Session;
use datafusion::common::{Result, plan_datafusion_err, plan_err};
use datafusion_spatial_storage::layout::find_table;
use deltalake_core::operations::vacuum::VacuumMode;
use futures::TryStreamExt;
use object_store::ObjectMeta;

use crate::delta::{DeltaTable, Log, Snapshot};

/// Deletes the files that left a table longer ago than `retain`, or than its retention period.
pub async fn vacuum(
    state: &dyn Session,
    name: &str,
    retain: Option<Duration>,
) -> Result<RecordBatch> {
    let table = find_table(state, name).await?;
    let Some(table) = table.downcast_ref::<DeltaTable>() else {
        return plan_err!("VACUUM needs a Delta table, which '{name}' is not");
    };
    let snapshot = table.current().await?;
    snapshot.check_protocol_for_writing()?;
    report(&clear(table.log(), &snapshot, retain).await?)
}

/// Gives the files that it deleted.
pub(crate) async fn clear(
    log: &Log,
    snapshot: &Snapshot,
    retain: Option<Duration>,
) -> Result<Vec<ObjectMeta>> {
    let retain = retain.unwrap_or(snapshot.retention());
    // A file that no commit names may be that of a running write, so it always gets the full period.
    let passes = [
        (VacuumMode::Lite, retain),
        (VacuumMode::Full, retain.max(snapshot.retention())),
    ];
    let mut unneeded = HashSet::new();
    for (mode, period) in passes {
        let period = TimeDelta::from_std(period)
            .map_err(|_| plan_datafusion_err!("the retention period is too long"))?;
        let search = deltalake_core::DeltaTable::new(log.store.clone()).vacuum();
        let (_, found) = (search.with_mode(mode).with_dry_run(true))
            .with_retention_period(period)
            .with_enforce_retention_duration(false)
            .await?;
        unneeded.extend(found.files_deleted);
    }
    // The log goes on naming files that an earlier VACUUM has deleted.
    let mut files: Vec<_> = log.folder().list(None).try_collect().await?;
    files.retain(|file| unneeded.contains(file.location.as_ref()));
    log.delete(files.iter().map(|own| own.location.clone()).collect())
        .await?;
    Ok(files)
}

pub(crate) fn report(deleted: &[ObjectMeta]) -> Result<RecordBatch> {
    crate::counts([
        ("files_deleted", deleted.len() as u64),
        ("bytes_deleted", deleted.iter().map(|file| file.size).sum()),
    ])
}
