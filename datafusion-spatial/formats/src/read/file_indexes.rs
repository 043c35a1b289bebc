//! The physical optimizer rule that tells a format with an index where to look.

use std::sync::Arc;

use datafusion::common::Result;
use datafusion::config::ConfigOptions;
use datafusion::datasource::physical_plan::FileSource;
use datafusion::datasource::source::DataSourceExec;
use datafusion::physical_optimizer::PhysicalOptimizerRule;
use datafusion::physical_plan::ExecutionPlan;
use datafusion_spatial_common::SpatialOptions;

use super::source::{Decoder, SpatialSource};
use datafusion_spatial_pruning::{Hint, HintSearch, Purpose};

/// Tells a format with an index where to look.
#[derive(Debug)]
pub struct FileIndexes(pub HintSearch);

impl PhysicalOptimizerRule for FileIndexes {
    fn name(&self) -> &str {
        "spatial_file_indexes"
    }

    fn schema_check(&self) -> bool {
        true
    }

    fn optimize(
        &self,
        plan: Arc<dyn ExecutionPlan>,
        config: &ConfigOptions,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        if SpatialOptions::of(config).enable_pruning {
            self.0.with_hints(plan, config, with_index)
        } else {
            Ok(plan)
        }
    }
}

fn with_index(exec: &DataSourceExec, hints: &[Hint]) -> Option<DataSourceExec> {
    let (scan, source) = exec.downcast_to_file_source::<SpatialSource>()?;
    if !matches!(&source.decoder, Decoder::Own(reader) if reader.has_index()) {
        return None;
    }
    let in_table = |column| Some(Arc::clone(&source.projection()?.iter().nth(column)?.expr));
    let mut indexed = source.clone();
    indexed.hints = (hints.iter())
        // An index is searched once, before a sort has any rows to go by.
        .filter(|hint| !matches!(hint.purpose, Purpose::Nearest(_)))
        .filter_map(|hint| hint.below(in_table))
        .filter(Hint::is_spatial)
        .collect();
    indexed.hints.iter().for_each(Hint::request);
    let mut scan = scan.clone();
    let has_hints = !indexed.hints.is_empty();
    scan.file_source = Arc::new(indexed);
    has_hints.then(|| exec.clone().with_data_source(Arc::new(scan)))
}
