//! The scalar functions, a file a family.

mod accessors;
mod affine;
mod aggregates;
mod box_operators;
mod box_values;
mod boxes;
mod buffers;
mod cells;
mod circles;
mod clusters;
mod constructors;
mod coverages;
mod descriptions;
mod dumps;
mod editors;
mod extent;
mod geography;
mod grids;
mod h3;
mod h3_chips;
mod h3_duckdb;
mod inputs;
mod linear_referencing;
mod markup;
mod measurement;
mod nearest;
mod outlines;
mod outputs;
mod overlay;
mod pieces;
mod point_batch;
mod predicates;
mod processing;
mod reach;
mod simplify;
mod space;
mod thinning;
mod tiles;
mod transform;
mod twkb;
mod typed_inputs;
mod validity;
mod vertex_editors;
mod windows;

use std::sync::LazyLock;

use crate::declare::Function;

pub use aggregates::AGGREGATES;
pub(crate) use grids::GRID_NAMES;
pub use windows::WINDOW_FUNCTIONS;

/// Functions that the reference lists under one heading.
pub struct Family {
    pub title: &'static str,
    pub functions: Vec<Function>,
}

pub fn families() -> &'static [Family] {
    static FAMILIES: LazyLock<Vec<Family>> = LazyLock::new(|| {
        let family = |title, files: &[fn() -> Vec<Function>]| Family {
            title,
            functions: files.iter().flat_map(|declare| declare()).collect(),
        };
        vec![
            family(
                "Constructors",
                &[constructors::functions, outlines::functions],
            ),
            family(
                "Reading",
                &[
                    inputs::functions,
                    typed_inputs::functions,
                    markup::readers,
                    twkb::readers,
                ],
            ),
            family(
                "Writing",
                &[
                    outputs::functions,
                    markup::writers,
                    twkb::writers,
                    tiles::functions,
                ],
            ),
            family(
                "Accessors",
                &[
                    accessors::functions,
                    pieces::functions,
                    extent::functions,
                    dumps::functions,
                    descriptions::functions,
                ],
            ),
            family(
                "Editors",
                &[
                    editors::functions,
                    vertex_editors::functions,
                    thinning::functions,
                ],
            ),
            family("Transforms", &[affine::functions, transform::functions]),
            family("Measures", &[measurement::functions, space::measures]),
            family(
                "Predicates",
                &[
                    predicates::functions,
                    boxes::functions,
                    nearest::functions,
                    reach::functions,
                    space::predicates,
                ],
            ),
            family("Boxes", &[box_values::functions, box_operators::functions]),
            family("Overlay", &[overlay::functions]),
            family(
                "Processing",
                &[
                    processing::functions,
                    circles::functions,
                    buffers::functions,
                    simplify::functions,
                ],
            ),
            family(
                "Clusters and coverages",
                &[clusters::functions, coverages::functions],
            ),
            family("Validity", &[validity::functions]),
            family(
                "Linear referencing",
                &[linear_referencing::functions, space::along_lines],
            ),
            family("The globe", &[geography::functions]),
            family("Grids and cells", &[grids::functions, cells::functions]),
            family("H3", &[h3::functions, h3_chips::functions]),
            family("H3 as in DuckDB", &[h3_duckdb::functions]),
        ]
    });
    &FAMILIES
}

/// Every scalar function.
pub fn functions() -> impl Iterator<Item = &'static Function> {
    families().iter().flat_map(|family| &family.functions)
}
