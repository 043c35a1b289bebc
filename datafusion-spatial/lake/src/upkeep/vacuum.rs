//! VACUUM: deleting the files that a Delta table no longer needs.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use chrono::{DateTime, TimeDelta, Utc};
use datafusion::arrow::array::RecordBatch;
use datafusion::catalog::Session;
use datafusion::common::{Result, plan_datafusion_err, plan_err};
use datafusion_spatial_metrics::find_table;
use delta_kernel::actions::deletion_vector::DeletionVectorDescriptor;
use deltalake_core::DeltaTableError;
use futures::TryStreamExt;
use object_store::ObjectMeta;
use object_store::path::Path;
use percent_encoding::percent_decode_str;

use crate::delta::own_files::is_bookkeeping;
use crate::delta::{DeltaTable, Log, Snapshot, local};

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
    report(&clear(table.known(), retain).await?)
}

/// Gives the files that it deleted.
pub(crate) async fn clear(
    known: Arc<Snapshot>,
    retain: Option<Duration>,
) -> Result<Vec<ObjectMeta>> {
    // The log is read last, so that it knows of every listed file that has been committed.
    let (log, now) = (&known.log, Utc::now());
    let mut files: Vec<_> = log.folder().list(None).try_collect().await?;
    let half_written = local::half_written(log);
    let has_no_writer = local::has_no_writer(log);
    let snapshot = log.existing(Some(&known)).await?;
    snapshot.check_protocol_for_writing()?;
    let usage = Usage::of(&snapshot, &files).await?;

    let retain = retain.unwrap_or(snapshot.retention());
    let removed_before = earlier(now, retain)?;
    // A file that no commit names may be that of a running write, so it gets the full period.
    let written_before = earlier(now, retain.max(snapshot.retention()))?;
    files.retain(|file| match usage.removed.get(&file.location) {
        _ if usage.is_live(&file.location) || is_bookkeeping(&file.location) => false,
        Some(&time) => time <= removed_before.timestamp_millis(),
        None => usage.is_data(&file.location) && file.last_modified < written_before,
    });
    log.delete(files.iter().map(|own| own.location.clone()).collect())
        .await?;

    for file in half_written {
        let (path, time) = (&file.object.location, file.object.last_modified);
        let is_dead = match usage.is_data(path) {
            true if has_no_writer => time <= removed_before,
            is_data => (is_data || is_bookkeeping(path)) && time < written_before,
        };
        if is_dead {
            files.push(file.delete()?);
        }
    }
    Ok(files)
}

fn earlier(now: DateTime<Utc>, period: Duration) -> Result<DateTime<Utc>> {
    let period = TimeDelta::from_std(period)
        .map_err(|_| plan_datafusion_err!("the retention period is too long"))?;
    Ok((now.checked_sub_signed(period)).unwrap_or(DateTime::<Utc>::MIN_UTC))
}

/// What a table's log says of the paths in its folder.
#[derive(Default)]
struct Usage {
    live: HashSet<Path>,
    /// The names of the live files that the listing does not have where the log says. A link, a
    /// mount or another spelling of the folder may still lead to one of the listed files.
    live_names: HashSet<String>,
    /// When each last left the table, in milliseconds since 1970.
    removed: HashMap<Path, i64>,
    /// Those in which the log has ever named a file.
    folders: HashSet<String>,
    partitioned_by: Vec<String>,
    /// Those that are tables in their own right.
    inner_tables: HashSet<String>,
}

impl Usage {
    async fn of(snapshot: &Snapshot, listed: &[ObjectMeta]) -> Result<Self> {
        let (log, mut usage) = (&snapshot.log, Self::default());
        let listed: HashSet<_> = listed.iter().map(|own| &own.location).collect();
        for file in &snapshot.files {
            let vector = (file.add.deletion_vector.clone()).map(|own| vector_url(log, own));
            let vector = vector.transpose()?.flatten();
            for logged in [&file.add.path].into_iter().chain(&vector) {
                match snapshot.path_in_folder(logged) {
                    Some(path) if listed.contains(&path) => drop(usage.live.insert(path)),
                    _ => usage
                        .live_names
                        .extend([logged, &file.logged_path].map(|own| name_of(own))),
                }
            }
        }
        let state = snapshot.table_state();
        let mut removals = state.all_tombstones(log.store.as_ref());
        while let Some(removal) = removals.try_next().await? {
            if let Some(path) = snapshot.path_in_folder(&removal.path()) {
                let time = usage.removed.entry(path).or_default();
                *time = removal.deletion_timestamp().unwrap_or(0).max(*time);
            }
        }
        let named = usage.live.iter().chain(usage.removed.keys());
        usage.folders = named.map(|own| folder_of(own).to_owned()).collect();
        usage.partitioned_by = snapshot.columns.partitioned_by.clone();
        let logs = listed
            .iter()
            .filter_map(|own| own.as_ref().split_once("/_delta_log/"));
        usage.inner_tables = logs.map(|(folder, _)| format!("{folder}/")).collect();
        Ok(usage)
    }

    fn is_live(&self, path: &Path) -> bool {
        self.live.contains(path) || self.live_names.contains(&name_of(path.as_ref()))
    }

    /// Whether a writer of this table may have left the file, by its kind and its place.
    fn is_data(&self, path: &Path) -> bool {
        let (folder, name) = (folder_of(path), path.filename().unwrap_or_default());
        let is_partition = |part: &str| {
            let column = part.split_once('=').map(|(column, _)| column);
            let column = column.map(|own| percent_decode_str(own).decode_utf8_lossy());
            column.is_some_and(|column| self.partitioned_by.iter().any(|own| *own == column))
        };
        let mut parts = folder
            .split_terminator('/')
            .skip_while(|own| *own == "_change_data");
        let is_vector = name.starts_with("deletion_vector_") && name.ends_with(".bin");
        (is_vector || (name.ends_with(".parquet") && !name.starts_with(['.', '_'])))
            && (self.folders.contains(folder) || parts.all(is_partition))
            && !self
                .inner_tables
                .iter()
                .any(|own| path.as_ref().starts_with(own))
    }
}

/// `None` if the vector is in the log itself.
fn vector_url(
    log: &Log,
    vector: deltalake_core::kernel::DeletionVectorDescriptor,
) -> Result<Option<String>> {
    let url = DeletionVectorDescriptor::try_from(vector)
        .and_then(|own| own.absolute_path(log.url.get_url()))
        .map_err(DeltaTableError::from)?;
    let decoded = |url: url::Url| {
        percent_decode_str(url.as_str())
            .decode_utf8_lossy()
            .into_owned()
    };
    Ok(url.map(decoded))
}

/// In lower case, as some file systems do not tell cases apart.
fn name_of(path: &str) -> String {
    path.rsplit('/').next().unwrap_or(path).to_lowercase()
}

fn folder_of(path: &Path) -> &str {
    path.as_ref()
        .rsplit_once('/')
        .map_or("", |(folder, _)| folder)
}

pub(crate) fn report(deleted: &[ObjectMeta]) -> Result<RecordBatch> {
    crate::counts([
        ("files_deleted", deleted.len() as u64),
        ("bytes_deleted", deleted.iter().map(|file| file.size).sum()),
    ])
}
