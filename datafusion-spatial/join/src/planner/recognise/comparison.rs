//! Conditions that compare a distance, or a DE-9IM matrix, with something.

use std::sync::Arc;

use datafusion::arrow::datatypes::DataType;
use datafusion::common::{Result, ScalarValue};
use datafusion::logical_expr::Operator;
use datafusion::physical_expr::expressions::{BinaryExpr, CastExpr, lit};
use datafusion_spatial_functions::{Relation, SpatialCall};
use datafusion_spatial_geometry::geography::Surface;
use datafusion_spatial_geometry::index::PairTest;
use datafusion_spatial_types::Kind;

use super::{Cover, Expr, Recogniser, Verdict, literal, unknown};
use crate::plan::condition::{INDEXED, Limit, LimitForm};

/// Far more than the rounding of a product.
const MARGIN: f64 = 1.0 + 1e-9;

impl Recogniser {
    pub(super) fn comparison(
        &self,
        measure: &Expr,
        operator: Operator,
        limit: &Expr,
    ) -> Result<Verdict> {
        let Some(mut call) = SpatialCall::recognise(measure) else {
            return match undo_conversion(measure, limit) {
                Some((measure, limit))
                    if matches!(operator, Operator::Lt | Operator::LtEq | Operator::Eq) =>
                {
                    Ok(self
                        .comparison(measure, Operator::LtEq, &limit)?
                        .map(Cover::inexact))
                }
                _ => unknown(),
            };
        };
        match (call.relation, operator) {
            // A matrix is also a pattern that matches only itself.
            (Relation::Matrix, Operator::Eq) if call.rest.is_empty() => {
                call.rest.push(Arc::clone(limit));
                Ok(self.call(call)?.map(Cover::inexact))
            }
            (Relation::Distance | Relation::DistanceOnGlobe(_), _) => match operator {
                Operator::Lt => self.distance(call, limit, LimitForm::Below),
                Operator::LtEq => self.distance(call, limit, LimitForm::AtMost),
                Operator::Eq => Ok(self
                    .distance(call, limit, LimitForm::AtMost)?
                    .map(Cover::inexact)),
                _ => Ok(Err(format!("{} has no upper bound", call.name))),
            },
            _ => unknown(),
        }
    }

    pub(super) fn distance(
        &self,
        call: SpatialCall,
        limit: &Expr,
        form: LimitForm,
    ) -> Result<Verdict> {
        let is_globe = call.types[0].kind == Kind::Geography;
        let flags: Vec<_> = call.rest.iter().map(literal).collect();
        let test = match (call.relation, flags.as_slice()) {
            (Relation::DistanceOnGlobe(surface), []) => PairTest::GlobeDistance(surface),
            (Relation::DistanceOnGlobe(_), _) => {
                return Ok(Err(format!("{} is given a spheroid of its own", call.name)));
            }
            (_, []) if !is_globe => PairTest::PlaneDistance,
            (_, []) => PairTest::GlobeDistance(Surface::Spheroid),
            (_, [Some(ScalarValue::Boolean(Some(use_spheroid)))]) if is_globe => {
                PairTest::GlobeDistance(Surface::from_use_spheroid(*use_spheroid))
            }
            _ => return Ok(Err(format!("this form of {} is not indexable", call.name))),
        };
        let side = match self.reads(limit) {
            [true, true] => return Ok(Err("the distance reads both inputs".into())),
            reads => reads.iter().position(|&reads| reads),
        };
        let expr = self.on_own_input(limit, side.unwrap_or(INDEXED))?;
        self.term(call, test, Some(Limit { expr, side, form }))
    }
}

/// If `measure` is a number in another unit, or as a decimal: that number, and a bound that it
/// keeps wherever `measure` is at most `limit`.
fn undo_conversion<'a>(measure: &'a Expr, limit: &Expr) -> Option<(&'a Expr, Expr)> {
    let apply =
        |left, operator, right: f64| Arc::new(BinaryExpr::new(left, operator, lit(right))) as Expr;
    if let Some(cast) = measure.downcast_ref::<CastExpr>() {
        let (DataType::Decimal128(_, scale) | DataType::Decimal256(_, scale)) = *cast.cast_type()
        else {
            return None;
        };
        let limit = Arc::new(CastExpr::new(Arc::clone(limit), DataType::Float64, None)) as Expr;
        let limit = apply(limit, Operator::Plus, 10_f64.powi(-i32::from(scale)));
        return Some((cast.expr(), apply(limit, Operator::Multiply, MARGIN)));
    }
    let positive = |expr| match literal(expr) {
        Some(&ScalarValue::Float64(Some(value))) if value.is_normal() && value > 0.0 => Some(value),
        _ => None,
    };
    let binary = measure.downcast_ref::<BinaryExpr>()?;
    let (left, right) = (binary.left(), binary.right());
    let (inner, factor) = match (positive(left), binary.op(), positive(right)) {
        (_, Operator::Divide, Some(divisor)) => (left, divisor),
        (_, Operator::Multiply, Some(factor)) => (left, factor.recip()),
        (Some(factor), Operator::Multiply, _) => (right, factor.recip()),
        _ => return None,
    };
    Some((
        inner,
        apply(Arc::clone(limit), Operator::Multiply, factor * MARGIN),
    ))
}
