//! Your own SQL functions over `geo` geometries, typed as the built-in ones are.
//!
//! ```
//! use datafusion_spatial::function::GeoFunction;
//! use datafusion_spatial::geo_types::Geometry;
//!
//! # #[tokio::main]
//! # async fn main() -> datafusion::error::Result<()> {
//! let holes = |shape: &Geometry| match shape {
//!     Geometry::Polygon(polygon) => Some(polygon.interiors().len() as i64),
//!     _ => None,
//! };
//! let ctx = datafusion_spatial::context();
//! ctx.register_udf(GeoFunction::new("holes", "shape", holes).build());
//! let frame = ctx.sql("SELECT holes('POLYGON((0 0,1 0,0 1,0 0))') = 0").await?;
//! assert!(frame.to_string().await?.contains("true"));
//! # Ok(())
//! # }
//! ```
//!
//! A function is a closure over one row, with up to seven parameters. Write their types out, since
//! they are its SQL signature:
//!
//! | In Rust | In SQL | As |
//! |---|---|---|
//! | `&Geometry` | GEOMETRY, or text such as WKT | parameter |
//! | `Geometry`, `Point`, `LineString`, `Polygon`, their `Multi` forms, `Line`, `Rect`, `Triangle` | GEOMETRY | result |
//! | [`Geog<T>`] around one of those | GEOGRAPHY | either |
//! | `f64`, `i64`, `bool` | DOUBLE, BIGINT, BOOLEAN | either |
//! | `&str`, `&[u8]` | text, bytes | parameter |
//! | `String`, `Vec<u8>` | text, bytes | result |
//! | `Option<T>` | a last parameter that may be left out, or a result that may be NULL | either |
//! | `Result<T, Error>` | a result, or an [`Error`] that fails the query | result |
//!
//! The engine does the rest:
//!
//! - A NULL argument gives NULL, and the closure is not called.
//! - Spatial arguments in different CRSs are an error, and a spatial result has their CRS.
//! - A constant geometry is decoded once for the query. Z and M are dropped.
//! - A panic becomes the query's error.
//!
//! The closure must give the same result for the same arguments, since the engine may call it once
//! for many rows. It cannot run on a cluster.

use datafusion::logical_expr::ScalarUDF;
use datafusion_spatial_functions::declare::{Function, Kernel};
use datafusion_spatial_functions::host_udf;

pub use datafusion_spatial_functions::declare::Geog;
pub use datafusion_spatial_geometry::Error;

/// The declaration of a function of your own. See the [module](self) for the types it may have.
#[derive(Debug)]
#[must_use]
pub struct GeoFunction(Function);

impl GeoFunction {
    /// `parameters` has the names that help and errors show, as in `"shape, distance"`.
    pub fn new<S>(name: &str, parameters: &'static str, closure: impl Kernel<S>) -> Self {
        // In lower case, the planner cannot take it for a built-in function that it knows by name.
        Self(Function::new(name.to_ascii_lowercase().leak())).overload(parameters, closure)
    }

    /// Adds a form with other parameters, such as one for GEOGRAPHY.
    pub fn overload<S>(self, parameters: &'static str, closure: impl Kernel<S>) -> Self {
        Self(self.0.overload(parameters, closure))
    }

    /// Sets the description that `SHOW FUNCTIONS` gives.
    pub fn summary(self, summary: &'static str) -> Self {
        Self(self.0.summary(summary))
    }

    /// The function, for `SessionContext::register_udf`.
    ///
    /// Its closures live until the process ends, so build it once and clone it for each session.
    #[must_use]
    pub fn build(self) -> ScalarUDF {
        host_udf(self.0)
    }
}
