//! Adding the functions to a session.

use std::sync::Arc;

use datafusion::catalog::TableFunction;
use datafusion::execution::SessionStateBuilder;

use crate::catalog::{GRID_NAMES, WINDOW_FUNCTIONS};
use crate::memory::{self, SessionPool};
use crate::operators::SpatialExprPlanner;
use crate::registry::{SCALAR_UDFS, aggregate_udf, aggregate_udfs, scalar_udf, window_udf};
use crate::table_function::Unnested;
use crate::tiles::TileFunction;
use crate::typing::{SpatialTypePlanner, Untagged};
use crate::window::SpatialUdwf;

/// Adds the functions, operators and SQL types. A second call changes nothing.
pub fn install(builder: &mut SessionStateBuilder) {
    let mut functions = builder.scalar_functions().iter().flatten();
    if functions.any(|udf| udf.inner().is::<Untagged>()) {
        return;
    }
    builder
        .expr_planners()
        .get_or_insert_default()
        .insert(0, Arc::new(SpatialExprPlanner));
    let host_planner = builder.type_planner().take();
    *builder.type_planner() = Some(Arc::new(SpatialTypePlanner { host_planner }));
    let pool = memory::install(builder);
    install_functions(builder, &pool);
}

/// The last of a name wins, and that must be the host's.
fn install_functions(builder: &mut SessionStateBuilder, pool: &SessionPool) {
    let scalars = SCALAR_UDFS
        .values()
        .filter(|udf| aggregate_udf(udf.name()).is_none() && window_udf(udf.name()).is_none())
        .cloned()
        .chain([TileFunction::Feature, TileFunction::Layer].map(TileFunction::udf));
    builder
        .scalar_functions()
        .get_or_insert_default()
        .splice(..0, scalars);
    builder
        .aggregate_functions()
        .get_or_insert_default()
        .splice(..0, aggregate_udfs(pool));
    builder
        .window_functions()
        .get_or_insert_default()
        .splice(..0, WINDOW_FUNCTIONS.iter().map(SpatialUdwf::udf));
    // DataFusion looks up a table function's name as it was typed.
    for name in GRID_NAMES {
        let Some(udf) = scalar_udf(&name.to_ascii_lowercase()) else {
            continue;
        };
        let grid = Arc::new(Unnested(udf));
        for spelling in [
            name.to_owned(),
            name.to_ascii_lowercase(),
            name.to_ascii_uppercase(),
        ] {
            let table = Arc::new(TableFunction::new(spelling.clone(), Arc::clone(&grid) as _));
            builder
                .table_functions()
                .get_or_insert_default()
                .entry(spelling)
                .or_insert(table);
        }
    }
}
