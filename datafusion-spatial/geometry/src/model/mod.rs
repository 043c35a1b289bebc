//! Coordinates, boxes and the owned form of a value.

pub(crate) mod coord;
pub(crate) mod geometry;
pub(crate) mod parts;
pub(crate) mod ranges;
pub(crate) mod rect;
pub(crate) mod xyz;
