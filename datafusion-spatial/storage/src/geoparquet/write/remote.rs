//! A COPY that another process carries out.
//!
//! It travels as DataFusion's own Parquet sink, with our options among those of the footer.

use std::sync::Arc;

use datafusion::common::{Result, internal_datafusion_err};
use datafusion::datasource::file_format::parquet::ParquetSink;
use datafusion::datasource::physical_plan::FileSink;
use datafusion::datasource::sink::DataSinkExec;
use datafusion::physical_plan::ExecutionPlan;

use super::files::new_write_id;
use super::options::{Version, WriteOptions};
use super::sink::GeoParquetSink;

const KEY: &str = "datafusion_spatial.write";

type Packed = (
    Option<String>,
    Option<bool>,
    Option<usize>,
    bool,
    bool,
    String,
);

/// `None` unless it is a COPY to GeoParquet.
pub fn pack(exec: &DataSinkExec) -> Option<Arc<dyn ExecutionPlan>> {
    let sink = exec.sink().downcast_ref::<GeoParquetSink>()?;
    // Only COPY gives a URL. An INSERT follows the table's files, which were read here.
    if sink.config.original_url.is_empty() {
        return None;
    }
    let own = &sink.options;
    let packed: Packed = (
        own.cluster_by.clone(),
        own.version.map(|version| version == Version::Two),
        own.target_file_size,
        own.sets_row_group_rows,
        own.sets_page_rows,
        // A task that is run again then replaces its files, and does not add to them.
        new_write_id(),
    );
    let mut parquet = sink.parquet.clone();
    (parquet.key_value_metadata)
        .insert(KEY.to_owned(), Some(serde_json::json!(packed).to_string()));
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
    let Some(packed) = parquet.key_value_metadata.remove(KEY).flatten() else {
        return Ok(None);
    };
    let (cluster_by, is_two, target_file_size, sets_row_group_rows, sets_page_rows, write_id): Packed =
        serde_json::from_str(&packed).map_err(|cause| internal_datafusion_err!("{KEY}: {cause}"))?;
    let options = WriteOptions {
        cluster_by,
        version: is_two.map(|is_two| if is_two { Version::Two } else { Version::One }),
        target_file_size,
        sets_row_group_rows,
        sets_page_rows,
        write_id: Some(write_id),
    };
    let (input, order) = (Arc::clone(exec.input()), exec.sort_order().clone());
    super::plan(
        input,
        stock.config().clone(),
        order,
        &[],
        &options,
        &parquet,
    )
    .map(Some)
}
