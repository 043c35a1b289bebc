//! The functions of PostgreSQL, DuckDB and Databricks that are not spatial, and that DataFusion lacks.
//!
//! `datafusion-spark` has Databricks's, and `datafusion-functions-json` takes JSON apart. [`json`]
//! builds it. The spellings that need no function of their own are rewrites in `sql`.

pub mod json;

use std::sync::Arc;

use datafusion::execution::SessionStateBuilder;
use datafusion_functions_json::udfs;

/// A function that the builder has already wins, so DataFusion's keep their meaning. A second call
/// changes nothing.
pub fn install(builder: &mut SessionStateBuilder) {
    if (builder.scalar_functions().iter().flatten()).any(|own| json::is_ours(own)) {
        return;
    }
    let readers = [
        udfs::json_as_text_udf(),
        udfs::json_contains_udf(),
        udfs::json_get_array_udf(),
        udfs::json_get_json_udf(),
        udfs::json_length_udf(),
        udfs::json_object_keys_udf(),
    ];
    let added = datafusion_spark::all_default_scalar_functions().into_iter();
    let added = added.chain(readers).chain(json::udfs().iter().cloned());
    let scalars = builder.scalar_functions().get_or_insert_default();
    scalars.splice(..0, added);
    let host_planner = builder.type_planner().take();
    *builder.type_planner() = Some(Arc::new(json::JsonType { host_planner }));
}
