//! The mends of DataFusion's own SQL. Their small cases are in `slt/sql/`.

mod changes;
mod long_statements;
mod order;
mod spilling;
mod stock;

use datafusion::arrow::util::display::array_value_to_string;
use datafusion::error::Result;
use datafusion::prelude::SessionContext;

/// The cells of a statement, row after row, through DataFusion's own `sql`.
async fn plain(ctx: &SessionContext, sql: &str) -> Result<String> {
    let mut cells = Vec::new();
    for batch in ctx.sql(sql).await?.collect().await? {
        for row in 0..batch.num_rows() {
            for column in batch.columns() {
                cells.push(array_value_to_string(column, row)?);
            }
        }
    }
    Ok(cells.join(" "))
}

/// The same through `spatial_sql`.
async fn cells(ctx: &SessionContext, sql: &str) -> String {
    datafusion_spatial_sql_tests::rows(ctx, sql)
        .await
        .concat()
        .join(" ")
}
