//! [Mapbox Vector Tiles](https://github.com/mapbox/vector-tile-spec/tree/master/2.1): shapes on the
//! grid of a tile, and the bytes of a layer.

mod clip;
mod fit;
mod layer;

#[cfg(test)]
mod tests;

pub use clip::clip;
pub use fit::{Frame, on_grid};
pub use layer::{Key, Layer, Value, write_attribute, write_commands};
