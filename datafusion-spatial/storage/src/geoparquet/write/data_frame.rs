//! `DataFrame::write_parquet`, which never asks the session for its format.

use std::sync::Arc;

use datafusion::common::Result;
use datafusion::config::ConfigOptions;
use datafusion::datasource::file_format::parquet::ParquetFormatFactory;
use datafusion::datasource::file_format::{file_type_to_format, format_as_file_type};
use datafusion::execution::SessionStateBuilder;
use datafusion::logical_expr::LogicalPlan;
use datafusion::optimizer::AnalyzerRule;

use super::layout::is_shapes;
use crate::geoparquet::factory::GeoParquetFactory;

/// Adds the rule after those that type a plan.
pub fn install(builder: &mut SessionStateBuilder) {
    let rules = &mut builder.analyzer().get_or_insert_default().rules;
    rules.push(Arc::new(CopyToGeoParquet));
}

#[derive(Debug)]
struct CopyToGeoParquet;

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
            copy.file_type = format_as_file_type(Arc::new(GeoParquetFactory(factory)));
        }
        Ok(plan)
    }
}
