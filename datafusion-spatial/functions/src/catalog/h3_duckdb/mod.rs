//! H3 under the names of DuckDB's extension. As there, the latitude comes first, and the result is
//! NULL where an index is not valid or H3 has no answer.

mod cells;
mod shapes;
mod spelling;

use crate::declare::Function;

pub fn functions() -> Vec<Function> {
    let families = [
        cells::facts(),
        cells::hierarchy(),
        cells::neighbours(),
        cells::edges_and_vertices(),
    ];
    families
        .into_iter()
        .chain([shapes::positions(), shapes::regions(), shapes::sizes()])
        .flatten()
        .collect()
}
