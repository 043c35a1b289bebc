//! The part of a join's condition that the index answers.

use std::fmt;
use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, AsArray};
use datafusion::arrow::compute::{CastOptions, cast_with_options};
use datafusion::arrow::datatypes::{DataType, Float64Type};
use datafusion::common::{DataFusionError, Result, exec_datafusion_err};
use datafusion::physical_expr::PhysicalExpr;
use datafusion_spatial_geometry::Predicate;
use datafusion_spatial_geometry::index::{Condition, PairTest};
use datafusion_spatial_types::Crs;

use super::operand::Operand;

/// The place of the indexed side in an array of both. It is the left input.
pub(crate) const INDEXED: usize = 0;
pub(crate) const PROBE: usize = 1;

/// A pair is a match if any of the terms holds, and a candidate only if its keys hash alike.
#[derive(Debug, Clone)]
pub(crate) struct SpatialCondition {
    pub terms: Vec<Term>,
    /// Each over the schema of its own input. Their equality is also in the join's filter.
    pub keys: Vec<[Arc<dyn PhysicalExpr>; 2]>,
    /// All that the join asks of a pair, over the columns of both inputs.
    pub whole: Arc<dyn PhysicalExpr>,
}

/// A call with one operand from each input.
#[derive(Debug, Clone)]
pub(crate) struct Term {
    pub name: &'static str,
    pub test: PairTest,
    pub operands: [Operand; 2],
    /// The side of the call's first argument.
    pub first: usize,
    pub limit: Option<Limit>,
    /// Further arguments, which are constants.
    pub rest: Vec<Arc<dyn PhysicalExpr>>,
}

/// The greatest distance of a match.
#[derive(Debug, Clone)]
pub(crate) struct Limit {
    pub expr: Arc<dyn PhysicalExpr>,
    /// The input that it reads. With none it may still be a subquery, known only at run time.
    pub side: Option<usize>,
    pub form: LimitForm,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum LimitForm {
    Argument,
    AtMost,
    Below,
}

impl SpatialCondition {
    /// The one term, if the cell grid can answer the whole condition.
    pub fn grid_term(&self) -> Option<&Term> {
        let ([term], []) = (self.terms.as_slice(), self.keys.as_slice()) else {
            return None;
        };
        let is_constant = term.limit.iter().all(|limit| limit.side.is_none());
        let is_planar = matches!(term.test, PairTest::Plane(_) | PairTest::PlaneDistance);
        (is_constant && is_planar).then_some(term)
    }

    pub fn expressions(&self) -> impl Iterator<Item = &Arc<dyn PhysicalExpr>> {
        let terms = self.terms.iter().flat_map(|term| {
            let operands = term.operands.iter().map(|operand| &operand.expr);
            operands.chain(term.limit.iter().map(|limit| &limit.expr))
        });
        terms.chain(self.keys.iter().flatten())
    }
}

impl Term {
    /// From the order of the sides to that of the arguments.
    #[inline]
    pub fn in_order<T>(&self, indexed: T, probe: T) -> [T; 2] {
        if self.first == INDEXED {
            [indexed, probe]
        } else {
            [probe, indexed]
        }
    }

    /// The side that must enclose the other, if one must.
    pub fn enclosing_side(&self) -> Option<usize> {
        let (PairTest::Plane(predicate) | PairTest::Globe(predicate)) = self.test else {
            return None;
        };
        match predicate {
            Predicate::Contains | Predicate::ContainsProperly | Predicate::Covers => {
                Some(self.first)
            }
            Predicate::Within | Predicate::CoveredBy => Some(1 - self.first),
            _ => None,
        }
    }

    /// The side whose boxes are widened.
    #[inline]
    pub fn widened_side(&self) -> usize {
        (self.limit.as_ref().and_then(|limit| limit.side)).unwrap_or(INDEXED)
    }

    /// What the cell grid must test.
    pub fn grid_condition(&self, limit: f64) -> Condition {
        match self.test {
            PairTest::Plane(predicate) if self.first == INDEXED => Condition::ShapeFirst(predicate),
            PairTest::Plane(predicate) => Condition::ProbeFirst(predicate),
            _ => Condition::Distance(limit),
        }
    }

    /// The greatest distance that matches in each row, or NaN if none does.
    pub fn limits(
        &self,
        form: LimitForm,
        values: &ArrayRef,
        operand: &ArrayRef,
    ) -> Result<Vec<f64>> {
        let strict = CastOptions {
            safe: false,
            ..CastOptions::default()
        };
        let values = cast_with_options(values, &DataType::Float64, &strict)
            .map_err(|cause| self.error(cause))?;
        let limit = |(row, value): (usize, Option<f64>)| {
            let Some(value) = value.filter(|_| operand.is_valid(row)) else {
                return Ok(f64::NAN);
            };
            let limit = match form {
                LimitForm::Argument if value < 0.0 && !self.test.is_on_globe() => {
                    return Err(self.error(format_args!(
                        "the distance must not be negative, but is {value}"
                    )));
                }
                LimitForm::Argument => value,
                // DataFusion's comparisons put NaN above every number, or below if it has a sign.
                _ if value.is_nan() => f64::INFINITY.copysign(value),
                LimitForm::AtMost => value,
                LimitForm::Below => value.next_down(),
            };
            Ok(if limit >= 0.0 { limit } else { f64::NAN })
        };
        let values = values.as_primitive::<Float64Type>();
        values.iter().enumerate().map(limit).collect()
    }

    /// Refuses values that the function would refuse to compare, however far apart they lie.
    pub fn check_systems(&self, indexed: &[Crs], probe: &[Crs]) -> Result<()> {
        for indexed in indexed {
            for probe in probe {
                let [first, second] = self.in_order(indexed, probe);
                let crs = first.common(second).map_err(|cause| self.error(cause))?;
                if self.test.is_on_globe() && crs != Crs::Unknown && !crs.is_lon_lat() {
                    return Err(self.error(format_args!(
                        "this needs longitude and latitude, which {crs} is not"
                    )));
                }
            }
        }
        Ok(())
    }

    /// An error as the function itself would word it.
    pub fn error(&self, cause: impl fmt::Display) -> DataFusionError {
        exec_datafusion_err!("{}: {cause}", self.name)
    }

    pub fn describe(&self, show: impl Fn(&Arc<dyn PhysicalExpr>) -> String) -> String {
        let [indexed, probe] = self.operands.each_ref().map(|operand| show(&operand.expr));
        let mut arguments = self.in_order(indexed, probe).to_vec();
        let mut comparison = String::new();
        match self
            .limit
            .as_ref()
            .map(|limit| (limit.form, show(&limit.expr)))
        {
            Some((LimitForm::Argument, limit)) => arguments.push(limit),
            Some((LimitForm::AtMost, limit)) => comparison = format!(" <= {limit}"),
            Some((LimitForm::Below, limit)) => comparison = format!(" < {limit}"),
            None => {}
        }
        arguments.extend(self.rest.iter().map(show));
        format!("{}({}){comparison}", self.name, arguments.join(", "))
    }
}
