use std::collections::HashMap;
use std::sync::{Arc, LazyLock};

use datafusion::catalog::TableFunction;
use datafusion::execution::SessionStateBuilder;
use datafusion::logical_expr::{AggregateUDF, ScalarUDF, WindowUDF};
use datafusion::optimizer::{AnalyzerRule, OptimizerRule};

use crate::aggregate::{Analysis, SpatialUdaf};
use crate::catalog::{AGGREGATES, CLUSTERINGS, GRID_NAMES, functions};
use crate::declare::{Function, Returns};
use crate::operators::SpatialExprPlanner;
use crate::table_function::Unnested;
use crate::typing::{SpatialTypePlanner, SpatialTyping, Untagged};
use crate::udf::SpatialUdf;
use crate::window::ClusteringUdwf;

/// What makes a name that is an aggregate too, such as `ST_Union`, mean the scalar function.
pub const SCALAR_SUFFIX: &str = "_array";

/// An alias is a function of its own: DataFusion would hide its calls inside renaming nodes.
static SCALAR_UDFS: LazyLock<HashMap<String, Arc<ScalarUDF>>> = LazyLock::new(|| {
    let mut udfs = HashMap::new();
    for function in functions() {
        let unambiguous = AGGREGATES
            .iter()
            .any(|aggregate| aggregate.name == function.name)
            .then(|| format!("{}{SCALAR_SUFFIX}", function.name));
        for name in function
            .aliases
            .iter()
            .copied()
            .chain([function.name])
            .chain(unambiguous.as_deref())
        {
            let udf = Arc::new(ScalarUDF::from(SpatialUdf::unbound(function, name)));
            udfs.insert(udf.name().to_owned(), udf);
        }
    }
    udfs
});

static AGGREGATE_UDFS: LazyLock<Vec<Arc<AggregateUDF>>> = LazyLock::new(|| {
    let names = AGGREGATES.iter().flat_map(|aggregate| {
        aggregate
            .aliases
            .iter()
            .chain([&aggregate.name])
            .map(move |name| (aggregate, name))
    });
    names
        .map(|(aggregate, name)| SpatialUdaf::udf(aggregate, name, None))
        .chain([Arc::new(Analysis.into())])
        .collect()
});

/// The scalar function with this lower-case name.
pub fn scalar_udf(name: &str) -> Option<Arc<ScalarUDF>> {
    SCALAR_UDFS.get(name).cloned()
}

/// A function that is not in the catalogue. Bound calls refer to it, so it is never freed.
pub fn host_udf(function: Function) -> ScalarUDF {
    let function: &Function = Box::leak(Box::new(function));
    SpatialUdf::unbound(function, function.name).into()
}

/// Whether every form of the scalar function with this lower-case name gives a spatial value.
pub fn gives_shape(name: &str) -> bool {
    let udf = SCALAR_UDFS.get(name).and_then(|udf| SpatialUdf::of(udf));
    udf.is_some_and(|udf| {
        let mut overloads = udf.function.overloads.iter();
        overloads.all(|overload| matches!(overload.returns, Returns::Shape(_) | Returns::Point(_)))
    })
}

/// The aggregate with this lower-case name.
pub fn aggregate_udf(name: &str) -> Option<Arc<AggregateUDF>> {
    AGGREGATE_UDFS
        .iter()
        .find(|udf| udf.name() == name)
        .cloned()
}

/// The window function with this lower-case name.
pub fn window_udf(name: &str) -> Option<Arc<WindowUDF>> {
    CLUSTERINGS
        .iter()
        .map(ClusteringUdwf::udf)
        .find(|udf| udf.name() == name)
}

/// The declaration behind a scalar function, unless it is the host's.
pub fn declaration_of(udf: &ScalarUDF) -> Option<&'static Function> {
    SpatialUdf::of(udf).map(|udf| udf.function)
}

/// Adds the functions, operators, SQL types and the typing pass. A second call changes nothing.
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
    builder
        .expr_planners()
        .get_or_insert_default()
        .insert(0, Arc::new(SpatialExprPlanner));
    let host_planner = builder.type_planner().take();
    *builder.type_planner() = Some(Arc::new(SpatialTypePlanner { host_planner }));
    install_functions(builder);
    crate::memory::install(builder);
}

/// The last of a name wins, and that must be the host's.
fn install_functions(builder: &mut SessionStateBuilder) {
    let scalars = SCALAR_UDFS
        .values()
        .filter(|udf| aggregate_udf(udf.name()).is_none())
        .cloned();
    builder
        .scalar_functions()
        .get_or_insert_default()
        .splice(..0, scalars.chain([Arc::new(Untagged.into())]));
    builder
        .aggregate_functions()
        .get_or_insert_default()
        .splice(..0, AGGREGATE_UDFS.iter().cloned());
    builder
        .window_functions()
        .get_or_insert_default()
        .splice(..0, CLUSTERINGS.iter().map(ClusteringUdwf::udf));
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
