//! Refreshing a streaming table whose source is a folder.

use std::sync::Arc;

use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::datatypes::{Field, Schema, SchemaRef};
use datafusion::catalog::TableProvider;
use datafusion::common::{Result, plan_err};
use datafusion::logical_expr::LogicalPlan;
use datafusion::prelude::SessionContext;
use datafusion_spatial_formats::read_files::{Format, Malformed, Portion};
use datafusion_spatial_types::SpatialType;
use futures::FutureExt;
use futures::future::BoxFuture;

use super::intake::Intake;
use super::ledger::{Ledger, Segment};
use super::record::{Record, Stream};
use super::refresh::{self, Attempt, Change, Report, columns_of};
use super::source_folder::{Reading, SourceFolder};
use super::{Definition, Mode, Source, incremental};
use crate::delta::NewFiles;
use crate::delta::own_files::Kind;
use crate::records::{decode_schema, encode_schema, has_same_columns};
use crate::upkeep::optimize::merge_small_files;

/// Gives the typed plan of a table's query, with a table in the place of the stream.
pub type PlanQuery<'a> =
    &'a (dyn Fn(Arc<dyn TableProvider>) -> BoxFuture<'a, Result<LogicalPlan>> + Sync);

/// Appends the rows that the files of a folder have gained.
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
    let source_folder = SourceFolder::new(&attempt.state, source)?;
    let last = before.and_then(|own| own.record.stream.as_ref());
    let is_provisional =
        last.is_some_and(|own| own.is_provisional) && definition.mode != Mode::Full;
    let continued = last.filter(|_| definition.mode != Mode::Full && !is_provisional);
    let mut stream = describe(&attempt, &source_folder, source);
    let refuse_change = |what: &str| refuse_change(definition, what);
    if before.is_some() && last.is_none() && definition.mode != Mode::Full {
        return refuse_change("source");
    }
    if let (Some(before), Some(last)) = (before, continued) {
        let changes = [
            ("query", before.record.query != definition.query),
            ("folder", !is_same_folder(last, &stream)),
            ("format", last.format != stream.format),
        ];
        if let Some((what, _)) = changes.iter().find(|(_, has_changed)| *has_changed) {
            return refuse_change(what);
        }
    }

    let seen = last.filter(|last| is_same_folder(last, &stream));
    let mut ledger = match seen.filter(|_| continued.is_some() || !source.includes_existing) {
        Some(last) => Ledger::read(log, &last.ledger).await?,
        None => Ledger::default(),
    };
    let listed = source_folder.list().await?;
    let mut intake = Intake::new(&source_folder, &definition.name, source);
    match continued {
        Some(_) => intake.sort(&listed, &ledger).await?,
        None => (intake.begin(&listed, seen.map(|_| std::mem::take(&mut ledger)))).await?,
    }
    let reading = match (&source.columns, continued) {
        (Some((schema, names)), _) => Reading::new(Arc::clone(schema), Some(names)),
        (None, Some(last)) => Reading::new(decode_schema(&last.arrow_schema)?, None),
        (None, None) => {
            let (portions, is_guess) = intake.sample(&listed).await?;
            stream.is_provisional = is_guess;
            match last.filter(|_| is_provisional && portions.is_empty()) {
                Some(last) => Reading::new(decode_schema(&last.arrow_schema)?, None),
                None => inferred(&source_folder, source, &portions).await?,
            }
        }
    };
    stream.arrow_schema = encode_schema(&reading.in_files)?;

    let no_files = source_folder.table(&[], &reading)?;
    let query = plan(Arc::clone(&no_files)).await?;
    incremental::check(&query, &no_files)?;
    let columns = columns_of(&query)?;
    if let (Some(before), Some(last)) = (before, continued) {
        if !has_same_columns(&*decode_schema(&last.arrow_schema)?, &reading.in_files) {
            return refuse_change("schema");
        }
        if before.snapshot.columns != columns {
            return refuse_change("columns");
        }
    }

    let write = async |portions: Vec<Portion>| match portions[..] {
        [] => Ok((NewFiles::none(log), 0)),
        _ => (attempt.write(&plan(source_folder.table(&portions, &reading)?).await?)).await,
    };
    let (added, rows) = match write(intake.portions()).await {
        Err(error) if source.sets_aside && Malformed::behind(&error).is_some() => {
            intake.set_aside(&reading).await?;
            write(intake.portions()).await?
        }
        other => other?,
    };
    let files = intake.portions().len();
    let (entries, problems) = intake.finish();
    let mut report = Report {
        change: None,
        files: Some(files),
        rows,
        problems,
    };
    stream.is_provisional &= rows == 0;
    let is_restated = before.is_some_and(|own| own.record.comment != definition.comment);
    if continued.is_some() && entries.is_empty() && !is_restated {
        return Ok(report);
    }

    let mut record = Record::next(Kind::StreamingTable, definition, before);
    let segments = ledger.extend(log, record.refresh, entries).await?;
    stream.ledger.clone_from(&segments);
    record.stream = Some(stream);
    let anew = continued.is_none().then_some(&columns);
    let change = attempt.commit(&record, added, anew).await?;
    // A commit may only note that a file was touched, or that it waits.
    report.change = match continued.is_some() || is_provisional {
        true => (files > 0 || is_restated).then_some(Change::Appended),
        false => Some(change),
    };
    (report.problems).extend(tidy_up(&attempt, record.refresh, &segments).await);
    Ok(report)
}

pub(super) fn refuse_change<T>(definition: &Definition, what: &str) -> Result<T> {
    plan_err!(
        "the {what} of streaming table '{0}' changed; to discard its rows and read its \
         source anew, ask for a FULL refresh: CREATE OR REFRESH STREAMING TABLE {0} FULL AS ..",
        definition.name
    )
}

/// Gives its problems. The rows are in, so a failure here is no failure of the refresh.
pub(super) async fn tidy_up(attempt: &Attempt, refresh: u64, ledger: &[Segment]) -> Vec<String> {
    let swept = Ledger::sweep(&attempt.log, refresh, ledger).await;
    let merged = merge_small_files(attempt.state.as_ref(), &attempt.log).await;
    let failures = [swept, merged].into_iter().filter_map(Result::err);
    (failures.map(|cause| format!("tidying up failed: {cause}"))).collect()
}

async fn inferred(
    source_folder: &SourceFolder,
    source: &Source,
    portions: &[Portion],
) -> Result<Reading> {
    let found = match portions {
        [] => Arc::new(Schema::empty()),
        _ => source_folder.reader.infer_schema(portions).await?,
    };
    if found.fields().is_empty() {
        return plan_err!(
            "'{}' has no file yet to take columns from; give read_files a schema",
            source.location
        );
    }
    Ok(Reading::new(for_later_files(&found)?, None))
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

/// As yet without its columns and its ledger.
fn describe(attempt: &Attempt, source_folder: &SourceFolder, source: &Source) -> Stream {
    Stream {
        folder: source_folder.location.url().as_str().to_owned(),
        folder_from_table: attempt
            .log
            .url
            .get_url()
            .make_relative(source_folder.location.url().get_url()),
        glob: source_folder.location.glob().map(str::to_owned),
        format: match source.format {
            Format::Json => "json".to_owned(),
            Format::Parquet => "parquet".to_owned(),
            Format::Csv {
                has_header,
                delimiter,
            } => format!("csv {has_header} {delimiter}"),
        },
        arrow_schema: String::new(),
        is_provisional: false,
        ledger: Vec::new(),
    }
}

fn is_same_folder(a: &Stream, b: &Stream) -> bool {
    let moved_together =
        a.folder_from_table.is_some() && a.folder_from_table == b.folder_from_table;
    (a.folder == b.folder || moved_together) && a.glob == b.glob
}
