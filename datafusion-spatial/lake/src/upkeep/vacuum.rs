//! VACUUM: deleting the files that a Delta table no longer needs.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use chrono::{DateTime, TimeDelta, Utc};
use datafusion::arrow::array::{ArrayRef, RecordBatch, StringArray};
use datafusion::catalog::Session;
use datafusion::common::{Result, plan_datafusion_err};
use datafusion_spatial_metrics::find_table;
use futures::TryStreamExt;
use object_store::ObjectMeta;
use object_store::path::Path;
use percent_encoding::percent_decode_str;

use crate::delta::local::HalfWritten;
use crate::delta::own_files::is_bookkeeping;
use crate::delta::{History, Snapshot, as_delta, local};

/// Deletes the files that left a table longer ago than `retain`, or than its retention period.
pub async fn vacuum(
    state: &dyn Session,
    name: &str,
    retain: Option<Duration>,
) -> Result<RecordBatch> {
    report(&clear(known(state, name).await?, retain).await?)
}

/// Lists the files that [`vacuum`] would delete.
pub(crate) async fn dry_run(
    state: &dyn Session,
    name: &str,
    retain: Option<Duration>,
) -> Result<RecordBatch> {
    let known = known(state, name).await?;
    let (files, half_written) = unneeded(&known, retain).await?;
    let folder = known.log.location();
    let folder = folder.trim_end_matches('/');
    let mut paths = Vec::from_iter(files.iter().map(|own| format!("{folder}/{}", own.location)));
    paths.extend((half_written.iter()).map(|own| own.on_disk.display().to_string()));
    paths.sort_unstable();
    listing(paths)
}

async fn known(state: &dyn Session, name: &str) -> Result<Arc<Snapshot>> {
    let table = find_table(state, name).await?;
    Ok(as_delta(table.as_ref(), name, "VACUUM")?.known())
}

/// Gives the files that it deleted.
pub(crate) async fn clear(
    known: Arc<Snapshot>,
    retain: Option<Duration>,
) -> Result<Vec<ObjectMeta>> {
    let (mut files, half_written) = unneeded(&known, retain).await?;
    let paths = files.iter().map(|own| own.location.clone());
    known.log.delete(paths.collect()).await?;
    for file in half_written {
        files.push(file.delete()?);
    }
    Ok(files)
}

async fn unneeded(
    known: &Arc<Snapshot>,
    retain: Option<Duration>,
) -> Result<(Vec<ObjectMeta>, Vec<HalfWritten>)> {
    // The log is read last, so that it knows of every listed file that has been committed.
    let (log, now) = (&known.log, Utc::now());
    let mut files: Vec<_> = log.folder().list(None).try_collect().await?;
    let mut half_written = local::half_written(log);
    let has_no_writer = local::has_no_writer(log);
    let snapshot = log.existing(Some(known)).await?;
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
    if files.iter().any(|own| is_vector(&own.location)) {
        let needed = vectors_removed_after(&snapshot, removed_before).await?;
        files.retain(|own| !needed.contains(&own.location));
    }
    half_written.retain(|file| {
        let (path, time) = (&file.object.location, file.object.last_modified);
        match usage.is_data(path) {
            true if has_no_writer => time <= removed_before,
            is_data => (is_data || is_bookkeeping(path)) && time < written_before,
        }
    });
    Ok((files, half_written))
}

/// Recent versions need these. deltalake-core's list of removed files lacks their deletion vectors.
async fn vectors_removed_after(
    snapshot: &Arc<Snapshot>,
    time: DateTime<Utc>,
) -> Result<HashSet<Path>> {
    let (history, mut paths) = (History::of(snapshot).await?, HashSet::new());
    let old = (history.commits).partition_point(|own| own.file_time <= time.timestamp_millis());
    for commit in &history.commits[old..] {
        for mut removal in history.actions(commit, "remove").await? {
            if let Some(vector) = removal.get_mut("deletionVector")
                && let Ok(vector) = serde_json::from_value(vector.take())
                && let Some(logged) = snapshot.vector_path(vector)?
            {
                paths.extend(snapshot.path_in_folder(&logged));
            }
        }
    }
    Ok(paths)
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
            for logged in &snapshot.paths_of(file)? {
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
        (is_vector(path) || (name.ends_with(".parquet") && !name.starts_with(['.', '_'])))
            && (self.folders.contains(folder) || parts.all(is_partition))
            && !self
                .inner_tables
                .iter()
                .any(|own| path.as_ref().starts_with(own))
    }
}

fn is_vector(path: &Path) -> bool {
    let name = path.filename().unwrap_or_default();
    name.starts_with("deletion_vector_") && name.ends_with(".bin")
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

pub(crate) fn listing(paths: Vec<String>) -> Result<RecordBatch> {
    let paths: ArrayRef = Arc::new(StringArray::from(paths));
    Ok(RecordBatch::try_from_iter([("path", paths)])?)
}
