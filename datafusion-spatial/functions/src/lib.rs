//! The ST_ functions, and the typing pass that binds kinds and CRSs into each call.
//!
//! This crate is an inner part of `datafusion-spatial`; its API may change in any release.
//!
//! - `catalog` has one declaration a function.
//! - [`declare`] is the vocabulary of those declarations.
//! - `convert` has the expressions that turn a value into a spatial type, or tag it as one.
//! - `udf` presents a declaration to DataFusion, and deals with NULLs, constants and SRIDs.
//! - [`typing`] gives every spatial expression of a plan its type, or refuses the plan.
//! - `constants` has a large or computed constant evaluated once, and not for each batch.
//! - `repeats` does so for a large value that a join repeats, and `keeper` carries that across batches.
//! - [`gathering`] groups the rows of aggregates that keep all their values.
//! - `memory` reserves large results.

pub mod aggregate;
mod catalog;
mod constants;
mod convert;
pub mod declare;
pub mod gathering;
pub mod install;
mod keeper;
mod memory;
mod operators;
mod origin;
pub mod portable;
mod registry;
mod repeats;
mod spatial_call;
mod table_function;
pub mod tiles;
pub mod typing;
mod udf;
pub mod window;

pub use catalog::{AGGREGATES, WINDOW_FUNCTIONS, families, functions};
pub use constants::Constants;
pub use declare::Relation;
pub use install::install;
pub use memory::use_pool_of;
pub use origin::{Origin, casts_by_srid};
pub use registry::{
    SCALAR_SUFFIX, aggregate_udf, declaration_of, host_udf, scalar_udf, window_udf,
};
pub use spatial_call::SpatialCall;
