//! Syntax that stands for a spatial function.

use datafusion::arrow::datatypes::DataType;
use datafusion::common::{DFSchema, Result, internal_datafusion_err};
use datafusion::logical_expr::expr::AggregateFunction;
use datafusion::logical_expr::planner::{
    ExprPlanner, PlannerResult, RawAggregateExpr, RawBinaryExpr,
};
use datafusion::logical_expr::{Cast, Expr, ExprSchemable, cast, lit};
use datafusion_spatial_types::nested::item_of;
use datafusion_spatial_types::{BoxType, Kind, SpatialType};

use crate::aggregate::SpatialUdaf;
use crate::scalar_udf;

/// Each operator, and the function that it stands for when an operand is spatial.
const OPERATORS: [(&str, &str); 24] = [
    ("&&", "st_boxesintersect"),
    ("<->", "st_distance"),
    ("~", "geometry_contains"),
    ("@", "geometry_within"),
    ("~=", "geometry_same"),
    ("<<", "geometry_left"),
    (">>", "geometry_right"),
    ("<<|", "geometry_below"),
    ("|>>", "geometry_above"),
    ("&<", "geometry_overleft"),
    ("&>", "geometry_overright"),
    ("&<|", "geometry_overbelow"),
    ("|&>", "geometry_overabove"),
    ("<#>", "geometry_distance_box"),
    ("&&&", "geometry_overlaps_nd"),
    ("~~", "geometry_contains_nd"),
    ("@@", "geometry_within_nd"),
    ("~~=", "geometry_same_nd"),
    ("<<->>", "geometry_distance_centroid_nd"),
    ("&/&", "geometry_overlaps_3d"),
    ("@>>", "geometry_contains_3d"),
    ("<<@", "geometry_contained_3d"),
    ("~==", "geometry_same_3d"),
    ("|=|", "st_distancecpa"),
];

#[derive(Debug)]
pub(crate) struct SpatialExprPlanner;

impl ExprPlanner for SpatialExprPlanner {
    fn plan_binary_op(
        &self,
        expr: RawBinaryExpr,
        schema: &DFSchema,
    ) -> Result<PlannerResult<RawBinaryExpr>> {
        let spelling = expr.op.to_string();
        let Some(&(_, name)) = OPERATORS.iter().find(|(own, _)| *own == spelling) else {
            return Ok(PlannerResult::Original(expr));
        };
        let fields = [
            expr.left.to_field(schema)?.1,
            expr.right.to_field(schema)?.1,
        ];
        // Bytes may be a value whose tag the typing pass has yet to restore.
        if !fields
            .iter()
            .any(|field| SpatialType::is_spatial(field) || field.data_type().is_binary())
        {
            return Ok(PlannerResult::Original(expr));
        }
        let is_geography = fields.iter().any(
            |field| matches!(SpatialType::of(field), Ok(Some(own)) if own.kind == Kind::Geography),
        );
        // PostGIS's `<->` measures on the sphere.
        let on_sphere = (is_geography && spelling == "<->").then(|| lit(false));
        call(
            name,
            [expr.left, expr.right]
                .into_iter()
                .chain(on_sphere)
                .collect(),
        )
    }

    /// DataFusion finds no common type for `BinaryView` and NULL or text.
    fn plan_array_literal(
        &self,
        items: Vec<Expr>,
        schema: &DFSchema,
    ) -> Result<PlannerResult<Vec<Expr>>> {
        let types: Vec<_> = items
            .iter()
            .map(|item| item.get_type(schema).ok())
            .collect();
        if !types.contains(&Some(DataType::BinaryView)) {
            return Ok(PlannerResult::Original(items));
        }
        let items = items
            .into_iter()
            .zip(types)
            .map(|(item, data_type)| match data_type {
                Some(other)
                    if other != DataType::BinaryView
                        && (other.is_null() || other.is_string() || other.is_binary()) =>
                {
                    cast(item, DataType::BinaryView)
                }
                _ => item,
            });
        Ok(PlannerResult::Original(items.collect()))
    }

    /// `ST_Union` and its like are registered as aggregates, which a scalar of that name would hide.
    fn plan_aggregate(&self, expr: RawAggregateExpr) -> Result<PlannerResult<RawAggregateExpr>> {
        if SpatialUdaf::of(&expr.func).is_some_and(|own| own.aggregate.name == "ST_3DExtent") {
            return Ok(PlannerResult::Planned(as_box3d(expr)));
        }
        let has_clauses = expr.distinct || expr.filter.is_some() || !expr.order_by.is_empty();
        let is_scalar = |own: &SpatialUdaf| {
            expr.args.split_first().is_none_or(|(first, rest)| {
                is_evidently_a_list(first)
                    || !own.aggregate.takes_as_settings(rest, &DFSchema::empty())
            })
        };
        if SpatialUdaf::of(&expr.func).is_some_and(is_scalar)
            && !has_clauses
            && scalar_udf(expr.func.name()).is_some()
        {
            return call(expr.func.name(), expr.args);
        }
        Ok(PlannerResult::Original(expr))
    }
}

/// An aggregate gives a plain GEOMETRY, which a cast marks as a box.
fn as_box3d(call: RawAggregateExpr) -> Expr {
    let RawAggregateExpr {
        func,
        args,
        distinct,
        filter,
        order_by,
        null_treatment,
    } = call;
    let call = AggregateFunction::new_udf(func, args, distinct, filter, order_by, null_treatment);
    let target = BoxType::Box3D.declaration().field("");
    Expr::Cast(Cast::new_from_field(
        Box::new(Expr::AggregateFunction(call)),
        target.into(),
    ))
}

fn call<T>(name: &str, args: Vec<Expr>) -> Result<PlannerResult<T>> {
    let udf = scalar_udf(name).ok_or_else(|| internal_datafusion_err!("{name} is missing"))?;
    Ok(PlannerResult::Planned(udf.call(args)))
}

/// This hook gets no schema, so a column's type is not known.
fn is_evidently_a_list(arg: &Expr) -> bool {
    match arg {
        Expr::Alias(alias) => is_evidently_a_list(&alias.expr),
        Expr::AggregateFunction(call) => call.func.name() == "array_agg",
        Expr::WindowFunction(call) => call.fun.name() == "array_agg",
        Expr::ScalarFunction(call) if call.name() == "make_array" => true,
        Expr::ScalarSubquery(_) | Expr::Literal(..) => arg
            .get_type(&DFSchema::empty())
            .is_ok_and(|data_type| item_of(&data_type).is_some()),
        _ => false,
    }
}
