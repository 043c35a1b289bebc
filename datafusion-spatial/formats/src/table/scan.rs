//! Planning the scan of a table's files.

use std::sync::Arc;

use arrow_schema::Schema;
use datafusion::catalog::{Session, TableProvider};
use datafusion::common::stats::Precision;
use datafusion::common::{DFSchema, Result, Statistics, project_schema};
use datafusion::datasource::listing::PartitionedFile;
use datafusion::datasource::listing::helpers::{expr_applicable_for_cols, filter_partitioned_file};
use datafusion::datasource::physical_plan::{FileGroup, FileScanConfig, FileScanConfigBuilder};
use datafusion::datasource::table_schema::TableSchema;
use datafusion::execution::cache::cache_manager::{CachedFileMetadata, TableScopedPath};
use datafusion::logical_expr::Expr;
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::empty::EmptyExec;
use datafusion_datasource::compute_all_files_statistics;
use futures::{StreamExt, TryStreamExt, stream};
use object_store::ObjectStore;

use super::{FileTable, has_changed};

impl FileTable {
    pub(super) async fn plan_scan(
        &self,
        state: &dyn Session,
        projection: Option<&Vec<usize>>,
        filters: &[Expr],
        limit: Option<usize>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let schema = self.schema();
        let keys = schema.fields()[self.file_schema.fields().len()..].to_vec();
        let names: Vec<_> = keys.iter().map(|key| key.name().as_str()).collect();
        let (on_keys, on_rows): (Vec<_>, Vec<_>) = (filters.iter().cloned())
            .partition(|filter| !names.is_empty() && expr_applicable_for_cols(&names, filter));
        let key_schema = DFSchema::try_from(Schema::new(keys.clone()))?;
        let mut files = Vec::new();
        for file in self.files(state).await? {
            files.extend(filter_partitioned_file(file, &on_keys, &key_schema)?);
        }
        if files.is_empty() {
            return Ok(Arc::new(EmptyExec::new(project_schema(
                &schema, projection,
            )?)));
        }

        let (count, enough_rows) = (files.len(), limit.filter(|_| on_rows.is_empty()));
        let files = self.with_statistics(state, files, enough_rows).await?;
        let (config, is_partial) = (state.config(), files.len() < count);
        let (mut groups, statistics) = compute_all_files_statistics(
            FileGroup::new(files).split_files(config.target_partitions()),
            Arc::clone(&schema),
            config.collect_statistics(),
            is_partial,
        )?;
        let orders =
            (self.described).try_create_output_ordering(state.execution_props(), &groups)?;
        if config.options().execution.split_file_groups_by_statistics
            && let Some(order) = orders.first()
            && let Ok(sorted) = FileScanConfig::split_groups_by_statistics_with_target_partitions(
                &schema,
                &groups,
                order,
                config.target_partitions(),
            )
            && sorted.len() <= config.target_partitions()
        {
            groups = sorted;
        }

        let format = &self.options().format;
        let columns = TableSchema::builder(Arc::clone(&self.file_schema));
        let source = format.file_source(columns.with_table_partition_cols(keys).build());
        let scan = FileScanConfigBuilder::new(self.locations[0].url().object_store(), source)
            .with_file_groups(groups)
            .with_constraints(self.constraints().cloned().unwrap_or_default())
            .with_statistics(statistics)
            .with_projection_indices(projection.cloned())?
            .with_limit(limit)
            .with_output_ordering(orders);
        format.create_physical_plan(state, scan.build()).await
    }

    /// It leaves out the files after those that are known to have `enough_rows`.
    pub(super) async fn with_statistics(
        &self,
        state: &dyn Session,
        files: Vec<PartitionedFile>,
        enough_rows: Option<usize>,
    ) -> Result<Vec<PartitionedFile>> {
        let store = state.runtime_env().object_store(self.locations[0].url())?;
        let concurrency = state.config_options().execution.meta_fetch_concurrency;
        let mut described = stream::iter(files)
            .map(|file| self.describe(state, &store, file))
            .boxed()
            .buffered(concurrency.get());
        let (mut files, mut rows) = (Vec::new(), 0);
        while let Some(file) = described.try_next().await? {
            if let Some(Precision::Exact(own)) = file.statistics.as_ref().map(|own| own.num_rows) {
                rows += own;
            }
            files.push(file);
            if enough_rows.is_some_and(|enough| rows > enough) {
                break;
            }
        }
        Ok(files)
    }

    async fn describe(
        &self,
        state: &dyn Session,
        store: &Arc<dyn ObjectStore>,
        file: PartitionedFile,
    ) -> Result<PartitionedFile> {
        if !state.config().collect_statistics() {
            return Ok(file.with_statistics(Arc::new(Statistics::new_unknown(&self.file_schema))));
        }
        let cache = state.runtime_env().cache_manager.get_file_statistic_cache();
        let object = &file.object_meta;
        let key = TableScopedPath {
            table: self.described.table_paths()[0].get_table_ref().clone(),
            path: object.location.clone(),
        };
        let known = cache.as_ref().and_then(|cache| cache.get(&key));
        let is_current = |known: &CachedFileMetadata| {
            known.is_valid_for(object, &self.fingerprint) && !has_changed(&known.meta, object)
        };
        let entry = match known.filter(is_current) {
            Some(known) => known,
            None => {
                let (format, schema) = (&self.options().format, Arc::clone(&self.file_schema));
                let read = (format.infer_stats_and_ordering(state, store, schema, object)).await?;
                let entry = CachedFileMetadata::new(
                    object.clone(),
                    Arc::clone(&self.fingerprint),
                    Arc::new(read.statistics),
                    read.ordering,
                );
                if let Some(cache) = cache {
                    cache.put(&key, entry.clone());
                }
                entry
            }
        };
        Ok((file.with_statistics(entry.statistics)).with_ordering(entry.ordering))
    }
}
