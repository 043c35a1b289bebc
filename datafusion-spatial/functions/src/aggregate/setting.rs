//! The arguments after the geometry of an aggregate or a window function.

use std::fmt::Write;

use datafusion::arrow::array::{ArrayRef, AsArray, Float64Array};
use datafusion::arrow::compute::{CastOptions, cast_with_options};
use datafusion::arrow::datatypes::{DataType, FieldRef, Float64Type};
use datafusion::common::{Result, exec_datafusion_err, plan_err};
use datafusion::logical_expr::{Signature, TypeSignature, Volatility};

use crate::declare::ParamType;

/// An argument that is the same for all rows of a group. A kernel gets it as a number.
#[derive(Debug, Clone, Copy)]
pub struct Setting {
    /// As in PostGIS.
    pub name: &'static str,
    pub values: Values,
    /// What stands for it if it is left out or NULL. `None` if it is required.
    pub default: Option<f64>,
}

#[derive(Debug, Clone, Copy)]
pub enum Values {
    Number,
    /// 1 for true and 0 for false.
    Flag,
    /// The position of the word, which may be in any case.
    Word(&'static [&'static str]),
}

impl Setting {
    pub const fn number(name: &'static str) -> Self {
        Self {
            name,
            values: Values::Number,
            default: None,
        }
    }

    pub const fn or(self, default: f64) -> Self {
        Self {
            default: Some(default),
            ..self
        }
    }

    fn sql_type(&self) -> ParamType {
        match self.values {
            Values::Number => ParamType::Double,
            Values::Flag => ParamType::Boolean,
            Values::Word(_) => ParamType::Text,
        }
    }

    /// NULL only where a required setting is.
    pub(crate) fn read(&self, function: &str, column: &ArrayRef) -> Result<Float64Array> {
        let strict = CastOptions {
            safe: false,
            ..CastOptions::default()
        };
        let Values::Word(words) = self.values else {
            let numbers = cast_with_options(column, &DataType::Float64, &strict)?;
            let numbers = numbers.as_primitive::<Float64Type>().iter();
            return Ok(numbers.map(|number| number.or(self.default)).collect());
        };
        let position = |given: &str| {
            let found = words.iter().position(|own| own.eq_ignore_ascii_case(given));
            found.map(|position| position as f64).ok_or_else(|| {
                let (name, words) = (self.name, words.join(", "));
                exec_datafusion_err!("{function}: {name} must be one of {words}, not {given:?}")
            })
        };
        let texts = cast_with_options(column, &DataType::Utf8View, &strict)?;
        (texts.as_string_view().iter())
            .map(|text| Ok(text.map(position).transpose()?.or(self.default)))
            .collect()
    }
}

/// How settings are listed after the geometry: `, eps DOUBLE [, max_radius DOUBLE]`.
pub(crate) fn describe(settings: &[Setting]) -> String {
    settings.iter().fold(String::new(), |mut text, setting| {
        let (name, sql_type) = (setting.name, setting.sql_type());
        let _ = match setting.default {
            Some(_) => write!(text, " [, {name} {sql_type}]"),
            None => write!(text, ", {name} {sql_type}"),
        };
        text
    })
}

/// A geometry and its settings, of any types: tags decide, which signatures cannot see.
pub(crate) fn signature(settings: &[Setting]) -> Signature {
    let required = settings.iter().filter(|own| own.default.is_none()).count();
    let forms = (1 + required..=1 + settings.len()).map(TypeSignature::Any);
    // The exact form is there only for SHOW FUNCTIONS.
    let types = settings.iter().filter_map(|own| own.sql_type().storage());
    let exact = TypeSignature::Exact([DataType::BinaryView].into_iter().chain(types).collect());
    let mut signature = Signature::one_of(forms.chain([exact]).collect(), Volatility::Immutable);
    let names = ["geom"]
        .into_iter()
        .chain(settings.iter().map(|own| own.name));
    signature.parameter_names = Some(names.map(str::to_owned).collect());
    signature
}

/// Refuses arguments after the geometry that are of the wrong type.
pub(crate) fn check_types(function: &str, settings: &[Setting], args: &[FieldRef]) -> Result<()> {
    for (setting, arg) in settings.iter().zip(args.iter().skip(1)) {
        let (name, sql_type) = (setting.name, setting.sql_type());
        if sql_type.cost(arg).is_none() {
            return plan_err!(
                "{function} takes a {sql_type} as {name}, not {}",
                arg.data_type()
            );
        }
    }
    Ok(())
}

/// The values that were given, and then the defaults of the other settings.
pub(crate) fn with_defaults(settings: &[Setting], mut given: Vec<f64>) -> Vec<f64> {
    let left_out = settings.iter().skip(given.len());
    given.extend(left_out.filter_map(|own| own.default));
    given
}
