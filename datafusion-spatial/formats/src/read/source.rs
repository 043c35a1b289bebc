//! The scan of a table whose files need their columns converted.

use std::fmt;
use std::sync::Arc;

use datafusion::catalog::Session;
use datafusion::common::Result;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::datasource::listing::PartitionedFile;
use datafusion::datasource::physical_plan::{
    FileOpenFuture, FileOpener, FileScanConfig, FileSource,
};
use datafusion::datasource::projection::{ProjectionOpener, SplitProjection};
use datafusion::datasource::table_schema::TableSchema;
use datafusion::execution::memory_pool::{MemoryPool, UnboundedMemoryPool};
use datafusion::physical_expr::PhysicalExprRef;
use datafusion::physical_expr::projection::ProjectionExprs;
use datafusion::physical_plan::metrics::{ExecutionPlanMetricsSet, MetricBuilder, MetricType};
use datafusion::physical_plan::{DisplayFormatType, apply_expression_roots};
use futures::FutureExt;
use object_store::ObjectStore;

use super::file::{Sharing, Storage};
use super::output::{Output, Request};
use super::reader::Reader;
use super::text::TextOpener;
use datafusion_spatial_pruning::{Criteria, Hint, fmt_hints};

/// What turns bytes into columns.
#[derive(Clone)]
pub enum Decoder {
    Own(Arc<dyn Reader>),
    /// DataFusion's JSON source, which takes the spatial columns for text.
    Text(Arc<dyn FileSource>),
}

#[derive(Clone)]
pub struct SpatialSource {
    pub decoder: Decoder,
    /// Over the columns of the table.
    pub hints: Vec<Hint>,
    schema: TableSchema,
    projection: SplitProjection,
    batch_size: usize,
    pool: Arc<dyn MemoryPool>,
    sharing: Sharing,
    metrics: ExecutionPlanMetricsSet,
}

impl SpatialSource {
    /// DataFusion asks for a source before it has a session to give; see [`Self::replacing`].
    pub fn new(schema: TableSchema, decoder: Decoder) -> Self {
        Self {
            decoder,
            hints: Vec::new(),
            projection: SplitProjection::unprojected(&schema),
            schema,
            batch_size: 1,
            pool: Arc::new(UnboundedMemoryPool::default()),
            sharing: Sharing::NONE,
            metrics: ExecutionPlanMetricsSet::new(),
        }
    }

    /// A source for the same columns as that of `scan`.
    pub fn replacing(scan: &FileScanConfig, decoder: Decoder, state: &dyn Session) -> Result<Self> {
        let source = Self {
            batch_size: state.config().batch_size(),
            pool: Arc::clone(&state.runtime_env().memory_pool),
            sharing: Sharing::of(
                state,
                scan.file_groups
                    .iter()
                    .filter(|own| !own.is_empty())
                    .count(),
            ),
            ..Self::new(scan.file_source.table_schema().clone(), decoder)
        };
        match scan.file_source.projection() {
            Some(projection) => source.projected(projection),
            None => Ok(source),
        }
    }

    fn projected(&self, projection: &ProjectionExprs) -> Result<Self> {
        let merged = self.projection.source.try_merge(projection)?;
        Ok(Self {
            projection: SplitProjection::new(self.schema.file_schema(), &merged),
            ..self.clone()
        })
    }
}

impl FileSource for SpatialSource {
    fn create_file_opener(
        &self,
        store: Arc<dyn ObjectStore>,
        config: &FileScanConfig,
        partition: usize,
    ) -> Result<Arc<dyn FileOpener>> {
        let (table, columns) = (self.schema.file_schema(), &self.projection.file_indices);
        let wanted = Arc::new(table.project(columns)?);
        let opener: Arc<dyn FileOpener> = match &self.decoder {
            Decoder::Text(stock) => {
                let stock = stock.with_batch_size(self.batch_size);
                let opener = TextOpener::new(stock, columns, wanted, store, config, partition)?;
                Arc::new(opener)
            }
            Decoder::Own(reader) => Arc::new(ReaderOpener {
                reader: Arc::clone(reader),
                storage: Storage {
                    store,
                    pool: Arc::clone(&self.pool),
                    sharing: self.sharing,
                },
                request: Arc::new(Request {
                    table: Arc::clone(table),
                    wanted,
                    batch_size: self.batch_size,
                    criteria: Criteria::new(&self.hints),
                    indexed_rows: (!self.hints.is_empty()).then(|| {
                        MetricBuilder::new(&self.metrics)
                            .with_type(MetricType::Summary)
                            .pruning_metrics("spatial_rows", partition)
                    }),
                }),
            }),
        };
        ProjectionOpener::try_new(self.projection.clone(), opener, table)
    }

    fn try_pushdown_projection(
        &self,
        projection: &ProjectionExprs,
    ) -> Result<Option<Arc<dyn FileSource>>> {
        Ok(Some(Arc::new(self.projected(projection)?)))
    }

    fn supports_repartitioning(&self) -> bool {
        match &self.decoder {
            Decoder::Own(reader) => reader.reads_ranges(),
            Decoder::Text(stock) => stock.supports_repartitioning(),
        }
    }

    fn file_type(&self) -> &str {
        match &self.decoder {
            Decoder::Own(reader) => reader.extension(),
            Decoder::Text(stock) => stock.file_type(),
        }
    }

    fn fmt_extra(&self, format: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        if let Decoder::Text(stock) = &self.decoder {
            return stock.fmt_extra(format, f);
        }
        fmt_hints(&self.hints, self.schema.table_schema(), format, f)
    }

    fn with_batch_size(&self, batch_size: usize) -> Arc<dyn FileSource> {
        let mut source = self.clone();
        source.batch_size = batch_size;
        Arc::new(source)
    }

    fn projection(&self) -> Option<&ProjectionExprs> {
        Some(&self.projection.source)
    }

    fn table_schema(&self) -> &TableSchema {
        &self.schema
    }

    fn metrics(&self) -> &ExecutionPlanMetricsSet {
        &self.metrics
    }

    fn apply_expressions(
        &self,
        visit: &mut dyn FnMut(&PhysicalExprRef) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        apply_expression_roots(self.projection.source.iter(), visit)
    }
}

struct ReaderOpener {
    reader: Arc<dyn Reader>,
    storage: Storage,
    request: Arc<Request>,
}

impl FileOpener for ReaderOpener {
    fn open(&self, file: PartitionedFile) -> Result<FileOpenFuture> {
        let (reader, request) = (Arc::clone(&self.reader), Arc::clone(&self.request));
        let storage = self.storage.clone();
        let range = (file.range.as_ref()).map(|own| own.start as u64..own.end as u64);
        let open = async move {
            Ok(storage.run(&file.object_meta, move |file, send| {
                let request = &request;
                reader.read(
                    file,
                    &Output {
                        request,
                        range,
                        send,
                    },
                )
            }))
        };
        Ok(open.boxed())
    }
}
