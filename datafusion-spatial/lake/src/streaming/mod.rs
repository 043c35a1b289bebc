//! Streaming tables and materialized views: Delta tables in the warehouse that a query keeps.
//!
//! A table's `record` says how it was made, and is replaced by the commit that brings the rows.
//! `refresh` has what the two kinds share. `append` adds the `intake`: what a `source_folder` has
//! and its `ledger` lacks. `from_table` adds the `new_rows` that were `appended` to another table.
//! `materialized` runs its query when its `inputs` have changed.

mod append;
mod appended;
mod catalog;
mod from_table;
mod incremental;
mod inputs;
mod intake;
mod ledger;
mod materialized;
mod new_rows;
mod record;
mod refresh;
mod source_folder;

use datafusion::arrow::datatypes::SchemaRef;
use datafusion_spatial_formats::read_files::Format;

pub use append::{PlanQuery, refresh_stream};
pub use catalog::{attach, attach_all, attached_kind, drop, show, statement_of};
pub(crate) use catalog::{listing, open};
pub use from_table::{SourceTable, refresh_from_table};
pub use materialized::refresh_view;
pub(crate) use refresh::Report;

pub use crate::delta::own_files::Kind;

/// What a statement says of a table, besides its query.
#[derive(Debug, Clone)]
pub struct Definition {
    pub name: String,
    pub comment: Option<String>,
    /// The whole statement, for a later `REFRESH`.
    pub statement: String,
    /// The query, spelled the same whatever its spacing, comments and case.
    pub query: String,
    pub mode: Mode,
    pub origin: Option<crate::Origin>,
}

/// What becomes of a table that exists.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    Fail,
    Keep,
    Refresh,
    Full,
}

/// The arguments of `read_files`.
#[derive(Debug, Clone)]
pub struct Source {
    pub location: String,
    pub format: Format,
    /// The columns by their names in the files, and their names in the query.
    pub columns: Option<(SchemaRef, Vec<String>)>,
    pub includes_existing: bool,
    pub sets_aside: bool,
}
