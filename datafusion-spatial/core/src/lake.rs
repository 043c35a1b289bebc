//! Delta tables, their upkeep, and indexes. It needs the cargo feature `lake`.
//!
//! Each function is one SQL statement, and gives that statement's rows. A `table` is the name of a
//! table or, if there is none of that name, a location. A `key` is one geometry column,
//! [`st_point`](crate::expr_fn::st_point) of two columns, or any number of other columns.
//!
//! To append, use `INSERT` or `DataFrame::write_table`.

use std::sync::Arc;
use std::time::Duration;

use datafusion::common::{Result, TableReference};
use datafusion::dataframe::DataFrame;
use datafusion::logical_expr::Expr;
use datafusion::prelude::SessionContext;
use datafusion_spatial_functions::typing::type_plan;
use datafusion_spatial_lake::delta::{self, DeltaTable, IfExists};
use datafusion_spatial_lake::index::{self, Refresh};

/// Registers the Delta table at a location, as `CREATE EXTERNAL TABLE .. STORED AS DELTA` does.
pub async fn register_delta(
    ctx: &SessionContext,
    name: impl Into<TableReference>,
    location: &str,
) -> Result<()> {
    let table = DeltaTable::open(&ctx.runtime_env(), location).await?;
    ctx.register_table(name, Arc::new(table)).map(drop)
}

/// Writes rows as a new Delta table, in a folder that is empty or missing. Gives their count.
pub async fn create_delta(rows: DataFrame, location: &str, partitioned_by: &[&str]) -> Result<u64> {
    let (state, query) = rows.into_parts();
    let query = delta::coerced(&state, type_plan(query)?)?;
    let partitions: Vec<_> = partitioned_by.iter().map(|&own| own.to_owned()).collect();
    let clauses = delta::Clauses::new(&partitions, [])?;
    let created = delta::create_from(&state, location, &clauses, &query, IfExists::Fail).await?;
    Ok(created.1)
}

/// `OPTIMIZE table CLUSTER BY (key)`, or without the clause if `key` is empty.
pub async fn optimize(ctx: &SessionContext, table: &str, key: &[Expr]) -> Result<DataFrame> {
    let state = ctx.state();
    ctx.read_batch(datafusion_spatial_lake::optimize(&state, table, key).await?)
}

/// `VACUUM table [RETAIN n HOURS]`.
pub async fn vacuum(
    ctx: &SessionContext,
    table: &str,
    retain: Option<Duration>,
) -> Result<DataFrame> {
    let state = ctx.state();
    ctx.read_batch(datafusion_spatial_lake::vacuum(&state, table, retain).await?)
}

/// `CREATE INDEX name ON table (key) INCLUDE (included)`.
pub async fn create_index(
    ctx: &SessionContext,
    name: &str,
    table: &str,
    key: &[Expr],
    included: &[&str],
) -> Result<DataFrame> {
    ctx.read_batch(index::create(&ctx.state(), name, table, key, included).await?)
}

/// `REFRESH INDEX name`.
pub async fn refresh_index(ctx: &SessionContext, name: &str) -> Result<DataFrame> {
    ctx.read_batch(index::refresh(&ctx.state(), name, Refresh::Incremental).await?)
}

/// `REFRESH INDEX name FULL`.
pub async fn rebuild_index(ctx: &SessionContext, name: &str) -> Result<DataFrame> {
    ctx.read_batch(index::refresh(&ctx.state(), name, Refresh::Full).await?)
}

/// `DROP INDEX name`, which keeps its data.
pub async fn drop_index(ctx: &SessionContext, name: &str) -> Result<()> {
    index::drop(&ctx.state(), name).await
}

/// `RESTORE INDEX name`.
pub async fn restore_index(ctx: &SessionContext, name: &str) -> Result<()> {
    index::restore(&ctx.state(), name).await
}

/// `VACUUM INDEX name`.
pub async fn vacuum_index(ctx: &SessionContext, name: &str) -> Result<DataFrame> {
    ctx.read_batch(index::vacuum(&ctx.state(), name).await?)
}

/// `SHOW INDEXES`.
pub async fn show_indexes(ctx: &SessionContext) -> Result<DataFrame> {
    ctx.read_batch(index::show(&ctx.state()).await?)
}
