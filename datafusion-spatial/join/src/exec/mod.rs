//! The steps of a join, whichever way it runs: [`build`] indexes rows, and [`probe`] looks others up.

pub(crate) mod build;
pub(crate) mod matched_rows;
pub(crate) mod metrics;
pub(crate) mod one_partition;
pub(crate) mod probe;
pub(crate) mod probe_order;
pub(crate) mod probe_slices;
pub(crate) mod shared_once;
pub(crate) mod sink;
pub(crate) mod worker;
