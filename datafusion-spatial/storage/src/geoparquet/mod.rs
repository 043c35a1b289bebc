//! Parquet files with typed geometry columns.
//!
//! [`file`] reads what one footer says, [`table`] holds the files of a table to one type a column,
//! and [`format`] puts both behind DataFusion's `FileFormat`. [`scan`] steers DataFusion's own
//! reader past the rows that cannot match, and [`write`] makes the files.

mod covering;
mod declared;
mod encoding;
mod factory;
mod file;
mod format;
pub mod geo_key;
mod scan;
mod table;
mod write;

pub use covering::{is_covering, is_unrenamed_covering};
pub use factory::install;
pub use format::GeoParquetFormat;
pub(crate) use scan::FileBoxes;
pub use scan::{CachedFooter, may_match_boxes, scan_pruning};
pub(crate) use write::parse_size;
pub use write::{Coverings, remote};
