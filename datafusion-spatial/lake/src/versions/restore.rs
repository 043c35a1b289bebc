//! RESTORE: a new version that has the files, columns and properties of an earlier one.

use std::collections::HashSet;

use datafusion::arrow::array::RecordBatch;
use datafusion::common::{Result, exec_err, not_impl_err};
use deltalake_core::DeltaTableError;
use deltalake_core::kernel::transaction::PROTOCOL;
use deltalake_core::kernel::{Action, MetadataExt};
use deltalake_core::protocol::DeltaOperation;

use super::{check_files, lacking_in};
use crate::delta::{
    AsOf, DataFile, DeltaTable, History, NewFiles, Snapshot, check_takes_rows, feature_names,
};

pub(crate) async fn restore(table: &DeltaTable, as_of: AsOf) -> Result<RecordBatch> {
    // The way back must be open even if another program has changed the columns.
    let read = table.reopened().await?.current_to_write().await?;
    check_takes_rows(&read)?;
    (PROTOCOL.check_append_only(&read.state)).map_err(DeltaTableError::from)?;
    let past = History::of(&read).await?.snapshot(as_of, None).await?;
    check_protocol(&read, &past)?;
    let removed = lacking_in(&past, &read.files);
    let restored = lacking_in(&read, &past.files);
    check_files(&past, &restored).await?;

    let mut actions = Vec::from_iter(metadata(&read, &past)?);
    actions.extend(removed.iter().map(|file| file.removal(true)));
    let wanted: HashSet<_> = restored.iter().map(|own| own.identity()).collect();
    actions.extend(past.additions(|own| wanted.contains(&own.identity()))?);
    let operation = DeltaOperation::Restore {
        version: Some(past.version()),
        datetime: match as_of {
            AsOf::Version(_) => None,
            AsOf::Time(time) => Some(time),
        },
    };
    // Whatever another writer has done meanwhile would be undone unseen, or stay.
    let prepare = |latest: Option<&Snapshot>| match latest {
        Some(latest) if has_same_content(&read, latest) => Ok(actions.clone()),
        _ => exec_err!(
            "another writer changed {} while it was being restored; nothing was written",
            read.log.url
        ),
    };
    let log = table.log();
    (log.commit(Some(&read), operation, NewFiles::none(log), prepare)).await?;
    report(&Vec::from_iter(&past.files), &removed, &restored)
}

pub(crate) fn report(
    after: &[&DataFile],
    removed: &[&DataFile],
    restored: &[&DataFile],
) -> Result<RecordBatch> {
    let size = |files: &[&DataFile]| files.iter().map(|own| own.size()).sum();
    crate::counts([
        ("table_size_after_restore", size(after)),
        ("num_of_files_after_restore", after.len() as u64),
        ("num_removed_files", removed.len() as u64),
        ("num_restored_files", restored.len() as u64),
        ("removed_files_size", size(removed)),
        ("restored_files_size", size(restored)),
    ])
}

/// The protocol stays as it is, so it must allow for all that the earlier files use.
fn check_protocol(latest: &Snapshot, past: &Snapshot) -> Result<()> {
    let (version, url) = (past.version(), &past.log.url);
    if past.maps_columns() {
        return not_impl_err!(
            "version {version} of {url} has column mapping, and can only be read"
        );
    }
    let features = feature_names(latest.state.protocol());
    let needed = past.state.protocol().reader_features().unwrap_or_default();
    match (needed.iter()).find(|own| !features.contains(&own.to_string())) {
        Some(feature) => not_impl_err!(
            "version {version} of {url} needs the feature {feature}, which the table has dropped"
        ),
        None => Ok(()),
    }
}

/// That of the earlier version, if it differs. The table keeps its identity.
fn metadata(latest: &Snapshot, past: &Snapshot) -> Result<Option<Action>> {
    let (now, mut then) = (latest.state.metadata(), past.state.metadata().clone());
    if then.id() != now.id() {
        then = (then.with_table_id(now.id().to_owned())).map_err(DeltaTableError::from)?;
    }
    Ok((then != *now).then_some(Action::Metadata(then)))
}

fn has_same_content(a: &Snapshot, b: &Snapshot) -> bool {
    (a.state.metadata(), a.state.protocol()) == (b.state.metadata(), b.state.protocol())
        && a.files.len() == b.files.len()
        && lacking_in(a, &b.files).is_empty()
}
