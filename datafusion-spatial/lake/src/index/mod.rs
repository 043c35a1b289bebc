//! Covering indexes.
//!
//! An index is a Delta table in the `warehouse`. Its `record` lists the `source` files whose
//! rows it holds, and each row has the number of its file. `build` writes it, and `upkeep` has
//! the other statements.
//!
//! While a scan is planned, `offers` finds the indexes that have rows of its files. Once it is
//! known what the query does with those rows, `choice` may put one in the scan's place, by the
//! `cost` of reading each and the `order` that it has. `readers` keeps its files while it is read.

mod build;
mod catalog;
mod choice;
mod columns;
mod cost;
mod offers;
mod order;
mod readers;
mod record;
mod removal;
mod replaced_rows;
mod rules;
mod source;
mod upkeep;

pub(crate) use build::report;
pub use build::{Refresh, create, refresh};
pub(crate) use catalog::KnownIndexes;
pub(crate) use offers::offer;
pub(crate) use removal::remove_all_of;
pub use replaced_rows::DropReplacedRowsFirst;
pub use rules::{ChooseIndexes, IndexNotes};
pub(crate) use upkeep::listing;
pub use upkeep::{drop, exists, restore, show, vacuum};
