//! GEOMETRY and GEOGRAPHY as Arrow extension types: their CRS, their arrays and their text.
//!
//! This crate is an inner part of `datafusion-spatial`; its API may change in any release.

mod box_type;
mod column;
mod crs;
mod declaration;
pub mod geo;
pub mod nested;
mod spatial_type;
mod text;

pub use box_type::BoxType;
pub use column::{GeometryColumn, Points, WkbBuilder, leading_points, to_wkb_array};
pub use crs::Crs;
pub use declaration::Declaration;
pub use spatial_type::{Kind, Layout, SpatialType};
pub use text::{register_formatters, with_geometry_as_text};
