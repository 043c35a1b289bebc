//! `DataFrame::write_parquet`, which never asks the session for its format.

use std::sync::Arc;

use datafusion::common::Result;
use datafusion::config::ConfigOptions;
use datafusion::datasource::file_format::parquet::ParquetFormatFactory;
use datafusion::datasource::file_format::{file_type_to_format, format_as_file_type};
use datafusion::datasource::physical_plan::FileOutputMode;
use datafusion::logical_expr::LogicalPlan;
use datafusion::logical_expr::dml::CopyTo;
use datafusion::optimizer::AnalyzerRule;

use super::write::columns::is_shapes;
use crate::geoparquet::factory::GeoParquetFactory;
use crate::location::Location;
use crate::write::Mode;

/// Has such a write make GeoParquet if it has spatial columns.
#[derive(Debug)]
pub struct CopyToGeoParquet;

impl AnalyzerRule for CopyToGeoParquet {
    fn name(&self) -> &str {
        "copy_to_geoparquet"
    }

    fn analyze(&self, mut plan: LogicalPlan, _: &ConfigOptions) -> Result<LogicalPlan> {
        if let LogicalPlan::Copy(copy) = &mut plan
            && copy.input.schema().fields().iter().any(is_shapes)
            && let Ok(factory) = file_type_to_format(&copy.file_type)
            && factory.is::<ParquetFormatFactory>()
        {
            // It has no way to give a mode, and says that it appends.
            if !is_one_file(copy) {
                (copy.options).insert(Mode::OPTION.to_owned(), "append".to_owned());
            }
            copy.file_type = format_as_file_type(Arc::new(GeoParquetFactory(factory)));
        }
        Ok(plan)
    }
}

fn is_one_file(copy: &CopyTo) -> bool {
    let asked = copy.options.get("single_file_output");
    let mode = FileOutputMode::from(asked.and_then(|own| own.parse::<bool>().ok()));
    copy.partition_by.is_empty()
        && Location::literal(&copy.output_url).is_ok_and(|own| mode.single_file_output(own.url()))
}
