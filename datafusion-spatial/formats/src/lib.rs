//! Spatial data in files.
//!
//! This crate is an inner part of `datafusion-spatial`; its API may change in any release.
//!
//! From the bottom up: [`location`] turns a path, folder or glob into files, `write` makes writes
//! all or nothing, and `read` is the skeleton of a reader. On those stands a module for each
//! format. [`table`] makes a table of a location's files, and [`read_files`] reads them one at a
//! time for streaming tables.

// Only the GIS formats use all of the skeleton.
#![cfg_attr(not(feature = "gis-formats"), allow(dead_code))]

mod arrow;
mod cause;
pub mod covering;
pub mod csv;
pub mod curve_sort;
pub mod geoparquet;
#[cfg(feature = "gis-formats")]
mod gis;
pub mod indexes;
mod json;
pub mod location;
mod map;
mod read;
pub mod read_files;
mod stock;
pub mod table;
mod write;

use std::sync::Arc;

use datafusion::execution::SessionStateBuilder;

pub use read::file_indexes::FileIndexes;

/// Adds the formats, beside the host's own.
pub fn install(builder: &mut SessionStateBuilder) {
    geoparquet::install(builder);
    stock::install(builder);
    map::install(builder);
    read::factory::install(builder, &["arrows"], |_| Ok(Arc::new(arrow::GeoArrow)));
    #[cfg(feature = "gis-formats")]
    gis::install(builder);
    table::install(builder);
    geoparquet::declared::install(builder);
}
