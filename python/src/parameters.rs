//! The values of `$1` and `$name`, which the Python layer has brought to a few types.

use datafusion_spatial::engine::Parameter;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

/// A kind, and a value of the Python type that goes with it.
pub fn parameter(tagged: &Bound<PyAny>) -> PyResult<Parameter> {
    let (kind, value): (String, Bound<PyAny>) = tagged.extract()?;
    Ok(match &*kind {
        "null" => Parameter::Null,
        "boolean" => Parameter::Boolean(value.extract()?),
        "integer" => Parameter::Integer(value.extract()?),
        "float" => Parameter::Float(value.extract()?),
        "text" => Parameter::Text(value.extract()?),
        "bytes" => Parameter::Bytes(value.extract()?),
        "geometry" => Parameter::Geometry(value.extract()?),
        "date" => Parameter::Date(value.extract()?),
        "time" => Parameter::Time(value.extract()?),
        "timestamp" => Parameter::Timestamp(value.extract()?),
        "instant" => Parameter::Instant(value.extract()?),
        "interval" => Parameter::Interval(value.extract()?),
        "decimal" => Parameter::Decimal(value.extract()?),
        "list" => Parameter::List(
            value
                .try_iter()?
                .map(|own| parameter(&own?))
                .collect::<PyResult<_>>()?,
        ),
        _ => {
            return Err(PyValueError::new_err(format!(
                "there is no parameter of kind {kind}"
            )));
        }
    })
}
