//! What JSON and CSV have in common: records that begin on a line, and cells of text.

use std::fmt;
use std::io::{self, BufRead, BufReader, Read};
use std::ops::Range;
use std::sync::Arc;

use arrow_schema::{DataType, SchemaRef};
use datafusion::arrow::array::{ArrayRef, AsArray, RecordBatch, StringViewArray};
use datafusion::datasource::file_format::file_compression_type::FileCompressionType;

use super::Portion;
use crate::cause::{Cause, Outcome, fail};
use crate::csv::would_change;
use crate::read::file::File;
use crate::read::output::conform;

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

#[derive(Debug)]
pub struct BadLine {
    line: u64,
    cause: String,
}

pub fn bad_line(line: u64, cause: impl fmt::Display) -> Cause {
    let cause = cause.to_string();
    Box::new(BadLine { line, cause })
}

impl fmt::Display for BadLine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "line {}: {}", self.line, self.cause)
    }
}

impl std::error::Error for BadLine {}

pub trait Records {
    /// Holds up to `count` further records in place of the last ones, and gives their lines.
    fn advance(&mut self, count: usize) -> Outcome<Vec<u64>>;

    /// The wanted columns of some of the records that it holds. All but nested ones are text.
    fn cells(&self, records: Range<usize>) -> Outcome<RecordBatch>;
}

/// The text of a file: unpacked, and without a byte-order mark.
pub fn open(file: &File) -> Outcome<impl BufRead + use<>> {
    let compression = file.path().extension().and_then(|own| own.parse().ok());
    let compression = compression.unwrap_or(FileCompressionType::UNCOMPRESSED);
    let mut input = BufReader::new(compression.convert_read(file.stream(0..file.size())?)?);
    if input.fill_buf()?.starts_with(BYTE_ORDER_MARK) {
        input.consume(BYTE_ORDER_MARK.len());
    }
    Ok(input)
}

/// The text of a portion. It is an error if the file no longer has all of it.
pub fn open_portion(file: &File, portion: &Portion) -> Outcome<impl BufRead + use<>> {
    let mut input = BufReader::new(Exact(open(file)?.take(portion.end)));
    io::copy(
        &mut input.by_ref().take(portion.after.bytes),
        &mut io::sink(),
    )?;
    Ok(input)
}

struct Exact<R>(io::Take<R>);

impl<R: Read> Read for Exact<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        match self.0.read(out)? {
            0 if self.0.limit() > 0 && !out.is_empty() => {
                Err(io::Error::other("it was cut short while it was being read"))
            }
            count => Ok(count),
        }
    }
}

pub fn line_feeds(bytes: &[u8]) -> u64 {
    bytes.iter().filter(|&&byte| byte == b'\n').count() as u64
}

pub fn read(
    mut records: impl Records,
    schema: &SchemaRef,
    is_inferred: bool,
    batch_size: usize,
    send: &dyn Fn(RecordBatch) -> Outcome,
) -> Outcome {
    loop {
        let lines = records.advance(batch_size)?;
        if lines.is_empty() {
            return Ok(());
        }
        let convert = |range| {
            let cells = records.cells(range)?;
            if is_inferred {
                check_fit(&cells, schema)?;
            }
            typed(&cells, schema)
        };
        let batch = convert(0..lines.len()).map_err(|cause| {
            let alone = |own: usize| Some(bad_line(lines[own], convert(own..own + 1).err()?));
            (0..lines.len()).find_map(alone).unwrap_or(cause)
        })?;
        send(batch)?;
    }
}

/// A type that was inferred from the first rows must not quietly change a later value.
fn check_fit(cells: &RecordBatch, schema: &SchemaRef) -> Outcome {
    for (column, field) in cells.columns().iter().zip(schema.fields()) {
        let (name, data_type) = (field.name(), field.data_type());
        let mut texts = column.as_string_view_opt().into_iter().flatten().flatten();
        if let Some(text) = texts.find(|own| would_change(own.trim().as_bytes(), data_type)) {
            fail!(
                "column '{name}' was taken for {data_type} by its first rows, which would change \
                 '{text}'; give read_files a schema"
            );
        }
    }
    Ok(())
}

/// A strict cast, so that 1.5 is no integer and a number is no timestamp of some guessed unit.
fn typed(cells: &RecordBatch, schema: &SchemaRef) -> Outcome<RecordBatch> {
    let trimmed = |column: &ArrayRef, wanted: &DataType| match column.as_string_view_opt() {
        Some(texts) if !wanted.is_string() => {
            let filled = texts.iter().map(|cell| cell.map(str::trim));
            let filled = filled.map(|cell| cell.filter(|text| !text.is_empty()));
            Arc::new(filled.collect::<StringViewArray>())
        }
        _ => Arc::clone(column),
    };
    let columns = cells.columns().iter().zip(schema.fields());
    let columns = columns.map(|(column, wanted)| trimmed(column, wanted.data_type()));
    let fields = cells.schema_ref().fields().iter().map(AsRef::as_ref);
    conform(schema, cells.num_rows(), columns.zip(fields).map(Some))
}
