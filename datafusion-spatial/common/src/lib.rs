//! What the operators share: settings, panics, notes in EXPLAIN, spilling, sorting, and changes to rows.
//!
//! This crate is an inner part of `datafusion-spatial`; its API may change in any release.

pub mod change;
pub mod columns;
pub mod compact;
pub mod explain_note;
pub mod idle_cores;
pub mod key_sort;
pub mod notices;
pub mod once_source;
mod options;
pub mod panics;
pub mod pool_share;
pub mod position;
pub mod sort;
pub mod spill;
pub mod sql_text;
pub mod tasks;

pub use options::{JoinMode, SpatialOptions};
