//! What the operators share: settings, panics, notes in EXPLAIN, spilling and the order of rows.
//!
//! This crate is an inner part of `datafusion-spatial`; its API may change in any release.

pub mod columns;
pub mod compact;
pub mod explain_note;
pub mod idle_cores;
pub mod once_source;
mod options;
pub mod panics;
pub mod position;
pub mod sort;
pub mod spill;
pub mod sql_text;
pub mod tasks;

pub use options::{JoinMode, SpatialOptions};
