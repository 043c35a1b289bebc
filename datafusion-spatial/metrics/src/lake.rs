//! What this crate asks of the one above it, which knows Delta tables.

use std::sync::Arc;

use async_trait::async_trait;
use datafusion::catalog::{Session, TableProvider};
use datafusion::common::Result;

use crate::Layout;

#[async_trait]
pub trait Lake: Send + Sync {
    /// The Delta table of that name in the warehouse, or else at that location, if there is one.
    async fn table_at(
        &self,
        state: &dyn Session,
        location: &str,
    ) -> Result<Option<Arc<dyn TableProvider>>>;

    /// The layout of a table, if it is a Delta table.
    async fn layout_of(&self, table: &dyn TableProvider) -> Result<Option<Layout>>;
}

/// The extension under which a session's configuration holds its [`Lake`].
pub struct InstalledLake(pub Arc<dyn Lake>);

impl InstalledLake {
    pub fn of(state: &dyn Session) -> Option<Arc<dyn Lake>> {
        let installed = state.config().get_extension::<Self>()?;
        Some(Arc::clone(&installed.0))
    }
}
