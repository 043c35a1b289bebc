//! The rows of a file, or of the part of it that falls to one thread.

use std::io::{self, BufRead, BufReader, Read};
use std::ops::Range;

use csv::{ByteRecord, ReaderBuilder, Terminator};
use datafusion::common::DataFusionError;
use encoding_rs::{Encoding, UTF_8};
use encoding_rs_io::DecodeReaderBytesBuilder;

use super::header::distinct;
use super::spelling::{Form, HEAD_BYTES};
use super::{Csv, ENCODING_ADVICE};
use crate::cause::{Cause, Outcome, fail};
use crate::read::file::File;
use crate::read::reader::Reader;

const BUFFER_BYTES: usize = 64 << 10;
const LINE_BREAKS: &str = " (if cells have line breaks, add OPTIONS (newlines_in_values true))";

pub struct Records<'a> {
    csv: &'a Csv,
    input: csv::Reader<Box<dyn Read>>,
    /// It is empty if the file has no row at all.
    pub header: Option<Vec<String>>,
    /// Of the current row.
    pub cells: ByteRecord,
    pub form: Form,
    /// Its offsets are then not those of the file.
    is_transcoded: bool,
    count: u64,
    /// The bytes that are read, unless they are the whole file.
    part: Option<Range<u64>>,
}

impl<'a> Records<'a> {
    pub fn open(csv: &'a Csv, file: &File) -> Outcome<Self> {
        let bytes = (csv.compression()).convert_read(file.stream(0..file.size())?)?;
        let mut bytes: Box<dyn BufRead> = Box::new(BufReader::new(bytes));
        let marked = Encoding::for_bom(bytes.fill_buf()?).map(|own| own.0);
        let encoding = marked
            .or(csv.spelling.encoding())
            .filter(|own| *own != UTF_8);
        let mut text: Box<dyn Read> = match encoding {
            Some(_) => Box::new(
                DecodeReaderBytesBuilder::new()
                    .encoding(encoding)
                    .build(bytes),
            ),
            None => bytes,
        };
        let mut head = Vec::new();
        text.by_ref().take(HEAD_BYTES).read_to_end(&mut head)?;
        let form = Form::of(csv, &head)?;
        head.drain(..form.start);
        let mut records = Self {
            csv,
            input: csv.parser(form.delimiter, io::Cursor::new(head).chain(text)),
            form,
            is_transcoded: encoding.is_some(),
            header: None,
            cells: ByteRecord::new(),
            count: 0,
            part: None,
        };
        if csv.has_header {
            records.next()?;
            let names = records.cells.iter().map(str::from_utf8);
            let Ok(names) = names.collect::<Result<Vec<_>, _>>() else {
                fail!("its header is not UTF-8; {ENCODING_ADVICE}");
            };
            records.header = Some(distinct(&names));
        }
        Ok(records)
    }

    /// Keeps to the rows that begin in a range of bytes.
    pub fn narrow(&mut self, file: &File, range: Range<u64>) -> Outcome {
        // Such a file is read whole by the thread that has its start.
        if range == (0..file.size()) || self.is_transcoded && range.start == 0 {
            return Ok(());
        }
        let first = (self.form.start as u64 + self.bytes_read()).min(file.size());
        let row_start = |offset| self.csv.row_start(file, self.form.delimiter, first, offset);
        let part = match self.is_transcoded {
            true => 0..0,
            false => row_start(range.start)?..row_start(range.end)?,
        };
        // Each end is judged by the text near it, so within a huge cell the two may disagree.
        if part.start > part.end {
            fail!(
                "it cannot be cut into rows at byte {}{LINE_BREAKS}",
                range.end
            );
        }
        self.input = self
            .csv
            .parser(self.form.delimiter, file.stream(part.clone())?);
        self.part = Some(part);
        Ok(())
    }

    pub fn bytes_read(&self) -> u64 {
        self.input.position().byte()
    }

    /// Moves to the next row that is not blank, and gives whether there is one.
    pub fn next(&mut self) -> Outcome<bool> {
        while self.input.read_byte_record(&mut self.cells)? {
            let text = self.cells.as_slice();
            // In a file of one column, `""` is a NULL.
            let is_wide =
                self.cells.len() > 1 || self.header.as_ref().is_some_and(|own| own.len() > 1);
            if is_wide && text.iter().all(|own| b" \t".contains(own)) {
                continue;
            }
            self.count += 1;
            if text.ends_with(&self.csv.blank_row(self.form.delimiter)) {
                fail!("a quote in {} is never closed{}", self.place(), self.hint());
            }
            return Ok(true);
        }
        Ok(false)
    }

    /// As [`Self::next`], for a row of `width` cells.
    pub fn advance(&mut self, width: usize) -> Outcome<bool> {
        let has_row = self.next()?;
        if has_row {
            self.check_width(width)?;
        }
        Ok(has_row)
    }

    pub fn check_width(&self, width: usize) -> Outcome {
        let found = self.cells.len();
        if found > width || (found < width && !self.csv.is_ragged) {
            fail!(
                "{} has {found} fields, not {width}{}",
                self.place(),
                self.hint()
            );
        }
        Ok(())
    }

    /// Where the current row is, for a message.
    pub fn place(&self) -> String {
        match &self.part {
            None => format!("row {}", self.count),
            Some(part) => {
                let within = self.cells.position().map_or(0, csv::Position::byte);
                format!("the row at byte {}", part.start + within)
            }
        }
    }

    /// A part may begin or end within a quoted cell.
    fn hint(&self) -> &'static str {
        match self.part {
            Some(_) => LINE_BREAKS,
            None => "",
        }
    }

    /// WKT is full of commas, so a wrong delimiter shows only as a strange count of fields.
    pub fn with_advice(&self, cause: Cause) -> Cause {
        let others = [(';', "';'"), ('\t', r"E'\t'"), ('|', "'|'"), (',', "','")];
        let Some([only]) = self.header.as_deref() else {
            return cause;
        };
        match others.into_iter().find(|(other, _)| only.contains(*other)) {
            Some((_, other)) if !cause.is::<DataFusionError>() => format!(
                "{cause}; its first line has {other} and no {:?}, \
                 so open it with CREATE EXTERNAL TABLE .. OPTIONS ('delimiter' {other})",
                char::from(self.form.delimiter)
            )
            .into(),
            None if !cause.is::<DataFusionError>() && self.cells.len() > 1 => {
                format!("{cause}; if its first line is a title, add OPTIONS (skip 1)").into()
            }
            _ => cause,
        }
    }
}

impl Csv {
    pub(super) fn line_end(&self) -> u8 {
        self.terminator.unwrap_or(b'\n')
    }

    /// It is put after the input. The parser lets a quote run to the end, and then has it in a cell.
    fn blank_row(&self, delimiter: u8) -> [u8; 3] {
        [self.line_end(), delimiter, self.line_end()]
    }

    pub(super) fn builder(&self, delimiter: u8) -> ReaderBuilder {
        let mut builder = ReaderBuilder::new();
        (builder.has_headers(false).flexible(true))
            .delimiter(delimiter)
            .quote(self.quote)
            .escape(self.escape)
            .comment(self.comment)
            .terminator(self.terminator.map_or(Terminator::CRLF, Terminator::Any));
        builder
    }

    fn parser(&self, delimiter: u8, bytes: impl Read + 'static) -> csv::Reader<Box<dyn Read>> {
        let bytes = bytes.chain(io::Cursor::new(self.blank_row(delimiter)));
        (self.builder(delimiter).buffer_capacity(BUFFER_BYTES)).from_reader(Box::new(bytes))
    }
}
