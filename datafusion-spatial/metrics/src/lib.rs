//! How well a table's rows are clustered into files, judged from statistics alone.
//!
//! This crate is an inner part of `datafusion-spatial`; its API may change in any release.
//!
//! `tables` finds a table's [`Layout`]. `spans` reads where each file lies in one [`Subject`],
//! `ranges` and `boxes` work out how those overlap, and `summary` sums that up.

mod boxes;
mod file_boxes;
mod functions;
mod lake;
mod ranges;
mod spans;
mod subject;
mod summary;
mod tables;

use std::sync::Arc;

use arrow_schema::SchemaRef;
use datafusion::common::pruning::PruningStatistics;
use datafusion::datasource::listing::PartitionedFile;
use datafusion::execution::object_store::ObjectStoreUrl;

pub use functions::{Report, install};
pub use lake::{InstalledLake, Lake};
pub use subject::Subject;
pub use summary::{Metrics, is_small, target_file_size};
pub use tables::{as_parquet_folder, find_table};

/// The files of a table, and what is known of them.
pub struct Layout {
    /// With the partition columns.
    pub schema: SchemaRef,
    pub partition_columns: Vec<String>,
    pub store: ObjectStoreUrl,
    pub files: Vec<PartitionedFile>,
    /// A container for each file.
    pub statistics: Arc<dyn PruningStatistics + Send + Sync>,
}

/// Where the values of one file lie.
#[derive(Debug, Clone, Copy, PartialEq)]
enum Span<T> {
    /// All are NULL or empty.
    Nothing,
    /// Anywhere, for all that its statistics say. So every query reads it.
    Unknown,
    Known(T),
}

/// How the files that have values lie over one another.
struct Overlap {
    files: Vec<Depth>,
    average_depth: f64,
}

/// How deep one file is buried.
struct Depth {
    file: usize,
    is_uniform: bool,
    /// The other files that it meets.
    neighbours: usize,
    greatest: usize,
    /// What a query for one of its values reads, on average.
    typical: Load,
}

/// A sum over some files.
#[derive(Debug, Clone, Copy, Default)]
struct Load {
    files: f64,
    /// Those with more than one value. The others cannot be better sorted.
    mixed_files: f64,
    bytes: f64,
}

impl Load {
    fn of_file(bytes: u64, is_uniform: bool) -> Self {
        Self {
            files: 1.0,
            mixed_files: f64::from(!is_uniform),
            bytes: bytes as f64,
        }
    }

    fn add(&mut self, other: &Self, times: f64) {
        self.files += times * other.files;
        self.mixed_files += times * other.mixed_files;
        self.bytes += times * other.bytes;
    }
}

/// The mean of the depths above 1, or 1 if there are none.
fn average_depth(depths: impl Iterator<Item = f64>) -> f64 {
    let deep = depths.filter(|&depth| depth > 1.0);
    let (sum, count) = deep.fold((0.0, 0.0), |(sum, count), depth| (sum + depth, count + 1.0));
    if count > 0.0 { sum / count } else { 1.0 }
}
