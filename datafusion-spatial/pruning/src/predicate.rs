//! From a predicate to the regions that a row must meet for it to be true.

use std::sync::Arc;

use datafusion::arrow::array::{RecordBatch, RecordBatchOptions};
use datafusion::arrow::datatypes::{DataType, Schema};
use datafusion::common::ScalarValue;
use datafusion::logical_expr::Operator;
use datafusion::physical_expr::expressions::{BinaryExpr, NotExpr};
use datafusion::physical_expr::utils::{collect_columns, split_disjunction};
use datafusion::physical_expr::{PhysicalExprRef, split_conjunction};
use datafusion::physical_expr_common::physical_expr::is_volatile;
use datafusion_spatial_functions::{Origin, Relation, SpatialCall};
use datafusion_spatial_geometry::index::region::Region;
use datafusion_spatial_geometry::io::wkb::POINT_LEN;
use datafusion_spatial_geometry::{Pattern, Predicate, Prepared, Wkb, geography};
use datafusion_spatial_types::{Crs, GeometryColumn, Kind};

use super::{Constraint, Pairing, has_knowable_srids};

/// A call that compares stored values with a constant.
pub(super) struct Comparison {
    call: SpatialCall,
    pub origin: Origin,
    /// Which of the operands is the constant.
    constant: usize,
}

impl Comparison {
    pub fn recognise(expr: &PhysicalExprRef) -> Option<Self> {
        let call = SpatialCall::implied_by(expr)?;
        let constant = call.operands.iter().position(is_constant)?;
        let origin = Origin::of(&call.operands[1 - constant])?;
        has_knowable_srids(&call.operands[1 - constant], &call.types[1 - constant].crs).then_some(
            Self {
                call,
                origin,
                constant,
            },
        )
    }

    /// The one that gives the stored values.
    pub fn operand(&self) -> &PhysicalExprRef {
        &self.call.operands[1 - self.constant]
    }

    pub fn pairing(&self) -> Option<Pairing> {
        let others = match &self.call.types[self.constant].crs {
            Crs::PerValue => match evaluate(&self.call.operands[self.constant])? {
                ScalarValue::BinaryView(Some(bytes)) => {
                    vec![Crs::from_srid(
                        Wkb::new(&bytes).header().ok()?.srid.unwrap_or(0),
                    )]
                }
                other if other.is_null() => Vec::new(),
                _ => return None,
            },
            crs => vec![crs.clone()],
        };
        Some(Pairing {
            own: self.call.types[1 - self.constant].crs.clone(),
            others,
            on_globe: matches!(self.call.relation, Relation::DistanceOnGlobe(_)),
        })
    }

    /// As [`Self::recognise`], if the call gives a distance.
    pub fn recognise_distance(expr: &PhysicalExprRef) -> Option<Self> {
        Self::recognise(expr).filter(|Self { call, .. }| match call.relation {
            Relation::Distance => true,
            // A further argument is a spheroid, which may be of any size.
            Relation::DistanceOnGlobe(_) => call.rest.is_empty(),
            _ => false,
        })
    }

    /// Where the constant lies, or `None` if that is not known.
    pub fn region(&self) -> Option<Region> {
        let value = evaluate(&self.call.operands[self.constant])?;
        if value.is_null() {
            return Some(Region::of_bounds(geography::Bounds::EMPTY));
        }
        let column = GeometryColumn::try_new(&value.to_array().ok()?).ok()?;
        let mut scratch = [0; POINT_LEN];
        let wkb = column.wkb(0, &mut scratch);
        let is_geography = self.call.types[0].kind == Kind::Geography;
        match self.call.relation {
            // The box that the operator takes for an arc may be wider than any that is stored.
            Relation::BoxesIntersect if is_geography => None,
            Relation::BoxesIntersect => Some(Region::of_boxes(
                &[Prepared::from_wkb(wkb).ok()?.bounds()],
                false,
            )),
            relation if is_geography || matches!(relation, Relation::DistanceOnGlobe(_)) => {
                geography::bounds(wkb).ok().map(Region::of_bounds)
            }
            relation => {
                let shape = Prepared::from_wkb(wkb).ok()?;
                // Empty values equal each other, and lie in no box.
                let matches_empty =
                    shape.is_empty() && relation == Relation::Topological(Predicate::Equals);
                (!matches_empty).then(|| Region::of_shape(shape))
            }
        }
    }

    /// The region that a value meets if the call is true.
    fn region_if_true(&self) -> Option<Region> {
        match (self.call.relation, self.call.rest.as_slice()) {
            (Relation::Topological(Predicate::Disjoint), _) => None,
            (Relation::Topological(_) | Relation::BoxesIntersect, []) => self.region(),
            (Relation::WithinDistance, [distance, ..]) => self.region()?.widened(number(distance)?),
            (Relation::Matrix, [pattern]) => {
                let pattern: Pattern = evaluate(pattern)?.try_as_str()??.parse().ok()?;
                self.region().filter(|_| pattern.requires_contact())
            }
            _ => None,
        }
    }
}

/// What must hold wherever `predicate` is true. Only `origins` are constrained.
///
/// A subquery that has not run yet constrains nothing.
pub(super) fn constraint_of(predicate: &PhysicalExprRef, origins: &[Origin]) -> Constraint {
    let of = |part| constraint_of(part, origins);
    let is_true = |expr| evaluate(expr) == Some(ScalarValue::from(true));
    match predicate
        .downcast_ref::<BinaryExpr>()
        .map(|binary| (binary.op(), binary))
    {
        Some((Operator::And, _)) => {
            Constraint::all(split_conjunction(predicate).into_iter().map(of))
        }
        Some((Operator::Or, _)) => {
            Constraint::any(split_disjunction(predicate).into_iter().map(of))
        }
        Some((Operator::Eq | Operator::IsNotDistinctFrom, binary)) if is_true(binary.right()) => {
            of(binary.left())
        }
        _ => {
            let meets = contact(predicate).and_then(|(test, region)| {
                let number = origins.iter().position(|own| *own == test.origin)?;
                Some(test.pairing()?.constraint(test.operand(), number, region))
            });
            meets.unwrap_or(Constraint::ALWAYS)
        }
    }
}

/// The region that a single test needs a value to meet.
fn contact(test: &PhysicalExprRef) -> Option<(Comparison, Region)> {
    if let Some(not) = test.downcast_ref::<NotExpr>() {
        let comparison = Comparison::recognise(not.arg())
            .filter(|own| own.call.relation == Relation::Topological(Predicate::Disjoint))?;
        return comparison.region().map(|region| (comparison, region));
    }
    let Some(binary) = test.downcast_ref::<BinaryExpr>() else {
        let comparison = Comparison::recognise(test)?;
        return (comparison.region_if_true()).map(|region| (comparison, region));
    };
    let (left, right) = (binary.left(), binary.right());
    let (distance, limit) = match binary.op() {
        Operator::Eq if is_constant(left) => (right, left),
        Operator::Lt | Operator::LtEq | Operator::Eq => (left, right),
        Operator::Gt | Operator::GtEq => (right, left),
        _ => return None,
    };
    let comparison = Comparison::recognise_distance(distance)?;
    let limit = number(limit)?;
    let region = comparison.region()?.widened(limit)?;
    Some((comparison, region))
}

fn is_constant(expr: &PhysicalExprRef) -> bool {
    collect_columns(expr).is_empty() && !is_volatile(expr)
}

/// The value of a constant. One that fails is left to fail where the query evaluates it.
fn evaluate(expr: &PhysicalExprRef) -> Option<ScalarValue> {
    if !is_constant(expr) {
        return None;
    }
    let one_row = RecordBatchOptions::new().with_row_count(Some(1));
    let row =
        RecordBatch::try_new_with_options(Arc::new(Schema::empty()), vec![], &one_row).ok()?;
    ScalarValue::try_from_array(&expr.evaluate(&row).ok()?.into_array(1).ok()?, 0).ok()
}

pub(super) fn number(expr: &PhysicalExprRef) -> Option<f64> {
    match evaluate(expr)?.cast_to(&DataType::Float64) {
        Ok(ScalarValue::Float64(number)) => number,
        _ => None,
    }
}
