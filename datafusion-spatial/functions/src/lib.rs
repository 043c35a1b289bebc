//! The ST_ functions, and the typing pass that binds kinds and CRSs into each call.
//!
//! This crate is an inner part of `datafusion-spatial`; its API may change in any release.
//!
//! - `catalog` has one declaration a function.
//! - [`declare`] is the vocabulary of those declarations.
//! - `udf` presents a declaration to DataFusion, and deals with NULLs, constants and SRIDs.
//! - [`typing`] gives every spatial expression of a plan its type, or refuses the plan.

mod catalog;
pub mod declare;
mod install;
mod spatial_call;
pub mod typing;
mod udf;

pub use catalog::functions;
pub use install::{install, scalar_udf};
pub use spatial_call::{Relation, SpatialCall};
