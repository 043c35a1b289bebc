//! Spatial data in files.
//!
//! This crate is an inner part of `datafusion-spatial`; its API may change in any release.

pub mod cluster;
pub mod formats;
mod geoparquet;
pub mod pruning;

pub use geoparquet::{GeoParquetFormat, install, is_covering};
