//! The writer: it settles the CRS, sorts, and fills the files.

use std::fmt;
use std::sync::Arc;

use arrow_schema::Schema;
use async_trait::async_trait;
use datafusion::arrow::array::RecordBatch;
use datafusion::common::config::TableParquetOptions;
use datafusion::common::{Result, plan_err};
use datafusion::datasource::physical_plan::FileSinkConfig;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::{LexRequirement, expressions};
use datafusion::physical_plan::metrics::{ExecutionPlanMetricsSet, MetricBuilder, MetricsSet};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{DisplayAs, DisplayFormatType};
use futures::{StreamExt, TryStreamExt};
use object_store::ObjectStore;
use parquet::arrow::ArrowSchemaConverter;
use parquet::file::metadata::SortingColumn;
use parquet::file::properties::WriterPropertiesBuilder;
use parquet::schema::types::SchemaDescriptor;

use super::columns::{Column, FileColumns, is_shapes};
use super::files::{Allowance, Files, Rollover};
use super::options::WriteOptions;
use super::row_group::Template;
use super::uploads::Uploads;
use super::{codecs, footer};
use crate::curve_sort::{CurveSort, Places};
use crate::write::partitions::Partitions;
use crate::write::{Target, Writer};
use datafusion_spatial_common::spill::{SpillSpace, memory_limit};

const FILE_BYTES: usize = 128 << 20;

/// S3 takes no smaller part of an upload.
const LEAST_PART_BYTES: usize = 5 << 20;

#[derive(Debug)]
pub struct GeoParquetSink {
    path: String,
    pub(super) options: WriteOptions,
    layout: FileColumns,
    partitions: Partitions,
    curve_sort: Option<CurveSort>,
    order: Option<LexRequirement>,
    /// `None` if the write goes to one file.
    file_bytes: Option<usize>,
    properties: WriterPropertiesBuilder,
    pub(super) parquet: TableParquetOptions,
    metrics: ExecutionPlanMetricsSet,
}

impl GeoParquetSink {
    pub fn new(
        config: &FileSinkConfig,
        target: &Target,
        layout: FileColumns,
        order: Option<&LexRequirement>,
        options: &WriteOptions,
        parquet: &TableParquetOptions,
    ) -> Result<Self> {
        let schema = &config.output_schema;
        let (partitions, is_one_file) = (target.partitions.clone(), target.is_one_file);
        if is_one_file && options.target_file_size.is_some() {
            return plan_err!(
                "the option target_file_size needs a folder, but '{}' is one file",
                config.original_url
            );
        }
        let curve_sort = options.cluster_by.as_deref();
        let curve_sort = curve_sort.map(|name| clustering_by(name, schema, &partitions));
        Ok(Self {
            curve_sort: curve_sort.transpose()?,
            path: target.url().to_string(),
            options: options.clone(),
            layout,
            partitions,
            order: order.cloned(),
            file_bytes: (!is_one_file).then(|| options.target_file_size.unwrap_or(FILE_BYTES)),
            properties: options.properties(parquet)?,
            parquet: parquet.clone(),
            metrics: ExecutionPlanMetricsSet::new(),
        })
    }

    fn template(
        &self,
        layout: FileColumns,
        first: Option<&RecordBatch>,
        threads: usize,
    ) -> Result<Template> {
        let schema = footer::physical_schema(&layout);
        let parquet_schema = ArrowSchemaConverter::new().convert(&schema)?;
        let sorting = self.sorting_columns(&layout, &parquet_schema);
        let mut properties = (self.properties.clone())
            .set_sorting_columns(Some(sorting).filter(|sorting| !sorting.is_empty()));
        // To read one page of a column, a reader must read all of its dictionary. And shapes
        // that seldom repeat would only fill one.
        for (index, leaf) in parquet_schema.columns().iter().enumerate() {
            let is_plain = match layout.columns[parquet_schema.get_column_root_idx(index)] {
                Column::Covering(..) => true,
                Column::Shapes(index) => {
                    self.curve_sort.is_some()
                        || first
                            .is_some_and(|rows| codecs::seldom_repeat(&layout.shapes[index], rows))
                }
                Column::Copied(..) => false,
            };
            let own = (self.parquet.column_specific_options).get(&leaf.path().string());
            if is_plain && own.is_none_or(|own| own.dictionary_enabled.is_none()) {
                properties = properties.set_column_dictionary_enabled(leaf.path().clone(), false);
            }
        }
        let mut template = Template {
            layout,
            schema: Arc::new(schema),
            parquet_schema,
            properties: Arc::new(properties.build()),
            embeds_schema: !self.parquet.global.skip_arrow_metadata,
            threads: if self.parquet.global.allow_single_file_parallelism {
                threads
            } else {
                1
            },
        };
        if let Some(first) = first.filter(|_| self.options.may_choose_codecs(&self.parquet)) {
            template.properties = Arc::new(codecs::fitted(&template, first)?);
        }
        Ok(template)
    }

    /// The order of the rows, as far as it goes by flat columns that are stored as they come.
    fn sorting_columns(
        &self,
        layout: &FileColumns,
        schema: &SchemaDescriptor,
    ) -> Vec<SortingColumn> {
        let keys = self.order.iter().flat_map(|order| order.iter());
        let keys = keys.map_while(|key| {
            let column = key.expr.downcast_ref::<expressions::Column>()?;
            Some((column.index(), key.options?))
        });
        keys.filter(|(input, _)| !self.partitions.columns.contains(input))
            .map_while(|(input, options)| {
                let leaf = (0..schema.num_columns()).find(|&leaf| {
                    matches!(&layout.columns[schema.get_column_root_idx(leaf)],
                        Column::Copied(own, field) if *own == input && !field.data_type().is_nested())
                })?;
                Some(SortingColumn {
                    column_idx: leaf as i32,
                    descending: options.descending,
                    nulls_first: options.nulls_first,
                })
            })
            .collect()
    }
}

fn clustering_by(name: &str, schema: &Schema, partitions: &Partitions) -> Result<CurveSort> {
    let fields = schema.fields();
    let found = fields.find(name).or(fields.find(&name.to_lowercase()));
    let Some((column, field)) = found.filter(|(_, field)| is_shapes(field)) else {
        let candidates = fields.iter().filter(|field| is_shapes(field));
        let candidates: Vec<_> = candidates.map(|f| format!("'{}'", f.name())).collect();
        return plan_err!(
            "cluster_by must name a GEOMETRY or GEOGRAPHY column ({}), not '{name}'",
            candidates.join(", ")
        );
    };
    Ok(CurveSort {
        places: Places::Shapes(column, Arc::clone(field)),
        within: partitions.columns.clone(),
    })
}

/// Reads ahead to the first value of each `GEOMETRY(ANY)`, since all files must state its SRID.
async fn settle_srids(
    layout: &mut FileColumns,
    mut input: SendableRecordBatchStream,
    context: &Arc<TaskContext>,
) -> Result<SendableRecordBatchStream> {
    if !layout.awaits_srid() {
        return Ok(input);
    }
    let schema = input.schema();
    let mut read_ahead = SpillSpace::memory_then_disk(context, "writing GeoParquet").buffer();
    let mut has_ended = false;
    while layout.awaits_srid() {
        let batch = input.try_next().await?;
        layout.settle_srids(batch.as_ref())?;
        match batch {
            Some(batch) => read_ahead.push(batch)?,
            None => has_ended = true,
        }
    }
    let rest = futures::stream::iter((!has_ended).then_some(input)).flatten();
    let batches = read_ahead.finish()?.into_batches()?.chain(rest);
    Ok(Box::pin(RecordBatchStreamAdapter::new(schema, batches)))
}

#[async_trait]
impl Writer for GeoParquetSink {
    async fn write(
        &self,
        input: SendableRecordBatchStream,
        target: &Target,
        store: Arc<dyn ObjectStore>,
        context: &Arc<TaskContext>,
    ) -> Result<u64> {
        let allowance = Allowance::new(context);
        let mut layout = self.layout.clone();
        let mut input = settle_srids(&mut layout, input, context).await?;
        if let Some(curve_sort) = &self.curve_sort {
            input = curve_sort.sort(input, context).await?;
        }

        let execution = &context.session_config().options().execution;
        let rollover = self.file_bytes.map(|bytes| Rollover {
            bytes,
            rows: execution.soft_max_rows_per_output_file.get(),
        });
        let affordable = memory_limit(context).map_or(usize::MAX, |limit| limit / 16);
        let part_bytes =
            (execution.objectstore_writer_buffer_size).min(affordable.max(LEAST_PART_BYTES));
        let uploads = Uploads::new(store, part_bytes);
        let mut input = input.fuse();
        let first = input.try_next().await?;
        let template = self.template(layout, first.as_ref(), execution.target_partitions.max(1))?;
        let mut input = futures::stream::iter(first.map(Ok)).chain(input);
        let mut files = Files::new(template, rollover, target, uploads, allowance);
        let root = target.root();
        if self.file_bytes.is_none() {
            files.start(root)?;
        }
        let mut rows = 0;
        while let Some(batch) = input.try_next().await? {
            rows += batch.num_rows();
            for (folder, batch) in self.partitions.split(batch, root)? {
                // Sorted rows never come back to a folder.
                if self.curve_sort.is_some() && !files.is_open(&folder) {
                    files.close_all().await?;
                }
                files.write(&folder, batch).await?;
            }
            files.fit_memory().await?;
        }
        files.close_all().await?;

        for (name, count) in [
            ("rows_written", rows),
            ("bytes_written", files.closed_bytes),
        ] {
            let counter = MetricBuilder::new(&self.metrics).global_counter(name);
            counter.add(count);
        }
        Ok(rows as u64)
    }

    fn metrics(&self) -> Option<MetricsSet> {
        Some(self.metrics.clone_inner())
    }
}

impl DisplayAs for GeoParquetSink {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "GeoParquetSink(path={}", self.path)?;
        if let Some(Places::Shapes(_, field)) = self.curve_sort.as_ref().map(|own| &own.places) {
            write!(f, ", cluster_by={}", field.name())?;
        }
        f.write_str(")")
    }
}
