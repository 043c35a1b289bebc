//! Spatial joins: [`SpatialJoinExec`], and the rule that puts it in place of a nested loop.
//!
//! This crate is an inner part of `datafusion-spatial`; its API may change in any release.

pub mod blueprint;
mod build;
mod condition;
mod exec;
mod explain;
mod gather;
mod grouped;
mod handout;
mod index;
mod indexed;
mod logical;
mod marks;
mod metrics;
mod nearest;
mod note;
mod one_partition;
mod operand;
mod pairing;
mod partitioned;
mod plan;
mod probe;
mod probe_region;
mod recognise;
mod rule;
mod sides;
mod sink;
mod spread;
mod stream;

pub use exec::SpatialJoinExec;
pub use grouped::GroupByIndexedRow;
pub use note::NoteExec;
pub use probe_region::ProbeRegion;
pub use sides::estimate_rows;

/// Adds the rules that plan spatial joins to the host's own. A second call changes nothing.
pub fn install(builder: &mut datafusion::execution::SessionStateBuilder) {
    logical::install(builder);
    rule::install(builder);
    nearest::install(builder);
}
