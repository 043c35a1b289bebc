//! Algorithms in the plane, a file or folder for each kind.

pub mod access;
pub mod box_tree;
pub mod buffer;
pub mod construct;
pub mod convex_hull;
pub mod coverage;
pub mod distance;
pub mod dump;
mod edge_pairs;
pub mod edit;
pub mod grouping;
pub mod linear;
pub mod measure;
pub mod overlay;
pub(crate) mod predicate;
pub(crate) mod prepared;
pub mod processing;
pub mod relate;
pub(crate) mod segment;
pub mod simplify;
pub mod validity;
