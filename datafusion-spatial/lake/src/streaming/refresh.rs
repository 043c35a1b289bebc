//! A refresh: one commit on the version that it read, tried again if another refresh comes first.

use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, Int64Array, RecordBatch, StringArray};
use datafusion::catalog::Session;
use datafusion::common::{Result, exec_err, plan_err};
use datafusion::execution::SessionState;
use datafusion::logical_expr::LogicalPlan;
use datafusion::physical_plan::execute_stream;
use datafusion::prelude::SessionContext;
use datafusion_spatial_metrics::target_file_size;
use deltalake_core::DeltaTableError;
use deltalake_core::kernel::{Action, MetadataExt};
use deltalake_core::protocol::{DeltaOperation, SaveMode};
use futures::future::BoxFuture;

use super::catalog::{as_attached, attach, check_kind, folder, registered};
use super::record::{Derived, Record};
use super::{Definition, Mode};
use crate::delta::own_files::{DERIVED_PROPERTY, Kind, is_own_file};
use crate::delta::{
    Columns, Cut, Fidelity, Log, NewFiles, Snapshot, Writer, definition, nullable_schema,
};
use crate::progress::Task;

const ATTEMPTS: usize = 50;

/// The most problems that a report spells out.
const MAX_PROBLEMS: usize = 20;

/// A table may get a commit every few seconds, for years.
const LOG_PROPERTIES: [(&str, &str); 2] = [
    ("delta.checkpointInterval", "10"),
    ("delta.logRetentionDuration", "interval 1 hours"),
];

#[derive(Default)]
pub(crate) struct Report {
    /// `None` if nothing was written.
    pub change: Option<Change>,
    pub files: Option<usize>,
    pub rows: u64,
    pub problems: Vec<String>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Change {
    Created,
    Appended,
    Replaced,
}

impl Report {
    pub fn into_batch(mut self, name: &str) -> Result<RecordBatch> {
        let action = match self.change {
            None => "unchanged",
            Some(Change::Created) => "created",
            Some(Change::Appended) => "appended",
            Some(Change::Replaced) => "replaced",
        };
        if let more @ 1.. = self.problems.len().saturating_sub(MAX_PROBLEMS) {
            self.problems.truncate(MAX_PROBLEMS);
            self.problems.push(format!("and {more} more"));
        }
        let problems = Some(self.problems.join("\n")).filter(|own| !own.is_empty());
        let text = |own: Option<&str>| Arc::new(StringArray::from(vec![own])) as ArrayRef;
        let number = |own: Option<i64>| Arc::new(Int64Array::from(vec![own])) as ArrayRef;
        Ok(RecordBatch::try_from_iter_with_nullable([
            ("table", text(Some(name)), false),
            ("action", text(Some(action)), false),
            ("files", number(self.files.map(|own| own as i64)), true),
            ("rows", number(Some(self.rows as i64)), false),
            ("problems", text(problems.as_deref()), true),
        ])?)
    }
}

/// One try at a refresh.
pub(super) struct Attempt {
    pub state: Arc<SessionState>,
    pub log: Log,
    pub before: Option<Derived>,
}

pub(super) async fn run<'a>(
    ctx: &SessionContext,
    kind: Kind,
    definition: &Definition,
    refresh: impl Fn(Attempt) -> BoxFuture<'a, Result<Report>>,
) -> Result<RecordBatch> {
    let (state, name) = (Arc::new(ctx.state()), definition.name.as_str());
    let folder = folder(state.as_ref())?;
    let log = folder.log(name)?;
    if (registered(ctx, name).await?).is_some_and(|own| as_attached(&own).is_none()) {
        return plan_err!("table '{name}' already exists, and is no {kind}");
    }
    folder.finish_removal(name).await?;
    let mut before = Derived::find(&log, None).await?;
    let mut attempts = 1..ATTEMPTS;
    let report = loop {
        if let Some(before) = &before {
            check_kind(name, &before.record, Some(kind))?;
            match definition.mode {
                Mode::Fail => return plan_err!("{kind} '{name}' already exists"),
                Mode::Keep => break Report::default(),
                Mode::Refresh | Mode::Full => {}
            }
        }
        let read = before.as_ref().map(|own| own.record.clone());
        let (state, own_log) = (Arc::clone(&state), log.clone());
        let attempt = Attempt {
            state,
            log: own_log,
            before,
        };
        let outcome = match read {
            Some(_) => refresh(attempt).await,
            None => log.creating(is_own_file, refresh(attempt)).await,
        };
        let error = match outcome {
            Ok(report) => break report,
            Err(error) => error,
        };
        before = Derived::find(&log, None).await?;
        if before.as_ref().map(|own| &own.record) == read.as_ref() || attempts.next().is_none() {
            return Err(error);
        }
    };
    attach(ctx, state.as_ref(), name).await?;
    report.into_batch(name)
}

pub(super) fn columns_of(query: &LogicalPlan) -> Result<Columns> {
    Columns::new(&nullable_schema(query), &[], Fidelity::Nearest)
}

impl Attempt {
    /// Writes the rows of a query to files that no reader sees yet, and counts them.
    pub async fn write(&self, query: &LogicalPlan) -> Result<(NewFiles, u64)> {
        let state: &dyn Session = self.state.as_ref();
        let mut columns = columns_of(query)?;
        // The rows may have their geometry in another layout than WKB.
        columns.shown = Arc::new(nullable_schema(query));
        let (task, context) = (Task::start(state, "REFRESH", None), state.task_ctx());
        let mut writer = Writer::new(&self.log, &columns, &context)?;
        let rows = async {
            let rows = execute_stream(state.create_physical_plan(query).await?, context)?;
            Ok(task.writing(task.reading(rows)))
        };
        let cut = Cut::Bytes(target_file_size(state.config_options())?);
        let count = writer.write(rows, cut).await?;
        Ok((writer.finish(), count))
    }

    /// Commits the files with their record. Given columns, they replace all that the table had.
    pub async fn commit(
        &self,
        record: &Record,
        added: NewFiles,
        anew: Option<&Columns>,
    ) -> Result<Change> {
        let read = self.before.as_ref().map(|own| &own.snapshot);
        let text = serde_json::json!(record).to_string();
        let (change, operation, mut actions) = match (anew, read) {
            (None, Some(read)) => {
                let operation = DeltaOperation::Write {
                    mode: SaveMode::Append,
                    partition_by: None,
                    predicate: None,
                };
                let metadata = read.state.metadata().clone();
                (
                    Change::Appended,
                    operation,
                    vec![Action::Metadata(metadata)],
                )
            }
            (Some(columns), _) => {
                let properties = LOG_PROPERTIES.iter().filter(|_| read.is_none());
                let properties = properties.map(|&(key, value)| (key.into(), value.into()));
                let (operation, actions) = definition(
                    &self.log,
                    read.map(Arc::as_ref),
                    columns,
                    properties.collect(),
                )?;
                (
                    read.map_or(Change::Created, |_| Change::Replaced),
                    operation,
                    actions,
                )
            }
            (None, None) => return exec_err!("a new table needs columns"),
        };
        for action in &mut actions {
            if let Action::Metadata(metadata) = action {
                let comment = record.comment.clone().unwrap_or_default();
                *metadata = (metadata.clone().with_description(comment))
                    .and_then(|own| own.add_config_key(DERIVED_PROPERTY.to_owned(), text.clone()))
                    .map_err(DeltaTableError::from)?;
            }
        }
        // OPTIMIZE may come between, but no other refresh.
        let prepare = |latest: Option<&Snapshot>| {
            if latest.map(|own| own.state.metadata()) != read.map(|own| own.state.metadata()) {
                return exec_err!("another writer refreshed {} meanwhile", self.log.url);
            }
            let replaced = latest.filter(|_| anew.is_some()).into_iter();
            let removals = replaced
                .flat_map(|own| &own.files)
                .map(|own| own.removal(true));
            Ok(actions.iter().cloned().chain(removals).collect())
        };
        self.log.commit(read, operation, added, prepare).await?;
        Ok(change)
    }
}
