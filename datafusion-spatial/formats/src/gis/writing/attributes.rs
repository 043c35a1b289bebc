//! Any column, in one of the few types that GIS formats have.

use std::sync::Arc;

use arrow_schema::{DataType, FieldRef, Schema};
use datafusion::arrow::array::{
    Array, ArrayRef, AsArray, BinaryViewArray, BooleanArray, Float64Array, Int64Array, RecordBatch,
    StringViewArray, StringViewBuilder, new_null_array,
};
use datafusion::arrow::compute::{CastOptions, cast_with_options};
use datafusion::arrow::json::writer::{EncoderOptions, make_encoder};
use datafusion_spatial_types::{SpatialType, nested};

use crate::cause::{Cause, Outcome, fail, located};
use crate::gis::rows::Cell;
use crate::write::wkt::with_wkt;

/// A double gives back any number of so many digits.
const EXACT_DIGITS: usize = 15;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Boolean,
    Short,
    Int,
    Long,
    Float,
    Double,
    Text,
    /// A list, struct or map.
    Json,
    Bytes,
    Date,
    Time {
        is_utc: bool,
    },
}

impl Kind {
    fn of(data_type: &DataType) -> Self {
        use DataType::*;
        match data_type {
            Dictionary(_, values) => Self::of(values),
            Boolean => Self::Boolean,
            Int8 | UInt8 | Int16 => Self::Short,
            UInt16 | Int32 => Self::Int,
            UInt32 | Int64 | UInt64 | Decimal128(_, 0) | Decimal256(_, 0) => Self::Long,
            Float16 | Float32 => Self::Float,
            Date32 | Date64 => Self::Date,
            Timestamp(_, zone) => Self::Time {
                is_utc: zone.is_some(),
            },
            _ if data_type.is_numeric() => Self::Double,
            _ if data_type.is_binary() => Self::Bytes,
            _ if data_type.is_nested() => Self::Json,
            _ => Self::Text,
        }
    }
}

#[derive(Debug)]
pub struct Attribute {
    pub(super) position: usize,
    pub name: String,
    pub kind: Kind,
}

impl Attribute {
    pub(super) fn new(position: usize, field: &FieldRef) -> Self {
        Self {
            position,
            name: field.name().clone(),
            kind: match SpatialType::is_spatial(field) {
                true => Kind::Text,
                false => Kind::of(field.data_type()),
            },
        }
    }

    pub fn located(&self, cause: Cause) -> Cause {
        located(format_args!("column '{}'", self.name), cause)
    }

    pub(super) fn convert(&self, values: &ArrayRef, field: &FieldRef) -> Outcome<Column> {
        let mut values = Arc::clone(values);
        if nested::holds_spatial(field) {
            let alone = RecordBatch::try_from_iter([("", values)])?;
            values = with_wkt(&alone, &Schema::new([Arc::clone(field)]))?.remove_column(0);
        }
        if let DataType::Dictionary(_, plain) = values.data_type() {
            values = cast(&values, plain)?;
        }
        Ok(Column::of(&match self.kind {
            Kind::Boolean => values,
            Kind::Short | Kind::Int | Kind::Long => cast(&values, &DataType::Int64)
                .map_err(|_| "a number is too large for BIGINT; cast it to TEXT or DOUBLE")?,
            Kind::Double if values.data_type().is_decimal() => exact_doubles(&values)?,
            Kind::Float | Kind::Double => cast(&values, &DataType::Float64)?,
            Kind::Text if values.data_type().is_null() => {
                new_null_array(&DataType::Utf8View, values.len())
            }
            Kind::Text => cast(&values, &DataType::Utf8View)?,
            Kind::Json => json(&values, field)?,
            Kind::Bytes => cast(&cast(&values, &DataType::Binary)?, &DataType::BinaryView)?,
            Kind::Date => iso_texts(&cast(&values, &DataType::Date32)?, "")?,
            Kind::Time { is_utc } => {
                if let DataType::Timestamp(unit, Some(_)) = values.data_type() {
                    values = cast(&values, &DataType::Timestamp(*unit, None))?;
                }
                iso_texts(&values, if is_utc { "Z" } else { "" })?
            }
        }))
    }
}

fn cast(values: &dyn Array, to: &DataType) -> Outcome<ArrayRef> {
    let strict = CastOptions {
        safe: false,
        ..CastOptions::default()
    };
    Ok(cast_with_options(values, to, &strict)?)
}

/// Through text, which gives the nearest double.
fn exact_doubles(decimals: &dyn Array) -> Outcome<ArrayRef> {
    let texts = cast(decimals, &DataType::Utf8View)?;
    for text in texts.as_string_view().iter().flatten() {
        let digits = text.trim_matches(['-', '0', '.']);
        if digits.bytes().filter(u8::is_ascii_digit).count() > EXACT_DIGITS
            && text
                .parse::<f64>()?
                .to_string()
                .trim_matches(['-', '0', '.'])
                != digits
        {
            fail!("{text} has more digits than the format's numbers; cast it to TEXT or DOUBLE");
        }
    }
    cast(&texts, &DataType::Float64)
}

fn iso_texts(times: &dyn Array, suffix: &str) -> Outcome<ArrayRef> {
    let (mut texts, mut whole) = (StringViewBuilder::with_capacity(times.len()), String::new());
    for text in cast(times, &DataType::Utf8)?.as_string::<i32>() {
        match text {
            Some(text) if text.starts_with(['+', '-']) => {
                fail!("{text} is not in the years 0 to 9999; cast it to TEXT")
            }
            Some(text) => {
                whole.clear();
                whole.extend([text, suffix]);
                texts.append_value(&whole);
            }
            None => texts.append_null(),
        }
    }
    Ok(Arc::new(texts.finish()))
}

fn json(values: &ArrayRef, field: &FieldRef) -> Outcome<ArrayRef> {
    let options = EncoderOptions::default().with_explicit_nulls(true);
    let mut encoder = make_encoder(field, values, &options)?;
    let (mut texts, mut text) = (StringViewBuilder::new(), Vec::new());
    for row in 0..values.len() {
        if encoder.is_null(row) {
            texts.append_null();
            continue;
        }
        text.clear();
        encoder.encode(row, &mut text);
        texts.try_append_value(str::from_utf8(&text)?)?;
    }
    Ok(Arc::new(texts.finish()))
}

/// The values of an attribute. Dates, times and JSON are text.
pub enum Column {
    Booleans(BooleanArray),
    Integers(Int64Array),
    Floats(Float64Array),
    Texts(StringViewArray),
    Bytes(BinaryViewArray),
}

impl Column {
    /// The array must be of one of these types.
    pub(super) fn of(values: &ArrayRef) -> Self {
        match values.data_type() {
            DataType::Boolean => Self::Booleans(values.as_boolean().clone()),
            DataType::Int64 => Self::Integers(values.as_primitive().clone()),
            DataType::Float64 => Self::Floats(values.as_primitive().clone()),
            DataType::BinaryView => Self::Bytes(values.as_binary_view().clone()),
            _ => Self::Texts(values.as_string_view().clone()),
        }
    }

    pub(super) fn into_array(self) -> ArrayRef {
        match self {
            Self::Booleans(values) => Arc::new(values),
            Self::Integers(values) => Arc::new(values),
            Self::Floats(values) => Arc::new(values),
            Self::Texts(values) => Arc::new(values),
            Self::Bytes(values) => Arc::new(values),
        }
    }

    #[inline]
    pub fn cell(&self, row: usize) -> Cell<'_> {
        match self {
            Self::Booleans(own) if own.is_valid(row) => Cell::Boolean(own.value(row)),
            Self::Integers(own) if own.is_valid(row) => Cell::Integer(own.value(row)),
            Self::Floats(own) if own.is_valid(row) => Cell::Float(own.value(row)),
            Self::Texts(own) if own.is_valid(row) => Cell::Text(own.value(row)),
            Self::Bytes(own) if own.is_valid(row) => Cell::Bytes(own.value(row)),
            _ => Cell::Null,
        }
    }
}
