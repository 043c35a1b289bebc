//! The conjunct of a join that the index answers.

use std::fmt;
use std::sync::Arc;

use datafusion::arrow::array::{Array, AsArray, RecordBatch, RecordBatchOptions};
use datafusion::arrow::compute::cast;
use datafusion::arrow::datatypes::{DataType, Float64Type, Schema};
use datafusion::common::{DataFusionError, Result, exec_datafusion_err};
use datafusion::physical_expr::PhysicalExpr;
use datafusion::physical_expr::utils::collect_columns;
use datafusion::physical_expr_common::physical_expr::is_volatile;
use datafusion_spatial_functions::{Relation, SpatialCall};
use datafusion_spatial_geometry::Predicate;
use datafusion_spatial_geometry::index::Condition;
use datafusion_spatial_types::{Crs, Kind};

use crate::operand::Operand;
use crate::pairing::renumber;

/// A call with one operand from each input. The left input is the one that is indexed.
#[derive(Debug, Clone)]
pub(crate) struct SpatialCondition {
    name: &'static str,
    test: Test,
    pub left: Operand,
    pub right: Operand,
    left_is_first: bool,
}

#[derive(Debug, Clone)]
enum Test {
    Topological(Predicate),
    /// The distance reads no column, but may be a subquery that has a value only at run time.
    Within(Arc<dyn PhysicalExpr>),
}

impl SpatialCondition {
    /// `conjunct` numbers the `left_width` columns of the left input before those of the right.
    pub fn recognise(conjunct: &Arc<dyn PhysicalExpr>, left_width: usize) -> Result<Option<Self>> {
        let Some(call) = SpatialCall::recognise(conjunct) else {
            return Ok(None);
        };
        if is_volatile(conjunct) || call.types.iter().any(|own| own.kind != Kind::Geometry) {
            return Ok(None);
        }
        let test = match (call.relation, call.rest.as_slice()) {
            (Relation::Topological(predicate), []) if predicate != Predicate::Disjoint => {
                Test::Topological(predicate)
            }
            (Relation::WithinDistance, [distance]) if collect_columns(distance).is_empty() => {
                Test::Within(Arc::clone(distance))
            }
            _ => return Ok(None),
        };
        // Whether each operand reads the left input, and whether it reads the right one.
        let reads = call.operands.each_ref().map(|operand| {
            let columns = collect_columns(operand);
            let left = columns
                .iter()
                .filter(|column| column.index() < left_width)
                .count();
            (left > 0, left < columns.len())
        });
        let (left, right) = match reads {
            [(true, false), (false, true)] => (0, 1),
            [(false, true), (true, false)] => (1, 0),
            _ => return Ok(None),
        };
        let operand = |argument: usize, offset: usize| -> Result<_> {
            Ok(Operand {
                expr: renumber(&call.operands[argument], |column| column - offset)?,
                crs: call.types[argument].crs.clone(),
            })
        };
        Ok(Some(Self {
            name: call.name,
            test,
            left: operand(left, 0)?,
            right: operand(right, left_width)?,
            left_is_first: left == 0,
        }))
    }

    pub fn swap(self) -> Self {
        Self {
            left: self.right,
            right: self.left,
            left_is_first: !self.left_is_first,
            ..self
        }
    }

    pub fn predicate(&self) -> Option<Predicate> {
        match self.test {
            Test::Topological(predicate) => Some(predicate),
            Test::Within(_) => None,
        }
    }

    /// Whether it is the left operand that must enclose the other, if one must.
    pub fn left_encloses(&self) -> Option<bool> {
        match self.predicate()? {
            Predicate::Contains | Predicate::ContainsProperly | Predicate::Covers => {
                Some(self.left_is_first)
            }
            Predicate::Within | Predicate::CoveredBy => Some(!self.left_is_first),
            _ => None,
        }
    }

    /// The call's arguments, in order.
    pub fn arguments(&self) -> impl Iterator<Item = &Arc<dyn PhysicalExpr>> {
        let distance = match &self.test {
            Test::Within(distance) => Some(distance),
            Test::Topological(_) => None,
        };
        self.in_order(&self.left.expr, &self.right.expr)
            .into_iter()
            .chain(distance)
    }

    fn in_order<T>(&self, left: T, right: T) -> [T; 2] {
        if self.left_is_first {
            [left, right]
        } else {
            [right, left]
        }
    }

    /// What the index must test, or `None` if the distance is NULL or NaN and so nothing matches.
    pub fn resolve(&self) -> Result<Option<Condition>> {
        let distance = match &self.test {
            Test::Topological(predicate) if self.left_is_first => {
                return Ok(Some(Condition::ShapeFirst(*predicate)));
            }
            Test::Topological(predicate) => return Ok(Some(Condition::ProbeFirst(*predicate))),
            Test::Within(distance) => distance,
        };
        let one_row = RecordBatchOptions::new().with_row_count(Some(1));
        let row = RecordBatch::try_new_with_options(Arc::new(Schema::empty()), vec![], &one_row)?;
        let distance = cast(&distance.evaluate(&row)?.into_array(1)?, &DataType::Float64)?;
        if distance.is_null(0) {
            return Ok(None);
        }
        let distance = distance.as_primitive::<Float64Type>().value(0);
        if distance < 0.0 {
            return Err(self.error(format_args!(
                "the distance must not be negative, but is {distance}"
            )));
        }
        Ok((!distance.is_nan()).then_some(Condition::Distance(distance)))
    }

    /// Refuses values that the function would refuse to compare, however far apart they lie.
    pub fn check_systems(&self, left: &[Crs], right: &[Crs]) -> Result<()> {
        for left in left {
            for right in right {
                let [first, second] = self.in_order(left, right);
                first.common(second).map_err(|cause| self.error(cause))?;
            }
        }
        Ok(())
    }

    /// An error as the function itself would word it.
    pub fn error(&self, cause: impl fmt::Display) -> DataFusionError {
        exec_datafusion_err!("{}: {cause}", self.name)
    }

    pub fn describe(&self, show: impl Fn(&Arc<dyn PhysicalExpr>) -> String) -> String {
        let arguments: Vec<_> = self.arguments().map(show).collect();
        format!("{}({})", self.name, arguments.join(", "))
    }
}
