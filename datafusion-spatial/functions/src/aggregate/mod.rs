//! Aggregates of spatial values: their declaration, and their form as DataFusion sees it.

mod accumulator;
mod analysis;
mod gathered;

use std::hash::{Hash, Hasher};
use std::sync::{Arc, LazyLock, OnceLock};

use datafusion::arrow::datatypes::{DataType, Field, FieldRef};
use datafusion::common::{Result, plan_datafusion_err, plan_err};
use datafusion::logical_expr::function::{AccumulatorArgs, StateFieldsArgs};
use datafusion::logical_expr::utils::AggregateOrderSensitivity;
use datafusion::logical_expr::{
    Accumulator, AggregateUDF, AggregateUDFImpl, Documentation, GroupsAccumulator, Signature,
    TypeSignature, Volatility,
};
use datafusion_spatial_geometry::{self as geometry, Wkb};
use datafusion_spatial_types::nested::item_of;
use datafusion_spatial_types::{Kind, SpatialType};

use crate::declare::{Example, ParamType};
use crate::memory::SessionPool;
use accumulator::ShapeAccumulator;
pub use analysis::Analysis;

/// An aggregate from the values of a group that are not NULL, at least one, to one value.
#[derive(Debug)]
pub struct Aggregate {
    pub name: &'static str,
    pub aliases: &'static [&'static str],
    pub summary: &'static str,
    /// A whole query.
    pub example: Example,
    /// Whether a scalar function has its name, and takes a list.
    pub has_scalar_form: bool,
    /// `None` for either.
    pub kind: Option<Kind>,
    /// Appends the result in the stored form, or nothing for NULL.
    pub combine: fn(&[Wkb], &mut Vec<u8>) -> geometry::Result<()>,
    /// About how much memory `combine` takes for each byte of its values.
    pub working_bytes: usize,
    /// Whether a result can stand in for its inputs, in any order. A group then stays small.
    pub is_reducible: bool,
    /// A value of more bytes is reduced alone as it arrives, which is quicker than storing it.
    pub shrink_above: Option<usize>,
}

impl Aggregate {
    pub fn signature(&self) -> String {
        let shape = ParamType::Shape(self.kind);
        let order = if self.is_reducible {
            ""
        } else {
            " [ORDER BY ..]"
        };
        format!("{}(geom {shape}{order}) → {shape}", self.name)
    }
}

/// The declaration behind one of our aggregates.
pub fn declaration_of(udf: &AggregateUDF) -> Option<&'static Aggregate> {
    SpatialUdaf::of(udf).map(|own| own.aggregate)
}

#[derive(Debug)]
pub(crate) struct SpatialUdaf {
    pub aggregate: &'static Aggregate,
    name: String,
    /// Set by the typing pass.
    pub bound_type: Option<SpatialType>,
    /// An accumulator is handed no pool, so it gets that of the session which has the function.
    pub pool: SessionPool,
    documentation: OnceLock<Documentation>,
}

impl SpatialUdaf {
    pub fn udf(
        aggregate: &'static Aggregate,
        name: &str,
        bound_type: Option<SpatialType>,
        pool: SessionPool,
    ) -> Arc<AggregateUDF> {
        Arc::new(
            Self {
                aggregate,
                name: name.to_ascii_lowercase(),
                bound_type,
                pool,
                documentation: OnceLock::new(),
            }
            .into(),
        )
    }

    pub fn of(udf: &AggregateUDF) -> Option<&Self> {
        udf.inner().downcast_ref()
    }

    fn new_accumulator(&self, args: &AccumulatorArgs) -> Result<Box<ShapeAccumulator>> {
        let name = self.aggregate.name;
        let bound_type = self.bound_type.as_ref().ok_or_else(|| {
            plan_datafusion_err!(
                "{name} runs only on a session with the spatial extension installed"
            )
        })?;
        ShapeAccumulator::try_new(self.aggregate, bound_type, self.pool.clone(), args).map(Box::new)
    }
}

/// Refuses an argument of an aggregate or a window function that is not a value of this kind.
pub(crate) fn check_operand(name: &str, kind: Option<Kind>, operand: &Field) -> Result<()> {
    match (
        ParamType::Shape(kind).cost(operand),
        SpatialType::of(operand)?,
    ) {
        (Some(_), _) => Ok(()),
        (None, Some(own)) => plan_err!(
            "{name} has no {} form; to compute in degrees on a plane, cast with ::geometry",
            own.kind
        ),
        (None, None) => plan_err!(
            "{name} takes a {}, not {}",
            ParamType::Shape(kind),
            operand.data_type()
        ),
    }
}

/// The exact form is there only for SHOW FUNCTIONS.
static ONE_ARGUMENT: LazyLock<Signature> = LazyLock::new(|| {
    Signature::one_of(
        vec![
            TypeSignature::Any(1),
            TypeSignature::Exact(vec![DataType::BinaryView]),
        ],
        Volatility::Immutable,
    )
});

impl AggregateUDFImpl for SpatialUdaf {
    fn name(&self) -> &str {
        &self.name
    }

    fn signature(&self) -> &Signature {
        &ONE_ARGUMENT
    }

    fn return_type(&self, _: &[DataType]) -> Result<DataType> {
        Ok(DataType::BinaryView)
    }

    fn return_field(&self, args: &[FieldRef]) -> Result<FieldRef> {
        if let Some(bound_type) = &self.bound_type {
            return Ok(Arc::new(bound_type.field(&self.name)));
        }
        let operand = &args[0];
        if !SpatialType::is_spatial(operand)
            && item_of(operand.data_type()).is_some()
            && self.aggregate.has_scalar_form
            && self.name.eq_ignore_ascii_case(self.aggregate.name)
        {
            return plan_err!(
                "{0} with one argument is taken for the aggregate, but got a list; write {0}_array",
                self.name
            );
        }
        check_operand(self.aggregate.name, self.aggregate.kind, operand)?;
        Ok(Arc::new(match SpatialType::of(operand)? {
            Some(own) => own.field(&self.name),
            None => Field::new(&self.name, DataType::BinaryView, true),
        }))
    }

    fn state_fields(&self, args: StateFieldsArgs) -> Result<Vec<FieldRef>> {
        Ok(vec![Arc::new(Field::new(
            format!("{}[values]", args.name),
            DataType::LargeBinary,
            true,
        ))])
    }

    fn accumulator(&self, args: AccumulatorArgs) -> Result<Box<dyn Accumulator>> {
        Ok(self.new_accumulator(&args)?)
    }

    fn groups_accumulator_supported(&self, _: AccumulatorArgs) -> bool {
        true
    }

    fn create_groups_accumulator(
        &self,
        args: AccumulatorArgs,
    ) -> Result<Box<dyn GroupsAccumulator>> {
        Ok(self.new_accumulator(&args)?)
    }

    /// Each group is sorted by itself, which costs less than sorting the input.
    fn order_sensitivity(&self) -> AggregateOrderSensitivity {
        if self.aggregate.is_reducible {
            AggregateOrderSensitivity::Insensitive
        } else {
            AggregateOrderSensitivity::Beneficial
        }
    }

    fn with_beneficial_ordering(
        self: Arc<Self>,
        _: bool,
    ) -> Result<Option<Arc<dyn AggregateUDFImpl>>> {
        Ok(Some(self))
    }

    fn documentation(&self) -> Option<&Documentation> {
        let Aggregate {
            summary, example, ..
        } = self.aggregate;
        Some(self.documentation.get_or_init(|| {
            crate::udf::documentation(
                summary,
                self.aggregate.signature(),
                std::slice::from_ref(example),
            )
        }))
    }
}

impl PartialEq for SpatialUdaf {
    fn eq(&self, other: &Self) -> bool {
        (&self.name, &self.bound_type) == (&other.name, &other.bound_type)
    }
}

impl Eq for SpatialUdaf {}

impl Hash for SpatialUdaf {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (&self.name, &self.bound_type).hash(state);
    }
}
