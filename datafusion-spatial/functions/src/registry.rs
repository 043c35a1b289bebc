//! The functions of the catalogue, by name.

use crate::aggregate::{Analysis, SpatialUdaf};
use crate::catalog::{AGGREGATES, WINDOW_FUNCTIONS, functions};
use crate::declare::Function;
use crate::memory::SessionPool;
use crate::udf::SpatialUdf;
use crate::window::{SpatialUdwf, WindowFunction};
use datafusion::logical_expr::{AggregateUDF, ScalarUDF, WindowUDF};
use std::collections::HashMap;
use std::sync::{Arc, LazyLock};

/// What makes a name that is an aggregate or a window function too, such as `ST_Union`, mean the scalar function.
pub const SCALAR_SUFFIX: &str = "_array";

/// An alias is a function of its own: DataFusion would hide its calls inside renaming nodes.
pub(crate) static SCALAR_UDFS: LazyLock<HashMap<String, Arc<ScalarUDF>>> = LazyLock::new(|| {
    let mut udfs = HashMap::new();
    for function in functions() {
        let unambiguous = (AGGREGATES.iter().map(|own| own.name))
            .chain(WINDOW_FUNCTIONS.iter().map(|own| own.name))
            .any(|name| name == function.name)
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

static AGGREGATE_UDFS: LazyLock<Vec<Arc<AggregateUDF>>> =
    LazyLock::new(|| aggregate_udfs(&SessionPool::default()));

pub(crate) fn aggregate_udfs(pool: &SessionPool) -> Vec<Arc<AggregateUDF>> {
    let names = AGGREGATES.iter().flat_map(|aggregate| {
        aggregate
            .aliases
            .iter()
            .chain([&aggregate.name])
            .map(move |name| (aggregate, name))
    });
    names
        .map(|(aggregate, name)| SpatialUdaf::udf(aggregate, name, None, pool.clone()))
        .chain([Arc::new(Analysis.into())])
        .collect()
}

/// The scalar function with this lower-case name.
pub fn scalar_udf(name: &str) -> Option<Arc<ScalarUDF>> {
    SCALAR_UDFS.get(name).cloned()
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
    let is_named = |own: &&WindowFunction| own.name.eq_ignore_ascii_case(name);
    WINDOW_FUNCTIONS.iter().find(is_named).map(SpatialUdwf::udf)
}

/// The declaration behind a scalar function, unless it is the host's.
pub fn declaration_of(udf: &ScalarUDF) -> Option<&'static Function> {
    SpatialUdf::of(udf).map(|udf| udf.function)
}

/// A function that is not in the catalogue. Bound calls refer to it, so it is never freed.
pub fn host_udf(function: Function) -> ScalarUDF {
    let function: &Function = Box::leak(Box::new(function));
    SpatialUdf::unbound(function, function.name).into()
}
