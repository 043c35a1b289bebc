//! The error for a function that does not exist. DataFusion's names another, however unlike it is.

use datafusion::common::{DataFusionError, plan_datafusion_err};
use datafusion::execution::SessionState;

use super::{Known, catalog_calls, macros, set_returning};

/// Calls that DataFusion's planner or a rewrite knows without a function.
const SYNTAX: [&str; 7] = [
    "array",
    "geography",
    "geometry",
    "make_map",
    "map",
    "st_asmvt",
    "unnest_outer",
];

/// Every name that a call may have, in lower case.
pub fn function_names(state: &SessionState) -> impl Iterator<Item = &str> {
    let registered = (state.scalar_functions().keys())
        .chain(state.aggregate_functions().keys())
        .chain(state.window_functions().keys())
        .chain(state.higher_order_functions().keys());
    let rewritten = macros::names().chain(set_returning::names());
    let rewritten = rewritten.chain(catalog_calls::NAMES).chain(SYNTAX);
    registered
        .map(String::as_str)
        .chain(rewritten.map(|own| -> &str { own }))
}

/// If the statement calls one.
pub fn error(known: &Known, state: &SessionState) -> Option<DataFusionError> {
    let is_unknown =
        |name: &&String| !function_names(state).any(|own| own.eq_ignore_ascii_case(name));
    let name = known.functions.iter().find(is_unknown)?;
    Some(match closest(name, function_names(state)) {
        Some(other) => plan_datafusion_err!("Invalid function '{name}'.\nDid you mean '{other}'?"),
        None => plan_datafusion_err!("Invalid function '{name}'."),
    })
}

/// The name that a slip of the hand, or a missing `ST_`, could have turned into this one.
pub fn closest<'a>(name: &str, names: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let slips = (name.trim_start_matches("st_").len() / 4).clamp(1, 2);
    let distances = names.map(|own| match own.strip_prefix("st_") == Some(name) {
        true => (0, own),
        false => (strsim::osa_distance(name, own), own),
    });
    distances
        .min()
        .filter(|own| own.0 <= slips)
        .map(|own| own.1)
}
