//! Changed copies of a value, with its Z and M.
//!
//! A function that takes `out` keeps the structure, and appends WKB without building a tree.

mod affine;
mod collection;
mod direction;
mod filter;
mod grid;
mod line;
mod normalize;
mod ordinates;
mod project;
mod quantize;
mod repeated;
mod segmentize;
mod snap;
mod snap_together;

#[cfg(test)]
pub(crate) mod tests;

pub use affine::{Affine, scale};
pub use collection::{extract, force_collection, homogenize, is_own_extract, multi, write_multi};
pub use direction::{Winding, is_wound, reverse, wind};
pub use filter::{filter_by_m, remove_small_parts};
pub use grid::Grid;
pub(crate) use grid::drop_empty_parts;
pub use line::{add_point, extend_line, remove_point, scroll, set_point};
pub use normalize::normalize;
pub use ordinates::{OrdinatePair, force_dims, shift_longitude};
pub use project::{project, project_beyond};
pub use quantize::quantize;
pub use repeated::remove_repeated_points;
pub use segmentize::segmentize;
pub use snap::snap;
pub(crate) use snap_together::snap_together;

use crate::Role;

/// The fewest vertices that a line or ring may be left with.
fn least_len(role: Role) -> usize {
    if role.is_ring() { 4 } else { 2 }
}
