//! New shapes from shapes on the globe.

#[cfg(test)]
mod tests;

pub(crate) mod buffer;
mod chart;
pub(crate) mod densify;
pub(crate) mod intersection;
pub(crate) mod linear;
pub(crate) mod union;
