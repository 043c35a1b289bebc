//! `CREATE EXTERNAL TABLE` over files.

use std::collections::HashMap;
use std::sync::Arc;

use arrow_schema::DataType;
use async_trait::async_trait;
use datafusion::catalog::{Session, TableProvider, TableProviderFactory};
use datafusion::common::{Result, config_err, plan_err};
use datafusion::datasource::listing::ListingOptions;
use datafusion::datasource::provider::DefaultTableFactory;
use datafusion::execution::{SessionState, SessionStateBuilder};
use datafusion::logical_expr::CreateExternalTable;

use super::open::Found;
use super::{FileTable, Recipe};
use crate::location::Location;
use crate::location::kind::{self, Kind};
use crate::read::factory::ReaderFactory;
use crate::write::Mode;

const COMPRESSION: &str = "format.compression";

/// Takes the place of DataFusion's own factory. One of the host's making stays.
pub fn install(builder: &mut SessionStateBuilder) {
    // A factory cannot be downcast.
    let stock = format!("{:?}", DefaultTableFactory::new());
    for factory in (builder.table_factories().iter_mut()).flat_map(HashMap::values_mut) {
        if format!("{factory:?}") == stock {
            *factory = Arc::new(FileTableFactory);
        }
    }
    let formats = builder.file_formats().iter().flatten();
    let own = formats.filter(|format| format.is::<ReaderFactory>());
    let names: Vec<_> = own.map(|format| format.get_ext().to_uppercase()).collect();
    for name in names.into_iter().chain([crate::stock::TSV.to_uppercase()]) {
        let factories = builder.table_factories().get_or_insert_default();
        (factories.entry(name)).or_insert_with(|| Arc::new(FileTableFactory));
    }
}

#[derive(Debug)]
pub struct FileTableFactory;

#[async_trait]
impl TableProviderFactory for FileTableFactory {
    async fn create(
        &self,
        state: &dyn Session,
        command: &CreateExternalTable,
    ) -> Result<Arc<dyn TableProvider>> {
        let session = state.as_any().downcast_ref::<SessionState>();
        let is_unbounded = (command.options.iter())
            .any(|(key, value)| key == "unbounded" && value.eq_ignore_ascii_case("true"));
        let Some(factory) = session
            .and_then(|own| own.get_file_format_factory(&command.file_type))
            .filter(|_| !command.unbounded && !is_unbounded)
        else {
            return DefaultTableFactory::new().create(state, command).await;
        };
        let mut given = command.options.clone();
        if Mode::take_from(&mut given)?.is_some() {
            return config_err!("mode is an option of COPY; INSERT always adds to a table");
        }
        let mut format = factory.create(state, &given)?;
        let locations = command.locations.iter().map(|own| Location::parse(own));
        let is_partitioned = !command.table_partition_cols.is_empty();
        let found =
            Found::at_each(state, locations.collect::<Result<_>>()?, is_partitioned).await?;

        let extension = kind::format_of(&format.get_ext());
        if kind::takes_compression(&extension)
            && !given.contains_key(COMPRESSION)
            && let Some(compression) = compression_of(&found, &extension)?
        {
            given.insert(COMPRESSION.to_owned(), compression.to_owned());
            format = factory.create(state, &given)?;
        }

        let declared = command.schema.inner();
        let columns = (!declared.fields().is_empty()).then(|| Arc::clone(declared));
        let mut keys = Vec::new();
        for name in &command.table_partition_cols {
            keys.push(match &columns {
                Some(columns) => (
                    name.clone(),
                    columns.field_with_name(name)?.data_type().clone(),
                ),
                None => (name.clone(), DataType::Null),
            });
        }
        let recipe = Recipe {
            name: Some(command.name.clone()),
            options: ListingOptions::new(format)
                .with_table_partition_cols(keys)
                .with_file_sort_order(command.order_exprs.clone()),
            columns,
        };
        let mut table = FileTable::of(state, found, recipe).await?;
        let schema = table.schema();
        let sorted_by = command.order_exprs.iter().flatten();
        let mut sorted_by = sorted_by.flat_map(|sort| sort.expr.column_refs());
        if let Some(column) = sorted_by.find(|own| schema.index_of(&own.name).is_err()) {
            return plan_err!("WITH ORDER names the column {column}, which the files do not have");
        }
        table.described = (table.described)
            .with_definition(command.definition.clone())
            .with_constraints(command.constraints.clone())
            .with_column_defaults(command.column_defaults.clone());
        Ok(Arc::new(table))
    }
}

/// That of the files of a format, going by their names.
fn compression_of(found: &[Found], format: &str) -> Result<Option<&'static str>> {
    let Some(first) = found.first() else {
        return Ok(None);
    };
    let files = found.iter().flat_map(|own| &own.listing.files);
    let kinds = files.map(|file| (Kind::of(&file.location), &file.location));
    let mut kinds: Vec<_> = kinds.filter(|(kind, _)| kind.format == format).collect();
    kinds.dedup_by(|a, b| a.0 == b.0);
    Ok(kind::only(&first.location, kinds)?.and_then(|kind| kind.compression))
}
