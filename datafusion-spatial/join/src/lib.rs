//! Spatial joins: [`SpatialJoinExec`], and the rule that puts it in place of a nested loop.
//!
//! This crate is an inner part of `datafusion-spatial`; its API may change in any release.
//!
//! From the bottom up:
//!
//! - `plan` says what a join tests and what it outputs.
//! - `exec` indexes rows and probes them, and `partitioned` does so for inputs that do not fit.
//! - `operator` is what DataFusion runs, and `planner` puts it into a physical plan.
//! - `aggregate` groups its pairs, and `nearest` is the nearest-neighbour join.
//! - `logical` brings other ways to write a join into shape, and [`serialize`] serves the cluster.

mod aggregate;
mod exec;
mod logical;
mod nearest;
mod operator;
mod partitioned;
mod plan;
mod planner;
pub mod serialize;

pub use aggregate::GroupByIndexedRow;
pub use logical::{AvoidCrossProducts, FilterQueries, LowerBarrier, MakeJoins, RaiseBarrier};
pub use nearest::{NearestJoinRule, SpreadQueries};
pub use operator::{HINT_SEARCH, SpatialJoinExec};
pub use planner::rules::{NoteRule, SpatialJoinRule};
pub use planner::side_choice::estimate_rows;
