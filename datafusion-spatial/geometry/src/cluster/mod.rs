//! Clustering. Clusters are numbered from 0 in the order of the input, so a result is repeatable.

mod dbscan;
mod kmeans;

pub use dbscan::dbscan;
pub use kmeans::kmeans;
