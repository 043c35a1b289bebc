//! JSON objects: one after the other, or in an array.

use std::io::BufRead;
use std::ops::Range;
use std::sync::Arc;

use arrow_schema::{DataType, Field, FieldRef, Schema, SchemaRef};
use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::json::ReaderBuilder;
use datafusion::execution::memory_pool::MemoryReservation;

use super::text::{self, bad_line};
use crate::formats::file::{File, reserve};
use crate::formats::reader::Outcome;

pub struct Records {
    input: Box<dyn BufRead>,
    cells: SchemaRef,
    scanner: Scanner,
    memory: MemoryReservation,
}

/// Finds where objects begin and end. Arrow's decoder checks what is within them.
#[derive(Default)]
struct Scanner {
    line_breaks: u64,
    is_in_array: bool,
    depth: usize,
    is_in_string: bool,
    is_escaped: bool,
    objects: Vec<u8>,
    ends: Vec<usize>,
    lines: Vec<u64>,
}

impl Scanner {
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
            (b'"', _) => self.is_in_string ^= true,
            (b'\\', true) => self.is_escaped = true,
            (b'\n', true) => return Err(bad_line(line, "a string is not closed")),
            (b'{', false) => self.depth += 1,
            (b'}', false) => self.depth -= 1,
            _ => {}
        }
        if self.depth == 0 {
            self.ends.push(self.objects.len());
        }
        Ok(())
    }

    fn finish(&self) -> Outcome {
        match self.lines.last() {
            Some(&line) if self.depth > 0 => Err(bad_line(line, "an object is not closed")),
            _ if self.is_in_array => Err(bad_line(self.line_breaks + 1, "an array is not closed")),
            _ => Ok(()),
        }
    }
}

impl Records {
    pub fn open(file: &File, schema: &Schema) -> Outcome<Self> {
        let as_text = |field: &FieldRef| match field.data_type().is_nested() {
            true => Arc::clone(field),
            false => Arc::new(Field::new(field.name(), DataType::Utf8View, true)),
        };
        let cells: Vec<_> = schema.fields().iter().map(as_text).collect();
        Ok(Self {
            input: Box::new(text::open(file)?),
            cells: Arc::new(Schema::new(cells)),
            scanner: Scanner::default(),
            memory: file.reservation(),
        })
    }
}

impl text::Records for Records {
    fn advance(&mut self, count: usize) -> Outcome<Vec<u64>> {
        let scanner = &mut self.scanner;
        scanner.objects.clear();
        scanner.ends.clear();
        while scanner.ends.len() < count {
            let bytes = self.input.fill_buf()?;
            if bytes.is_empty() {
                scanner.finish()?;
                break;
            }
            let mut taken = 0;
            while taken < bytes.len() && scanner.ends.len() < count {
                scanner.take(bytes[taken])?;
                taken += 1;
            }
            self.input.consume(taken);
            reserve(&self.memory, scanner.objects.len())?;
        }
        Ok(std::mem::take(&mut scanner.lines))
    }

    fn cells(&self, records: Range<usize>) -> Outcome<RecordBatch> {
        let Scanner { objects, ends, .. } = &self.scanner;
        let start = records.start.checked_sub(1).map_or(0, |last| ends[last]);
        let mut decoder = ReaderBuilder::new(Arc::clone(&self.cells))
            .with_batch_size(records.len())
            .with_coerce_primitive(true)
            .build_decoder()?;
        decoder.decode(&objects[start..ends[records.end - 1]])?;
        Ok(decoder.flush()?.ok_or("an object is not closed")?)
    }
}
