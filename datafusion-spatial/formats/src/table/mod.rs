//! A table of the files that its locations have when a query is planned.
//!
//! It stands in for DataFusion's `ListingTable`, which remembers listings, and has other ideas of
//! globs, subfolders and escapes. [`open`] finds the format and the columns, [`factory`] is
//! `CREATE EXTERNAL TABLE`, and [`scan`] plans the reading.

mod factory;
mod layers;
mod open;
mod scan;

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow_schema::{DataType, SchemaRef};
use async_trait::async_trait;
use datafusion::catalog::{Session, TableProvider};
use datafusion::common::{
    Constraints, Result, ScalarValue, SchemaExt, plan_datafusion_err, plan_err,
};
use datafusion::datasource::listing::{
    ListingOptions, ListingTable, ListingTableConfig, PartitionedFile,
};
use datafusion::datasource::physical_plan::{FileOutputMode, FileSinkConfig};
use datafusion::execution::cache::cache_manager::SchemaFingerprint;
use datafusion::logical_expr::dml::InsertOp;
use datafusion::logical_expr::{Expr, TableProviderFilterPushDown, TableType};
use datafusion::physical_plan::ExecutionPlan;
use object_store::ObjectMeta;

pub use self::factory::{FileTableFactory, install};
pub use self::layers::list_layers;
pub use self::open::{FilesAsTables, Recipe};
use crate::location::kind::Kind;
use crate::location::{Listing, Location, hive};

#[derive(Debug, Clone)]
pub struct FileTable {
    /// It holds the columns and options, and is never asked for files.
    described: ListingTable,
    /// At least one, all in one store.
    locations: Vec<Location>,
    /// The usual extension of its files.
    extension: String,
    file_schema: SchemaRef,
    fingerprint: Arc<SchemaFingerprint>,
    /// Whether its last partition column is the name of each file.
    has_file_name: bool,
}

impl FileTable {
    /// The table itself or, for one of DataFusion's own, a table of the same locations.
    pub fn like(table: &dyn TableProvider) -> Option<Self> {
        let Some(stock) = table.downcast_ref::<ListingTable>() else {
            return table.downcast_ref().cloned();
        };
        let locations = stock.table_paths().iter().map(Location::from_url);
        let locations: Vec<_> = locations.collect::<Result<_>>().ok()?;
        let (schema, keys) = (stock.schema(), stock.options().table_partition_cols.len());
        let stored: Vec<_> = (0..schema.fields().len() - keys).collect();
        // Its globs look through the folders of partitions.
        let through = |own: Location| if keys > 0 { own.with_subfolders() } else { own };
        let locations: Vec<_> = locations.into_iter().map(through).collect();
        let file_schema = Arc::new(schema.project(&stored).ok()?);
        (!locations.is_empty()).then(|| Self::new(stock.clone(), locations, file_schema))
    }

    fn new(described: ListingTable, locations: Vec<Location>, file_schema: SchemaRef) -> Self {
        Self {
            extension: extension_of(described.options()),
            fingerprint: Arc::new(SchemaFingerprint::from_schema(&file_schema)),
            described,
            locations,
            file_schema,
            has_file_name: false,
        }
    }

    /// The same table, with one more column that has the path or URL of each row's file.
    pub fn with_file_name(&self, column: &str) -> Result<Self> {
        if self.schema().index_of(column).is_ok() {
            return plan_err!(
                "the files have a column '{column}'; name another with filename => '..'"
            );
        }
        let mut options = self.options().clone();
        (options.table_partition_cols).push((column.to_owned(), DataType::Utf8View));
        let config = ListingTableConfig::new(self.described.table_paths()[0].clone());
        let config = config
            .with_listing_options(options)
            .with_schema(Arc::clone(&self.file_schema));
        Ok(Self {
            described: ListingTable::try_new(config)?,
            has_file_name: true,
            ..self.clone()
        })
    }

    pub fn locations(&self) -> &[Location] {
        &self.locations
    }

    pub fn extension(&self) -> &str {
        &self.extension
    }

    pub fn options(&self) -> &ListingOptions {
        self.described.options()
    }

    /// Its columns, without those of its partitions.
    pub fn file_schema(&self) -> &SchemaRef {
        &self.file_schema
    }

    pub async fn files(&self, state: &dyn Session) -> Result<Vec<PartitionedFile>> {
        let partitions = &self.options().table_partition_cols;
        let keys = &partitions[..partitions.len() - usize::from(self.has_file_name)];
        let mut files = list_files(state, &self.locations, &self.extension, keys).await?;
        let store = self.locations[0].url().object_store();
        for file in files.iter_mut().filter(|_| self.has_file_name) {
            let name = format!(
                "{}{}",
                store.as_str().trim_start_matches("file://"),
                file.path()
            );
            file.partition_values
                .push(ScalarValue::Utf8View(Some(name)));
        }
        Ok(files)
    }
}

fn extension_of(options: &ListingOptions) -> String {
    let name = match options.file_extension.as_str() {
        "" => options.format.get_ext(),
        given => given.to_owned(),
    };
    Kind::of(&format!("a.{}", name.trim_start_matches('.')).into())
        .format
        .into_owned()
}

/// The files of a format that are there now, each once, in the order of their paths.
pub async fn list_files(
    state: &dyn Session,
    locations: &[Location],
    extension: &str,
    partitions: &[(String, DataType)],
) -> Result<Vec<PartitionedFile>> {
    let mut files = BTreeMap::new();
    for location in locations {
        let listing = list(state, location).await?;
        let is_folder = location.url().is_collection();
        if listing.files.is_empty() && !is_folder && location.url().file_extension().is_some() {
            return plan_err!("there is no such file: '{location}'");
        }
        for object in listing.data(location, extension)? {
            let file = partitioned(location, object, partitions)?;
            files.entry(file.path().clone()).or_insert(file);
        }
    }
    Ok(files.into_values().collect())
}

fn partitioned(
    location: &Location,
    object: ObjectMeta,
    partitions: &[(String, DataType)],
) -> Result<PartitionedFile> {
    let values = partitions.iter().map(|(key, data_type)| {
        hive::value_of(key, data_type, location.relative(&object.location)).map_err(|_| {
            let path = &object.location;
            plan_datafusion_err!(
                "the folder of '{path}' gives '{key}' a value that is no {data_type}"
            )
        })
    });
    let values = values.collect::<Result<_>>()?;
    let mut file = PartitionedFile::from(object);
    file.partition_values = values;
    Ok(file)
}

/// Also drops the footers of files that have changed. DataFusion goes by size and time, which on
/// S3 is in whole seconds.
async fn list(state: &dyn Session, location: &Location) -> Result<Listing> {
    let runtime = state.runtime_env();
    let listing = (location.list(runtime.object_store(location.url())?.as_ref())).await?;
    let footers = runtime.cache_manager.get_file_metadata_cache();
    for file in &listing.files {
        if (footers.get(&file.location)).is_some_and(|known| has_changed(&known.meta, file)) {
            footers.remove(&file.location);
        }
    }
    Ok(listing)
}

fn has_changed(known: &ObjectMeta, now: &ObjectMeta) -> bool {
    matches!((&known.e_tag, &now.e_tag), (Some(known), Some(now)) if known != now)
}

#[async_trait]
impl TableProvider for FileTable {
    fn schema(&self) -> SchemaRef {
        self.described.schema()
    }

    fn constraints(&self) -> Option<&Constraints> {
        self.described.constraints()
    }

    fn table_type(&self) -> TableType {
        TableType::Base
    }

    fn get_table_definition(&self) -> Option<&str> {
        self.described.get_table_definition()
    }

    fn get_column_default(&self, column: &str) -> Option<&Expr> {
        self.described.get_column_default(column)
    }

    fn supports_filters_pushdown(
        &self,
        filters: &[&Expr],
    ) -> Result<Vec<TableProviderFilterPushDown>> {
        self.described.supports_filters_pushdown(filters)
    }

    async fn scan(
        &self,
        state: &dyn Session,
        projection: Option<&Vec<usize>>,
        filters: &[Expr],
        limit: Option<usize>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        self.plan_scan(state, projection, filters, limit).await
    }

    async fn insert_into(
        &self,
        state: &dyn Session,
        input: Arc<dyn ExecutionPlan>,
        insert_op: InsertOp,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        (self.schema()).logically_equivalent_names_and_types(&input.schema())?;
        let (location, options) = (&self.locations[0], self.options());
        let compression = options.format.compression_type();
        let file_extension = match compression.filter(|own| own.is_compressed()) {
            Some(compression) => options.format.get_ext_with_compression(&compression)?,
            None => self.extension.clone(),
        };
        if !location.url().is_collection() {
            return plan_err!(
                "INSERT adds files to a folder, but '{location}' is one file, or lacks its last /"
            );
        }
        if !location.takes_any(&file_extension, !options.table_partition_cols.is_empty()) {
            return plan_err!("INSERT would add files that the glob '{location}' does not match");
        }
        let config = FileSinkConfig {
            original_url: String::new(),
            object_store_url: location.url().object_store(),
            table_paths: vec![location.url().clone()],
            file_group: self.files(state).await?.into(),
            output_schema: self.schema(),
            table_partition_cols: options.table_partition_cols.clone(),
            insert_op,
            keep_partition_by_columns: state.config_options().execution.keep_partition_by_columns,
            file_extension,
            file_output_mode: FileOutputMode::Directory,
        };
        let orders = (self.described).try_create_output_ordering(state.execution_props(), &[])?;
        let order = orders.into_iter().next().map(Into::into);
        (options.format)
            .create_writer_physical_plan(input, state, config, order)
            .await
    }
}
