//! Refreshing a streaming table whose source is another table.

use std::sync::Arc;

use datafusion::arrow::array::RecordBatch;
use datafusion::catalog::TableProvider;
use datafusion::common::{Result, not_impl_err, plan_err};
use datafusion::prelude::SessionContext;
use futures::FutureExt;

use super::append::{PlanQuery, refuse_change, tidy_up};
use super::appended::{Follower, held_files};
use super::ledger::{Entry, Ledger};
use super::new_rows::NewRows;
use super::record::{Derived, Record, Upstream};
use super::refresh::{self, Attempt, Change, Report, columns_of};
use super::{Definition, Mode, incremental};
use crate::delta::own_files::{DERIVED_PROPERTY, Kind};
use crate::delta::{DeltaTable, NewFiles, Snapshot};
use crate::records::encode_schema;

/// What `STREAM(table)` says.
pub struct SourceTable {
    /// As it was written.
    pub name: String,
    /// `None` if the name is that of a view.
    pub table: Option<Arc<dyn TableProvider>>,
    pub skips_changes: bool,
}

/// Appends the rows that another table has gained.
pub async fn refresh_from_table(
    ctx: &SessionContext,
    definition: &Definition,
    source: &SourceTable,
    plan: PlanQuery<'_>,
) -> Result<RecordBatch> {
    let attempt = |attempt| take_in(attempt, definition, source, plan).boxed();
    refresh::run(ctx, Kind::StreamingTable, definition, attempt).await
}

async fn take_in(
    attempt: Attempt,
    definition: &Definition,
    source: &SourceTable,
    plan: PlanQuery<'_>,
) -> Result<Report> {
    let (log, before) = (&attempt.log, attempt.before.as_ref());
    let Some(table) = (source.table.as_ref()).and_then(|own| own.downcast_ref::<DeltaTable>())
    else {
        return plan_err!(
            "STREAM needs a Delta table or a streaming table, which {} is not; \
             for a folder of files, use STREAM read_files('folder', format => ..)",
            source.name
        );
    };
    let (latest, schema) = (table.current().await?, table.schema());
    check_source(&attempt, source, &latest).await?;

    let no_rows = NewRows::new(&latest, &schema, Vec::new(), None)?.into_table();
    let query = plan(Arc::clone(&no_rows)).await?;
    incremental::check(&query, &no_rows)?;
    let columns = columns_of(&query)?;

    let continued = before.filter(|_| definition.mode != Mode::Full);
    let (held, follower) = (held_files(&latest), Follower::new(definition, source));
    let new = match continued.map(|own| (own, &own.record.upstream)) {
        None => NewRows::new(&latest, &schema, Vec::from_iter(held.clone()), None)?,
        Some((_, None)) => return refuse_change(definition, "source"),
        Some((before, _)) if before.record.query != definition.query => {
            return refuse_change(definition, "query");
        }
        Some((before, Some(last))) => {
            let taken = Ledger::read(log, &last.ledger).await?.into_held();
            let state = attempt.state.as_ref();
            let new = follower.since(state, last, taken, &latest, &schema).await?;
            if before.snapshot.columns != columns {
                return refuse_change(definition, "columns");
            }
            // The statement has the options, and the name by which the source is found.
            let is_restated = before.record.statement != definition.statement;
            if new.is_empty() && last.version == latest.version() && !is_restated {
                return Ok(Report {
                    files: Some(0),
                    ..Report::default()
                });
            }
            new
        }
    };

    let files = new.file_count();
    let (added, rows) = match new.is_empty() {
        true => (NewFiles::none(log), 0),
        false => attempt.write(&plan(new.into_table()).await?).await?,
    };
    let mut record = Record::next(Kind::StreamingTable, definition, before);
    let entries = held.into_iter().map(|(path, own)| (path, Entry::Held(own)));
    let ledger = (Ledger::default().extend(log, record.refresh, entries.collect())).await?;
    record.upstream = Some(Upstream {
        table_id: latest.state.metadata().id().to_owned(),
        version: latest.version(),
        arrow_schema: encode_schema(&latest.columns.logged)?,
        partition_columns: latest.columns.partitioned_by.clone(),
        ledger: ledger.clone(),
    });
    let anew = continued.is_none().then_some(&columns);
    let change = attempt.commit(&record, added, anew).await?;
    Ok(Report {
        // A commit may only note how far the source has come.
        change: Some(change).filter(|own| *own != Change::Appended || files > 0),
        files: Some(files),
        rows,
        problems: tidy_up(&attempt, record.refresh, &ledger).await,
    })
}

async fn check_source(
    attempt: &Attempt,
    source: &SourceTable,
    latest: &Arc<Snapshot>,
) -> Result<()> {
    let name = &source.name;
    if latest.log.url == attempt.log.url {
        return plan_err!("a streaming table cannot be its own source");
    }
    if latest.maps_columns() {
        return not_impl_err!("{name} has column mapping, and cannot be a STREAM");
    }
    if latest.property(DERIVED_PROPERTY).is_some()
        && let Some(own) = Derived::find(&latest.log, Some(latest)).await?
        && own.record.kind == Kind::MaterializedView
    {
        return plan_err!(
            "{name} is a materialized view, whose rows each refresh replaces, so it cannot be a \
             STREAM; read it in another materialized view"
        );
    }
    Ok(())
}
