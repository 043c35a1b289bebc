//! Parquet files with typed geometry columns.
//!
//! [`file`] reads what one footer says, [`table`] holds the files of a table to one type a column,
//! and [`format`] puts both behind DataFusion's `FileFormat`. [`scan`] steers DataFusion's own
//! reader past the rows that cannot match, and [`write`] makes the files.

mod data_frame;
pub(crate) mod declared;
mod encoding;
mod factory;
mod file;
mod format;
pub mod geo_key;
mod scan;
mod table;
mod write;

pub use data_frame::CopyToGeoParquet;
pub use factory::install;
pub use format::GeoParquetFormat;
pub use scan::{CachedFooter, EvenShares, FileBoxes, Pruning, may_match_boxes};
pub use write::{Coverings, parse_size, remote};
