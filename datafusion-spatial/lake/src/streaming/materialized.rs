//! Refreshing a materialized view.

use datafusion::arrow::array::RecordBatch;
use datafusion::common::Result;
use datafusion::logical_expr::LogicalPlan;
use datafusion::prelude::SessionContext;
use futures::FutureExt;

use super::record::Record;
use super::refresh::{self, Attempt, Report, columns_of};
use super::{Definition, Mode, inputs};
use crate::delta::own_files::Kind;

/// Replaces a view's rows by those of its typed query, unless nothing has changed.
pub async fn refresh_view(
    ctx: &SessionContext,
    definition: &Definition,
    query: &LogicalPlan,
) -> Result<RecordBatch> {
    let attempt = |attempt| replace(attempt, definition, query).boxed();
    refresh::run(ctx, Kind::MaterializedView, definition, attempt).await
}

async fn replace(attempt: Attempt, definition: &Definition, query: &LogicalPlan) -> Result<Report> {
    let (before, columns) = (attempt.before.as_ref(), columns_of(query)?);
    let mut record = Record::next(Kind::MaterializedView, definition, before);
    // Taken before the rows are read, so that a change meanwhile is seen the next time.
    let inputs = inputs::of(attempt.state.as_ref(), query).await?;
    record.inputs = inputs.as_ref().map(|own| own.digest.clone());
    let is_current = before.is_some_and(|before| {
        let last = &before.record;
        (&last.inputs, &last.query, &last.comment)
            == (&record.inputs, &record.query, &record.comment)
            && before.snapshot.columns == columns
    });
    if is_current && record.inputs.is_some() && definition.mode != Mode::Full {
        return Ok(Report::default());
    }
    let (added, rows) = attempt.write(query).await?;
    if let Some(inputs) = inputs
        && inputs.have_moved().await?
    {
        record.inputs = None;
    }
    Ok(Report {
        change: Some(attempt.commit(&record, added, Some(&columns)).await?),
        rows,
        ..Report::default()
    })
}
