//! What needs transactions, all on Delta Lake.
//!
//! This crate is an inner part of `datafusion-spatial`; its API may change in any release.
