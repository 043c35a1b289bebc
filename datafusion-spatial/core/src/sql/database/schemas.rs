//! CREATE SCHEMA and DROP SCHEMA in a database.

use datafusion::common::{Result, SchemaReference, plan_err};
use datafusion::logical_expr::{CreateCatalogSchema, DropCatalogSchema};

use super::Database;

impl Database {
    /// Gives whether the schema is one of the database's catalog, and so has been dealt with.
    pub(super) async fn create_schema(&self, command: &CreateCatalogSchema) -> Result<bool> {
        let name = match command.schema_name.split_once('.') {
            None => command.schema_name.as_str(),
            Some((catalog, name)) if catalog == self.catalog && !name.contains('.') => name,
            Some(_) => return Ok(false),
        };
        self.change(|record| {
            if name != "information_schema" && !record.schemas.contains_key(name) {
                record.schemas.insert(name.to_owned(), Default::default());
            } else if !command.if_not_exists {
                return plan_err!("schema '{name}' already exists");
            }
            Ok(true)
        })
        .await
    }

    /// As [`Self::create_schema`].
    pub(super) async fn drop_schema(&self, command: &DropCatalogSchema) -> Result<bool> {
        if matches!(&command.name, SchemaReference::Full { catalog, .. } if **catalog != *self.catalog)
        {
            return Ok(false);
        }
        let name = command.name.schema_name();
        if name == self.first_schema {
            return plan_err!("the schema '{name}' cannot be dropped");
        }
        let temporary = self.schemas.schema(name).map(|own| own.table_names());
        self.change(|record| {
            let kept = record.schemas.remove(name);
            if kept.is_none() && temporary.is_none() && !command.if_exists {
                return plan_err!("schema '{name}' not found");
            }
            let kept = kept.unwrap_or_default().into_keys();
            match kept.chain(temporary.unwrap_or_default()).next() {
                Some(table) if !command.cascade => plan_err!(
                    "the schema '{name}' holds '{table}'; to delete all that it holds, add CASCADE"
                ),
                _ => Ok(()),
            }
        })
        .await?;
        self.schemas.deregister_schema(name, true).map(|_| true)
    }
}
