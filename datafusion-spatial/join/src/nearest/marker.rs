//! The calls that carry a nearest-neighbour join through a logical plan.

use std::sync::{Arc, LazyLock};

use datafusion::arrow::compute::SortOptions;
use datafusion::arrow::datatypes::DataType;
use datafusion::common::{Result, ScalarValue, exec_err};
use datafusion::logical_expr::{
    ColumnarValue, Expr, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, Volatility,
};
use datafusion::physical_expr::{PhysicalExpr, ScalarFunctionExpr};

/// What to search for, as logical or as physical expressions.
pub(crate) struct Request<E> {
    /// A call of `ST_Distance`, with the query first.
    pub distance: E,
    /// A [`distance_placeholder`] among the neighbours' columns. The join fills it in.
    pub distance_column: E,
    pub fetch: E,
    pub skip: E,
    /// A distance beyond which `before` never holds. It may depend on the query, and is NULL
    /// for one that has no neighbours.
    pub reach: E,
    /// Which rows count as a query's neighbours.
    pub before: E,
    /// Which of the nearest are then kept.
    pub after: E,
    /// Keys of the neighbours that order those equally far.
    pub ties: Vec<E>,
    pub rules: Rules,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Rules {
    /// Whether the query says `ST_KNN`, and not `LIMIT`.
    pub is_call: bool,
    pub unmeasured: Unmeasured,
    pub ties: Vec<SortOptions>,
}

/// Where the pairs rank whose distance is NULL, because a value is NULL or EMPTY.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Unmeasured {
    Never,
    First,
    Last,
}

impl Request<Expr> {
    pub fn into_marker(self) -> Expr {
        let mut args = vec![
            self.distance,
            self.distance_column,
            self.fetch,
            self.skip,
            self.reach,
            self.before,
            self.after,
        ];
        args.extend(self.ties);
        ScalarUDF::from(self.rules).call(args)
    }
}

impl Request<Arc<dyn PhysicalExpr>> {
    pub fn of_marker(expr: &Arc<dyn PhysicalExpr>) -> Option<Self> {
        let call = expr.downcast_ref::<ScalarFunctionExpr>()?;
        let rules = call.fun().inner().downcast_ref::<Rules>()?.clone();
        let mut args = call.args().iter().cloned();
        Some(Self {
            distance: args.next()?,
            distance_column: args.next()?,
            fetch: args.next()?,
            skip: args.next()?,
            reach: args.next()?,
            before: args.next()?,
            after: args.next()?,
            ties: args.collect(),
            rules,
        })
    }
}

pub(crate) fn is_marker(expr: &Expr) -> bool {
    matches!(expr, Expr::ScalarFunction(call) if call.func.inner().downcast_ref::<Rules>().is_some())
}

impl ScalarUDFImpl for Rules {
    fn name(&self) -> &str {
        "nearest"
    }

    fn signature(&self) -> &Signature {
        static ANY: LazyLock<Signature> =
            LazyLock::new(|| Signature::variadic_any(Volatility::Volatile));
        &ANY
    }

    fn return_type(&self, _: &[DataType]) -> Result<DataType> {
        Ok(DataType::Boolean)
    }

    fn invoke_with_args(&self, _: ScalarFunctionArgs) -> Result<ColumnarValue> {
        exec_err!("a nearest-neighbour join needs the physical optimizer rule spatial_nearest_join")
    }
}

/// A join cannot add a column, so the neighbours bring one along for the distance.
pub(crate) fn distance_placeholder() -> Expr {
    ScalarUDF::from(Placeholder).call(Vec::new())
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct Placeholder;

impl ScalarUDFImpl for Placeholder {
    fn name(&self) -> &str {
        "nearest_distance"
    }

    /// Volatile, so that no rule takes the column for a constant.
    fn signature(&self) -> &Signature {
        static NONE: LazyLock<Signature> =
            LazyLock::new(|| Signature::nullary(Volatility::Volatile));
        &NONE
    }

    fn return_type(&self, _: &[DataType]) -> Result<DataType> {
        Ok(DataType::Float64)
    }

    fn invoke_with_args(&self, _: ScalarFunctionArgs) -> Result<ColumnarValue> {
        Ok(ColumnarValue::Scalar(ScalarValue::Float64(None)))
    }
}
