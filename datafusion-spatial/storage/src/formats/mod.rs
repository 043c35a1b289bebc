//! The file formats other than Parquet.
//!
//! A `reader::Reader` is blocking code that turns one `file::File` into batches. `format` and
//! `source` make a table of any reader. `gis` has the readers of the GIS formats, and `stock`
//! stands in for DataFusion's own CSV, JSON and Arrow formats. [`arrivals`] reads for
//! streaming tables, and `map` draws.

// Only the GIS formats use all of the skeleton.
#![cfg_attr(not(feature = "gis-formats"), allow(dead_code))]

pub mod arrivals;
mod arrow;
mod csv;
mod factory;
mod file;
mod format;
#[cfg(feature = "gis-formats")]
mod gis;
mod map;
mod output;
mod reader;
mod schema;
mod source;
mod stock;

use std::sync::Arc;

use datafusion::execution::SessionStateBuilder;

pub use self::csv::remote as remote_csv;
pub(crate) use self::map::is_only_written;
pub(crate) use self::reader::Outcome;
pub(crate) use self::stock::{by_content, with_column_list, with_wkt};

/// Adds the formats, beside the host's own. A second call changes nothing.
pub fn install(builder: &mut SessionStateBuilder) {
    stock::install(builder);
    map::install(builder);
    factory::install(builder, &["arrows"], |_| Ok(Arc::new(arrow::GeoArrow)));
    #[cfg(feature = "gis-formats")]
    gis::install(builder);
}
