//! What a value means to a column, in formats that do not hold their values to the column's type.

use std::borrow::Cow;

use arrow_schema::DataType;
use datafusion::arrow::compute::kernels::cast_utils::string_to_datetime;

use super::TIMESTAMP;
use super::rows::Cell;

/// So much of a file is looked at for values that do not fit the types that it declares.
pub const SURVEYED_BYTES: u64 = 16 << 20;

/// The narrowest type from `declared` on that holds a value as it is stored.
pub fn widened(declared: &DataType, cell: Cell) -> DataType {
    use DataType::{BinaryView, Boolean, Date32, Float64, Int64, Null, Timestamp, Utf8View};
    let (fits, wider) = match (declared, cell) {
        (Null, Cell::Integer(_)) => return Int64,
        (Null, Cell::Float(_)) => return Float64,
        (Null, Cell::Bytes(_)) => return BinaryView,
        (Null, Cell::Text(_)) => return Utf8View,
        (Utf8View | BinaryView, _) | (_, Cell::Null | Cell::Bytes(_) | Cell::Boolean(_)) => {
            (true, Null)
        }
        (_, Cell::Text(text)) if text.trim().is_empty() => (true, Null),
        (Boolean, Cell::Integer(value)) => (matches!(value, 0 | 1), Int64),
        (Boolean, Cell::Text(text)) => (truth(text).is_some(), Utf8View),
        (Boolean, Cell::Float(_)) => (false, Float64),
        (Int64 | Float64, Cell::Integer(_)) | (Float64, Cell::Float(_)) => (true, Null),
        (Int64, Cell::Float(value)) => (whole_number(&value.to_string()).is_some(), Float64),
        // A double would lose the last digits of one that is too large.
        (Int64, Cell::Text(text)) => (
            whole_number(text).is_some(),
            if text.contains(['.', 'e', 'E']) {
                Float64
            } else {
                Utf8View
            },
        ),
        (Float64, Cell::Text(text)) => (text.parse::<f64>().is_ok(), Utf8View),
        (Date32, Cell::Text(text)) => (iso_date(text).is_some_and(|own| is_time(&own)), TIMESTAMP),
        (Timestamp(..), Cell::Text(text)) => (is_time(&iso_time(text)), Utf8View),
        (Date32 | Timestamp(..), _) => (false, Utf8View),
        _ => (true, Null),
    };
    if fits {
        declared.clone()
    } else {
        widened(&wider, cell)
    }
}

fn is_time(text: &str) -> bool {
    string_to_datetime(&chrono::Utc, text).is_ok()
}

pub fn truth(text: &str) -> Option<bool> {
    match text {
        "true" | "1" => Some(true),
        "false" | "0" => Some(false),
        _ => None,
    }
}

/// Reads `12`, and `12.0` too.
pub fn whole_number(text: &str) -> Option<i64> {
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    (whole.parse().ok()).filter(|_| fraction.bytes().all(|digit| digit == b'0'))
}

/// As Arrow reads it. GDAL's own form has slashes, and ISO 8601 may leave out the seconds.
pub fn iso_time(text: &str) -> Cow<'_, str> {
    let mut text = Cow::from(text);
    if let [_, _, _, _, b'/', _, _, b'/', ..] = text.as_bytes() {
        text = text.replacen('/', "-", 2).into();
    }
    if let Some([b':', _, _] | [b':', _, _, b'Z' | b'+' | b'-', ..]) = text.as_bytes().get(13..)
        && text.is_char_boundary(16)
    {
        text.to_mut().insert_str(16, ":00");
    }
    text
}

/// `None` if it has a time of day.
pub fn iso_date(text: &str) -> Option<Cow<'_, str>> {
    let (date, time) = text
        .split_at_checked("2000-01-01".len())
        .unwrap_or((text, ""));
    time.bytes()
        .all(|own| b"T 0:.Z".contains(&own))
        .then(|| iso_time(date))
}
