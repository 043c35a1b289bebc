//! DataFusion's Parquet source, with the hints that let it skip.

use std::collections::VecDeque;
use std::fmt;
use std::sync::Arc;

use datafusion::common::Result;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::datasource::listing::PartitionedFile;
use datafusion::datasource::physical_plan::parquet::DefaultParquetFileReaderFactory;
use datafusion::datasource::physical_plan::{
    FileOpenFuture, FileOpener, FileScanConfig, FileSource, ParquetSource,
};
use datafusion::datasource::table_schema::TableSchema;
use datafusion::physical_expr::PhysicalExprRef;
use datafusion::physical_expr::projection::ProjectionExprs;
use datafusion::physical_plan::DisplayFormatType;
use datafusion::physical_plan::metrics::ExecutionPlanMetricsSet;
use futures::{FutureExt, StreamExt, stream};
use object_store::ObjectStore;

use super::CachedFooter;
use super::boxes::FileBoxes;
use super::metrics::ScanMetrics;
use super::reader::{PruningOpener, Scan};
use datafusion_spatial_pruning::{Criteria, Hint, LoggedBoxes, fmt_hints};

/// It is put in place when the plan is otherwise finished, so nothing is pushed down into it.
#[derive(Clone)]
pub struct PruningSource {
    pub parquet: ParquetSource,
    /// Over the columns of the table.
    pub hints: Vec<Hint>,
    /// See [`Scan::may_reorder`].
    pub may_reorder: bool,
    /// See [`Scan::shares_rows`].
    pub shares_rows: bool,
    pub batch_size: usize,
}

impl PruningSource {
    /// DataFusion's reader, as a function from a file to its batches.
    fn stock_reader(
        &self,
        store: Arc<dyn ObjectStore>,
        config: &FileScanConfig,
        partition: usize,
    ) -> Result<impl Fn(PartitionedFile) -> FileOpenFuture + Send + Sync + use<>> {
        let parquet = self.parquet.with_batch_size(self.batch_size);
        let morselizer = parquet.create_morselizer(store, config, partition)?;
        Ok(move |file| -> FileOpenFuture {
            let first = morselizer.plan_file(file);
            let open = async move {
                let (mut planners, mut morsels) = (VecDeque::from([first?]), Vec::new());
                while let Some(planner) = planners.pop_front() {
                    let Some(mut plan) = planner.plan()? else {
                        continue;
                    };
                    morsels.extend(
                        plan.take_morsels()
                            .into_iter()
                            .map(|morsel| morsel.into_stream()),
                    );
                    planners.extend(plan.take_ready_planners());
                    if let Some(pending) = plan.take_pending_planner() {
                        planners.push_back(pending.await?);
                    }
                }
                Ok(stream::iter(morsels).flatten().boxed())
            };
            open.boxed()
        })
    }
}

impl FileSource for PruningSource {
    fn create_file_opener(
        &self,
        store: Arc<dyn ObjectStore>,
        config: &FileScanConfig,
        partition: usize,
    ) -> Result<Arc<dyn FileOpener>> {
        let options = &self.parquet.table_parquet_options().global;
        let readers = match self.parquet.parquet_file_reader_factory() {
            Some(readers) => Arc::clone(readers),
            None => Arc::new(DefaultParquetFileReaderFactory::new(Arc::clone(&store))),
        };
        Ok(Arc::new(PruningOpener(Arc::new(Scan {
            open: Box::new(self.stock_reader(store, config, partition)?),
            readers,
            criteria: Criteria::new(&self.hints),
            file_schema: Arc::clone(config.file_schema()),
            uses_page_index: options.enable_page_index,
            may_reorder: self.may_reorder,
            shares_rows: self.shares_rows,
            size_hint: options.metadata_size_hint,
            partition,
            metrics: ScanMetrics::new(self.metrics(), partition),
            all_metrics: self.metrics().clone(),
        }))))
    }

    fn reorder_files(&self, mut files: Vec<PartitionedFile>) -> Vec<PartitionedFile> {
        let criteria = Criteria::new(&self.hints);
        if !criteria.wants_nearest() {
            return self.parquet.reorder_files(files);
        }
        files.sort_by_cached_key(|file| {
            let remoteness = CachedFooter::of(file).and_then(|footer| {
                let boxes = FileBoxes::new(
                    &footer,
                    self.table_schema().file_schema(),
                    criteria.origins(),
                    CachedFooter::trusts_bbox(file),
                );
                boxes
                    .spans(&footer)
                    .map(|span| criteria.remoteness(&span.extents).to_bits())
                    .min()
            });
            let logged = || {
                let schema = self.table_schema().file_schema();
                let extents = LoggedBoxes::of(file, schema, criteria.origins())?;
                Some(criteria.remoteness(&extents).to_bits())
            };
            remoteness.or_else(logged).unwrap_or(u64::MAX)
        });
        files
    }

    fn fmt_extra(&self, format: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        self.parquet.fmt_extra(format, f)?;
        fmt_hints(&self.hints, self.table_schema().table_schema(), format, f)
    }

    fn with_batch_size(&self, batch_size: usize) -> Arc<dyn FileSource> {
        Arc::new(Self {
            batch_size,
            ..self.clone()
        })
    }

    fn table_schema(&self) -> &TableSchema {
        self.parquet.table_schema()
    }

    fn filter(&self) -> Option<PhysicalExprRef> {
        self.parquet.filter()
    }

    fn projection(&self) -> Option<&ProjectionExprs> {
        self.parquet.projection()
    }

    fn metrics(&self) -> &ExecutionPlanMetricsSet {
        self.parquet.metrics()
    }

    fn file_type(&self) -> &str {
        self.parquet.file_type()
    }

    fn apply_expressions(
        &self,
        visit: &mut dyn FnMut(&PhysicalExprRef) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        self.parquet.apply_expressions(visit)
    }
}
