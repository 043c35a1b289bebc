//! Rust-level tests, a module a topic. They share one binary, since each links all of DataFusion.

mod aggregates;
mod catalog;
mod conformance;
mod constants;
mod embedding;
mod formats;
mod geo_types;
mod geoparquet;
mod join;
mod join_partitioned;
mod join_property;
mod join_rewrites;
mod join_types;
mod lake;
mod large_results;
mod mends;
mod nearest;
mod nearest_property;
mod odd_values;
mod panics;
mod point_batch;
mod pruning;
mod reference;
mod secrets;
mod session;
mod writing;
