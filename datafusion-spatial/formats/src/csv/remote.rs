//! A scan of CSV files that another process carries out.
//!
//! It travels as DataFusion's own source, with our reader as one more partition value of each file.
//! No other part of a scan both travels and stays out of its schema.

use std::any::Any;
use std::sync::Arc;

use datafusion::common::config::CsvOptions;
use datafusion::common::{Result, ScalarValue, internal_datafusion_err};
use datafusion::datasource::listing::PartitionedFile;
use datafusion::datasource::physical_plan::{CsvSource, FileScanConfig, FileSource};
use datafusion::datasource::source::DataSourceExec;
use datafusion::physical_plan::ExecutionPlan;
use datafusion_spatial_types::nested;

use super::Csv;
use crate::read::reader::Reader;
use crate::read::source::{Decoder, SpatialSource};

type Plan = Arc<dyn ExecutionPlan>;

/// `None` unless it scans CSV files without a spatial column, whose tag would not travel.
pub fn pack(exec: &DataSourceExec) -> Result<Option<Plan>> {
    let Some((scan, source)) = exec.downcast_to_file_source::<SpatialSource>() else {
        return Ok(None);
    };
    let Decoder::Own(reader) = &source.decoder else {
        return Ok(None);
    };
    let is_plain = !(scan.file_schema().fields().iter()).any(|own| nested::holds_spatial(own));
    let Some(csv) = (reader.as_ref() as &dyn Any)
        .downcast_ref::<Csv>()
        .filter(|_| is_plain)
    else {
        return Ok(None);
    };
    let options = CsvOptions::default().with_newlines_in_values(!csv.reads_ranges());
    let stock = CsvSource::new(source.table_schema().clone()).with_csv_options(options);
    let note = ScalarValue::from(serde_json::json!(csv).to_string());
    let add_note = |file: &mut PartitionedFile| file.partition_values.push(note.clone());
    replaced(exec, scan, Arc::new(stock), add_note).map(Some)
}

/// `None` unless [`pack`] made it.
pub fn unpack(exec: &DataSourceExec) -> Result<Option<Plan>> {
    let Some((scan, stock)) = exec.downcast_to_file_source::<CsvSource>() else {
        return Ok(None);
    };
    let keys = scan.table_partition_cols().len();
    let first = scan.file_groups.iter().flat_map(|own| own.iter()).next();
    let Some(note) = first.and_then(|file| file.partition_values.get(keys)) else {
        return Ok(None);
    };
    let csv: Csv = serde_json::from_str(&note.to_string())
        .map_err(|cause| internal_datafusion_err!("the options of a CSV scan: {cause}"))?;
    let source = SpatialSource::new(stock.table_schema().clone(), Decoder::Own(Arc::new(csv)));
    let drop_note = |file: &mut PartitionedFile| file.partition_values.truncate(keys);
    replaced(exec, scan, Arc::new(source), drop_note).map(Some)
}

fn replaced(
    exec: &DataSourceExec,
    scan: &FileScanConfig,
    source: Arc<dyn FileSource>,
    change: impl Fn(&mut PartitionedFile),
) -> Result<Plan> {
    let projection = scan.file_source.projection();
    let projected = projection.map(|own| source.try_pushdown_projection(own));
    let mut scan = scan.clone();
    scan.file_source = projected.transpose()?.flatten().unwrap_or(source);
    for group in &mut scan.file_groups {
        (0..group.len()).for_each(|file| change(&mut group[file]));
    }
    Ok(Arc::new(exec.clone().with_data_source(Arc::new(scan))))
}
