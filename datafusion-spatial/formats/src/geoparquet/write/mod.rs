//! Writing GeoParquet.
//!
//! [`columns`] decides what columns a file has, and [`sink`] brings the rows into order. [`files`]
//! routes them to an [`encoder`] for each folder, whose bytes go out through [`uploads`]. Each
//! [`row_group`] is encoded on a thread of its own, with the [`codecs`] that suit its columns.

mod codecs;
pub(crate) mod columns;
mod coverings;
mod encoder;
mod files;
mod footer;
mod options;
pub mod remote;
mod row_group;
mod shapes;
mod sink;
mod uploads;

use std::sync::Arc;

use datafusion::common::config::TableParquetOptions;
use datafusion::common::{Result, plan_err};
use datafusion::datasource::physical_plan::FileSinkConfig;
use datafusion::logical_expr::dml::InsertOp;
use datafusion::physical_expr::LexRequirement;
use datafusion::physical_plan::ExecutionPlan;

pub use coverings::Coverings;
pub use options::{WriteOptions, parse_size};

use super::file::GeoFile;
use crate::write::route::{Files, Kept, Routed};
use crate::write::{self, Target};
use columns::FileColumns;
use sink::GeoParquetSink;

/// Whether a write is one for [`plan`], and not for DataFusion's own writer.
pub fn takes_over(
    config: &FileSinkConfig,
    options: &WriteOptions,
    parquet: &TableParquetOptions,
) -> Result<bool> {
    let crypto = &parquet.crypto;
    let obstacle = if !config.output_schema.fields().iter().any(columns::is_shapes) {
        "needs a GEOMETRY or GEOGRAPHY column"
    } else if crypto.file_encryption.is_some() || crypto.factory_id.is_some() {
        "cannot be combined with encryption"
    } else if parquet.global.content_defined_chunking.enabled {
        "cannot be combined with content-defined chunking"
    } else {
        return Ok(config.insert_op == InsertOp::Append);
    };
    match options.first_given() {
        Some(option) => plan_err!("the option {option} {obstacle}"),
        None => Ok(false),
    }
}

/// `existing` has the files of the table, if this is an INSERT.
pub fn plan(
    input: Arc<dyn ExecutionPlan>,
    config: FileSinkConfig,
    mut order: Option<LexRequirement>,
    target: Target,
    existing: &[GeoFile],
    options: &WriteOptions,
    parquet: &TableParquetOptions,
) -> Result<Arc<dyn ExecutionPlan>> {
    if options.cluster_by.is_some() {
        // Only COPY gives a URL. Its order is merely that of the input, and promises nothing.
        if order.is_some() && config.original_url.is_empty() {
            return plan_err!("a table cannot have both WITH ORDER and the option cluster_by");
        }
        order = None;
    }
    let layout = FileColumns::new(&config, existing, options.version)?;
    let sink = GeoParquetSink::new(&config, &target, layout, order.as_ref(), options, parquet)?;
    Ok(write::plan(input, config, order, target, Arc::new(sink)))
}

/// Takes over the plan of DataFusion's own writer.
pub fn plan_plain(
    stock: &Arc<dyn ExecutionPlan>,
    config: FileSinkConfig,
    order: Option<LexRequirement>,
    target: Target,
) -> Result<Arc<dyn ExecutionPlan>> {
    let writer = Routed {
        kept: Kept::new(&config)?,
        files: Files::stock(stock, false)?,
    };
    let input = Arc::clone(stock.children()[0]);
    Ok(write::plan(input, config, order, target, Arc::new(writer)))
}
