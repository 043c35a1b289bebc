//! From a stock join in a physical plan to a spatial one.

pub(crate) mod recognise;
pub(crate) mod rules;
pub(crate) mod side_choice;
pub(crate) mod stock_join;
