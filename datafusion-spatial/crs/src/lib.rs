//! Coordinate reference systems, with the answers of PROJ.
//!
//! The [`catalogue`] has the systems of EPSG and Esri. `read` turns WKT, PROJJSON and PROJ strings
//! into one kind of `Definition`, and `identify` finds the code that one stands for. A
//! [`Transformer`] undoes one `projection`, makes a datum `shift`, and does the other.
//!
//! This crate is an inner part of `datafusion-spatial`; its API may change in any release.

pub mod catalogue;
mod definition;
mod identify;
mod measure;
mod methods;
mod place;
mod projection;
mod read;
mod route;
mod shift;
mod system;
mod transformer;
mod write;
mod write_wkt;

pub use system::System;
pub use transformer::{Run, Transformer};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Error(String);

pub type Result<T, E = Error> = std::result::Result<T, E>;

impl std::fmt::Display for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Error {}

/// Returns early with an [`Error`] that is formatted as by `format!`.
macro_rules! refuse {
    ($($message:tt)*) => {
        return Err($crate::Error(format!($($message)*)))
    };
}
use refuse;

/// What the spellings of a name share: `WGS 84 / UTM zone 18N` and `WGS_84_UTM_Zone_18N` are one.
fn folded(name: &str) -> String {
    let kept = name
        .chars()
        .filter(|own| own.is_alphanumeric() || *own == '+');
    kept.flat_map(char::to_lowercase).collect()
}
