//! What a cluster needs of the joins: to take one apart, put it together elsewhere, and place rows.

mod nearest;

use std::sync::Arc;

use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::compute::SortOptions;
use datafusion::arrow::datatypes::{Schema, SchemaRef};
use datafusion::common::{JoinType, Result, internal_err};
use datafusion::logical_expr::{AggregateUDF, ScalarUDF};
use datafusion::physical_expr::{PhysicalExpr, split_conjunction};
use datafusion::physical_plan::ExecutionPlan;
use datafusion_spatial_common::JoinMode;
use datafusion_spatial_functions::portable::Portable;
use datafusion_spatial_geometry::Rect;

use crate::SpatialJoinExec;
use crate::logical::any_value::AnyValue;
use crate::nearest::marker::{Placeholder, Rules, Unmeasured};
use crate::operator::{Sharing, projection};
pub use crate::plan::Systems;
use crate::planner::rules::parts_of;
use crate::planner::stock_join::StockJoin;

const UNMEASURED: [Unmeasured; 3] = [Unmeasured::Never, Unmeasured::First, Unmeasured::Last];

/// A join without its inputs, the first of which is the indexed one.
#[derive(Debug, Clone)]
pub struct Blueprint {
    pub form: Form,
    pub join_type: JoinType,
    /// Over the [columns of both inputs](Form::pair_schema).
    pub condition: Arc<dyn PhysicalExpr>,
    /// The output among those columns, which a mark follows.
    pub columns: Vec<usize>,
    pub schema: SchemaRef,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Form {
    /// Every partition of the second input meets all of the first.
    Broadcast,
    /// Each partition of the second input meets the same one of the first.
    Shuffled,
    Nearest,
    NearestWithoutIndex,
}

impl Form {
    pub const ALL: [Self; 4] = [
        Self::Broadcast,
        Self::Shuffled,
        Self::Nearest,
        Self::NearestWithoutIndex,
    ];

    pub fn pair_schema(self, inputs: &[Arc<dyn ExecutionPlan>; 2]) -> Schema {
        let mut schemas = inputs.each_ref().map(|input| input.schema());
        if matches!(self, Self::Nearest | Self::NearestWithoutIndex) {
            schemas.reverse();
        }
        Schema::new(schemas.map(|own| own.fields().to_vec()).concat())
    }
}

impl Blueprint {
    pub fn of(plan: &dyn ExecutionPlan) -> Option<Self> {
        let Some(join) = plan.downcast_ref::<SpatialJoinExec>() else {
            return nearest::of(plan);
        };
        let output = &join.plan.output;
        Some(Self {
            form: if join.sharing == Sharing::Nothing {
                Form::Shuffled
            } else {
                Form::Broadcast
            },
            join_type: output.join_type,
            condition: Arc::clone(&join.plan.condition.whole),
            columns: projection(&join.inputs, output),
            schema: Arc::clone(&output.schema),
        })
    }

    /// Each task decides for itself whether its rows fit in memory.
    pub fn build(self, inputs: [Arc<dyn ExecutionPlan>; 2]) -> Result<Arc<dyn ExecutionPlan>> {
        let sharing = match self.form {
            Form::Broadcast => Sharing::Index,
            Form::Shuffled => Sharing::Nothing,
            _ => return nearest::build(self, inputs),
        };
        let [left, right] = inputs;
        let stock = StockJoin {
            left,
            right,
            join_type: self.join_type,
            is_keyed: false,
            conjuncts: split_conjunction(&self.condition)
                .into_iter()
                .cloned()
                .collect(),
            projection: self.columns,
            obstacle: None,
        };
        let (inputs, condition, output) = parts_of(stock, self.schema)?;
        Ok(Arc::new(SpatialJoinExec::try_new(
            inputs,
            condition,
            output,
            JoinMode::Auto,
            sharing,
        )?))
    }
}

impl SpatialJoinExec {
    /// Whether rows of an input are output alone, by whether they match any row of the other.
    pub fn keeps_rows_of(&self, input: usize) -> bool {
        self.plan.output.singles(input).is_some()
    }

    /// For each of some rows of an input, a box that meets that of every row that it matches.
    pub fn locate(&self, input: usize, rows: &RecordBatch) -> Result<(Vec<Rect>, Systems)> {
        let values = self
            .plan
            .values(input, &self.plan.working_rows(input, rows)?)?;
        let boxes =
            (0..rows.num_rows()).map(|row| values.envelope(&self.plan.condition.terms, row));
        Ok((boxes.collect::<Result<_>>()?, self.plan.systems(&values)?))
    }

    /// Refuses what the join would if it saw all the rows of both inputs.
    pub fn check_systems(&self, systems: [&Systems; 2]) -> Result<()> {
        self.plan.compare_systems(systems[0], systems[1])
    }
}

/// As [`Portable::of_scalar`], for the functions of this crate too.
pub fn portable_scalar(udf: &ScalarUDF) -> Option<Portable> {
    if udf.inner().is::<Placeholder>() {
        return Some(Portable::new("placeholder", "", [], []));
    }
    let Some(rules) = udf.inner().downcast_ref::<Rules>() else {
        return Portable::of_scalar(udf);
    };
    let unmeasured = UNMEASURED.iter().position(|own| *own == rules.unmeasured)? as u64;
    let ties =
        (rules.ties.iter()).map(|own| 2 * u64::from(own.descending) + u64::from(own.nulls_first));
    let numbers = [u64::from(rules.is_call), unmeasured]
        .into_iter()
        .chain(ties);
    Some(Portable::new("nearest", "", numbers, []))
}

pub fn scalar_from(portable: &Portable) -> Result<Arc<ScalarUDF>> {
    match (portable.form.as_str(), &portable.numbers[..]) {
        ("placeholder", _) => Ok(Arc::new(Placeholder.into())),
        ("nearest", [is_call, unmeasured, ties @ ..]) => {
            let Some(&unmeasured) = UNMEASURED.get(*unmeasured as usize) else {
                return internal_err!("there is no function {portable:?}");
            };
            let ties = ties
                .iter()
                .map(|own| SortOptions::new(own / 2 == 1, own % 2 == 1));
            let (is_call, ties) = (*is_call == 1, ties.collect());
            Ok(Arc::new(
                Rules {
                    is_call,
                    unmeasured,
                    ties,
                }
                .into(),
            ))
        }
        _ => portable.to_scalar(),
    }
}

pub fn portable_aggregate(udf: &AggregateUDF) -> Option<Portable> {
    match udf.inner().is::<AnyValue>() {
        true => Some(Portable::new("carry", "", [], [])),
        false => Portable::of_aggregate(udf),
    }
}

pub fn aggregate_from(portable: &Portable) -> Result<Arc<AggregateUDF>> {
    match portable.form.as_str() {
        "carry" => Ok(Arc::new(AnyValue.into())),
        _ => portable.to_aggregate(),
    }
}
