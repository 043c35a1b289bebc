//! What needs transactions, all on Delta Lake.
//!
//! This crate is an inner part of `datafusion-spatial`; its API may change in any release.
//!
//! - [`delta`] reads and writes tables. deltalake-core keeps the log, and the rows go through
//!   DataFusion's own Parquet scan, so that every rule for that applies.
//! - `versions` reads, lists and restores the earlier versions of a table.
//! - [`optimize`] and [`vacuum`] look after a table.
//! - [`index`] keeps clustered copies of some columns, and reads them in place of a table.
//! - [`streaming`] has streaming tables and materialized views.
//! - [`database`] keeps the names of tables and views in a folder.
//! - [`sql`] has the statements for all of these.

pub mod database;
pub mod delta;
pub mod index;
pub mod install;
mod key_text;
mod origin;
mod progress;
mod records;
mod relative;
mod sort_key;
pub mod sql;
pub mod streaming;
mod upkeep;
mod versions;
mod warehouse;

pub use install::install;
pub use origin::{Origin, locate};
pub use progress::Activity;
pub use upkeep::optimize::optimize;
pub use upkeep::vacuum::vacuum;

use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, Int64Array, RecordBatch};
use datafusion::common::Result;

/// One row of named numbers, as a statement's result.
fn counts<const N: usize>(values: [(&str, u64); N]) -> Result<RecordBatch> {
    let column = |value: u64| Arc::new(Int64Array::from(vec![value as i64])) as ArrayRef;
    let columns = values.map(|(name, value)| (name, column(value)));
    Ok(RecordBatch::try_from_iter(columns)?)
}
