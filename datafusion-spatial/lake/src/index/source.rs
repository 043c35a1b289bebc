//! The table that an index is a copy of.

use std::sync::Arc;

use datafusion::arrow::datatypes::{FieldRef, Schema};
use datafusion::catalog::{Session, TableProvider};
use datafusion::common::{Result, plan_err};
use datafusion::datasource::listing::ListingTableUrl;
use datafusion_spatial_formats::geoparquet::GeoParquetFormat;
use datafusion_spatial_formats::location;
use datafusion_spatial_formats::table::list_files;
use datafusion_spatial_metrics::as_parquet_folder;
use serde::{Deserialize, Serialize};

use super::record::Record;
use crate::delta::file_set::FileSet;
use crate::delta::{DeltaTable, Snapshot};

#[derive(Clone, Serialize, Deserialize)]
#[serde(tag = "format", rename_all = "snake_case")]
pub(super) enum Source {
    Delta {
        url: String,
    },
    Parquet {
        locations: Vec<Location>,
        extension: String,
    },
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Location {
    url: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    glob: Option<String>,
}

impl Source {
    /// Also gives the table's partition columns.
    pub fn of(name: &str, table: &dyn TableProvider) -> Result<(Self, Vec<String>)> {
        if let Some(table) = table.downcast_ref::<DeltaTable>() {
            let url = table.log().url.as_str().to_owned();
            return Ok((Self::Delta { url }, table.columns().partitioned_by.clone()));
        }
        let Some(folder) = as_parquet_folder(table) else {
            return plan_err!(
                "an index needs Parquet files or a Delta table, which '{name}' is not"
            );
        };
        let options = folder.options();
        if !options.format.is::<GeoParquetFormat>() {
            return plan_err!(
                "'{name}' would never use an index; open it with register_geoparquet or in SQL"
            );
        }
        let locations = folder.locations().iter().map(|own| Location {
            url: own.url().as_str().to_owned(),
            glob: own.glob().map(str::to_owned),
        });
        let source = Self::Parquet {
            locations: locations.collect(),
            extension: format!(".{}", folder.extension()),
        };
        let partitions = options.table_partition_cols.iter();
        Ok((source, partitions.map(|(name, _)| name.clone()).collect()))
    }

    pub fn urls_mut(&mut self) -> Vec<&mut String> {
        match self {
            Self::Delta { url } => vec![url],
            Self::Parquet { locations, .. } => {
                locations.iter_mut().map(|own| &mut own.url).collect()
            }
        }
    }

    pub fn urls(&self) -> Result<Vec<ListingTableUrl>> {
        match self {
            Self::Delta { url } => Ok(vec![ListingTableUrl::parse(url)?]),
            Self::Parquet { locations, .. } => {
                (locations.iter().map(|own| ListingTableUrl::parse(&own.url))).collect()
            }
        }
    }
}

impl Record {
    /// The files that the table has now, to be read in the recorded types.
    ///
    /// If the table has been altered, the record takes on its types and forgets the files that it had.
    pub async fn current_files(&mut self, state: &dyn Session) -> Result<FileSet> {
        let schema = self.source_schema()?;
        let (recorded, extension) = match &self.source {
            Source::Delta { url } => {
                let table = DeltaTable::open(state.runtime_env(), url).await?;
                return self.files_of_delta(state, &table.known());
            }
            Source::Parquet {
                locations,
                extension,
            } => match extension.trim_start_matches('.') {
                "" => (locations, "parquet"),
                extension => (locations, extension),
            },
        };
        let mut locations = Vec::new();
        for Location { url, glob } in recorded {
            let location = location::Location::from_parts(url, glob.as_deref())?;
            let is_one_name = glob.as_ref().is_some_and(|own| !own.contains('/'));
            locations.push(match is_one_name && !self.partition_columns.is_empty() {
                true => location.with_subfolders(),
                false => location,
            });
        }
        let Some(store) = locations.first().map(|own| own.url().object_store()) else {
            return plan_err!("'{}' has no location", self.table);
        };
        let mut constants = Vec::<FieldRef>::new();
        for name in &self.partition_columns {
            constants.push(Arc::new(schema.field_with_name(name)?.clone()));
        }
        let stored = schema.fields().iter().filter(|f| !constants.contains(f));
        let partitions = constants.iter();
        let partitions = partitions.map(|f| (f.name().clone(), f.data_type().clone()));
        Ok(FileSet {
            numbers_rows: false,
            files: list_files(
                state,
                &locations,
                extension,
                &partitions.collect::<Vec<_>>(),
            )
            .await?,
            file_schema: Arc::new(Schema::new(stored.cloned().collect::<Vec<_>>())),
            options: state.default_table_options().parquet,
            store,
            constants,
        })
    }

    fn files_of_delta(&mut self, state: &dyn Session, table: &Arc<Snapshot>) -> Result<FileSet> {
        if table.maps_columns() {
            return plan_err!("'{}' has column mapping, and cannot be indexed", self.table);
        }
        if self.follow(&table.columns)? {
            self.files.clear();
        }
        table.file_set(state, &*self.source_schema()?, 0..table.files.len())
    }
}
