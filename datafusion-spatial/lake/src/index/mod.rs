//! Covering indexes.
//!
//! An index is a Delta table in the `warehouse`. Its `record` lists the `source` files whose
//! rows it holds, and each row has the number of its file. `build` writes it, and `upkeep` has
//! the other statements.
//!
//! While a scan is planned, `offers` finds the indexes that have rows of its files. Once it is
//! known what the query does with those rows, `choice` may put one in the scan's place.

mod build;
mod choice;
mod offers;
mod record;
mod rules;
mod source;
mod upkeep;
mod warehouse;

pub use build::{Refresh, create, refresh};
pub(crate) use offers::offer;
pub(crate) use record::PROPERTY;
pub(crate) use rules::install;
pub use upkeep::{drop, exists, restore, show, vacuum};
pub(crate) use warehouse::KnownIndexes;
