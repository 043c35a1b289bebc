//! The way from one datum to another.
//!
//! [`search`] finds the shifts between them, and [`choice`] picks one for each place as PROJ does.

pub(crate) mod choice;
pub(crate) mod search;
