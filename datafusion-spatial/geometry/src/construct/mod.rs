//! Larger shapes from smaller ones, as PostGIS builds them.

mod collect;
mod line;

pub use collect::collect;
pub use line::make_line;
