//! The scalar functions, a file a family.

mod accessors;
mod affine;
mod aggregates;
mod boxes;
mod buffers;
mod cells;
mod clustering;
mod constructors;
mod dumps;
mod editors;
mod extent;
mod geography;
mod grids;
mod h3;
mod inputs;
mod linear_referencing;
mod measurement;
mod nearest;
mod outputs;
mod overlay;
mod pieces;
mod point_batch;
mod predicates;
mod processing;
mod simplify;
mod transform;
mod typed_inputs;
mod validity;
mod vertex_editors;

use std::sync::LazyLock;

use crate::declare::Function;

pub use aggregates::AGGREGATES;
pub use clustering::CLUSTERINGS;
pub(crate) use grids::GRID_NAMES;

/// Every scalar function.
pub fn functions() -> &'static [Function] {
    static FUNCTIONS: LazyLock<Vec<Function>> = LazyLock::new(|| {
        [
            constructors::functions(),
            inputs::functions(),
            typed_inputs::functions(),
            outputs::functions(),
            dumps::functions(),
            cells::functions(),
            h3::functions(),
            accessors::functions(),
            pieces::functions(),
            extent::functions(),
            editors::functions(),
            vertex_editors::functions(),
            affine::functions(),
            measurement::functions(),
            predicates::functions(),
            overlay::functions(),
            geography::functions(),
            processing::functions(),
            boxes::functions(),
            grids::functions(),
            validity::functions(),
            buffers::functions(),
            simplify::functions(),
            linear_referencing::functions(),
            transform::functions(),
            nearest::functions(),
        ]
        .into_iter()
        .flatten()
        .collect()
    });
    &FUNCTIONS
}
