//! The `.dbf`, whose columns are as wide as their widest value.

use std::collections::HashSet;
use std::io::Write;
use std::sync::Arc;

use chrono::{Datelike, Utc};
use datafusion::common::{Result, plan_err};

use crate::cause::{Outcome, fail};
use crate::gis::rows::Cell;
use crate::gis::shapefile::dbf::{END_OF_COLUMNS, ENTRY_BYTES};
use crate::gis::writing::{Column, Features, Kind, Layout};

pub const END_OF_FILE: u8 = 0x1a;
const DBASE_III: u8 = 3;

const MAX_COLUMNS: usize = 255;
const MAX_NAME_BYTES: usize = 10;
const MAX_TEXT_BYTES: usize = 254;

/// Room for any double with all its digits.
const DOUBLE_WIDTH: usize = 24;
const DOUBLE_DECIMALS: u8 = 15;

/// GDAL reads a narrower number into 32 bits.
const LONG_WIDTH: usize = 10;

/// ArcGIS opens no table without a column.
const ROW_NUMBERS: &str = "FID";

pub fn check(layout: &Layout) -> Result<()> {
    if layout.attributes.len() > MAX_COLUMNS {
        return plan_err!(
            "a shapefile has at most {MAX_COLUMNS} columns; select fewer, or write a GeoPackage"
        );
    }
    match layout.attributes.iter().find(|own| own.kind == Kind::Bytes) {
        Some(own) => plan_err!(
            "a shapefile cannot hold the bytes of column '{}'; use encode(.., 'hex'), or write a GeoPackage",
            own.name
        ),
        None => Ok(()),
    }
}

pub struct Dbf {
    layout: Arc<Layout>,
    fields: Vec<Field>,
    count: usize,
}

struct Field {
    name: String,
    letter: u8,
    width: usize,
    decimals: u8,
    /// Whether some text is empty or ends in a blank, which padding hides.
    has_blanks: bool,
}

impl Field {
    fn new(name: String, kind: Kind) -> Self {
        let (letter, width, decimals) = match kind {
            Kind::Boolean => (b'L', 1, 0),
            Kind::Short | Kind::Int => (b'N', LONG_WIDTH - 1, 0),
            Kind::Long => (b'N', LONG_WIDTH, 0),
            Kind::Float | Kind::Double => (b'N', DOUBLE_WIDTH, DOUBLE_DECIMALS),
            Kind::Date => (b'D', 8, 0),
            Kind::Text | Kind::Json | Kind::Bytes | Kind::Time { .. } => (b'C', 1, 0),
        };
        Self {
            name,
            letter,
            width,
            decimals,
            has_blanks: false,
        }
    }

    fn measure(&mut self, column: &Column) -> Outcome {
        match column {
            Column::Integers(values) => {
                let digits = |own: i64| {
                    own.unsigned_abs().checked_ilog10().unwrap_or(0) + 1 + u32::from(own < 0)
                };
                self.width = self
                    .width
                    .max(values.iter().flatten().map(digits).max().unwrap_or(0) as usize);
            }
            Column::Floats(values) => {
                if let Some(value) = values.iter().flatten().find(|own| !own.is_finite()) {
                    fail!("a shapefile has no {value}; make it NULL, or write FlatGeobuf");
                }
            }
            Column::Texts(values) if self.letter == b'C' => {
                for text in values.iter().flatten() {
                    if text.len() > MAX_TEXT_BYTES {
                        fail!(
                            "a shapefile has room for {MAX_TEXT_BYTES} bytes of text, but a value has {}; \
                             shorten it with left(), or write a GeoPackage",
                            text.len()
                        );
                    }
                    if text.contains('\0') {
                        fail!(
                            "a shapefile's text ends at a NUL character; remove it, or write a GeoPackage"
                        );
                    }
                    self.width = self.width.max(text.len());
                    self.has_blanks |= text.as_bytes().last().is_none_or(u8::is_ascii_whitespace);
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// `place` is blank, and as wide as the field.
    fn write(&self, cell: Cell, place: &mut [u8]) {
        let mut on_right = |text: &[u8]| place[self.width - text.len()..].copy_from_slice(text);
        match cell {
            Cell::Integer(value) => on_right(itoa::Buffer::new().format(value).as_bytes()),
            Cell::Float(value) => on_right(zmij::Buffer::new().format_finite(value).as_bytes()),
            Cell::Boolean(value) => on_right(if value { b"T" } else { b"F" }),
            Cell::Text(date) if self.letter == b'D' => {
                (place
                    .iter_mut()
                    .zip(date.bytes().filter(u8::is_ascii_digit)))
                .for_each(|(to, own)| *to = own);
            }
            Cell::Text(text) => place[..text.len()].copy_from_slice(text.as_bytes()),
            Cell::Null if self.letter == b'L' => on_right(b"?"),
            Cell::Null | Cell::Bytes(_) => {}
        }
    }
}

impl Dbf {
    pub fn new(layout: Arc<Layout>) -> Self {
        let names = short_names(&Vec::from_iter(
            layout.attributes.iter().map(|own| own.name.as_str()),
        ));
        let fields = names.into_iter().zip(&layout.attributes);
        let mut fields = Vec::from_iter(fields.map(|(name, own)| Field::new(name, own.kind)));
        if fields.is_empty() {
            fields.push(Field::new(ROW_NUMBERS.to_owned(), Kind::Long));
        }
        Self {
            layout,
            fields,
            count: 0,
        }
    }

    pub fn measure(&mut self, features: &Features) -> Outcome {
        let columns = features.columns.iter().zip(&self.layout.attributes);
        for (field, (column, attribute)) in self.fields.iter_mut().zip(columns) {
            field
                .measure(column)
                .map_err(|cause| attribute.located(cause))?;
        }
        self.count += features.len();
        Ok(())
    }

    /// The first byte of a record says whether it is deleted.
    fn record_bytes(&self) -> usize {
        1 + self.fields.iter().map(|own| own.width).sum::<usize>()
    }

    fn head_bytes(&self) -> usize {
        (1 + self.fields.len()) * ENTRY_BYTES + 1
    }

    pub fn bytes(&self) -> u64 {
        self.head_bytes() as u64 + self.count as u64 * self.record_bytes() as u64
    }

    pub fn head(&self) -> Vec<u8> {
        let today = Utc::now();
        let mut head = vec![
            DBASE_III,
            (today.year() - 1900) as u8,
            today.month() as u8,
            today.day() as u8,
        ];
        head.extend((self.count as u32).to_le_bytes());
        head.extend(
            [self.head_bytes(), self.record_bytes()]
                .map(|own| (own as u16).to_le_bytes())
                .as_flattened(),
        );
        head.resize(ENTRY_BYTES, 0);
        for field in &self.fields {
            let mut entry = [0; ENTRY_BYTES];
            entry[..field.name.len()].copy_from_slice(field.name.as_bytes());
            (entry[11], entry[16], entry[17]) = (field.letter, field.width as u8, field.decimals);
            head.extend(entry);
        }
        head.push(END_OF_COLUMNS);
        head
    }

    /// `first` is the number of the first row.
    pub fn write_records(
        &self,
        features: &Features,
        first: usize,
        file: &mut dyn Write,
    ) -> Outcome {
        const ROWS_AT_ONCE: usize = 256;
        let (record_bytes, mut records) = (self.record_bytes(), Vec::new());
        for start in (0..features.len()).step_by(ROWS_AT_ONCE) {
            records.clear();
            records.resize(
                ROWS_AT_ONCE.min(features.len() - start) * record_bytes,
                b' ',
            );
            for (record, row) in records.chunks_mut(record_bytes).zip(start..) {
                let mut offset = 1;
                for (position, field) in self.fields.iter().enumerate() {
                    let number = Cell::Integer((first + row) as i64);
                    let cell = features
                        .columns
                        .get(position)
                        .map_or(number, |own| own.cell(row));
                    field.write(cell, &mut record[offset..][..field.width]);
                    offset += field.width;
                }
            }
            file.write_all(&records)?;
        }
        Ok(())
    }

    pub fn notices(&self) -> Vec<String> {
        let pairs = || self.layout.attributes.iter().zip(&self.fields);
        let renamed = pairs().filter(|(own, field)| own.name != field.name);
        let renamed = renamed.map(|(own, field)| format!("'{}' is '{}'", own.name, field.name));
        let blank = pairs()
            .filter(|own| own.1.has_blanks)
            .map(|own| format!("'{}'", own.0.name));
        let notice = |words: &str, items: Vec<String>| {
            (!items.is_empty()).then(|| format!("{words} {}", items.join(", ")))
        };
        let notices = [
            notice(
                "a shapefile's names have at most 10 bytes, and no case, so",
                renamed.collect(),
            ),
            notice(
                "a shapefile makes empty text NULL, and drops blanks at the end of text, as in",
                blank.collect(),
            ),
        ];
        notices.into_iter().flatten().collect()
    }
}

/// Names that fit stay, and the others are cut and numbered around them.
fn short_names(names: &[&str]) -> Vec<String> {
    let mut taken = HashSet::from([String::new()]);
    let fits = |name: &&str| name.len() <= MAX_NAME_BYTES && taken.insert(name.to_lowercase());
    let stay = Vec::from_iter(names.iter().map(fits));
    let shorten = |(name, stays): (&&str, bool)| {
        let cut = |suffix: &str| {
            format!(
                "{}{suffix}",
                name[..name.floor_char_boundary(MAX_NAME_BYTES - suffix.len())].trim_end()
            )
        };
        let (mut short, mut number) = (cut(""), 0);
        while !stays && !taken.insert(short.to_lowercase()) {
            number += 1;
            short = cut(&format!("_{number}"));
        }
        short
    };
    names.iter().zip(stay).map(shorten).collect()
}
