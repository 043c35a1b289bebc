//! OPTIMIZE, VACUUM, and the key that a table is clustered by.

pub mod cluster_by;
pub mod optimize;
mod rank_curve;
pub mod vacuum;
