//! Parquet scans that skip what cannot match.
//!
//! [`rules`] drops whole files while a query is planned, and puts a [`source`] around each scan that
//! has hints. For each file, [`boxes`] reads where its rows lie, and [`reader`] hands DataFusion's own
//! reader the row groups, pages and rows that are left. [`shares`] evens out what each partition reads.

mod box_filter;
mod boxes;
mod footer;
mod leaf;
mod local_reads;
mod metrics;
mod reader;
mod rules;
mod shares;
mod source;

pub use boxes::FileBoxes;
pub use footer::CachedFooter;
pub use local_reads::with_local_reads;
pub use rules::{Pruning, may_match_boxes};
pub use shares::EvenShares;
