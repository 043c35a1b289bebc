//! Refreshing a streaming table.

use std::sync::Arc;

use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::datatypes::{Field, Schema, SchemaRef};
use datafusion::catalog::TableProvider;
use datafusion::common::{Result, plan_err};
use datafusion::logical_expr::LogicalPlan;
use datafusion::prelude::SessionContext;
use datafusion_spatial_storage::formats::arrivals::{Format, Malformed};
use datafusion_spatial_types::SpatialType;
use futures::FutureExt;
use futures::future::BoxFuture;

use super::inbox::{Arrival, Inbox, Reading};
use super::ledger::{Entries, Entry, Ledger};
use super::record::{Kind, Record, Stream};
use super::refresh::{self, Attempt, Report, columns_of};
use super::{Definition, Mode, Source, incremental};
use crate::optimize::merge_small_files;
use crate::stored::{decode_schema, encode_schema};

/// Gives the typed plan of a table's query, with a table in the place of the stream.
pub type PlanQuery<'a> =
    &'a (dyn Fn(Arc<dyn TableProvider>) -> BoxFuture<'a, Result<LogicalPlan>> + Sync);

/// Appends the rows of the files that a table has not yet seen.
pub async fn refresh_stream(
    ctx: &SessionContext,
    definition: &Definition,
    source: &Source,
    plan: PlanQuery<'_>,
) -> Result<RecordBatch> {
    let attempt = |attempt| take_in(attempt, definition, source, plan).boxed();
    refresh::run(ctx, Kind::StreamingTable, definition, attempt).await
}

async fn take_in(
    attempt: Attempt,
    definition: &Definition,
    source: &Source,
    plan: PlanQuery<'_>,
) -> Result<Report> {
    let (log, before) = (&attempt.log, attempt.before.as_ref());
    let inbox = Inbox::new(&attempt.state, source)?;
    let last = before.and_then(|own| own.record.stream.as_ref());
    let continued = last.filter(|_| definition.mode != Mode::Full);
    let listed = inbox.list().await?;
    let reading = reading(&inbox, source, continued, &listed).await?;
    let mut stream = describe(&attempt, &inbox, source, &reading)?;

    let no_files = inbox.table(&[], &reading)?;
    let query = plan(Arc::clone(&no_files)).await?;
    incremental::check(&query, &no_files)?;
    let columns = columns_of(&query)?;
    if let (Some(before), Some(last)) = (before, continued) {
        let changes = [
            ("query", before.record.query != definition.query),
            ("folder", !is_same_folder(last, &stream)),
            ("format", last.format != stream.format),
            (
                "schema",
                decode_schema(&last.arrow_schema)? != reading.in_files,
            ),
            ("columns", before.snapshot.columns != columns),
        ];
        if let Some((what, _)) = changes.iter().find(|(_, has_changed)| *has_changed) {
            return plan_err!(
                "the {what} of streaming table '{0}' changed; to discard its rows and read the \
                 folder anew, ask for a FULL refresh: CREATE OR REFRESH STREAMING TABLE {0} FULL AS ..",
                definition.name
            );
        }
    }

    let seen = last.filter(|last| is_same_folder(last, &stream));
    let mut ledger = match seen.filter(|_| continued.is_some() || !source.includes_existing) {
        Some(last) => Ledger::read(log, &last.ledger).await?,
        None => Ledger::default(),
    };
    let mut intake = Intake::default();
    match continued {
        Some(_) => intake.sort(listed, &ledger, source.sets_aside),
        None => intake.begin(listed, source, seen.map(|_| std::mem::take(&mut ledger))),
    }

    let write = async |files: &[Arrival]| match files {
        [] => Ok((Vec::new(), 0)),
        _ => {
            attempt
                .write(&plan(inbox.table(files, &reading)?).await?)
                .await
        }
    };
    let (added, rows) = match write(&intake.new).await {
        Err(error) if source.sets_aside && Malformed::behind(&error).is_some() => {
            intake.set_aside(&inbox, &reading).await?;
            write(&intake.new).await?
        }
        other => other?,
    };
    let Intake {
        new,
        mut entries,
        problems,
    } = intake;
    let mut report = Report {
        change: None,
        files: Some(new.len()),
        rows,
        problems,
    };
    entries.extend(
        new.into_iter()
            .map(|own| (own.path, Entry::Taken(own.object.size))),
    );
    let is_restated = before.is_some_and(|own| own.record.comment != definition.comment);
    if continued.is_some() && entries.is_empty() && !is_restated {
        return Ok(report);
    }

    let mut record = Record::next(Kind::StreamingTable, definition, before);
    let segments = ledger.extend(log, record.refresh, entries).await?;
    stream.ledger.clone_from(&segments);
    record.stream = Some(stream);
    let anew = continued.is_none().then_some(&columns);
    report.change = Some(attempt.commit(&record, added, anew).await?);

    // The rows are in, so a failure from here on is no failure of the refresh.
    let swept = Ledger::sweep(log, record.refresh, &segments).await;
    let merged = merge_small_files(attempt.state.as_ref(), log).await;
    let failures = [swept, merged].into_iter().filter_map(Result::err);
    (report.problems).extend(failures.map(|cause| format!("tidying up failed: {cause}")));
    Ok(report)
}

/// The declared columns, or else those that were found when the table was made.
async fn reading(
    inbox: &Inbox,
    source: &Source,
    continued: Option<&Stream>,
    listed: &[Arrival],
) -> Result<Reading> {
    let found = match (&source.columns, continued) {
        (Some((schema, names)), _) => return Ok(Reading::new(Arc::clone(schema), Some(names))),
        (None, Some(last)) => decode_schema(&last.arrow_schema)?,
        (None, None) => {
            let files: Vec<_> = listed.iter().map(|own| own.object.clone()).collect();
            let inferred = match &files[..] {
                [] => Arc::new(Schema::empty()),
                _ => inbox.arrivals.infer_schema(&files).await?,
            };
            for_later_files(&inferred)?
        }
    };
    if found.fields().is_empty() {
        return plan_err!(
            "'{}' has no file yet to take columns from; give read_files a schema",
            source.location
        );
    }
    Ok(Reading::new(found, None))
}

fn for_later_files(inferred: &Schema) -> Result<SchemaRef> {
    let fields = inferred.fields().iter().map(|field| {
        Ok(match SpatialType::of(field)? {
            Some(own) => own.field(field.name()),
            None => Field::new(field.name(), field.data_type().clone(), true),
        })
    });
    Ok(Arc::new(Schema::new(fields.collect::<Result<Vec<_>>>()?)))
}

/// As yet without a ledger.
fn describe(
    attempt: &Attempt,
    inbox: &Inbox,
    source: &Source,
    reading: &Reading,
) -> Result<Stream> {
    Ok(Stream {
        folder: inbox.location.url().as_str().to_owned(),
        folder_from_table: attempt
            .log
            .url
            .get_url()
            .make_relative(inbox.location.url().get_url()),
        glob: inbox.location.glob().map(str::to_owned),
        format: match source.format {
            Format::Json => "json".to_owned(),
            Format::Parquet => "parquet".to_owned(),
            Format::Csv {
                has_header,
                delimiter,
            } => format!("csv {has_header} {delimiter}"),
        },
        arrow_schema: encode_schema(&reading.in_files)?,
        ledger: Vec::new(),
    })
}

fn is_same_folder(a: &Stream, b: &Stream) -> bool {
    let moved_together =
        a.folder_from_table.is_some() && a.folder_from_table == b.folder_from_table;
    (a.folder == b.folder || moved_together) && a.glob == b.glob
}

/// What a refresh does with the files that it finds.
#[derive(Default)]
struct Intake {
    new: Vec<Arrival>,
    /// For the others that the ledger does not yet have so.
    entries: Entries,
    problems: Vec<String>,
}

impl Intake {
    /// For a table without rows. If it had some, the files that predate it are still passed over.
    fn begin(&mut self, listed: Vec<Arrival>, source: &Source, earlier: Option<Ledger>) {
        for file in listed {
            let predates = |own: &Ledger| matches!(own.get(&file.path), Some(Entry::Passed));
            if !source.includes_existing && earlier.as_ref().is_none_or(predates) {
                self.entries.insert(file.path, Entry::Passed);
            } else {
                self.new.push(file);
            }
        }
    }

    fn sort(&mut self, listed: Vec<Arrival>, ledger: &Ledger, sets_aside: bool) {
        for file in listed {
            let now = file.size_and_time();
            match ledger.get(&file.path) {
                Some(Entry::Taken(size)) if *size != now.0 => self.problems.push(format!(
                    "'{}' changed after it was taken in, and is not read again",
                    file.path
                )),
                Some(Entry::Taken(_) | Entry::Passed) => {}
                Some(Entry::SetAside {
                    size,
                    modified,
                    cause,
                }) if sets_aside && (*size, *modified) == now => {
                    self.note_aside(&file, cause);
                }
                Some(Entry::SetAside { .. }) | None => self.new.push(file),
            }
        }
    }

    async fn set_aside(&mut self, inbox: &Inbox, reading: &Reading) -> Result<()> {
        for file in std::mem::take(&mut self.new) {
            let Some(cause) = inbox.check(&file.object, reading).await? else {
                self.new.push(file);
                continue;
            };
            self.note_aside(&file, &cause);
            let (size, modified) = file.size_and_time();
            (self.entries).insert(
                file.path,
                Entry::SetAside {
                    size,
                    modified,
                    cause,
                },
            );
        }
        Ok(())
    }

    fn note_aside(&mut self, file: &Arrival, cause: &str) {
        (self.problems).push(format!("'{}' is set aside: {cause}", file.path));
    }
}
