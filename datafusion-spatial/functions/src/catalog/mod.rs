//! The scalar functions, a file a family.

mod accessors;
mod affine;
mod constructors;
mod editors;
mod extent;
mod geography;
mod inputs;
mod measurement;
mod outputs;
mod pieces;
mod point_batch;
mod predicates;
mod processing;
mod vertex_editors;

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
            pieces::functions(),
            extent::functions(),
            editors::functions(),
            vertex_editors::functions(),
            affine::functions(),
            measurement::functions(),
            predicates::functions(),
            geography::functions(),
            processing::functions(),
        ]
        .into_iter()
        .flatten()
        .collect()
    });
    &FUNCTIONS
}
