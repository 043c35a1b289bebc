use std::sync::{Arc, LazyLock};

use datafusion::execution::SessionStateBuilder;
use datafusion::logical_expr::ScalarUDF;
use datafusion::optimizer::{AnalyzerRule, OptimizerRule};

use crate::functions;
use crate::typing::{SpatialTypePlanner, SpatialTyping};
use crate::udf::SpatialUdf;

static SCALAR_UDFS: LazyLock<Vec<Arc<ScalarUDF>>> = LazyLock::new(|| {
    functions()
        .iter()
        .map(|function| Arc::new(SpatialUdf::unbound(function).into()))
        .collect()
});

/// The scalar function with this lower-case name or alias.
pub fn scalar_udf(name: &str) -> Option<Arc<ScalarUDF>> {
    SCALAR_UDFS
        .iter()
        .find(|udf| udf.name() == name || udf.aliases().iter().any(|alias| alias == name))
        .cloned()
}

/// Adds the functions, the SQL types and the typing pass. A second call changes nothing.
pub fn install(builder: &mut SessionStateBuilder) {
    let analyzer_rules = &mut builder.analyzer().get_or_insert_default().rules;
    if analyzer_rules
        .iter()
        .any(|rule| rule.name() == AnalyzerRule::name(&SpatialTyping))
    {
        return;
    }
    analyzer_rules.insert(0, Arc::new(SpatialTyping));
    // PREPARE optimizes without analyzing.
    let typing: Arc<dyn OptimizerRule + Send + Sync> = Arc::new(SpatialTyping);
    builder
        .optimizer()
        .get_or_insert_default()
        .rules
        .insert(0, typing);

    // The last of a name wins, and that must be the host's.
    builder
        .scalar_functions()
        .get_or_insert_default()
        .splice(..0, SCALAR_UDFS.iter().cloned());

    let host_planner = builder.type_planner().take();
    *builder.type_planner() = Some(Arc::new(SpatialTypePlanner { host_planner }));
}
