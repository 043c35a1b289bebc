//! The attributes of a shapefile: a dBASE table of fixed-width text.
//!
//! The `dbase` crate rounds numbers to floats, some of 32 bits, and hides deleted records, which
//! would pair each later one with the wrong shape.

use std::borrow::Cow;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;

use arrow_schema::{DataType, Field};

use super::encoding::{self, Encoding};
use super::parts::Part;
use crate::cause::{Outcome, fail, located};
use crate::gis::attribute_fields;
use crate::gis::rows::{Cell, Rows, Slot};
use crate::gis::values::{SURVEYED_BYTES, widened};
use crate::read::file::{File, read_record};

pub const MAX_HEAD_BYTES: u64 = u16::MAX as u64;

/// Of the start of the head, and of each column's entry after it.
pub const ENTRY_BYTES: usize = 32;
pub const END_OF_COLUMNS: u8 = b'\r';
const DELETED: u8 = b'*';

pub struct Dbf {
    pub fields: Vec<Field>,
    /// Of the records, deleted ones too.
    pub count: u32,
    /// The letter of each column's type, and its place in a record.
    columns: Vec<(u8, Range<usize>)>,
    encoding: Encoding,
    pub record_bytes: usize,
}

impl Dbf {
    /// Reads the head, and leaves the part at its first record. `usual` is the encoding if nothing names one.
    pub fn new(part: &mut Part, encoding: Option<Encoding>, usual: Encoding) -> Outcome<Self> {
        let mut head = Vec::new();
        read_record(&mut part.input, ENTRY_BYTES as u64, &mut head, &part.memory)?;
        let count = u32::from_le_bytes(head[4..8].try_into()?);
        let head_bytes = u16::from_le_bytes([head[8], head[9]]);
        let record_bytes = u16::from_le_bytes([head[10], head[11]]);
        let encoding = (encoding.or(Encoding::of_language_driver(head[29]))).unwrap_or(usual);
        let rest = u64::from(head_bytes).checked_sub(ENTRY_BYTES as u64);
        let rest = rest.ok_or("it is not a dBASE table")?;
        read_record(&mut part.input, rest, &mut head, &part.memory)?;

        // The first byte of a record says whether it is deleted.
        let (mut attributes, mut columns, mut end) = (Vec::new(), Vec::new(), 1);
        let entries = head.as_chunks::<ENTRY_BYTES>().0.iter();
        for entry in entries.take_while(|entry| entry[0] != END_OF_COLUMNS) {
            let (letter, width, decimals) = (entry[11], usize::from(entry[16]), entry[17]);
            let data_type = match letter {
                b'N' if decimals == 0 => DataType::Int64,
                b'N' | b'F' => DataType::Float64,
                b'I' => DataType::Int32,
                b'L' => DataType::Boolean,
                b'D' => DataType::Date32,
                _ => DataType::Utf8View,
            };
            // Names are cut at ten bytes, which may be inside a character.
            let name = encoding.decode_lossy(until_nul(&entry[..11]));
            attributes.push((name.trim().to_owned(), data_type));
            columns.push((letter, end..end + width));
            end += width;
        }
        if end > record_bytes.into() {
            fail!("its columns take {end} bytes, but its records have {record_bytes}");
        }
        Ok(Self {
            fields: attribute_fields(attributes),
            count,
            columns,
            encoding,
            record_bytes: record_bytes.into(),
        })
    }

    /// For a shapefile that has no `.dbf`.
    pub fn without_columns(file: &File, count: u32) -> (Self, Part) {
        let head = Self {
            fields: Vec::new(),
            count,
            columns: Vec::new(),
            encoding: Encoding::UTF_8,
            record_bytes: 1,
        };
        (head, Part::new(Box::new(Blanks), file))
    }

    /// Its fields, made wide enough for the numbers and dates of its first records.
    pub fn surveyed_fields(&self, part: &mut Part) -> Outcome<Vec<Field>> {
        let (mut fields, mut record) = (self.fields.clone(), vec![0; self.record_bytes]);
        let is_doubtful = |own: &usize| b"NFD".contains(&self.columns[*own].0);
        let doubtful = Vec::from_iter((0..fields.len()).filter(is_doubtful));
        let count = u64::from(self.count).min(SURVEYED_BYTES / self.record_bytes as u64);
        for _ in (0..count).take_while(|_| !doubtful.is_empty()) {
            // Reading the rows says what is wrong with them.
            if part.input.read_exact(&mut record).is_err() {
                break;
            }
            for &column in doubtful.iter().filter(|_| !is_deleted(&record)) {
                let ((letter, place), field) = (&self.columns[column], &mut fields[column]);
                let bytes = &record[place.clone()];
                let is_plain = |own: &u8| matches!(own, b' ' | b'-' | b'0'..=b'9');
                let surely_fits = match field.data_type() {
                    DataType::Int64 => bytes.len() <= 18 && bytes.iter().all(is_plain),
                    DataType::Float64 => bytes.iter().all(|own| is_plain(own) || *own == b'.'),
                    _ => false,
                };
                if !surely_fits && let Ok(cell) = self.cell(*letter, bytes, &mut String::new()) {
                    field.set_data_type(widened(field.data_type(), cell));
                }
            }
        }
        Ok(fields)
    }

    /// `slots` says where each column goes.
    pub fn fill(&self, record: &[u8], slots: &[Option<Slot>], rows: &mut Rows) -> Outcome {
        for (((letter, place), slot), field) in self.columns.iter().zip(slots).zip(&self.fields) {
            if let Some(slot) = slot {
                let mut text = String::new();
                let cell = (self.cell(*letter, &record[place.clone()], &mut text))
                    .map_err(|cause| located(format_args!("column '{}'", field.name()), cause))?;
                rows.set(*slot, cell)?;
            }
        }
        Ok(())
    }

    /// `text` is room for a value that is not stored as it is given.
    fn cell<'a>(&self, letter: u8, bytes: &'a [u8], text: &'a mut String) -> Outcome<Cell<'a>> {
        let value = until_nul(bytes).trim_ascii_end();
        Ok(match (letter, value.trim_ascii_start()) {
            (b'I', _) => Cell::Integer(i32::from_le_bytes(bytes.try_into()?).into()),
            (_, []) | (b'N' | b'F', [b'*', ..]) | (b'L', b"?") | (b'D', b"0" | b"00000000") => {
                Cell::Null
            }
            (b'N' | b'F', digits) => Cell::Text(str::from_utf8(digits)?),
            (b'L', [b'T' | b't' | b'Y' | b'y' | b'1']) => Cell::Boolean(true),
            (b'L', [b'F' | b'f' | b'N' | b'n' | b'0']) => Cell::Boolean(false),
            (b'D', date) if date.len() == 8 && date.iter().all(u8::is_ascii_digit) => {
                let date = str::from_utf8(date)?;
                *text = format!("{}-{}-{}", &date[..4], &date[4..6], &date[6..]);
                Cell::Text(text)
            }
            (b'C' | b'L' | b'D', _) => {
                let Some(decoded) = self.encoding.decode(value) else {
                    fail!(
                        "the text is not {}; {}",
                        self.encoding.name(),
                        encoding::ADVICE
                    );
                };
                match decoded {
                    Cow::Borrowed(same) => Cell::Text(same),
                    Cow::Owned(other) => {
                        *text = other;
                        Cell::Text(text)
                    }
                }
            }
            _ => fail!("the dBASE type '{}' cannot be read", letter.escape_ascii()),
        })
    }
}

/// Any number of records that have no column.
struct Blanks;

impl Read for Blanks {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        io::repeat(b' ').read(out)
    }
}

impl Seek for Blanks {
    fn seek(&mut self, _: SeekFrom) -> io::Result<u64> {
        Ok(0)
    }
}

pub fn is_deleted(record: &[u8]) -> bool {
    record[0] == DELETED
}

fn until_nul(bytes: &[u8]) -> &[u8] {
    &bytes[..memchr::memchr(0, bytes).unwrap_or(bytes.len())]
}
