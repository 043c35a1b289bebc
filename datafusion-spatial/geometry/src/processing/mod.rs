//! Shapes derived from a shape: hulls, centres and tessellations.

mod convex_hull;
#[cfg(test)]
mod tests;

pub use convex_hull::{convex_hull, hull_vertices};
