//! Spatial joins: [`SpatialJoinExec`], and the rule that puts it in place of a nested loop.
//!
//! This crate is an inner part of `datafusion-spatial`; its API may change in any release.

mod condition;
mod exec;
mod gather;
mod indexed;
mod metrics;
mod operand;
mod pairing;
mod probe;
mod rule;
mod sides;
mod stream;

pub use exec::SpatialJoinExec;
pub use rule::install;
