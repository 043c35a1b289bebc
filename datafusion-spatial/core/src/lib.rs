//! Spatial SQL for Apache DataFusion: GEOMETRY and GEOGRAPHY, PostGIS's ST_ functions, a spatial
//! join and GeoParquet.
//!
//! [`SessionStateBuilderExt::with_spatial`] installs all of it on a session of your own, and
//! [`context`] gives a ready one:
//!
//! ```
//! # #[tokio::main]
//! # async fn main() -> datafusion::error::Result<()> {
//! let ctx = datafusion_spatial::context();
//! let frame = ctx.sql("SELECT ST_Point(-73.98, 40.75, 4326) AS pickup").await?;
//! assert!(frame.to_string().await?.contains("POINT(-73.98 40.75)"));
//! # Ok(())
//! # }
//! ```

#![warn(missing_docs)]

mod column;
#[cfg(feature = "dialects")]
mod dialects;
#[cfg(feature = "engine")]
pub mod engine;
pub mod expr_fn;
pub mod function;
mod geoparquet;
#[cfg(feature = "lake")]
pub mod lake;
pub mod layout;
mod mends;
mod planner;
mod rules;
mod session;
pub mod sql;

pub use column::SpatialColumn;
pub use datafusion_spatial_common::{JoinMode, SpatialOptions};
pub use datafusion_spatial_types::{Crs, Kind, SpatialType, with_geometry_as_text};
#[doc(hidden)]
pub use mends::patterns::{function_with_patterns, has_patterns};
pub use session::{SessionContextExt, SessionStateBuilderExt, context, context_with_config};
pub use {geo_types, geoarrow_array};
