//! Spatial data in files.
//!
//! This crate is an inner part of `datafusion-spatial`; its API may change in any release.

pub mod cluster;
pub mod formats;
mod geoparquet;
mod lake;
pub mod layout;
pub mod location;
pub mod position;
pub mod pruning;
pub mod table;
mod write;

pub use geoparquet::{
    CachedFooter, Coverings, GeoParquetFormat, geo_key, install, is_covering, may_match_boxes,
    remote as remote_write, scan_pruning,
};
pub use lake::{InstalledLake, Lake};
