//! The folder of a database: Delta tables, and a record of the names.
//!
//! A statement is done when the `record` is replaced, which one rename does. The record also lists
//! the folders that have no name yet or no longer, so that any process can delete what a killed one
//! left, and nothing else. The session's side of this is `sql::database` in the crate `datafusion-spatial`.

mod folder;
mod record;

pub use folder::{DatabaseFolder, Reservation};
pub use record::{Entry, Record, StoredSql};

use datafusion::catalog::Session;
use datafusion::common::Result;

/// Whether a streaming table or a materialized view has this name.
pub async fn is_derived(state: &dyn Session, name: &str) -> Result<bool> {
    Ok(crate::streaming::open(state, name).await?.is_some())
}
