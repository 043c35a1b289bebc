//! A COPY that another process carries out.
//!
//! It travels as DataFusion's own Parquet sink, with our options in its `created_by`. Its keys for
//! the footer would be the natural place, but DataFusion drops those when it decodes a plan.

use std::collections::HashMap;
use std::sync::Arc;

use datafusion::common::{Result, internal_datafusion_err};
use datafusion::datasource::file_format::parquet::ParquetSink;
use datafusion::datasource::physical_plan::FileSink;
use datafusion::datasource::sink::DataSinkExec;
use datafusion::physical_plan::ExecutionPlan;
use serde::{Deserialize, Serialize};

use super::files::new_write_id;
use super::options::WriteOptions;
use super::sink::GeoParquetSink;

const PREFIX: &str = "datafusion_spatial.write:";

#[derive(Serialize, Deserialize)]
struct Packed {
    options: WriteOptions,
    created_by: String,
    footer_keys: HashMap<String, Option<String>>,
}

/// `None` unless it is a COPY to GeoParquet.
pub fn pack(exec: &DataSinkExec) -> Option<Arc<dyn ExecutionPlan>> {
    let sink = exec.sink().downcast_ref::<GeoParquetSink>()?;
    // Only COPY gives a URL. An INSERT follows the table's files, which were read here.
    if sink.config.original_url.is_empty() {
        return None;
    }
    let mut parquet = sink.parquet.clone();
    let packed = Packed {
        options: WriteOptions {
            // A task that is run again then replaces its files, and does not add to them.
            write_id: Some(new_write_id()),
            ..sink.options.clone()
        },
        created_by: parquet.global.created_by,
        footer_keys: parquet.key_value_metadata.clone(),
    };
    parquet.global.created_by = format!("{PREFIX}{}", serde_json::json!(packed));
    let stock = Arc::new(ParquetSink::new(sink.config.clone(), parquet));
    Some(Arc::new(DataSinkExec::new(
        Arc::clone(exec.input()),
        stock,
        exec.sort_order().clone(),
    )))
}

/// `None` unless [`pack`] made it.
pub fn unpack(exec: &DataSinkExec) -> Result<Option<Arc<dyn ExecutionPlan>>> {
    let Some(stock) = exec.sink().downcast_ref::<ParquetSink>() else {
        return Ok(None);
    };
    let mut parquet = stock.parquet_options().clone();
    let Some(packed) = parquet.global.created_by.strip_prefix(PREFIX) else {
        return Ok(None);
    };
    let packed: Packed = serde_json::from_str(packed)
        .map_err(|cause| internal_datafusion_err!("{PREFIX} {cause}"))?;
    parquet.global.created_by = packed.created_by;
    parquet.key_value_metadata = packed.footer_keys;
    let (input, order) = (Arc::clone(exec.input()), exec.sort_order().clone());
    super::plan(
        input,
        stock.config().clone(),
        order,
        &[],
        &packed.options,
        &parquet,
    )
    .map(Some)
}
