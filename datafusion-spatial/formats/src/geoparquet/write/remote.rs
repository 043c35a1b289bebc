//! A COPY that another process carries out.
//!
//! It travels as DataFusion's own Parquet sink, with our options in its `created_by`. Its keys for
//! the footer would be the natural place, but DataFusion drops those when it decodes a plan.

use std::any::Any;
use std::collections::HashMap;
use std::sync::Arc;

use datafusion::common::{Result, internal_datafusion_err};
use datafusion::datasource::file_format::parquet::ParquetSink;
use datafusion::datasource::physical_plan::FileSink;
use datafusion::datasource::sink::DataSinkExec;
use datafusion::physical_plan::ExecutionPlan;
use serde::{Deserialize, Serialize};

use super::options::WriteOptions;
use super::sink::GeoParquetSink;
use crate::write::route::{Files, Routed};
use crate::write::{AllOrNothing, Mode, Target};

const PREFIX: &str = "datafusion_spatial.write:";

#[derive(Serialize, Deserialize)]
struct Packed {
    /// `None` for plain Parquet.
    options: Option<WriteOptions>,
    mode: Option<Mode>,
    write_id: Option<String>,
    created_by: String,
    footer_keys: HashMap<String, Option<String>>,
}

/// `None` unless it is a COPY to Parquet.
pub fn pack(exec: &DataSinkExec) -> Option<Arc<dyn ExecutionPlan>> {
    let sink = exec.sink().downcast_ref::<AllOrNothing>()?;
    // Only COPY gives a URL. An INSERT follows the table's files, which were read here.
    if sink.config.original_url.is_empty() {
        return None;
    }
    let writer: &dyn Any = sink.writer.as_ref();
    let (options, mut parquet) = match writer.downcast_ref::<GeoParquetSink>() {
        Some(own) => (Some(own.options.clone()), own.parquet.clone()),
        None => {
            let Files::Stock { plan, .. } = &writer.downcast_ref::<Routed>()?.files else {
                return None;
            };
            let stock = plan.sink().downcast_ref::<ParquetSink>()?;
            (None, stock.parquet_options().clone())
        }
    };
    let packed = Packed {
        options,
        mode: sink.target.mode,
        // A task that is run again then replaces its files, and does not add to them.
        write_id: sink.target.for_one_run().write_id,
        created_by: parquet.global.created_by,
        footer_keys: parquet.key_value_metadata.clone(),
    };
    parquet.global.created_by = format!("{PREFIX}{}", serde_json::json!(packed));
    let mut config = sink.config.clone();
    config.table_paths = vec![sink.target.url().clone()];
    let stock = Arc::new(ParquetSink::new(config, parquet));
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
    let config = stock.config().clone();
    // The statement's text does not travel, and without it this would be taken for an INSERT.
    let mut target = Target::new(&config, None)?;
    (target.mode, target.write_id) = (packed.mode, packed.write_id);
    match packed.options {
        Some(options) => super::plan(input, config, order, target, &[], &options, &parquet),
        None => {
            let sink = Arc::new(ParquetSink::new(config.clone(), parquet));
            let plain: Arc<dyn ExecutionPlan> =
                Arc::new(DataSinkExec::new(input, sink, order.clone()));
            super::plan_plain(&plain, config, order, target)
        }
    }
    .map(Some)
}
