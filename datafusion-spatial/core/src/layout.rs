//! How well the files of a table are clustered.
//!
//! A `table` is the name of a table or, if there is none of that name, a location. A column is its
//! name, or `ST_Point(x, y)` of two names.

use datafusion::common::Result;
use datafusion::dataframe::DataFrame;
use datafusion::prelude::SessionContext;
use datafusion_spatial_metrics::Report;

/// The table function `clustering_metrics`. With no columns, it measures all that have statistics.
pub fn clustering_metrics(
    ctx: &SessionContext,
    table: &str,
    columns: &[&str],
) -> Result<DataFrame> {
    ctx.read_table(Report::ClusteringMetrics.on(table, columns)?)
}

/// The table function `file_boxes`. With no column, it takes the first geometry column.
pub fn file_boxes(ctx: &SessionContext, table: &str, column: Option<&str>) -> Result<DataFrame> {
    ctx.read_table(Report::FileBoxes.on(table, column.as_slice())?)
}
