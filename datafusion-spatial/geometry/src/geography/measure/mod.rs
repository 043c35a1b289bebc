//! Measures in metres, on the sphere or the spheroid.

pub(crate) mod area;
pub(crate) mod centroid;
pub(crate) mod course;
pub(crate) mod distance;
pub(crate) mod length;
pub(crate) mod spheroid;
