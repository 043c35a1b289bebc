//! Collecting the rows of a file into batches of bounded size.

use std::fmt::{self, Display};

use arrow_schema::{DataType, Field};
use datafusion::arrow::array::{
    ArrayBuilder, BinaryViewBuilder, BooleanBuilder, Float64Builder, Int64Builder, RecordBatch,
    StringViewBuilder,
};
use datafusion::common::HashMap;
use datafusion::execution::memory_pool::MemoryReservation;
use datafusion_spatial_geometry::io::wkb;
use datafusion_spatial_geometry::{Geometry, Wkb};
use datafusion_spatial_types::SpatialType;

use super::pieces::{Sink, decode_in_order};
use super::values::{iso_date, iso_time, truth, whole_number};
use crate::cause::{Outcome, fail, located};
use crate::read::file::{File, reserve};
use crate::read::output::{Output, Request, conform};

/// A batch ends early once its values take this much.
const BATCH_BYTES: usize = 4 << 20;

/// The value of an attribute. Dates and times are text.
#[derive(Clone, Copy)]
pub enum Cell<'a> {
    Null,
    Boolean(bool),
    Integer(i64),
    Float(f64),
    Text(&'a str),
    Bytes(&'a [u8]),
}

impl Display for Cell<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Null => f.write_str("NULL"),
            Self::Boolean(value) => value.fmt(f),
            Self::Integer(value) => value.fmt(f),
            Self::Float(value) => value.fmt(f),
            Self::Text(text) => text.fmt(f),
            Self::Bytes(bytes) => write!(f, "{} bytes", bytes.len()),
        }
    }
}

/// The values of one column, in a type that Arrow casts to the table's without a silent loss.
enum Values {
    Booleans(BooleanBuilder),
    Integers(Int64Builder),
    Floats(Float64Builder),
    Texts(StringViewBuilder),
    Bytes(BinaryViewBuilder),
    Dates(StringViewBuilder),
    Times(StringViewBuilder),
}

impl Values {
    fn new(wanted: &DataType) -> Self {
        match wanted {
            DataType::Boolean => Self::Booleans(BooleanBuilder::new()),
            DataType::UInt64 => Self::Texts(StringViewBuilder::new()),
            DataType::Date32 => Self::Dates(StringViewBuilder::new()),
            DataType::Timestamp(..) => Self::Times(StringViewBuilder::new()),
            _ if wanted.is_integer() => Self::Integers(Int64Builder::new()),
            _ if wanted.is_floating() => Self::Floats(Float64Builder::new()),
            _ if wanted.is_binary() => Self::Bytes(BinaryViewBuilder::new()),
            _ => Self::Texts(StringViewBuilder::new()),
        }
    }

    fn builder(&mut self) -> &mut dyn ArrayBuilder {
        match self {
            Self::Booleans(values) => values,
            Self::Integers(values) => values,
            Self::Floats(values) => values,
            Self::Texts(values) | Self::Dates(values) | Self::Times(values) => values,
            Self::Bytes(values) => values,
        }
    }

    fn push_null(&mut self) {
        match self {
            Self::Booleans(values) => values.append_null(),
            Self::Integers(values) => values.append_null(),
            Self::Floats(values) => values.append_null(),
            Self::Texts(values) | Self::Dates(values) | Self::Times(values) => values.append_null(),
            Self::Bytes(values) => values.append_null(),
        }
    }

    /// Gives `None` if the value does not fit.
    fn push(&mut self, cell: Cell) -> Option<()> {
        match (self, cell) {
            (values, Cell::Null) => values.push_null(),
            (Self::Bytes(values), Cell::Text(text)) => values.try_append_value(text).ok()?,
            (Self::Texts(values), Cell::Text(text)) => values.try_append_value(text).ok()?,
            (values, Cell::Text(text)) if text.trim_ascii().is_empty() => values.push_null(),
            (Self::Dates(values), Cell::Text(text)) => {
                values.try_append_value(&*iso_date(text)?).ok()?
            }
            (Self::Times(values), Cell::Text(text)) => {
                values.try_append_value(&*iso_time(text)).ok()?
            }
            (Self::Booleans(values), Cell::Boolean(value)) => values.append_value(value),
            (Self::Booleans(values), Cell::Integer(bit @ (0 | 1))) => values.append_value(bit == 1),
            (Self::Booleans(values), Cell::Text(text)) => values.append_value(truth(text)?),
            (Self::Integers(values), Cell::Integer(value)) => values.append_value(value),
            (Self::Integers(values), Cell::Float(value)) => {
                values.append_value(whole_number(&value.to_string())?);
            }
            (Self::Integers(values), Cell::Text(text)) => values.append_value(whole_number(text)?),
            (Self::Floats(values), Cell::Integer(value)) => values.append_value(value as f64),
            (Self::Floats(values), Cell::Float(value)) => values.append_value(value),
            (Self::Floats(values), Cell::Text(text)) => values.append_value(text.parse().ok()?),
            (Self::Bytes(values), Cell::Bytes(bytes)) => values.try_append_value(bytes).ok()?,
            (Self::Texts(_), Cell::Bytes(_)) => return None,
            (Self::Texts(values), other) => values.append_value(other.to_string()),
            _ => return None,
        }
        Some(())
    }
}

/// The position of a column among those that the query uses.
#[derive(Clone, Copy)]
pub struct Slot(usize);

/// Where the geometry and the attributes of a file go.
pub struct Slots<'a> {
    request: &'a Request,
    attributes: HashMap<&'a str, Slot>,
    /// The column of the geometry, and its type in the file.
    geometry: Option<(Slot, Field)>,
}

impl<'a> Slots<'a> {
    pub fn new(output: &Output<'a>, geometry: Field) -> Self {
        let wanted = output.request.wanted.fields();
        let mut attributes: HashMap<_, _> = (wanted.iter().enumerate())
            .map(|(index, field)| (field.name().as_str(), Slot(index)))
            .collect();
        let slot = geometry_column(output, geometry.name())
            .and_then(|column| attributes.remove(column.name().as_str()));
        Self {
            request: output.request,
            attributes,
            geometry: slot.map(|slot| (slot, geometry)),
        }
    }

    /// Where an attribute goes, if the query uses it.
    pub fn find(&self, name: &str) -> Option<Slot> {
        self.attributes.get(name).copied()
    }

    pub fn wants_attributes(&self) -> bool {
        !self.attributes.is_empty()
    }

    pub fn wants_geometry(&self) -> bool {
        self.geometry.is_some()
    }

    /// As [`decode_in_order`], for pieces that give rows.
    pub fn read_in_pieces<P>(
        &self,
        file: &File,
        threads: usize,
        new_piece: impl Fn() -> Outcome<P> + Sync,
        refill: impl FnMut(&mut P) -> Outcome<bool> + Send,
        decode: impl Fn(&P, &mut Rows) -> Outcome + Sync,
        send: Sink<RecordBatch>,
    ) -> Outcome {
        let decode = |piece: &P, send: Sink<RecordBatch>| {
            let mut rows = Rows::new(file, self, send);
            decode(piece, &mut rows)?;
            rows.flush()
        };
        decode_in_order(threads, new_piece, refill, decode, send)
    }
}

pub struct Rows<'a> {
    slots: &'a Slots<'a>,
    send: Sink<'a, RecordBatch>,
    /// Each with the number of its values.
    columns: Vec<(Values, usize)>,
    count: usize,
    bytes: usize,
    memory: MemoryReservation,
    scratch: Vec<u8>,
}

impl<'a> Rows<'a> {
    pub fn new(file: &File, slots: &'a Slots<'a>, send: Sink<'a, RecordBatch>) -> Self {
        let wanted = slots.request.wanted.fields().iter();
        Self {
            slots,
            send,
            columns: (wanted.map(|field| (Values::new(field.data_type()), 0))).collect(),
            count: 0,
            bytes: 0,
            memory: file.reservation(),
            scratch: Vec::new(),
        }
    }

    /// Adds a row, which is NULL wherever `fill` sets nothing. An error of `fill` names `place`.
    pub fn add(&mut self, place: impl Display, fill: impl FnOnce(&mut Self) -> Outcome) -> Outcome {
        fill(self).map_err(|cause| located(place, cause))?;
        self.count += 1;
        for (values, len) in &mut self.columns {
            if std::mem::replace(len, self.count) < self.count {
                values.push_null();
            }
        }
        self.bytes += self.columns.len() * size_of::<u128>();
        reserve(&self.memory, self.bytes.next_multiple_of(BATCH_BYTES / 64))?;
        if self.count >= self.slots.request.batch_size || self.bytes >= BATCH_BYTES {
            self.flush()?;
        }
        Ok(())
    }

    /// Sets a column of the row that is being added, unless it is set already.
    pub fn set(&mut self, Slot(index): Slot, cell: Cell) -> Outcome {
        let (values, len) = &mut self.columns[index];
        if std::mem::replace(len, self.count + 1) == self.count && values.push(cell).is_none() {
            let field = self.slots.request.wanted.field(index);
            fail!(
                "'{:.80}' does not fit column '{}', which is {}; \
                 declare a wider type with CREATE EXTERNAL TABLE",
                cell.to_string(),
                field.name(),
                field.data_type()
            );
        }
        self.bytes += match cell {
            Cell::Text(text) => text.len(),
            Cell::Bytes(bytes) => bytes.len(),
            _ => 0,
        };
        Ok(())
    }

    pub fn set_geometry(&mut self, geometry: &Geometry) -> Outcome {
        let write = |out: &mut Vec<u8>| {
            wkb::write(geometry, out);
            true
        };
        self.try_write_wkb(write).map(drop)
    }

    /// Sets the geometry to the stored form that `write` gives, unless that declines with `false`.
    pub fn try_write_wkb(&mut self, write: impl FnOnce(&mut Vec<u8>) -> bool) -> Outcome<bool> {
        let mut bytes = std::mem::take(&mut self.scratch);
        bytes.clear();
        let is_written = write(&mut bytes);
        if is_written {
            self.set_wkb(Wkb::new(&bytes))?;
        }
        self.scratch = bytes;
        Ok(is_written)
    }

    /// As [`Self::set_geometry`], for a value that is known to be in the stored form.
    pub fn set_wkb(&mut self, wkb: Wkb) -> Outcome {
        match self.slots.geometry {
            Some((slot, _)) => self.set(slot, Cell::Bytes(wkb.bytes())),
            None => Ok(()),
        }
    }

    /// Sends the rows that have been added.
    pub fn flush(&mut self) -> Outcome {
        let count = std::mem::take(&mut self.count);
        self.bytes = 0;
        if count == 0 {
            return Ok(());
        }
        let arrays: Vec<_> = (self.columns.iter_mut())
            .map(|(values, len)| {
                *len = 0;
                values.builder().finish()
            })
            .collect();
        let mut fields: Vec<_> = (arrays.iter())
            .map(|array| Field::new("", array.data_type().clone(), true))
            .collect();
        if let Some((Slot(index), field)) = &self.slots.geometry {
            fields[*index] = field.clone();
        }
        let stored = arrays.into_iter().zip(&fields).map(Some);
        (self.send)(conform(&self.slots.request.wanted, count, stored)?)
    }
}

/// The table's column for a file's geometry: the one of its name, or else the first spatial one.
pub fn geometry_column<'a>(output: &Output<'a>, name: &str) -> Option<&'a Field> {
    let mut fields = output.request.table.fields().iter().map(AsRef::as_ref);
    (fields.clone().find(|field: &&Field| field.name() == name))
        .or_else(|| fields.find(|field| SpatialType::is_spatial(field)))
}
