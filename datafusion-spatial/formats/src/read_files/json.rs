//! JSON objects: one after the other, or in an array.

use std::io::{BufRead, Read};
use std::ops::Range;
use std::sync::Arc;

use arrow_schema::{DataType, Field, FieldRef, Schema, SchemaRef};
use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::json::ReaderBuilder;
use datafusion::execution::memory_pool::MemoryReservation;
use memchr::memchr_iter;
use serde::de::IgnoredAny;
use serde_json::Value;

use super::Portion;
use super::infer::SAMPLE_RECORDS;
use super::json_names::{Names, respelled};
use super::survey::{Framing, Progress, Rest};
use super::text::{self, bad_line};
use crate::cause::{Outcome, fail};
use crate::read::file::{File, reserve};
use crate::read::json_scanner::{Mark, Scanner as ValueScanner};

pub struct Records {
    input: Box<dyn BufRead>,
    cells: SchemaRef,
    scanner: Scanner,
}

/// Finds where objects begin and end. Arrow's decoder checks what is within them.
pub struct Scanner {
    line_breaks: u64,
    is_in_array: bool,
    /// That of the object that has begun, if one has.
    open: Option<ValueScanner>,
    objects: Vec<u8>,
    ends: Vec<usize>,
    lines: Vec<u64>,
    /// Where the content of the last string starts in `objects`.
    string_start: usize,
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
            open: None,
            objects: Vec::new(),
            ends: Vec::new(),
            lines: Vec::new(),
            string_start: 0,
            names: None,
            needs_respelling: false,
            was_in_array: None,
            memory: file.reservation(),
        }
    }

    /// Takes bytes up to the end of the next object, and gives their number.
    fn take(&mut self, bytes: &[u8]) -> Outcome<usize> {
        let mut start = 0;
        while self.open.is_none() {
            let Some(&byte) = bytes.get(start) else {
                return Ok(start);
            };
            let line = self.line_breaks + 1;
            match (byte, self.is_in_array) {
                (b'{', _) => {
                    self.lines.push(line);
                    self.open = Some(Default::default());
                    break;
                }
                (b'[', false) | (b']', true) => self.is_in_array ^= true,
                (b',', true) => {}
                _ if byte.is_ascii_whitespace() => self.line_breaks += u64::from(byte == b'\n'),
                _ => {
                    let cause = format!(
                        "expected a JSON object, but found '{}'",
                        byte.escape_ascii()
                    );
                    return Err(bad_line(line, cause));
                }
            }
            start += 1;
        }
        let line_breaks = |end: usize| memchr_iter(b'\n', &bytes[start..end]).count() as u64;
        let mut at = start;
        while let Some(object) = &mut self.open
            && at < bytes.len()
        {
            let found = object.next_mark(&bytes[at..]);
            let end = found.map_or(bytes.len(), |(len, _)| at + len);
            self.objects.extend_from_slice(&bytes[at..end]);
            at = end;
            match found.map(|(_, mark)| mark) {
                Some(Mark::StringStart) => self.string_start = self.objects.len(),
                Some(Mark::StringEnd) => self.note_string(&bytes[at..]),
                Some(Mark::LineBreakInString) => {
                    let line = self.line_breaks + line_breaks(at);
                    return Err(bad_line(line, "a string is not closed"));
                }
                Some(Mark::End) => {
                    self.open = None;
                    self.ends.push(self.objects.len());
                    self.was_in_array = Some(self.is_in_array);
                }
                None => {}
            }
        }
        self.line_breaks += line_breaks(at);
        Ok(at)
    }

    /// The string that has just ended may be a name, unless what is `after` it shows otherwise.
    fn note_string(&mut self, after: &[u8]) {
        if let Some(names) = self.names.as_ref().filter(|_| !self.needs_respelling)
            && matches!(after.trim_ascii_start(), [] | [b':', ..])
        {
            let string = &self.objects[self.string_start..self.objects.len() - 1];
            self.needs_respelling = names.may_differ(string);
        }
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
                taken += self.take(&bytes[taken..])?;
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
        let (mut taken, mut end) = (0, None);
        while taken < bytes.len() {
            taken += self.take(&bytes[taken..])?;
            if !self.ends.is_empty() {
                end = Some(taken);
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
        if self.scanner.open.is_some() {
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
