//! Deleting the files of an index only when no query reads them.
//!
//! On a local disk, a query holds a shared lock on the index's folder from before it reads the log
//! until its rows end. Other stores have no locks, so there a file stays for a [`GRACE`].

use std::collections::HashSet;
use std::fs::File;
use std::sync::Arc;
use std::time::Duration;

use chrono::{DateTime, Utc};
use datafusion::common::Result;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion_spatial_common::explain_note::Watcher;
use deltalake_core::kernel::{Action, Remove};
use futures::{StreamExt, TryStreamExt};
use object_store::{ObjectMeta, ObjectStoreExt};

use crate::delta::own_files::{REMOVED, UNFINISHED, is_bookkeeping, is_own_file};
use crate::delta::{Log, Snapshot, local};
use crate::upkeep::vacuum::clear;
use crate::warehouse::WarehouseFolder;

/// No query is taken to run for longer.
const GRACE: Duration = Duration::from_secs(24 * 60 * 60);

/// While it lives, the files of every version that is read after it was taken stay.
#[derive(Debug)]
pub(super) struct Lease {
    _lock: Option<File>,
}

impl Lease {
    pub fn take(log: &Log) -> Arc<Self> {
        let _lock = local::announce_reader(log);
        Arc::new(Self { _lock })
    }
}

/// The streams of a plan may outlive it.
impl Watcher for Lease {
    fn watch(
        self: Arc<Self>,
        input: SendableRecordBatchStream,
        _: &TaskContext,
    ) -> SendableRecordBatchStream {
        let schema = input.schema();
        let batches = input.inspect(move |_| {
            let _held = &self;
        });
        Box::pin(RecordBatchStreamAdapter::new(schema, batches))
    }
}

/// Whether it is certain that no query reads the index, and no statement writes it.
fn is_idle(log: &Log) -> bool {
    local::has_no_writer(log)
}

fn is_data(file: &ObjectMeta) -> bool {
    is_own_file(&file.location) && !is_bookkeeping(&file.location)
}

/// Deletes the files that an index no longer has, and no query needs. Gives them.
pub(super) async fn clear_unread(known: &Arc<Snapshot>) -> Result<Vec<ObjectMeta>> {
    let log = &known.log;
    let mut files: Vec<_> = log.folder().list(None).try_collect().await?;
    let half_written = local::half_written(log);
    // The writers of the listed files have ended before the log is read. After it, so have the
    // readers of earlier versions.
    let was_idle = is_idle(log);
    let latest = log.existing(Some(known)).await?;
    if !(was_idle && is_idle(log)) {
        return clear(latest, Some(GRACE)).await;
    }
    let live = latest
        .files
        .iter()
        .map(|own| own.add.path.rsplit('/').next());
    let live: HashSet<_> = live.collect();
    files.retain(|own| is_data(own) && !live.contains(&own.location.filename()));
    log.delete(files.iter().map(|own| own.location.clone()).collect())
        .await?;
    for file in half_written {
        if is_own_file(&file.object.location) {
            files.push(file.delete()?);
        }
    }
    Ok(files)
}

/// Deletes the files of an index whose removal has begun, unless a query may still read them.
///
/// Gives those that it deleted, or `None` if no removal has begun.
pub(super) async fn finish_removal(
    folder: &WarehouseFolder,
    name: &str,
    dropped_at: Option<DateTime<Utc>>,
) -> Result<Option<Vec<ObjectMeta>>> {
    let log = folder.log(name)?;
    let Some(marker) = log.head(&REMOVED.into()).await? else {
        return Ok(None);
    };
    let unused_for = Utc::now() - dropped_at.unwrap_or(marker.last_modified);
    match is_idle(&log) || unused_for.to_std().is_ok_and(|own| own >= GRACE) {
        true => folder.finish_removal(name).await,
        false => Ok(Some(Vec::new())),
    }
}

/// Frees the name of a removed index for a new one, whose first commit must have these actions.
///
/// Files that a query may still read stay, as if the new index had just replaced them.
pub(super) async fn make_room(folder: &WarehouseFolder, name: &str) -> Result<Vec<Action>> {
    let log = folder.log(name)?;
    finish_removal(folder, name, None).await?;
    if log.head(&REMOVED.into()).await?.is_none() {
        return Ok(Vec::new());
    }
    let files: Vec<_> = log.folder().list(None).try_collect().await?;
    let paths = files.iter().map(|own| own.location.clone());
    let of_log = paths.filter(|own| is_bookkeeping(own) && own.parts().count() > 1);
    log.delete(of_log.collect()).await?;
    (log.folder().put(&UNFINISHED.into(), Default::default())).await?;
    log.delete(vec![REMOVED.into()]).await?;
    let removal = |file: &ObjectMeta| Remove {
        path: file.location.to_string(),
        deletion_timestamp: Some(Utc::now().timestamp_millis()),
        ..Remove::default()
    };
    let removals = files.iter().filter(|own| is_data(own)).map(removal);
    Ok(removals.map(Action::Remove).collect())
}
