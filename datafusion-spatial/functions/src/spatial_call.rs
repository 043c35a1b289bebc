//! What a planner may know about a call.

use std::sync::Arc;

use datafusion::physical_expr::{PhysicalExpr, ScalarFunctionExpr};
use datafusion_spatial_geometry::Predicate;
use datafusion_spatial_types::SpatialType;

use crate::constants::Once;
use crate::declare::{Function, Relation};
use crate::udf::SpatialUdf;

/// A typed call of a function that has a [`Relation`].
#[derive(Debug, Clone)]
pub struct SpatialCall {
    /// As documented, such as `ST_Contains`.
    pub name: &'static str,
    pub relation: Relation,
    /// Each evaluates to an array that `GeometryColumn` reads; to a struct if it is bare points.
    pub operands: [Arc<dyn PhysicalExpr>; 2],
    /// Of one kind, and of CRSs that go together unless one has an SRID per value.
    pub types: [SpatialType; 2],
    /// The arguments after the operands, such as a distance. A number may be of any numeric type.
    pub rest: Vec<Arc<dyn PhysicalExpr>>,
}

impl SpatialCall {
    /// Whether `expr` calls any function of the catalogue.
    pub fn is_spatial_function(expr: &Arc<dyn PhysicalExpr>) -> bool {
        (expr.downcast_ref::<ScalarFunctionExpr>())
            .is_some_and(|call| SpatialUdf::of(call.fun()).is_some())
    }

    pub fn recognise(expr: &Arc<dyn PhysicalExpr>) -> Option<Self> {
        Self::with_relation(expr, |function| function.relation)
    }

    /// As [`Self::recognise`], and also for predicates that are stricter than their relation.
    pub fn implied_by(expr: &Arc<dyn PhysicalExpr>) -> Option<Self> {
        Self::with_relation(expr, |function| match function.name {
            "ST_WithinProperly" => Some(Relation::Topological(Predicate::Within)),
            "ST_OrderingEquals" => Some(Relation::Topological(Predicate::Equals)),
            "geometry_contains" | "geometry_within" => Some(Relation::BoxesIntersect),
            _ => function.relation,
        })
    }

    fn with_relation(
        expr: &Arc<dyn PhysicalExpr>,
        relation: fn(&Function) -> Option<Relation>,
    ) -> Option<Self> {
        let call = expr.downcast_ref::<ScalarFunctionExpr>()?;
        let binding = SpatialUdf::of(call.fun())?.binding()?;
        let [first, second, rest @ ..] = call.args() else {
            return None;
        };
        Some(Self {
            name: binding.function.name,
            relation: relation(binding.function)?,
            operands: [first, second].map(Once::unwrapped),
            types: [binding.arg_types[0].clone()?, binding.arg_types[1].clone()?],
            rest: rest.to_vec(),
        })
    }
}
