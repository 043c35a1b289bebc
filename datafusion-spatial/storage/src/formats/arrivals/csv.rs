//! CSV, whose columns are found by its header if it has one.

use std::io::Read;
use std::ops::Range;
use std::sync::Arc;

use arrow_schema::{Schema, SchemaRef};
use csv::{ErrorKind, ReaderBuilder, StringRecord};
use datafusion::arrow::array::{ArrayRef, RecordBatch, StringViewArray};
use datafusion::execution::memory_pool::MemoryReservation;

use super::text::{self, bad_line};
use crate::formats::file::{File, reserve};
use crate::formats::reader::{Cause, Outcome};

pub struct Records {
    input: csv::Reader<Box<dyn Read>>,
    schema: SchemaRef,
    /// Where each column of the schema is in a record.
    positions: Vec<usize>,
    /// The reader counts the line feed of a CRLF with the next record, and a lone one with its own.
    ends_with_line_feed: bool,
    held: Vec<StringRecord>,
    memory: MemoryReservation,
}

impl Records {
    pub fn open(file: &File, schema: &SchemaRef, has_header: bool, delimiter: u8) -> Outcome<Self> {
        let bytes: Box<dyn Read> = Box::new(text::open(file)?);
        let mut input = (ReaderBuilder::new().has_headers(has_header))
            .delimiter(delimiter)
            .from_reader(bytes);
        let first = &(input.headers().cloned()).map_err(|error| explained(error, 1))?;
        let ends_with_line_feed = input.position().line() > 1 + line_feeds(first);
        let count = schema.fields().len();
        let positions = match has_header {
            _ if first.is_empty() => Vec::new(),
            true => positions_by_name(schema, first)?,
            false if first.len() == count => (0..count).collect(),
            false => {
                let cause = format!("it has {} fields, but the schema has {count}", first.len());
                return Err(bad_line(1, cause));
            }
        };
        Ok(Self {
            input,
            schema: Arc::clone(schema),
            positions,
            ends_with_line_feed,
            held: Vec::new(),
            memory: file.reservation(),
        })
    }
}

fn positions_by_name(schema: &Schema, header: &StringRecord) -> Outcome<Vec<usize>> {
    let names = || header.iter().map(str::trim);
    let position = |name: &String| {
        let exact = names().position(|own| own == name);
        let found = exact.or_else(|| names().position(|own| own.eq_ignore_ascii_case(name)));
        found.ok_or_else(|| {
            let names = names().collect::<Vec<_>>().join("', '");
            bad_line(1, format!("the header has no '{name}', only '{names}'"))
        })
    };
    schema.fields().iter().map(|f| position(f.name())).collect()
}

fn line_feeds(record: &StringRecord) -> u64 {
    record.as_slice().matches('\n').count() as u64
}

fn explained(error: csv::Error, line: u64) -> Cause {
    match error.kind() {
        ErrorKind::UnequalLengths {
            expected_len, len, ..
        } => bad_line(line, format!("it has {len} fields, not {expected_len}")),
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
            if !outcome.map_err(|error| explained(error, line))? {
                break;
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
