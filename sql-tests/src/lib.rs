//! What the SQL tests share: a session, and the results of a statement as text.
//!
//! The helpers panic, naming the statement, when it does not do what the test expects.

mod cells;
mod flatgeobuf;
pub mod random_table;
pub mod shapefile;

use std::path::Path;

use datafusion::arrow::datatypes::SchemaRef;
use datafusion::error::Result;
use datafusion::physical_plan::displayable;
use datafusion::prelude::{SessionConfig, SessionContext};
use datafusion_spatial::SessionContextExt;

pub use self::flatgeobuf::flatgeobuf;

/// Settings that give the same plans on any machine.
pub fn config() -> SessionConfig {
    SessionConfig::new()
        .with_target_partitions(4)
        .with_information_schema(true)
}

/// A fresh spatial session with [`config`].
pub fn context() -> SessionContext {
    datafusion_spatial::context_with_config(config())
}

/// Runs one statement to its end, and gives its schema and its rows as text.
///
/// Geometry is WKT, a null is `NULL`, an empty string is `(empty)`, and a floating-point column
/// is rounded to 12 significant digits.
pub async fn query(ctx: &SessionContext, sql: &str) -> Result<(SchemaRef, Vec<Vec<String>>)> {
    let frame = ctx.spatial_sql(sql).await?;
    let schema = frame.schema().inner().clone();
    let mut rows = Vec::new();
    for batch in frame.collect().await? {
        rows.extend(cells::rows(&batch, &schema)?);
    }
    Ok((schema, rows))
}

/// Runs a statement for its effect.
pub async fn run(ctx: &SessionContext, sql: &str) {
    rows(ctx, sql).await;
}

/// Runs a CREATE TABLE .. AS through DataFusion's own `sql`, which keeps the query's partitions.
pub async fn create_in_partitions(ctx: &SessionContext, sql: &str) {
    expect_success(sql, ctx.sql(sql).await);
}

/// The rows of a query, written as [`query`] writes them.
pub async fn rows(ctx: &SessionContext, sql: &str) -> Vec<Vec<String>> {
    expect_success(sql, query(ctx, sql).await).1
}

/// [`rows`], sorted as text.
pub async fn sorted_rows(ctx: &SessionContext, sql: &str) -> Vec<Vec<String>> {
    let mut rows = rows(ctx, sql).await;
    rows.sort_unstable();
    rows
}

/// The message of a statement that must fail, in planning or while it runs.
pub async fn error(ctx: &SessionContext, sql: &str) -> String {
    match query(ctx, sql).await {
        Ok((_, rows)) => panic!("{sql}\nshould fail, but gave {} rows", rows.len()),
        Err(error) => error.strip_backtrace(),
    }
}

/// The physical plan of a query, an operator a line.
pub async fn physical_plan(ctx: &SessionContext, sql: &str) -> String {
    let frame = expect_success(sql, ctx.spatial_sql(sql).await);
    let plan = expect_success(sql, frame.create_physical_plan().await);
    displayable(plan.as_ref()).indent(true).to_string()
}

fn expect_success<T>(sql: &str, result: Result<T>) -> T {
    result.unwrap_or_else(|error| panic!("{sql}\nfailed: {error}"))
}

#[track_caller]
pub fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in:\n{text}");
}

/// At any depth. Another process may be adding and deleting them.
pub fn count_files(folder: &Path) -> usize {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let count = |path: &Path| if path.is_dir() { count_files(path) } else { 1 };
    entries.map(|entry| count(&entry.path())).sum()
}
