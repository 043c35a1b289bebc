//! Finding the format, the columns and the partitions of a table in its files.

use std::collections::HashMap;
use std::sync::Arc;

use arrow_schema::{DataType, Schema, SchemaRef};
use datafusion::catalog::Session;
use datafusion::common::{Result, TableReference, plan_datafusion_err, plan_err};
use datafusion::datasource::listing::{ListingOptions, ListingTable, ListingTableConfig};
use datafusion::datasource::physical_plan::wrap_partition_type_in_dict;
use datafusion::execution::SessionState;
use object_store::ObjectMeta;

use super::{FileTable, extension_of, list};
use crate::location::kind::{self, Kind};
use crate::location::{Listing, Location, hive};
use crate::{map, stock};

/// In a session's configuration, it lets `FROM` name a location.
#[derive(Debug)]
pub struct FilesAsTables;

/// What is known of a table before its files are looked at.
pub struct Recipe {
    pub name: Option<TableReference>,
    /// With the partitions that were declared. One of type `Null` has only been named.
    pub options: ListingOptions,
    /// Those that were declared, without the partitions.
    pub columns: Option<SchemaRef>,
}

/// A location, with what it held when the table was opened.
pub(super) struct Found {
    pub location: Location,
    pub listing: Listing,
}

impl Found {
    /// A glob such as `trips/*.parquet` looks through the folders of partitions.
    pub async fn at(state: &dyn Session, location: Location, is_partitioned: bool) -> Result<Self> {
        let listing = list(state, &location).await?;
        let names_files = location.glob().is_some_and(|glob| !glob.contains('/'));
        if names_files
            && listing.files.is_empty()
            && (is_partitioned || has_keys(state, &location).await?)
        {
            let location = location.with_subfolders();
            let listing = list(state, &location).await?;
            return Ok(Self { location, listing });
        }
        Ok(Self { location, listing })
    }

    pub async fn at_each(
        state: &dyn Session,
        locations: Vec<Location>,
        is_partitioned: bool,
    ) -> Result<Vec<Self>> {
        let mut found = Vec::<Self>::new();
        for location in locations {
            if let Some(first) = found.first().map(|own| &own.location)
                && first.url().object_store() != location.url().object_store()
            {
                return plan_err!(
                    "the locations of a table must be in one store, unlike '{first}' and '{location}'"
                );
            }
            found.push(Self::at(state, location, is_partitioned).await?);
        }
        Ok(found)
    }

    pub fn nothing(&self) -> String {
        let location = &self.location;
        match location.glob() {
            _ if self.listing.is_one_file => format!("'{location}' is empty"),
            Some(_) => format!("there is no such file: nothing matches '{location}'"),
            None if location.url().is_collection() => {
                format!("there is no such folder, or it has no files: '{location}'")
            }
            None => format!("there is no such file: '{location}'"),
        }
    }
}

async fn has_keys(state: &dyn Session, location: &Location) -> Result<bool> {
    let store = state.runtime_env().object_store(location.url())?;
    let entries = (store.list_with_delimiter(Some(location.url().prefix()))).await?;
    let mut folders = entries.common_prefixes.iter();
    Ok(folders.any(|folder| folder.filename().is_some_and(|name| name.contains('='))))
}

impl FileTable {
    /// The table of `FROM 'text'`, whose format goes by the names of its files.
    ///
    /// It is `None` for a plain word that names no files, since that is more likely a table's name.
    pub async fn at(state: &SessionState, text: &str) -> Result<Option<Self>> {
        let found = Found::at(state, Location::parse(text)?, false).await?;
        let is_format = |extension: &str| {
            !map::is_only_written(extension) && state.get_file_format_factory(extension).is_some()
        };
        let Some(kind) = kind::only(&found.location, found.listing.kinds(is_format))? else {
            return match found.listing.files.first() {
                _ if !text.contains(['/', '\\', '.', '*', '?', '[']) => Ok(None),
                None => plan_err!("{}", found.nothing()),
                Some(file) => plan_err!(
                    "the name '{}' tells no format that can be read; \
                     give one with CREATE EXTERNAL TABLE .. STORED AS",
                    file.location
                ),
            };
        };
        let is_own = |file: &&ObjectMeta| Kind::of(&file.location) == kind;
        let format = match found.listing.files.iter().find(is_own) {
            Some(first) => stock::by_content(state, found.location.url(), first, &kind).await?,
            None => &kind.format,
        };
        let factory = state.get_file_format_factory(format).ok_or_else(|| {
            plan_datafusion_err!("this session cannot read the .{format} files of '{text}'")
        })?;
        let compression = kind
            .compression
            .map(|own| ("format.compression".into(), own.into()));
        let format = factory.create(state, &HashMap::from_iter(compression))?;
        let recipe = Recipe {
            name: None,
            options: ListingOptions::new(format).with_file_extension(kind.format),
            columns: None,
        };
        Self::of(state, vec![found], recipe).await.map(Some)
    }

    /// The table of the files of one format.
    pub async fn open(
        state: &dyn Session,
        locations: Vec<Location>,
        recipe: Recipe,
    ) -> Result<Self> {
        let is_partitioned = !recipe.options.table_partition_cols.is_empty();
        let found = Found::at_each(state, locations, is_partitioned).await?;
        Self::of(state, found, recipe).await
    }

    pub(super) async fn of(state: &dyn Session, found: Vec<Found>, recipe: Recipe) -> Result<Self> {
        let Some(url) = found.first().map(|own| own.location.url().clone()) else {
            return plan_err!("a table needs a location");
        };
        let (store, mut options) = (state.runtime_env().object_store(&url)?, recipe.options);
        let extension = extension_of(&options);
        let (mut locations, mut files, mut paths) = (Vec::new(), Vec::new(), Vec::new());
        for own in found {
            let nothing = match own.listing.is_one_file || own.listing.files.is_empty() {
                true => own.nothing(),
                false => format!("'{}' has no .{extension} file", own.location),
            };
            let data = own.listing.data(&own.location, &extension)?;
            if data.is_empty() && recipe.columns.is_none() {
                return plan_err!("{nothing}");
            }
            paths
                .extend((data.iter()).map(|file| own.location.relative(&file.location).to_owned()));
            files.extend(data);
            locations.push(own.location);
        }

        let infers_keys = (state.config_options().execution).listing_table_factory_infer_partitions;
        let mut keys = options.table_partition_cols;
        let in_paths = match keys.is_empty() && infers_keys {
            true => keys_in(&paths),
            false => Vec::new(),
        };
        let schema = match &recipe.columns {
            // Without PARTITIONED BY, the list says which of the keys are wanted.
            Some(declared) => {
                let is_named =
                    |name: &str| in_paths.iter().any(|own| own.eq_ignore_ascii_case(name));
                let named: Vec<_> = declared
                    .fields()
                    .iter()
                    .filter(|f| is_named(f.name()))
                    .collect();
                if !named.is_empty() {
                    let stored = options
                        .format
                        .infer_schema(state, &store, &files[..1])
                        .await?;
                    let missing = named
                        .iter()
                        .filter(|own| stored.index_of(own.name()).is_err());
                    keys.extend(missing.map(|own| (own.name().clone(), own.data_type().clone())));
                }
                Arc::clone(declared)
            }
            None => {
                keys.extend(in_paths.into_iter().map(|key| (key, DataType::Null)));
                options.format.infer_schema(state, &store, &files).await?
            }
        };
        let file_schema = Arc::new(settle_keys(
            &schema,
            &mut keys,
            &paths,
            recipe.columns.is_some(),
        )?);
        if recipe.columns.is_some() {
            options.format =
                stock::with_column_list(options.format, state, &store, files.first()).await?;
        }
        options.table_partition_cols = keys;

        let url = match recipe.name {
            Some(name) => url.with_table_ref(name),
            None => url,
        };
        let config = ListingTableConfig::new(url).with_listing_options(options);
        let described = ListingTable::try_new(config.with_schema(Arc::clone(&file_schema)))?;
        Ok(Self::new(described, locations, file_schema))
    }
}

/// In the order in which they first appear.
fn keys_in(paths: &[String]) -> Vec<String> {
    let mut keys = Vec::<String>::new();
    for (key, _) in paths.iter().flat_map(|path| hive::pairs(path)) {
        if !keys.iter().any(|own| own.eq_ignore_ascii_case(&key)) {
            keys.push(key.into_owned());
        }
    }
    keys
}

/// Gives each key a type, and the columns that are left to the files. Of a column that is in both,
/// the folders give the value, as in Spark and DuckDB.
fn settle_keys(
    schema: &Schema,
    keys: &mut [(String, DataType)],
    paths: &[String],
    is_declared: bool,
) -> Result<Schema> {
    for (key, data_type) in &mut *keys {
        let stored = schema.field_with_name(key).ok().filter(|_| !is_declared);
        let lacks_key = |path: &&String| hive::text_of(key, path).is_none();
        if let Some(path) = paths.iter().find(lacks_key) {
            if paths.iter().all(|path| lacks_key(&path)) {
                return plan_err!(
                    "no file lies in a folder '{key}=..', so it is no partition column"
                );
            }
            if stored.is_some() {
                return plan_err!(
                    "'{key}' is a column of some files, and a folder '{key}=..' of others, \
                     unlike '{path}'; read the two apart"
                );
            }
        }
        if data_type.is_null() {
            *data_type = match stored {
                Some(stored) => stored.data_type().clone(),
                None => wrap_partition_type_in_dict(DataType::Utf8),
            };
        }
    }
    let is_stored = |name: &String| keys.iter().all(|(key, _)| key != name);
    let fields = schema.fields().iter().filter(|own| is_stored(own.name()));
    let fields: Vec<_> = fields.cloned().collect();
    Ok(Schema::new_with_metadata(fields, schema.metadata().clone()))
}
