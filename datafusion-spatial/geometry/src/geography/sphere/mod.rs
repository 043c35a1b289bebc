//! Shapes as arcs on the unit sphere, and what touches what.

pub(crate) mod ball_tree;
pub(crate) mod bounds;
pub(crate) mod covers;
pub(crate) mod edge;
mod enclosure;
pub(crate) mod locate;
pub(crate) mod point_distance;
pub(crate) mod prepared;
mod raster;
pub(crate) mod vector;
pub(crate) mod wrap;
