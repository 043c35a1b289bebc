//! The attributes of a FlatGeobuf feature: for each that is not NULL, its column and its value.

use arrow_schema::{DataType, Field};
use flatgeobuf::{Column, ColumnType};

use crate::cause::{Outcome, fail};
use crate::gis::rows::{Cell, Rows, Slot, Slots};
use crate::gis::{TIMESTAMP, attribute_fields};

/// The metadata of a column of dates, for which the format has no type.
pub const ONLY_DATES: &str = r#"{"type":"date"}"#;

const OVERRUN: &str = "a property runs past the end of the feature";

pub fn fields<'a>(columns: impl IntoIterator<Item = Column<'a>>) -> Outcome<Vec<Field>> {
    let attribute = |column: Column| {
        let data_type = match column.type_() {
            ColumnType::Bool => DataType::Boolean,
            ColumnType::Byte => DataType::Int8,
            ColumnType::UByte => DataType::UInt8,
            ColumnType::Short => DataType::Int16,
            ColumnType::UShort => DataType::UInt16,
            ColumnType::Int => DataType::Int32,
            ColumnType::UInt => DataType::UInt32,
            ColumnType::Long => DataType::Int64,
            ColumnType::ULong => DataType::UInt64,
            ColumnType::Float => DataType::Float32,
            ColumnType::Double => DataType::Float64,
            ColumnType::String | ColumnType::Json => DataType::Utf8View,
            ColumnType::DateTime if column.metadata() == Some(ONLY_DATES) => DataType::Date32,
            ColumnType::DateTime => TIMESTAMP,
            ColumnType::Binary => DataType::BinaryView,
            other => fail!(
                "column '{}' has the unknown type {}",
                column.name(),
                other.0
            ),
        };
        Ok((column.name().to_owned(), data_type))
    };
    let attributes: Outcome<Vec<_>> = columns.into_iter().map(attribute).collect();
    attributes.map(attribute_fields)
}

/// The type of each column of the file, and where its values go.
pub struct Properties(Vec<(DataType, Option<Slot>)>);

impl Properties {
    pub fn new<'a>(columns: impl IntoIterator<Item = Column<'a>>, slots: &Slots) -> Outcome<Self> {
        let column = |field: &Field| (field.data_type().clone(), slots.find(field.name()));
        Ok(Self(fields(columns)?.iter().map(column).collect()))
    }

    pub fn read(&self, mut bytes: &[u8], rows: &mut Rows) -> Outcome {
        // Some writers leave a byte of padding.
        while bytes.len() > 1 {
            let index = u16::from_le_bytes(take(&mut bytes)?);
            let Some((data_type, slot)) = self.0.get(usize::from(index)) else {
                fail!("a property is of column {index}, which the file does not have");
            };
            let len = match data_type {
                DataType::Boolean => 1,
                DataType::Utf8View
                | DataType::BinaryView
                | DataType::Date32
                | DataType::Timestamp(..) => u32::from_le_bytes(take(&mut bytes)?) as usize,
                number => number.primitive_width().unwrap_or_default(),
            };
            let value = bytes.split_off(..len).ok_or(OVERRUN)?;
            if let Some(slot) = slot {
                set(rows, *slot, data_type, value)?;
            }
        }
        Ok(())
    }
}

fn take<const N: usize>(bytes: &mut &[u8]) -> Outcome<[u8; N]> {
    Ok(bytes.split_off(..N).ok_or(OVERRUN)?.try_into()?)
}

fn set(rows: &mut Rows, slot: Slot, data_type: &DataType, value: &[u8]) -> Outcome {
    let unsigned = || (value.iter().rev()).fold(0, |number, byte| number << 8 | u64::from(*byte));
    let digits;
    let cell = match data_type {
        DataType::Boolean => Cell::Boolean(unsigned() != 0),
        DataType::Float32 => Cell::Float(f32::from_le_bytes(value.try_into()?).into()),
        DataType::Float64 => Cell::Float(f64::from_le_bytes(value.try_into()?)),
        DataType::BinaryView => Cell::Bytes(value),
        DataType::UInt64 => {
            digits = unsigned().to_string();
            Cell::Text(&digits)
        }
        _ if data_type.is_unsigned_integer() => Cell::Integer(unsigned() as i64),
        _ if data_type.is_signed_integer() => {
            let unused_bits = 64 - 8 * value.len();
            Cell::Integer(((unsigned() << unused_bits) as i64) >> unused_bits)
        }
        _ => Cell::Text(str::from_utf8(value)?),
    };
    rows.set(slot, cell)
}
