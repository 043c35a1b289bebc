//! The distance that a nearest-neighbour join orders by, and the other calls that measure it.

use std::sync::Arc;

use datafusion::arrow::datatypes::DataType;
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode};
use datafusion::common::{Result, internal_datafusion_err};
use datafusion::logical_expr::{BinaryExpr, Cast, Expr, Operator, cast, lit};
use datafusion_spatial_functions::scalar_udf;
use datafusion_spatial_types::{Declaration, Kind};

use super::calls;

/// Sphere and spheroid differ by under 0.6%, and by rounding near zero.
const SURFACE_FACTOR: f64 = 1.01;
const SURFACE_METRES: f64 = 1e-3;

pub(super) struct Distance {
    pub query: Expr,
    pub neighbour: Expr,
    /// Whether the two are GEOMETRY, to be measured as GEOGRAPHY.
    pub is_lon_lat: bool,
    pub use_spheroid: Option<Expr>,
}

impl Distance {
    /// What `expr` measures, with its first argument for the query.
    pub fn of(expr: &Expr) -> Option<Self> {
        let (function, [a, b, rest @ ..]) = calls::of(expr)? else {
            return None;
        };
        match (function.name, rest) {
            ("ST_Distance", _) => Some(Self::new(a, b, false, rest.first())),
            ("ST_DistanceSphere", []) => Some(Self::new(a, b, true, Some(&lit(false)))),
            ("ST_DistanceSpheroid", []) => Some(Self::new(a, b, true, None)),
            _ => None,
        }
    }

    pub fn new(a: &Expr, b: &Expr, is_lon_lat: bool, use_spheroid: Option<&Expr>) -> Self {
        Self {
            query: a.clone(),
            neighbour: b.clone(),
            is_lon_lat,
            use_spheroid: use_spheroid.filter(|&flag| *flag != lit(true)).cloned(),
        }
    }

    pub fn swap(self) -> Self {
        Self {
            query: self.neighbour,
            neighbour: self.query,
            ..self
        }
    }

    /// A call of `ST_Distance`, which is not typed yet.
    pub fn to_expr(&self) -> Result<Expr> {
        let function = scalar_udf("st_distance")
            .ok_or_else(|| internal_datafusion_err!("ST_Distance is missing"))?;
        let mut args = [self.query.clone(), self.neighbour.clone()];
        if self.is_lon_lat {
            let geography = Arc::new(Declaration::parse(Kind::Geography, &[])?.field(""));
            args = args.map(|planar| {
                Expr::Cast(Cast::new_from_field(planar.into(), Arc::clone(&geography)))
            });
        }
        Ok(function.call(args.into_iter().chain(self.use_spheroid.clone()).collect()))
    }

    /// Reads `column` wherever `expr` would measure this distance again.
    pub fn reuse(&self, expr: Expr, column: &Expr) -> Result<Expr> {
        expr.transform_down(|expr| {
            Ok(if self.is(&expr) {
                Transformed::yes(column.clone())
            } else {
                Transformed::no(expr)
            })
        })
        .data()
    }

    /// A value that this distance cannot exceed where `condition` holds. Nor is it then NULL.
    pub fn bound(&self, condition: &Expr) -> Option<Expr> {
        let (bounded, bound) = match condition {
            Expr::IsNotNull(value) => return self.is(value).then(|| lit(f64::INFINITY)),
            Expr::BinaryExpr(BinaryExpr { left, op, right }) => match op {
                Operator::Lt | Operator::LtEq => (Self::of(left)?, right.as_ref()),
                Operator::Gt | Operator::GtEq => (Self::of(right)?, left.as_ref()),
                _ => return None,
            },
            _ => match calls::arguments(condition, "ST_DWithin")? {
                [a, b, bound, rest @ ..] => (Self::new(a, b, false, rest.first()), bound),
                _ => return None,
            },
        };
        if !self.has_operands_of(&bounded) {
            return None;
        }
        let bound = cast(bound.clone(), DataType::Float64);
        Some(if bounded.use_spheroid == self.use_spheroid {
            bound
        } else {
            bound * lit(SURFACE_FACTOR) + lit(SURFACE_METRES)
        })
    }

    fn is(&self, expr: &Expr) -> bool {
        Self::of(expr).is_some_and(|other| {
            self.has_operands_of(&other) && self.use_spheroid == other.use_spheroid
        })
    }

    fn has_operands_of(&self, other: &Self) -> bool {
        let (a, b) = (&other.query, &other.neighbour);
        self.is_lon_lat == other.is_lon_lat
            && [(a, b), (b, a)].contains(&(&self.query, &self.neighbour))
    }
}
