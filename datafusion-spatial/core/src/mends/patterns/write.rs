//! Dates and times as text.

use std::fmt::{self, Write};

use chrono::{DateTime, Offset, TimeZone, Timelike};
use datafusion::arrow::array::timezone::Tz;
use datafusion::arrow::array::{Array, AsArray, StringArray, StringBuilder};
use datafusion::arrow::compute::cast;
use datafusion::arrow::datatypes::{DataType, Int64Type, TimeUnit};
use datafusion::common::{Result, exec_err};

use super::pieces::{Case, Minutes, Moment, Piece};

pub fn write(values: &dyn Array, pieces: &[Piece]) -> Result<StringArray> {
    let (unit, zone, values) = match values.data_type() {
        DataType::Timestamp(unit, zone) => {
            (*unit, zone.as_deref(), cast(values, &DataType::Int64)?)
        }
        DataType::Time32(unit) | DataType::Time64(unit) => {
            (*unit, None, cast(values, &DataType::Int64)?)
        }
        _ => (
            TimeUnit::Millisecond,
            None,
            cast(&cast(values, &DataType::Date64)?, &DataType::Int64)?,
        ),
    };
    let zone = zone.map(str::parse::<Tz>).transpose()?;
    let mut texts = StringBuilder::new();
    for value in values.as_primitive::<Int64Type>() {
        let Some(value) = value else {
            texts.append_null();
            continue;
        };
        let Some(moment) = moment(value, unit, zone.as_ref()) else {
            return exec_err!("a date is out of range");
        };
        write_one(&mut texts, &moment, pieces)?;
        texts.append_value("");
    }
    Ok(texts.finish())
}

fn moment(value: i64, unit: TimeUnit, zone: Option<&Tz>) -> Option<Moment> {
    let utc = match unit {
        TimeUnit::Second => DateTime::from_timestamp(value, 0)?,
        TimeUnit::Millisecond => DateTime::from_timestamp_millis(value)?,
        TimeUnit::Microsecond => DateTime::from_timestamp_micros(value)?,
        TimeUnit::Nanosecond => DateTime::from_timestamp_nanos(value),
    }
    .naive_utc();
    let offset = zone.map(|zone| zone.offset_from_utc_datetime(&utc).fix());
    Some(Moment {
        local: offset.map_or(Some(utc), |offset| utc.checked_add_offset(offset))?,
        offset: offset.map(|offset| offset.local_minus_utc()),
    })
}

fn write_one(out: &mut impl Write, moment: &Moment, pieces: &[Piece]) -> fmt::Result {
    let (time, offset) = (&moment.local, moment.offset.unwrap_or(0));
    let mut number = 0;
    for piece in pieces {
        match *piece {
            Piece::Text(ref text) => out.write_str(text)?,
            Piece::Number(part, digits) => {
                number = part.of(time);
                write!(out, "{number:0digits$}")?;
            }
            Piece::LastDigits(part, digits) => {
                number = part.of(time) % 10_i64.pow(digits as u32);
                write!(out, "{number:0digits$}")?;
            }
            Piece::Ordinal(case) => write_in(out, case, ordinal(number))?,
            Piece::Fraction(digits) => write!(
                out,
                "{:0digits$}",
                time.nanosecond() / 10_u32.pow(9 - digits as u32)
            )?,
            Piece::Name {
                names,
                case,
                length,
                width,
            } => {
                let name = names.of(time);
                write_in(out, case, &name[..length.min(name.len())])?;
                write!(out, "{:1$}", "", width.saturating_sub(name.len()))?;
            }
            Piece::Offset {
                zero: Some(zero), ..
            } if offset == 0 => out.write_str(zero)?,
            Piece::Offset {
                minutes, separator, ..
            } => write_offset(out, offset, minutes, separator)?,
            Piece::OffsetMinutes => write!(out, "{:02}", offset.abs() / 60 % 60)?,
            Piece::Zone(case) => match moment.offset {
                None => {}
                Some(0) => write_in(out, case, "UTC")?,
                Some(offset) => write_offset(out, offset, Minutes::UnlessZero, ":")?,
            },
        }
    }
    Ok(())
}

fn ordinal(number: i64) -> &'static str {
    match (number % 100 / 10, number % 10) {
        (1, _) | (_, 0 | 4..) => "th",
        (_, 1) => "st",
        (_, 2) => "nd",
        _ => "rd",
    }
}

fn write_in(out: &mut impl Write, case: Case, text: &str) -> fmt::Result {
    text.chars().try_for_each(|own| {
        out.write_char(match case {
            Case::Upper => own.to_ascii_uppercase(),
            Case::Lower => own.to_ascii_lowercase(),
            Case::AsListed => own,
        })
    })
}

fn write_offset(
    out: &mut impl Write,
    seconds: i32,
    shown: Minutes,
    separator: &str,
) -> fmt::Result {
    let (sign, minutes) = (if seconds < 0 { '-' } else { '+' }, seconds.abs() / 60);
    write!(out, "{sign}{:02}", minutes / 60)?;
    if shown == Minutes::Always || (shown == Minutes::UnlessZero && minutes % 60 != 0) {
        write!(out, "{separator}{:02}", minutes % 60)?;
    }
    Ok(())
}
