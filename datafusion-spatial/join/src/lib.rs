//! Spatial joins: [`SpatialJoinExec`], and the rule that puts it in place of a nested loop.
//!
//! This crate is an inner part of `datafusion-spatial`; its API may change in any release.

mod build;
mod condition;
mod exec;
mod explain;
mod gather;
mod index;
mod indexed;
mod marks;
mod metrics;
mod note;
mod operand;
mod pairing;
mod partitioned;
mod plan;
mod probe;
mod recognise;
mod rule;
mod sides;
mod sink;
mod spread;
mod stream;

pub use exec::SpatialJoinExec;
pub use note::NoSpatialIndexExec;
pub use rule::install;
