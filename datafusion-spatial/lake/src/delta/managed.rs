//! What a database needs of the Delta tables that it names.

use std::sync::Arc;

use datafusion::arrow::datatypes::Schema;
use datafusion::catalog::Session;
use datafusion::common::Result;
use datafusion::physical_plan::ExecutionPlan;
use datafusion_spatial_types::SpatialType;

use super::create::create;
use super::{Clauses, ColumnClauses, DeltaTable, IfExists};

/// Writes rows as a table with the columns of `schema`, in place of any table at the location.
pub async fn create_managed(
    state: &dyn Session,
    location: &str,
    schema: &Schema,
    clauses: &Clauses,
    rows: Arc<dyn ExecutionPlan>,
) -> Result<()> {
    (create(state, location, schema, clauses, rows, IfExists::Replace).await).map(drop)
}

impl DeltaTable {
    /// Whether it would be the same if it were opened again.
    pub async fn has_latest_columns(&self) -> bool {
        // One INSERT after another does not read the log, and this should not either.
        if matches!(self.log().latest_append(&self.known()).await, Ok(Some(_))) {
            return true;
        }
        self.current().await.is_ok_and(|latest| {
            latest.columns.logged == self.columns.logged && latest.columns == self.columns
        })
    }

    /// What the log has of each column, besides its type.
    pub fn column_clauses(&self) -> Vec<ColumnClauses> {
        let fields = self.columns.logged.fields().iter();
        fields.map(|own| ColumnClauses::of(own)).collect()
    }

    /// The columns of plain binary that a statement's list has given a spatial type.
    pub fn columns_typed_by_list(&self) -> Vec<String> {
        let pairs = (self.columns.shown.fields().iter()).zip(self.columns.logged.fields());
        let typed = pairs.filter(|(shown, logged)| {
            SpatialType::is_spatial(shown) && !SpatialType::is_spatial(logged)
        });
        typed.map(|(shown, _)| shown.name().clone()).collect()
    }
}
