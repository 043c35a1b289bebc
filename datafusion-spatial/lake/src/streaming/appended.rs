//! Finding what was appended to a table since a stream last read it.
//!
//! The commits since then say so. If they have been cleared from the log, or their files vacuumed,
//! the files that the table had then are compared with those that it has now.

use std::collections::HashMap;
use std::sync::Arc;

use datafusion::arrow::datatypes::{FieldRef, Schema, SchemaRef};
use datafusion::catalog::Session;
use datafusion::common::{Result, exec_datafusion_err, exec_err};
use datafusion_spatial_types::SpatialType;
use deltalake_core::kernel::StructType;
use futures::{StreamExt, TryStreamExt, stream};
use serde::Deserialize;
use serde_json::Value;

use super::Definition;
use super::from_table::SourceTable;
use super::ledger::HeldFile;
use super::new_rows::{Files, NewRows, Taken, are_present};
use super::record::Upstream;
use crate::delta::{Columns, Snapshot};
use crate::records::decode_schema;

const COMMITS_AT_ONCE: usize = 8;

/// The files of a version, by their paths in the log.
pub(super) type Held = HashMap<String, HeldFile>;

pub(super) fn held_files(snapshot: &Snapshot) -> Held {
    let files = snapshot.files.iter().map(|file| {
        let held = HeldFile {
            size: file.add.size,
            modification_time: file.add.modification_time,
            partition_values: file.add.partition_values.clone(),
            deletion_vector: file.add.deletion_vector.clone(),
            rows: file.rows,
        };
        (file.logged_path.clone(), held)
    });
    files.collect()
}

fn has(files: &Held, path: &str, file: &HeldFile) -> bool {
    (files.get(path)).is_some_and(|own| own.deletion_vector == file.deletion_vector)
}

/// Those of `files` that `others` lacks.
fn without(files: &Held, others: &Held) -> Files {
    let files = files.iter().filter(|(path, own)| !has(others, path, own));
    files
        .map(|(path, own)| (path.clone(), own.clone()))
        .collect()
}

/// A streaming table, as the reader of its source.
pub(super) struct Follower<'a> {
    table: &'a str,
    source: &'a SourceTable,
}

impl<'a> Follower<'a> {
    pub fn new(definition: &'a Definition, source: &'a SourceTable) -> Self {
        let table = &definition.name;
        Self { table, source }
    }

    /// `taken` are the files that the source had at the version of `last`.
    pub async fn since(
        &self,
        state: &dyn Session,
        last: &Upstream,
        taken: Held,
        latest: &Arc<Snapshot>,
        schema: &SchemaRef,
    ) -> Result<NewRows> {
        if last.table_id != latest.state.metadata().id() || last.version > latest.version() {
            return self.refuse("is not the table that was read before");
        }
        let known = decode_schema(&last.arrow_schema)?;
        self.check_columns(&known, &last.partition_columns, &latest.columns)?;
        let now = held_files(latest);
        if let Some(appended) = self.replay(last, known, &taken, &now, latest).await? {
            let replaced = appended.iter().filter(|(path, _)| !now.contains_key(path));
            if are_present(state, latest, replaced.cloned().collect()).await? {
                return NewRows::new(latest, schema, appended, None);
            }
        }

        let (new, gone) = (without(&now, &taken), without(&taken, &now));
        if !are_present(state, latest, gone.clone()).await? {
            return self.refuse(&format!(
                "was vacuumed of files that are needed to tell what was appended after version {}",
                last.version
            ));
        }
        let taken = (!gone.is_empty()).then(|| Taken {
            files: gone,
            if_missing: self.refusal(&format!(
                "had rows changed or deleted after version {}, and its log no longer tells those \
                 from the appended ones",
                last.version
            )),
        });
        NewRows::new(latest, schema, new, taken)
    }

    /// The files of the commits that append, or `None` unless the log leads from `taken` to `now`.
    async fn replay(
        &self,
        last: &Upstream,
        mut known: SchemaRef,
        taken: &Held,
        now: &Held,
        latest: &Snapshot,
    ) -> Result<Option<Files>> {
        let (mut files, mut appended) = (taken.clone(), Vec::new());
        let store = &latest.log.store;
        let read = |version| async move {
            let text = store.read_commit_entry(version).await?;
            text.map(|own| Commit::parse(version, &own)).transpose()
        };
        let commits = stream::iter(last.version + 1..=latest.version()).map(read);
        let mut commits = commits.buffered(COMMITS_AT_ONCE).boxed();
        while let Some(commit) = commits.try_next().await? {
            let Some(commit) = commit else {
                return Ok(None);
            };
            if let Some(columns) = &commit.columns {
                self.check_columns(&known, &last.partition_columns, columns)?;
                known = Arc::clone(&columns.logged);
            }
            let changes_rows = commit.changes_rows();
            if changes_rows && !self.source.skips_changes {
                return self.refuse_changed_rows(&commit);
            }
            let is_new = |own: &&Addition| own.data_change && !has(&files, &own.path, &own.file);
            let new = commit.added.iter().filter(|_| !changes_rows).filter(is_new);
            appended.extend(new.map(|own| (own.path.clone(), own.file.clone())));
            for removal in &commit.removed {
                files.remove(&removal.path);
            }
            files.extend(commit.added.into_iter().map(|own| (own.path, own.file)));
        }
        let arrives = files.len() == now.len() && without(&files, now).is_empty();
        Ok(arrives.then_some(appended))
    }

    /// The files of earlier versions can be read as later columns if some were only added.
    fn check_columns(
        &self,
        known: &Schema,
        partitioned_by: &[String],
        now: &Columns,
    ) -> Result<()> {
        let is_kept = |before: &FieldRef| -> Result<bool> {
            let Ok(field) = now.logged.field_with_name(before.name()) else {
                return Ok(false);
            };
            Ok(match (SpatialType::of(before)?, SpatialType::of(field)?) {
                (Some(before), Some(now)) => before.is_same_as(&now),
                (None, None) => before.data_type() == field.data_type(),
                _ => false,
            })
        };
        for field in known.fields() {
            if !is_kept(field)? {
                let name = field.name();
                return self.refuse(&format!(
                    "had its column '{name}' dropped, renamed or retyped"
                ));
            }
        }
        match now.partitioned_by == partitioned_by {
            true => Ok(()),
            false => self.refuse("was given other partition columns"),
        }
    }

    fn refuse_changed_rows<T>(&self, commit: &Commit) -> Result<T> {
        let operation = commit.operation.as_ref();
        let operation = operation.map_or(String::new(), |own| format!(" ({own})"));
        let event = format!(
            "had rows changed or deleted in version {}{operation}",
            commit.version
        );
        exec_err!(
            "{}. To pass over such commits, write STREAM({}) WITH (skipChangeCommits)",
            self.refusal(&event),
            self.source.name
        )
    }

    fn refuse<T>(&self, event: &str) -> Result<T> {
        exec_err!("{}", self.refusal(event))
    }

    fn refusal(&self, event: &str) -> String {
        format!(
            "the source {0} {event}, so streaming table '{1}' was not refreshed. To discard its \
             rows and read the source anew, use REFRESH STREAMING TABLE {1} FULL",
            self.source.name, self.table
        )
    }
}

/// What a stream needs of one entry of the log. Paths keep the log's own spelling.
#[derive(Default)]
struct Commit {
    version: u64,
    operation: Option<String>,
    columns: Option<Columns>,
    added: Vec<Addition>,
    removed: Vec<Removal>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Line {
    add: Option<Addition>,
    remove: Option<Removal>,
    meta_data: Option<Metadata>,
    commit_info: Option<Value>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Addition {
    path: String,
    data_change: bool,
    stats: Option<String>,
    #[serde(flatten)]
    file: HeldFile,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Removal {
    path: String,
    data_change: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Metadata {
    schema_string: String,
    partition_columns: Vec<String>,
}

impl Commit {
    fn parse(version: u64, text: &[u8]) -> Result<Self> {
        let damaged =
            |cause| exec_datafusion_err!("version {version} of the source is damaged: {cause}");
        let mut commit = Self {
            version,
            ..Self::default()
        };
        for line in serde_json::Deserializer::from_slice(text).into_iter::<Line>() {
            let line = line.map_err(damaged)?;
            if let Some(mut add) = line.add {
                let statistics = (add.stats.take()).and_then(|own| own.parse::<Value>().ok());
                let rows = statistics.and_then(|own| own["numRecords"].as_u64());
                add.file.rows = rows.map(|own| own as usize);
                commit.added.push(add);
            }
            commit.removed.extend(line.remove);
            if let Some(own) = line.meta_data {
                let schema: StructType =
                    serde_json::from_str(&own.schema_string).map_err(damaged)?;
                commit.columns = Some(Columns::of_log(&schema, &own.partition_columns)?);
            }
            if let Some(own) = line.commit_info {
                commit.operation = own["operation"].as_str().map(str::to_owned);
            }
        }
        Ok(commit)
    }

    /// A RESTORE may only add files, but their rows have been there before.
    fn changes_rows(&self) -> bool {
        self.removed.iter().any(|own| own.data_change)
            || (self.operation.as_deref() == Some("RESTORE") && !self.added.is_empty())
    }
}
