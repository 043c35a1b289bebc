//! PostgreSQL's and Spark's patterns in `to_char`, `date_format`, `to_timestamp` and their kin.
//!
//! DataFusion knows only chrono's `%` patterns, and prints any other as it stands. Those still go
//! to its own functions.

mod dialects;
mod numbers;
mod pieces;
mod read;
mod write;

use std::any::Any;
use std::sync::Arc;

use datafusion::arrow::array::{Array, ArrayRef, AsArray, StringArray};
use datafusion::arrow::compute::{cast, concat};
use datafusion::arrow::datatypes::{DataType, Field, TimeUnit};
use datafusion::common::{Result, ScalarValue, exec_err, plan_err};
use datafusion::execution::{FunctionRegistry, SessionState, SessionStateDefaults};
use datafusion::logical_expr::{
    ColumnarValue, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, Volatility,
};

const TO_CHAR: &str = "to_char";
const DATE_FORMAT: &str = "date_format";
const TO_DATE: &str = "to_date";
pub(super) const NAMES: [&str; 9] = [
    TO_CHAR,
    DATE_FORMAT,
    TO_DATE,
    "to_timestamp",
    "to_timestamp_seconds",
    "to_timestamp_millis",
    "to_timestamp_micros",
    "to_timestamp_nanos",
    "to_unixtime",
];

/// Takes the place of DataFusion's function, but not of a host's.
pub(super) fn register(state: &mut SessionState, name: &str) -> Result<()> {
    let kind = |function: &ScalarUDF| (function.inner().as_ref() as &dyn Any).type_id();
    if let (Ok(own), Some(stock)) = (state.udf(name), stock_function(name))
        && kind(&own) == kind(&stock)
    {
        state.register_udf(around(name, own))?;
    }
    Ok(())
}

/// The function of this name, for a process that gets a plan without its session.
pub fn function_with_patterns(name: &str) -> Option<Arc<ScalarUDF>> {
    Some(around(name, stock_function(name)?))
}

/// Whether [`function_with_patterns`] makes it.
pub fn has_patterns(function: &ScalarUDF) -> bool {
    function.inner().is::<WithPatterns>()
}

fn stock_function(name: &str) -> Option<Arc<ScalarUDF>> {
    let mut functions = SessionStateDefaults::default_scalar_functions().into_iter();
    functions.find(|own| own.name() == name || own.aliases().iter().any(|alias| alias == name))
}

fn around(name: &str, stock: Arc<ScalarUDF>) -> Arc<ScalarUDF> {
    let writes = [TO_CHAR, DATE_FORMAT].contains(&name);
    let signature = match writes {
        true => Signature::user_defined(Volatility::Immutable),
        false => stock.signature().clone(),
    };
    Arc::new(
        WithPatterns {
            name: name.to_owned(),
            writes,
            signature,
            stock,
        }
        .into(),
    )
}

#[derive(Debug, PartialEq, Eq, Hash)]
struct WithPatterns {
    name: String,
    /// Whether it makes text, or reads it.
    writes: bool,
    signature: Signature,
    stock: Arc<ScalarUDF>,
}

impl ScalarUDFImpl for WithPatterns {
    fn name(&self) -> &str {
        &self.name
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn coerce_types(&self, types: &[DataType]) -> Result<Vec<DataType>> {
        let value = match types {
            [DataType::Dictionary(_, value), _] => value.as_ref(),
            [value, _] => value,
            _ => return plan_err!("{} takes a value and a pattern", self.name),
        };
        let value = match value {
            own if own.is_null() || own.is_string() => {
                DataType::Timestamp(TimeUnit::Microsecond, None)
            }
            own if own.is_numeric() && self.name == TO_CHAR => own.clone(),
            own if own.is_temporal() && !matches!(own, DataType::Interval(_)) => own.clone(),
            other => return plan_err!("{} cannot format a value of type {other}", self.name),
        };
        Ok(vec![value, DataType::Utf8])
    }

    fn return_type(&self, types: &[DataType]) -> Result<DataType> {
        self.stock.inner().return_type(types)
    }

    fn invoke_with_args(&self, args: ScalarFunctionArgs) -> Result<ColumnarValue> {
        let patterns = &args.args[1.min(args.args.len())..];
        if patterns
            .iter()
            .all(|own| matches!(own, ColumnarValue::Scalar(_)))
        {
            return self.with_constant_patterns(args);
        }
        // Each run of rows with the same patterns is one call.
        let columns = ColumnarValue::values_to_arrays(&args.args)?;
        let mut results = Vec::new();
        for run in datafusion::arrow::compute::partition(&columns[1..])?.ranges() {
            let mut own = vec![ColumnarValue::Array(columns[0].slice(run.start, run.len()))];
            for pattern in &columns[1..] {
                own.push(ScalarValue::try_from_array(pattern, run.start)?.into());
            }
            let call = ScalarFunctionArgs {
                args: own,
                number_rows: run.len(),
                arg_fields: args.arg_fields.clone(),
                return_field: Arc::clone(&args.return_field),
                config_options: Arc::clone(&args.config_options),
            };
            results.push(self.with_constant_patterns(call)?.into_array(run.len())?);
        }
        let results: Vec<_> = results.iter().map(AsRef::as_ref).collect();
        Ok(ColumnarValue::Array(match results[..] {
            [] => datafusion::arrow::array::new_empty_array(args.return_type()),
            _ => concat(&results)?,
        }))
    }
}

impl WithPatterns {
    fn with_constant_patterns(&self, mut args: ScalarFunctionArgs) -> Result<ColumnarValue> {
        let [value, patterns @ ..] = &args.args[..] else {
            return self.stock.invoke_with_args(args);
        };
        let patterns: Vec<&str> = (patterns.iter())
            .filter_map(|own| match own {
                ColumnarValue::Scalar(own) => own.try_as_str().flatten(),
                ColumnarValue::Array(_) => None,
            })
            .collect();
        let data_type = value.data_type();
        let is_stock = match (&data_type, &patterns[..]) {
            (_, []) => true,
            (DataType::Duration(_), [own])
                if ["pretty", "iso8601"].contains(&&*own.to_ascii_lowercase()) =>
            {
                true
            }
            (DataType::Duration(_), _) => {
                return exec_err!(
                    "{} of a duration takes the pattern 'pretty' or 'ISO8601'",
                    self.name
                );
            }
            (own, _) if own.is_numeric() => !self.writes,
            (own, _) => {
                patterns.iter().any(|own| is_chrono(own)) || !(self.writes || own.is_string())
            }
        };
        if is_stock {
            return self.stock.invoke_with_args(args);
        }
        let is_constant = matches!(value, ColumnarValue::Scalar(_));
        let values = value.to_array(1)?;
        let texts: ArrayRef = Arc::new(
            match self.name.as_str() {
                TO_CHAR if data_type.is_numeric() => numbers::write(&values, patterns[0]),
                TO_CHAR => {
                    dialects::postgres(patterns[0]).and_then(|own| write::write(&values, &own))
                }
                DATE_FORMAT => {
                    dialects::java(patterns[0]).and_then(|own| write::write(&values, &own))
                }
                _ => self.in_iso_form(&values, &patterns),
            }
            .or_else(|cause| exec_err!("{}: {}", self.name, cause.message()))?,
        );
        let texts = match is_constant {
            true => ScalarValue::try_from_array(&texts, 0)?.into(),
            false => ColumnarValue::Array(texts),
        };
        if self.writes {
            return Ok(texts);
        }
        // DataFusion's function knows the unit and the time zone.
        args.args = vec![texts];
        args.arg_fields = vec![Arc::new(Field::new("", DataType::Utf8, true))];
        self.stock.invoke_with_args(args)
    }

    fn in_iso_form(&self, texts: &dyn Array, patterns: &[&str]) -> Result<StringArray> {
        let pieces = patterns
            .iter()
            .map(|own| dialects::either(own))
            .collect::<Result<Vec<_>>>()?;
        let in_iso_form = |text: &str| match pieces.iter().find_map(|own| read::read(text, own)) {
            Some(moment) if self.name == TO_DATE => Ok(moment.local.date().to_string()),
            Some(moment) => Ok(moment.to_string()),
            None => exec_err!(
                "'{text}' is no date or time of the form '{}'",
                patterns.join("' or '")
            ),
        };
        let texts = cast(texts, &DataType::Utf8View)?;
        texts
            .as_string_view()
            .iter()
            .map(|text| text.map(in_iso_form).transpose())
            .collect()
    }
}

fn is_chrono(pattern: &str) -> bool {
    let mut after_signs = pattern.split('%').skip(1);
    after_signs.any(|rest| {
        rest.starts_with(|own: char| own.is_ascii_alphanumeric() || "-_.:+#".contains(own))
    })
}
