//! The rows of a file, or of the part of it that falls to one thread.

use std::io::{self, BufRead, Read};
use std::ops::Range;

use csv::{ByteRecord, ReaderBuilder, Terminator};
use datafusion::common::DataFusionError;

use super::Csv;
use super::header::distinct;
use crate::cause::{Cause, Outcome, fail};
use crate::read::file::File;
use crate::read::reader::Reader;

const BUFFER_BYTES: usize = 64 << 10;

pub struct Records<'a> {
    csv: &'a Csv,
    input: csv::Reader<Box<dyn Read>>,
    /// It is empty if the file has no row at all.
    pub header: Option<Vec<String>>,
    /// Of the current row.
    pub cells: ByteRecord,
    count: u64,
    /// The bytes that are read, unless they are the whole file.
    part: Option<Range<u64>>,
}

impl<'a> Records<'a> {
    pub fn open(csv: &'a Csv, file: &File) -> Outcome<Self> {
        let bytes = (csv.compression()).convert_read(file.stream(0..file.size())?)?;
        let mut records = Self {
            csv,
            input: csv.parser(bytes),
            header: None,
            cells: ByteRecord::new(),
            count: 0,
            part: None,
        };
        if csv.has_header {
            records.next()?;
            let names = records.cells.iter().map(str::from_utf8);
            let Ok(names) = names.collect::<Result<Vec<_>, _>>() else {
                fail!("its header is not UTF-8");
            };
            records.header = Some(distinct(&names));
        }
        Ok(records)
    }

    /// Keeps to the lines that begin in a range of bytes.
    pub fn narrow(&mut self, file: &File, range: Range<u64>) -> Outcome {
        if range == (0..file.size()) {
            return Ok(());
        }
        let after_header = self.bytes_read().min(file.size());
        let line_start = |offset: u64| -> io::Result<u64> {
            if offset <= after_header {
                return Ok(after_header);
            }
            let mut rest = file.stream(offset - 1..file.size())?;
            Ok(offset - 1 + rest.skip_until(self.csv.line_end())? as u64)
        };
        let part = line_start(range.start)?..line_start(range.end)?;
        self.input = self.csv.parser(file.stream(part.clone())?);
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
            if text.ends_with(&self.csv.blank_row()) {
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
            Some(_) => " (if cells have line breaks, add OPTIONS (newlines_in_values true))",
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
                char::from(self.csv.delimiter)
            )
            .into(),
            _ => cause,
        }
    }
}

impl Csv {
    fn line_end(&self) -> u8 {
        self.terminator.unwrap_or(b'\n')
    }

    /// It is put after the input. The parser lets a quote run to the end, and then has it in a cell.
    fn blank_row(&self) -> [u8; 3] {
        [self.line_end(), self.delimiter, self.line_end()]
    }

    fn parser(&self, bytes: impl Read + 'static) -> csv::Reader<Box<dyn Read>> {
        ReaderBuilder::new()
            .has_headers(false)
            .flexible(true)
            .buffer_capacity(BUFFER_BYTES)
            .delimiter(self.delimiter)
            .quote(self.quote)
            .escape(self.escape)
            .comment(self.comment)
            .terminator(self.terminator.map_or(Terminator::CRLF, Terminator::Any))
            .from_reader(Box::new(bytes.chain(io::Cursor::new(self.blank_row()))))
    }
}
