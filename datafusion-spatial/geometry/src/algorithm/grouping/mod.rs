//! Clustering. Clusters are numbered from 0 in the order of the input, so a result is repeatable.

pub mod dbscan;
pub mod kmeans;
mod linked;
mod remaining;

pub use dbscan::dbscan;
pub use kmeans::kmeans;
pub use linked::{Link, collect_clusters, linked_clusters};
