//! CSV, whose columns are found by its header if it has one.

use std::io::Read;
use std::ops::Range;
use std::sync::Arc;

use arrow_schema::{Schema, SchemaRef};
use csv::{ByteRecord, ErrorKind, ReaderBuilder, StringRecord};
use csv_core::ReadRecordResult;
use datafusion::arrow::array::{ArrayRef, RecordBatch, StringViewArray};
use datafusion::execution::memory_pool::MemoryReservation;

use super::Portion;
use super::infer::{CsvSample, SAMPLE_RECORDS};
use super::survey::{Framing, Rest};
use super::text::{self, bad_line};
use crate::cause::{Cause, Outcome};
use crate::read::file::{File, reserve};

pub struct Records {
    input: csv::Reader<Box<dyn Read>>,
    schema: SchemaRef,
    /// Where each column of the schema is in a record.
    positions: Vec<usize>,
    /// The number of fields in a record.
    width: usize,
    lines_before: u64,
    /// The reader counts the line feed of a CRLF with the next record, and a lone one with its own.
    ends_with_line_feed: bool,
    held: Vec<StringRecord>,
    memory: MemoryReservation,
}

fn reader(bytes: impl Read + 'static, delimiter: u8) -> csv::Reader<Box<dyn Read>> {
    let mut builder = ReaderBuilder::new();
    (builder
        .has_headers(false)
        .flexible(true)
        .delimiter(delimiter))
    .from_reader(Box::new(bytes))
}

impl Records {
    pub fn open(
        file: &File,
        portion: &Portion,
        schema: &SchemaRef,
        has_header: bool,
        delimiter: u8,
    ) -> Outcome<Self> {
        let (mut start, mut first) = (
            reader(text::open(file)?.take(portion.end), delimiter),
            StringRecord::new(),
        );
        (start.read_record(&mut first)).map_err(|error| explained(error, 1))?;
        let ends_with_line_feed = start.position().line() > 1 + line_feeds(&first);
        let count = schema.fields().len();
        let positions = match has_header {
            true if !first.is_empty() => positions_by_name(schema, &first)?,
            _ => (0..count).collect(),
        };
        let mut input = reader(text::open_portion(file, portion)?, delimiter);
        if has_header && portion.after.bytes == 0 {
            input.read_byte_record(&mut ByteRecord::new())?;
        }
        Ok(Self {
            input,
            schema: Arc::clone(schema),
            positions,
            width: if has_header { first.len() } else { count },
            lines_before: portion.after.line_feeds,
            ends_with_line_feed,
            held: Vec::new(),
            memory: file.reservation(),
        })
    }
}

/// Up to the first record that cannot be read, which is reported when its rows are.
pub fn sample(file: &File, end: u64, has_header: bool, delimiter: u8) -> Outcome<CsvSample> {
    let records = reader(text::open(file)?.take(end), delimiter).into_records();
    let mut records = records
        .map_while(Result::ok)
        .filter(|own| !is_bare(own))
        .peekable();
    let header = match has_header {
        true => records.next().unwrap_or_default(),
        false => {
            let width = records.peek().map_or(0, StringRecord::len);
            (1..=width).map(|own| format!("column_{own}")).collect()
        }
    };
    let rows = records.take(SAMPLE_RECORDS).collect();
    Ok(CsvSample { header, rows })
}

/// Spreadsheets write such lines for rows that were once used.
fn is_bare(record: &StringRecord) -> bool {
    record.len() > 1 && record.as_slice().is_empty()
}

pub fn position_in(header: &StringRecord, name: &str) -> Option<usize> {
    let (names, lower) = (|| header.iter().map(str::trim), name.to_lowercase());
    (names().position(|own| own == name))
        .or_else(|| names().position(|own| own.to_lowercase() == lower))
}

fn positions_by_name(schema: &Schema, header: &StringRecord) -> Outcome<Vec<usize>> {
    let position = |name: &String| {
        position_in(header, name).ok_or_else(|| {
            let names = header
                .iter()
                .map(str::trim)
                .collect::<Vec<_>>()
                .join("', '");
            bad_line(1, format!("the header has no '{name}', only '{names}'"))
        })
    };
    schema.fields().iter().map(|f| position(f.name())).collect()
}

fn line_feeds(record: &StringRecord) -> u64 {
    text::line_feeds(record.as_slice().as_bytes())
}

fn explained(error: csv::Error, line: u64) -> Cause {
    match error.kind() {
        ErrorKind::Utf8 { .. } => bad_line(line, "it is not UTF-8"),
        _ => error.into(),
    }
}

impl text::Records for Records {
    fn advance(&mut self, count: usize) -> Outcome<Vec<u64>> {
        let (mut lines, mut record) = (Vec::new(), StringRecord::new());
        self.held.clear();
        while self.held.len() < count {
            let outcome = self.input.read_record(&mut record);
            // Where a record is said to start comes before any blank lines, so count from its end.
            let own_lines = line_feeds(&record) + u64::from(self.ends_with_line_feed);
            let earliest = record.position().map_or(1, csv::Position::line);
            let line = earliest.max(self.input.position().line().saturating_sub(own_lines));
            let line = self.lines_before + line;
            if !outcome.map_err(|error| explained(error, line))? {
                break;
            }
            if is_bare(&record) {
                continue;
            }
            if record.len() != self.width {
                let cause = format!("it has {} fields, not {}", record.len(), self.width);
                return Err(bad_line(line, cause));
            }
            lines.push(line);
            self.held.push(record.clone());
        }
        let bytes = self.held.iter().map(|record| record.as_slice().len());
        reserve(&self.memory, bytes.sum())?;
        Ok(lines)
    }

    fn cells(&self, records: Range<usize>) -> Outcome<RecordBatch> {
        let column = |&position: &usize| -> ArrayRef {
            let cells = self.held[records.clone()].iter();
            let cells = cells.map(|record| record.get(position).filter(|cell| !cell.is_empty()));
            Arc::new(cells.collect::<StringViewArray>())
        };
        let names = self.schema.fields().iter().map(|field| field.name());
        Ok(RecordBatch::try_from_iter(
            names.zip(self.positions.iter().map(column)),
        )?)
    }
}

/// Finds the ends of records with the parser that [`Records`] has within.
pub struct Lines {
    parser: csv_core::Reader,
    headers: usize,
    records: usize,
    /// Whether a further record has begun, and after how many line feeds.
    has_begun: bool,
    blank_lines: u64,
}

impl Lines {
    pub fn new(delimiter: u8, has_header: bool) -> Self {
        Self {
            parser: csv_core::ReaderBuilder::new().delimiter(delimiter).build(),
            headers: usize::from(has_header),
            records: 0,
            has_begun: false,
            blank_lines: 0,
        }
    }
}

impl Framing for Lines {
    fn scan(&mut self, bytes: &[u8]) -> Outcome<Option<usize>> {
        let (mut fields, mut field_ends) = ([0; 1024], [0; 64]);
        let (mut position, mut end) = (0, None);
        while position < bytes.len() {
            let (found, count, ..) =
                (self.parser).read_record(&bytes[position..], &mut fields, &mut field_ends);
            position += count;
            if found == ReadRecordResult::Record {
                self.records += 1;
                (end, self.has_begun, self.blank_lines) = (Some(position), false, 0);
            }
        }
        if !self.has_begun {
            let rest = &bytes[end.unwrap_or(0)..];
            let first = rest.iter().position(|own| !matches!(own, b'\r' | b'\n'));
            self.blank_lines += text::line_feeds(&rest[..first.unwrap_or(rest.len())]);
            self.has_begun = first.is_some();
        }
        Ok(end)
    }

    fn rest(&mut self, line_feeds: u64) -> Outcome<Rest> {
        if !self.has_begun {
            return Ok(Rest::Nothing);
        }
        let line = line_feeds + self.blank_lines + 1;
        Ok(match self.scan(b"\n")? {
            Some(_) => Rest::Line,
            None => Rest::Unfinished(bad_line(line, "a quote is not closed")),
        })
    }

    fn has_rows(&self) -> bool {
        self.records > self.headers
    }
}
