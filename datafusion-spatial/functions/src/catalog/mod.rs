//! The scalar functions, a file a family.

mod accessors;
mod constructors;
mod editors;
mod geography;
mod inputs;
mod measurement;
mod outputs;
mod predicates;

use std::sync::LazyLock;

use crate::declare::Function;

/// Every scalar function.
pub fn functions() -> &'static [Function] {
    static FUNCTIONS: LazyLock<Vec<Function>> = LazyLock::new(|| {
        [
            constructors::functions(),
            inputs::functions(),
            outputs::functions(),
            accessors::functions(),
            editors::functions(),
            measurement::functions(),
            predicates::functions(),
            geography::functions(),
        ]
        .into_iter()
        .flatten()
        .collect()
    });
    &FUNCTIONS
}
