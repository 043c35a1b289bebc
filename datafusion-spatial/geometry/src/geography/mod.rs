//! Shapes on the globe: x is longitude and y is latitude, in degrees, and measures are in metres.

mod area;
mod surface;
mod wrap;

pub use area::area;
pub use surface::Surface;
pub use wrap::{is_in_range, wrap_coordinates, wrap_point};
