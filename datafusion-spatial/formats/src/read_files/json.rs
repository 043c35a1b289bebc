//! JSON objects: one after the other, or in an array.

use std::io::{BufRead, Read};
use std::ops::Range;
use std::sync::Arc;

use arrow_schema::{DataType, Field, FieldRef, Schema, SchemaRef};
use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::json::ReaderBuilder;
use datafusion::execution::memory_pool::MemoryReservation;
use serde::de::IgnoredAny;
use serde_json::Value;

use super::Portion;
use super::infer::SAMPLE_RECORDS;
use super::json_names::{Names, respelled};
use super::survey::{Framing, Progress, Rest};
use super::text::{self, bad_line};
use crate::cause::{Outcome, fail};
use crate::read::file::{File, reserve};

pub struct Records {
    input: Box<dyn BufRead>,
    cells: SchemaRef,
    scanner: Scanner,
}

/// Finds where objects begin and end. Arrow's decoder checks what is within them.
pub struct Scanner {
    line_breaks: u64,
    is_in_array: bool,
    depth: usize,
    is_in_string: bool,
    is_escaped: bool,
    objects: Vec<u8>,
    ends: Vec<usize>,
    lines: Vec<u64>,
    /// Where the last string lies in `objects`, without its quotes.
    string: Range<usize>,
    names: Option<Names>,
    /// Whether any of the objects may have one of the `names` in another case.
    needs_respelling: bool,
    /// Of the last whole object, if there has been one.
    was_in_array: Option<bool>,
    memory: MemoryReservation,
}

impl Scanner {
    pub fn after(taken: &Progress, file: &File) -> Self {
        Self {
            line_breaks: taken.line_feeds,
            is_in_array: taken.in_array,
            depth: 0,
            is_in_string: false,
            is_escaped: false,
            objects: Vec::new(),
            ends: Vec::new(),
            lines: Vec::new(),
            string: 0..0,
            names: None,
            needs_respelling: false,
            was_in_array: None,
            memory: file.reservation(),
        }
    }

    fn take(&mut self, byte: u8) -> Outcome {
        let line = self.line_breaks + 1;
        self.line_breaks += u64::from(byte == b'\n');
        if self.depth == 0 {
            match (byte, self.is_in_array) {
                (b'{', _) => self.lines.push(line),
                (b'[', false) | (b']', true) => self.is_in_array ^= true,
                (b',', true) => {}
                _ if byte.is_ascii_whitespace() => {}
                _ => {
                    let cause = format!(
                        "expected a JSON object, but found '{}'",
                        byte.escape_ascii()
                    );
                    return Err(bad_line(line, cause));
                }
            }
            if byte != b'{' {
                return Ok(());
            }
        }
        self.objects.push(byte);
        match (byte, self.is_in_string) {
            _ if std::mem::take(&mut self.is_escaped) => {}
            (b'"', false) => {
                self.is_in_string = true;
                self.string.start = self.objects.len();
            }
            (b'"', true) => {
                self.is_in_string = false;
                self.string.end = self.objects.len() - 1;
            }
            (b':', false) if !self.needs_respelling => {
                let named = self
                    .names
                    .as_ref()
                    .zip(self.objects.get(self.string.clone()));
                self.needs_respelling = named.is_some_and(|(names, own)| names.may_differ(own));
            }
            (b'\\', true) => self.is_escaped = true,
            (b'\n', true) => return Err(bad_line(line, "a string is not closed")),
            (b'{', false) => self.depth += 1,
            (b'}', false) => self.depth -= 1,
            _ => {}
        }
        if self.depth == 0 {
            self.ends.push(self.objects.len());
            self.was_in_array = Some(self.is_in_array);
        }
        Ok(())
    }

    /// Forgets the whole objects that it holds.
    fn clear(&mut self) {
        self.objects.clear();
        self.ends.clear();
        self.lines.clear();
        self.needs_respelling = false;
    }

    /// Takes objects until it holds `count`, or the input ends.
    fn fill(&mut self, input: &mut dyn BufRead, count: usize) -> Outcome {
        while self.ends.len() < count {
            let bytes = input.fill_buf()?;
            if bytes.is_empty() {
                break;
            }
            let mut taken = 0;
            while taken < bytes.len() && self.ends.len() < count {
                self.take(bytes[taken])?;
                taken += 1;
            }
            input.consume(taken);
            reserve(&self.memory, self.objects.len())?;
        }
        Ok(())
    }

    fn object(&self, number: usize) -> &[u8] {
        let start = number.checked_sub(1).map_or(0, |last| self.ends[last]);
        &self.objects[start..self.ends[number]]
    }
}

impl Framing for Scanner {
    fn scan(&mut self, bytes: &[u8]) -> Outcome<Option<usize>> {
        let mut end = None;
        for (position, &byte) in bytes.iter().enumerate() {
            self.take(byte)?;
            if !self.ends.is_empty() {
                end = Some(position + 1);
                self.clear();
            }
        }
        reserve(&self.memory, self.objects.len())?;
        Ok(end)
    }

    fn rest(&mut self, _: u64) -> Outcome<Rest> {
        let Some(&line) = self.lines.last() else {
            return Ok(match self.is_in_array {
                true => Rest::Unfinished(bad_line(self.line_breaks + 1, "an array is not closed")),
                false => Rest::Nothing,
            });
        };
        // A number that stops at its sign or its point needs a digit to count as begun.
        let can_go_on = [&b""[..], b"0"].iter().any(|more| {
            let parsed = serde_json::from_slice::<IgnoredAny>(&[&self.objects, *more].concat());
            parsed.is_err_and(|error| error.is_eof())
        });
        let cause = bad_line(line, "an object is not closed");
        match can_go_on {
            true => Ok(Rest::Unfinished(cause)),
            false => Err(cause),
        }
    }

    fn has_rows(&self) -> bool {
        self.was_in_array.is_some()
    }

    fn is_in_array(&self) -> bool {
        self.was_in_array == Some(true)
    }
}

/// Without those that cannot be read, which are reported when their rows are.
pub fn sample(file: &File, end: u64) -> Outcome<Vec<Value>> {
    let mut scanner = Scanner::after(&Progress::default(), file);
    scanner.fill(&mut text::open(file)?.take(end), SAMPLE_RECORDS)?;
    let objects = (0..scanner.ends.len()).map(|own| serde_json::from_slice(scanner.object(own)));
    Ok(objects.flatten().collect())
}

impl Records {
    pub fn open(file: &File, portion: &Portion, schema: &Schema) -> Outcome<Self> {
        let as_text = |field: &FieldRef| match field.data_type().is_nested() {
            true => Arc::clone(field),
            false => Arc::new(Field::new(field.name(), DataType::Utf8View, true)),
        };
        let cells: Vec<_> = schema.fields().iter().map(as_text).collect();
        let mut scanner = Scanner::after(&portion.after, file);
        scanner.names = Some(Names::of(schema.fields()));
        Ok(Self {
            input: Box::new(text::open_portion(file, portion)?),
            cells: Arc::new(Schema::new(cells)),
            scanner,
        })
    }
}

impl text::Records for Records {
    fn advance(&mut self, count: usize) -> Outcome<Vec<u64>> {
        self.scanner.clear();
        self.scanner.fill(&mut self.input, count)?;
        if self.scanner.depth > 0 {
            fail!("it changed while it was being read");
        }
        Ok(std::mem::take(&mut self.scanner.lines))
    }

    fn cells(&self, records: Range<usize>) -> Outcome<RecordBatch> {
        let mut decoder = ReaderBuilder::new(Arc::clone(&self.cells))
            .with_batch_size(records.len())
            .with_coerce_primitive(true)
            .build_decoder()?;
        let wanted = DataType::Struct(self.cells.fields().clone());
        for object in records.map(|own| self.scanner.object(own)) {
            let text = (self.scanner.needs_respelling).then(|| str::from_utf8(object).ok());
            let text = text.flatten().and_then(|own| respelled(own, &wanted));
            decoder.decode(text.as_ref().map_or(object, String::as_bytes))?;
        }
        Ok(decoder.flush()?.ok_or("an object is not closed")?)
    }
}
