//! The functions that the typing pass has bound, as plain data for another process.
//!
//! A serialized plan drops field metadata, so a call must bring its types with it.

use std::sync::Arc;

use datafusion::arrow::datatypes::{DataType, Field, FieldRef};
use datafusion::common::{Result, internal_datafusion_err};
use datafusion::logical_expr::{AggregateUDF, HigherOrderUDF, ScalarUDF};
use datafusion_spatial_types::{Declaration, Layout, SpatialType};

use crate::aggregate::SpatialUdaf;
use crate::constants::{Form, Once};
use crate::convert::retag::Retag;
use crate::convert::{Convert, Mode};
use crate::udf::{Binding, SpatialUdf};
use crate::{aggregate_udf, functions};

const MODES: [Mode; 3] = [Mode::Cast, Mode::TryCast, Mode::Implicit];

/// What a function has besides its name.
#[derive(Debug, Clone)]
pub struct Portable {
    pub form: String,
    pub text: String,
    pub numbers: Vec<u64>,
    pub fields: Vec<FieldRef>,
}

impl Portable {
    pub fn of_scalar(udf: &ScalarUDF) -> Option<Self> {
        if let Some(own) = udf.inner().downcast_ref::<Retag>() {
            return Some(Self::new("tag", "", [], [Arc::clone(&own.field)]));
        }
        if let Some(own) = udf.inner().downcast_ref::<Convert>() {
            let mode = MODES.iter().position(|mode| *mode == own.mode)? as u64;
            let fields = [Arc::new(own.target.field(""))]
                .into_iter()
                .chain(own.source.clone());
            return Some(Self::new("conversion", &own.context, [mode], fields));
        }
        let binding = SpatialUdf::of(udf)?.binding()?;
        // Another process does not have a host's function.
        functions().find(|own| *own == binding.function)?;
        let numbers = [
            binding.overload as u64,
            u64::from(binding.layout == Layout::Points),
        ];
        let types = [&binding.result_type].into_iter().chain(&binding.arg_types);
        Some(Self::new(
            "call",
            binding.function.name,
            numbers,
            types.map(field_of),
        ))
    }

    pub fn of_aggregate(udf: &AggregateUDF) -> Option<Self> {
        let bound_type = field_of(&SpatialUdaf::of(udf)?.bound_type);
        Some(Self::new("aggregate", udf.name(), [], [bound_type]))
    }

    pub fn of_higher_order(udf: &HigherOrderUDF) -> Option<Self> {
        let is_packed = Once::of(udf)?.form == Form::Packed;
        Some(Self::new("once", "", [u64::from(is_packed)], []))
    }

    pub fn new(
        form: &str,
        text: &str,
        numbers: impl IntoIterator<Item = u64>,
        fields: impl IntoIterator<Item = FieldRef>,
    ) -> Self {
        Self {
            form: form.to_owned(),
            text: text.to_owned(),
            numbers: numbers.into_iter().collect(),
            fields: fields.into_iter().collect(),
        }
    }

    pub fn to_scalar(&self) -> Result<Arc<ScalarUDF>> {
        let unknown = || internal_datafusion_err!("there is no function {self:?}");
        Ok(
            match (self.form.as_str(), &self.numbers[..], &self.fields[..]) {
                ("tag", [], [field]) => Arc::new(
                    Retag {
                        field: Arc::clone(field),
                    }
                    .into(),
                ),
                ("conversion", &[mode], [target, source @ ..]) => {
                    let target = Declaration::of(target)?.ok_or_else(unknown)?;
                    let mode = *MODES.get(mode as usize).ok_or_else(unknown)?;
                    let mut convert = Convert::new(&self.text, target, mode);
                    convert.source = source.first().cloned();
                    Arc::new(convert.into())
                }
                ("call", &[overload, gives_points], [result, arguments @ ..]) => {
                    let function = functions().find(|own| own.name == self.text);
                    let function = function.filter(|own| (overload as usize) < own.overloads.len());
                    SpatialUdf::bound(Binding {
                        function: function.ok_or_else(unknown)?,
                        overload: overload as usize,
                        arg_types: arguments
                            .iter()
                            .map(|own| SpatialType::of(own))
                            .collect::<Result<_>>()?,
                        result_type: SpatialType::of(result)?,
                        layout: if gives_points == 1 {
                            Layout::Points
                        } else {
                            Layout::Wkb
                        },
                    })
                }
                _ => return Err(unknown()),
            },
        )
    }

    pub fn to_higher_order(&self) -> Result<Arc<HigherOrderUDF>> {
        let form = match (self.form.as_str(), &self.numbers[..]) {
            ("once", [0]) => Form::Plain,
            ("once", [1]) => Form::Packed,
            _ => return Err(internal_datafusion_err!("there is no function {self:?}")),
        };
        Ok(Arc::new(Once::new(form).into()))
    }

    pub fn to_aggregate(&self) -> Result<Arc<AggregateUDF>> {
        let udf = aggregate_udf(&self.text);
        match (udf.as_deref().and_then(SpatialUdaf::of), &self.fields[..]) {
            (Some(own), [field]) => Ok(SpatialUdaf::udf(
                own.aggregate,
                &self.text,
                SpatialType::of(field)?,
                own.pool.clone(),
            )),
            _ => Err(internal_datafusion_err!("there is no aggregate {self:?}")),
        }
    }
}

fn field_of(spatial_type: &Option<SpatialType>) -> FieldRef {
    Arc::new(match spatial_type {
        Some(own) => own.field(""),
        None => Field::new("", DataType::Null, true),
    })
}
