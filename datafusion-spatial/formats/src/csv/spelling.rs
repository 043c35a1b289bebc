//! How spreadsheets save CSV: in another encoding, with semicolons and decimal commas, below a title.

use std::collections::{HashMap, HashSet};

use csv::ByteRecord;
use datafusion::common::{Result, config_datafusion_err, config_err};
use encoding_rs::Encoding;
use serde::{Deserialize, Serialize};

use super::Csv;
use crate::cause::{Outcome, fail};

/// So much of a file is looked at.
pub const HEAD_BYTES: u64 = 64 << 10;
const HEAD_ROWS: usize = 30;

/// The options that DataFusion's CSV lacks.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Spelling {
    encoding: Option<String>,
    skip: Option<usize>,
    has_decimal_comma: Option<bool>,
    is_delimiter_given: bool,
}

impl Spelling {
    /// Removes them from the options of a statement.
    pub fn take_from(options: &mut HashMap<String, String>) -> Result<Self> {
        let skip = (options.remove("format.skip")).map(|text| {
            (text.parse())
                .map_err(|_| config_datafusion_err!("skip takes a number of lines, not '{text}'"))
        });
        let has_decimal_comma = match options.remove("format.decimal_separator").as_deref() {
            Some(own @ ("." | ",")) => Some(own == ","),
            Some(other) => return config_err!("decimal_separator is '.' or ',', not '{other}'"),
            None => None,
        };
        let spelling = Self {
            encoding: options.remove("format.encoding"),
            skip: skip.transpose()?,
            has_decimal_comma,
            is_delimiter_given: options.contains_key("format.delimiter"),
        };
        match (&spelling.encoding, spelling.label()) {
            (Some(name), None) => config_err!("the encoding '{name}' is not known"),
            _ => Ok(spelling),
        }
    }

    /// Whether one of the options is given that only reading has.
    pub fn is_only_for_reading(&self) -> bool {
        self.encoding().is_some() || self.skip.is_some() || self.has_decimal_comma == Some(true)
    }

    fn label(&self) -> Option<&'static Encoding> {
        let name = self.encoding.as_ref()?;
        [name, &name.replace(['-', '_'], "")]
            .iter()
            .find_map(|own| Encoding::for_label_no_replacement(own.as_bytes()))
    }

    /// `None` for UTF-8.
    pub fn encoding(&self) -> Option<&'static Encoding> {
        self.label().filter(|own| *own != encoding_rs::UTF_8)
    }
}

/// What the first bytes of one file show.
#[derive(Debug, Clone, Copy)]
pub struct Form {
    /// The offset of the header, or of the first row.
    pub start: usize,
    pub delimiter: u8,
    pub has_decimal_comma: bool,
}

impl Form {
    pub fn of(csv: &Csv, head: &[u8]) -> Outcome<Self> {
        let spelling = &csv.spelling;
        let mut lines = head.split_inclusive(|own| *own == csv.line_end());
        let mut start: usize = (lines.clone().take(spelling.skip.unwrap_or(0)))
            .map(<[u8]>::len)
            .sum();
        if start as u64 == HEAD_BYTES {
            fail!("the lines to skip take more than {} kB", HEAD_BYTES >> 10);
        }
        let mut delimiters = match csv.delimiter {
            b',' if csv.has_header && !spelling.is_delimiter_given => vec![b',', b'\t', b';'],
            given => vec![given],
        };
        // Excel reads and writes this line.
        if let Some(line) = lines.next()
            && let [b's', b'e', b'p', b'=', own, b'\r' | b'\n', ..] =
                line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line)
        {
            (start, delimiters) = (start.max(line.len()), vec![*own]);
        }
        let (rest, is_whole) = (&head[start..], (head.len() as u64) < HEAD_BYTES);
        let present = |own: &u8| *own == delimiters[0] || memchr::memchr(*own, rest).is_some();
        let readings = delimiters
            .iter()
            .copied()
            .filter(present)
            .map(|own| Reading::new(csv, own, rest, is_whole));
        let readings = Vec::from_iter(readings);
        let is_one_column = readings[0].rows.iter().all(|own| own.len() == 1);
        let best = (readings.iter().skip(1))
            .filter(|own| {
                own.width() > 1
                    && (!is_one_column || own.rows[0].len() > 1 || own.is_sure_of_title())
            })
            .max_by_key(|own| own.width());
        let best = best
            .filter(|own| own.width() >= readings[0].width() || own.titles < readings[0].titles)
            .unwrap_or(&readings[0]);
        if csv.has_header && spelling.skip.is_none() && !csv.is_ragged && best.has_title() {
            let offset = best.rows[best.titles]
                .position()
                .map_or(0, |own| own.byte() as usize);
            let blanks = rest[offset..]
                .iter()
                .take_while(|own| b"\r\n".contains(own))
                .count();
            start += offset + blanks;
            if !best.is_sure_of_title() {
                let lines = memchr::memchr_iter(csv.line_end(), &head[..start]).count();
                fail!(
                    "its first row has one value, so it may be a title above the header; \
                     say so with OPTIONS (skip {lines}), or that it is the header with OPTIONS (skip 0)"
                );
            }
        }
        Ok(Self {
            start,
            delimiter: best.delimiter,
            has_decimal_comma: spelling.has_decimal_comma.unwrap_or(best.delimiter == b';'),
        })
    }
}

/// The first rows that are not blank, by one delimiter.
struct Reading {
    delimiter: u8,
    rows: Vec<ByteRecord>,
    /// How many at the top have nothing but their first cell.
    titles: usize,
}

impl Reading {
    fn new(csv: &Csv, delimiter: u8, head: &[u8], is_whole: bool) -> Self {
        let rows = csv
            .builder(delimiter)
            .from_reader(head)
            .into_byte_records()
            .flatten();
        let mut rows = Vec::from_iter(rows.filter(|own| filled(own) > 0).take(HEAD_ROWS + 1));
        if !is_whole && rows.len() > 1 {
            rows.pop();
        }
        let is_title = |own: &&ByteRecord| filled(own) == 1 && !own[0].trim_ascii().is_empty();
        let titles = rows.iter().take_while(is_title).count();
        Self {
            delimiter,
            titles: if titles == rows.len() { 0 } else { titles },
            rows,
        }
    }

    /// 0 unless the rows below any title agree on it.
    fn width(&self) -> usize {
        let mut widths = self.rows[self.titles..].iter().map(ByteRecord::len);
        widths
            .next()
            .filter(|first| widths.all(|own| own == *first))
            .unwrap_or(0)
    }

    /// Whether the row below could be a header.
    fn has_title(&self) -> bool {
        self.titles > 0 && self.width() > 1 && !self.rows[self.titles].iter().any(is_number)
    }

    /// That row then names every column, and one of them has numbers.
    fn is_sure_of_title(&self) -> bool {
        let [header, rows @ ..] = &self.rows[self.titles..] else {
            return false;
        };
        self.has_title()
            && (header.len() > 2 || self.rows[0].len() == 1)
            && filled(header) == header.len()
            && HashSet::<_>::from_iter(header).len() == header.len()
            && rows.iter().take(1).flatten().any(is_number)
    }
}

fn filled(row: &ByteRecord) -> usize {
    row.iter()
        .filter(|own| !own.trim_ascii().is_empty())
        .count()
}

fn is_number(cell: &[u8]) -> bool {
    cell.iter().any(u8::is_ascii_digit)
        && cell
            .iter()
            .all(|own| own.is_ascii_digit() || b"+-.,".contains(own))
}

/// A number such as `-1,5` or `1,5E+3`, with a point for its comma.
pub fn with_decimal_point(cell: &[u8]) -> Option<Vec<u8>> {
    let comma = memchr::memchr(b',', cell)?;
    let mut number = cell.to_vec();
    number[comma] = b'.';
    let is_between_digits = [comma.checked_sub(1)?, comma + 1]
        .iter()
        .all(|own| cell.get(*own).is_some_and(u8::is_ascii_digit));
    (is_between_digits && str::from_utf8(&number).ok()?.parse::<f64>().is_ok()).then_some(number)
}
