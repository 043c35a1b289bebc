//! Systems of cells and curves that number the plane or the globe.

pub mod geohash;
pub mod h3;
pub mod hilbert;
pub mod regular_grids;
pub mod web_tiles;
