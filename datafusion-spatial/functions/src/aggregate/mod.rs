//! Aggregates of spatial values: their declaration, and their form as DataFusion sees it.

mod accumulator;
mod analysis;
mod frame;
mod gathered;
pub(crate) mod setting;

use std::hash::{Hash, Hasher};
use std::sync::{Arc, OnceLock};

use datafusion::arrow::datatypes::{DataType, Field, FieldRef};
use datafusion::common::{DFSchema, Result, plan_datafusion_err, plan_err};
use datafusion::logical_expr::function::{AccumulatorArgs, StateFieldsArgs};
use datafusion::logical_expr::utils::AggregateOrderSensitivity;
use datafusion::logical_expr::{
    Accumulator, AggregateUDF, AggregateUDFImpl, Documentation, Expr, ExprSchemable,
    GroupsAccumulator, Signature,
};
use datafusion_spatial_geometry::{self as geometry, Geometry, Wkb};
use datafusion_spatial_types::nested::item_of;
use datafusion_spatial_types::{Kind, SpatialType};

use crate::declare::{Example, ParamType};
use crate::memory::SessionPool;
use accumulator::ShapeAccumulator;
pub use analysis::Analysis;
use frame::ShapeFrame;
pub use setting::{Setting, Values};

/// An aggregate from the values of a group that are not NULL, at least one, to one value or list.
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
    /// A row in which a required one is NULL does not count.
    pub settings: &'static [Setting],
    pub combine: Combine,
    /// About how much memory `combine` takes for each byte of its values.
    pub working_bytes: usize,
    /// Whether a result can stand in for its inputs, in any order. A group then stays small.
    /// It does not hold for a call that gives a setting.
    pub is_reducible: bool,
    /// A value of more bytes is reduced alone as it arrives, which is quicker than storing it.
    pub shrink_above: Option<usize>,
}

/// What an aggregate combines.
#[derive(Debug, Clone, Copy)]
pub struct Group<'a> {
    pub values: &'a [Wkb<'a>],
    pub kind: Kind,
    /// One for each of the aggregate's.
    pub settings: &'a [f64],
}

impl Group<'_> {
    pub fn decoded(self) -> geometry::Result<Vec<Geometry>> {
        self.values.iter().map(|own| own.to_geometry()).collect()
    }
}

#[derive(Debug, Clone, Copy)]
pub enum Combine {
    /// Appends the result in the stored form, or nothing for NULL.
    Shape(fn(Group, &mut Vec<u8>) -> geometry::Result<()>),
    List(fn(Group) -> geometry::Result<Vec<Geometry>>),
}

impl Aggregate {
    pub fn signature(&self) -> String {
        let shape = ParamType::Shape(self.kind);
        let order = if self.is_reducible {
            ""
        } else {
            " [ORDER BY ..]"
        };
        let list = match self.combine {
            Combine::Shape(_) => "",
            Combine::List(_) => "[]",
        };
        let settings = setting::describe(self.settings);
        format!(
            "{}(geom {shape}{settings}{order}) → {shape}{list}",
            self.name
        )
    }

    /// Whether the arguments after a value are settings, and so make this the aggregate and not the
    /// scalar function of its name. In the place of an optional setting, that takes a second value.
    pub fn takes_as_settings(&self, rest: &[Expr], columns: &DFSchema) -> bool {
        let is_number = |arg: &Expr| arg.get_type(columns).is_ok_and(|own| own.is_numeric());
        rest.len() <= self.settings.len()
            && (rest.iter().zip(self.settings))
                .all(|(arg, setting)| setting.default.is_none() || is_number(arg))
    }

    /// The result's field, given that of one value.
    fn result_field(&self, value: Field) -> Field {
        match self.combine {
            Combine::Shape(_) => value,
            Combine::List(_) => Field::new_list(
                value.name().clone(),
                value.with_name(Field::LIST_FIELD_DEFAULT_NAME),
                true,
            ),
        }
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
    signature: Signature,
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
                signature: setting::signature(aggregate.settings),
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

/// The field of a value of an operand's type. Until the typing pass has run, it may have none.
pub(crate) fn value_like(operand: &Field, name: &str) -> Result<Field> {
    Ok(match SpatialType::of(operand)? {
        Some(own) => own.field(name),
        None => Field::new(name, DataType::BinaryView, true),
    })
}

impl AggregateUDFImpl for SpatialUdaf {
    fn name(&self) -> &str {
        &self.name
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn return_type(&self, _: &[DataType]) -> Result<DataType> {
        let value = Field::new("", DataType::BinaryView, true);
        Ok(self.aggregate.result_field(value).data_type().clone())
    }

    fn return_field(&self, args: &[FieldRef]) -> Result<FieldRef> {
        if let Some(bound_type) = &self.bound_type {
            return Ok(Arc::new(
                self.aggregate.result_field(bound_type.field(&self.name)),
            ));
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
        setting::check_types(self.aggregate.name, self.aggregate.settings, args)?;
        let value = value_like(operand, &self.name)?;
        Ok(Arc::new(self.aggregate.result_field(value)))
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

    fn create_sliding_accumulator(&self, args: AccumulatorArgs) -> Result<Box<dyn Accumulator>> {
        Ok(Box::new(ShapeFrame::new(*self.new_accumulator(&args)?)))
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
