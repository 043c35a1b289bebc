//! Committing the next version of a table.
//!
//! deltalake-core's own commit will not do. It respells the path of a `remove`, which then matches
//! no `add`, and it takes the store's word for whether the commit was written.

use std::collections::HashMap;
use std::io::ErrorKind;
use std::sync::Arc;
use std::time::Duration;

use chrono::Utc;
use datafusion::common::{Result, exec_err};
use datafusion_spatial_common::panics::catch_in_future;
use deltalake_core::DeltaTableError;
use deltalake_core::checkpoints::{cleanup_metadata, create_checkpoint};
use deltalake_core::kernel::Action;
use deltalake_core::kernel::transaction::{CommitData, PROTOCOL};
use deltalake_core::logstore::commit_uri_from_version;
use deltalake_core::protocol::DeltaOperation;
use deltalake_core::table::config::TablePropertiesExt;
use object_store::PutMode;
use uuid::Uuid;

use super::{Log, NewFiles, Snapshot};

/// Each attempt that fails is another writer's commit.
const COMMIT_ATTEMPTS: usize = 200;

/// Before each try at one version, for as long as the log does not show who has it.
const PAUSES: [Duration; 3] = [
    Duration::ZERO,
    Duration::from_millis(50),
    Duration::from_millis(500),
];

/// Clearing the log lists all of it, so only some commits do.
const COMMITS_PER_CLEARING: u64 = 10;

enum Outcome {
    Written,
    /// Another writer has the version.
    Lost,
    Refused(object_store::Error),
    /// The request may have arrived, or may yet.
    Unknown(object_store::Error),
}

impl Log {
    /// Commits new files, with the actions that `prepare` gives for the version before.
    ///
    /// If another writer comes first, `prepare` is asked again about that writer's version. On an
    /// error the new files are deleted, but only if no commit can name them.
    pub async fn commit(
        &self,
        known: Option<&Arc<Snapshot>>,
        operation: DeltaOperation,
        files: NewFiles,
        prepare: impl Fn(Option<&Snapshot>) -> Result<Vec<Action>>,
    ) -> Result<()> {
        self.commit_after(known, false, operation, files, prepare)
            .await
    }

    /// As [`Self::commit`], for new files alone. One append after another does not read the log, so
    /// `check` may get a version that lacks the files of the earlier ones.
    pub async fn append(
        &self,
        known: &Arc<Snapshot>,
        operation: DeltaOperation,
        files: NewFiles,
        check: impl Fn(Option<&Snapshot>) -> Result<()>,
    ) -> Result<()> {
        let prepare = |latest: Option<&Snapshot>| check(latest).map(|()| Vec::new());
        self.commit_after(Some(known), true, operation, files, prepare)
            .await
    }

    async fn commit_after(
        &self,
        known: Option<&Arc<Snapshot>>,
        only_adds: bool,
        operation: DeltaOperation,
        mut files: NewFiles,
        prepare: impl Fn(Option<&Snapshot>) -> Result<Vec<Action>>,
    ) -> Result<()> {
        let attempts = async {
            for _ in 0..COMMIT_ATTEMPTS {
                let (latest, version) = if let Some(known) = known.filter(|_| only_adds)
                    && let Some(last) = self.latest_append(known).await?
                {
                    (Some(Arc::clone(known)), last + 1)
                } else {
                    let latest = self.latest(known).await?;
                    let version = latest.as_ref().map_or(0, |own| own.version() + 1);
                    (latest, version)
                };
                let mut actions = prepare(latest.as_deref())?;
                actions.extend(files.added.iter().cloned().map(Action::Add));
                if let Some(latest) = &latest {
                    (PROTOCOL.can_commit(latest.as_ref(), &actions, &operation))
                        .map_err(DeltaTableError::from)?;
                }
                let text = commit_text(actions, operation.clone())?;
                // Set first, since the statement may be cancelled while it waits for the answer.
                files.may_be_committed = true;
                match self.write_version(version, text).await {
                    Outcome::Written => return Ok((latest, version)),
                    Outcome::Lost => files.may_be_committed = false,
                    Outcome::Refused(cause) => {
                        files.may_be_committed = false;
                        return Err(cause.into());
                    }
                    Outcome::Unknown(cause) => {
                        return exec_err!(
                            "cannot tell whether version {version} of {} was written, so look at \
                             the table before you run the statement again: {cause}",
                            self.url
                        );
                    }
                }
            }
            exec_err!(
                "other writers to {} came first {COMMIT_ATTEMPTS} times",
                self.url
            )
        };
        match attempts.await {
            // The commit stands, even if its checkpoint or the clearing of the log fails.
            Ok((Some(before), version)) => {
                drop(catch_in_future("tidying", self.tidy(&before, version)).await);
                // A checkpoint is quick to read, and the next one is made from what was read.
                if only_adds
                    && !is_checkpoint_due(&before, version)
                    && let Ok(Some(commit_file)) = self.commit_file(version).await
                {
                    *before.last_append() = Some((version, commit_file));
                }
            }
            Ok((None, _)) => {}
            Err(error) => {
                files.discard().await;
                return Err(error);
            }
        }
        Ok(())
    }

    /// A store retries a request whose answer was lost, and then finds its own first try in the way.
    /// So after any error, only the content of the file tells whose it is.
    async fn write_version(&self, version: u64, text: String) -> Outcome {
        let (path, mut outcome) = (commit_uri_from_version(Some(version)), Outcome::Lost);
        let folder = self.folder();
        for pause in PAUSES {
            if !pause.is_zero() {
                tokio::time::sleep(pause).await;
            }
            let put = folder.put_opts(&path, text.clone().into(), PutMode::Create.into());
            let Err(cause) = put.await else {
                return Outcome::Written;
            };
            outcome = match self.store.read_commit_entry(version).await {
                Ok(Some(found)) if found == text.as_bytes() => return Outcome::Written,
                Ok(Some(_)) => return Outcome::Lost,
                Ok(None) if pause.is_zero() && is_refusal(&cause) => {
                    return Outcome::Refused(cause);
                }
                Ok(None) | Err(_) => Outcome::Unknown(cause),
            };
        }
        outcome
    }

    /// Writes a checkpoint and clears the log, if that is due at this version. `before` is an earlier one.
    async fn tidy(&self, before: &Snapshot, version: u64) -> Result<()> {
        let checkpoints = is_checkpoint_due(before, version);
        // Only what an up-to-date state does not need can be cleared.
        let is_clearing_due = match before.version() + 1 == version {
            true => before.version().is_multiple_of(COMMITS_PER_CLEARING),
            false => checkpoints,
        };
        let clears =
            is_clearing_due && before.state.table_properties().enable_expired_log_cleanup();
        let mut table = deltalake_core::DeltaTable::new(Arc::clone(&self.store));
        table.state = Some(before.table_state());
        if checkpoints {
            table.load_version(version).await?;
            create_checkpoint(&table, None).await?;
        }
        if clears {
            cleanup_metadata(&table, None).await?;
        }
        Ok(())
    }
}

/// The entry in a table's history for an operation that deltalake-core has no such name for.
pub(crate) fn named(operation: &DeltaOperation, name: &str) -> Action {
    let mut entry = operation.get_commit_info();
    entry.operation = Some(name.to_owned());
    entry.timestamp = Some(Utc::now().timestamp_millis());
    entry.is_blind_append = Some(false);
    Action::CommitInfo(entry)
}

fn is_checkpoint_due(before: &Snapshot, version: u64) -> bool {
    let interval = before.state.table_properties().checkpoint_interval();
    (version + 1).is_multiple_of(interval.get())
}

/// No two commits have the same text. The path of a `remove` is written as it is given.
fn commit_text(actions: Vec<Action>, operation: DeltaOperation) -> Result<String> {
    let identity = HashMap::from([("txnId".to_owned(), Uuid::new_v4().to_string().into())]);
    let mut lines = Vec::new();
    for action in CommitData::new(actions, operation, identity, Vec::new()).actions {
        let mut json = serde_json::to_value(&action).map_err(DeltaTableError::from)?;
        if let Action::Remove(removal) = action {
            json["remove"]["path"] = removal.path.into();
        }
        lines.push(json.to_string());
    }
    Ok(lines.join("\n"))
}

/// Whether the store has said no, as against saying nothing.
fn is_refusal(error: &object_store::Error) -> bool {
    use ErrorKind::{FileTooLarge, QuotaExceeded, ReadOnlyFilesystem, StorageFull};
    use object_store::Error::{NotImplemented, NotSupported, PermissionDenied, Unauthenticated};
    let first: &(dyn std::error::Error + 'static) = error;
    let mut kinds = std::iter::successors(Some(first), |own| own.source())
        .filter_map(|own| own.downcast_ref().map(std::io::Error::kind));
    matches!(
        error,
        NotImplemented { .. }
            | NotSupported { .. }
            | PermissionDenied { .. }
            | Unauthenticated { .. }
    ) || kinds.any(|own| {
        matches!(
            own,
            FileTooLarge | QuotaExceeded | ReadOnlyFilesystem | StorageFull
        )
    })
}
