//! Finding what a file has gained since it was last read, and that the rest is as it was.

use std::io::{self, BufRead, ErrorKind, Read};

use blake3::Hasher;
use serde::{Deserialize, Serialize};

use super::{Format, csv, json, text};
use crate::cause::{Cause, Outcome};
use crate::read::file::File;

const DIGEST_BYTES: usize = 16;

/// The start of a file, whose rows have been taken. Text counts unpacked, without a byte-order mark.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Progress {
    pub(super) bytes: u64,
    digest: String,
    pub(super) line_feeds: u64,
    /// It ends in a CSV line without its line break, which is all that may follow.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    in_line: bool,
    /// It ends between the objects of a JSON array.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(super) in_array: bool,
}

#[derive(Debug, Clone)]
pub struct Survey {
    /// Once its whole records are taken. That is no further than before unless it has new rows.
    pub progress: Progress,
    /// Where its whole records end, be it only a header.
    pub end: u64,
    /// Whether it ends in a record that may still be growing.
    pub waits: bool,
}

/// Finds where records end, without decoding them.
pub(super) trait Framing {
    /// Gives the length of `bytes` up to the last record that ends in them.
    fn scan(&mut self, bytes: &[u8]) -> Outcome<Option<usize>>;

    /// What follows the last record, whose end comes after so many line feeds.
    fn rest(&mut self, line_feeds: u64) -> Outcome<Rest>;

    /// Whether any of the records is a row.
    fn has_rows(&self) -> bool;

    /// Whether the last record is in a JSON array.
    fn is_in_array(&self) -> bool {
        false
    }
}

pub(super) enum Rest {
    Nothing,
    /// A whole record, unless more of it is to come.
    Line,
    /// Malformed, unless more of it is to come.
    Unfinished(Cause),
}

/// `None` if the part that was taken has changed. Nothing more is to come of a file that `is_quiet`.
pub(super) fn survey(
    file: &File,
    format: Format,
    taken: &Progress,
    is_quiet: bool,
) -> Outcome<Option<Survey>> {
    let found = match format {
        Format::Parquet => return of_parquet(file, taken),
        Format::Json => of_text(file, json::Scanner::after(taken, file), taken, is_quiet),
        Format::Csv {
            has_header,
            delimiter,
        } => {
            let framing = csv::Lines::new(delimiter, has_header && taken.bytes == 0);
            of_text(file, framing, taken, is_quiet)
        }
    };
    // A packed file that is cut short.
    let is_cut = |cause: &Cause| {
        let kind = cause.downcast_ref().map(io::Error::kind);
        kind == Some(ErrorKind::UnexpectedEof)
    };
    match found {
        Err(cause) if !is_quiet && is_cut(&cause) => Ok(Some(Survey {
            progress: taken.clone(),
            end: taken.bytes,
            waits: true,
        })),
        other => other,
    }
}

/// Nothing can be appended to Parquet.
fn of_parquet(file: &File, taken: &Progress) -> Outcome<Option<Survey>> {
    let mut read = Tally::default();
    read.add_all(file.stream(0..file.size())?)?;
    let progress = read.progress();
    Ok((taken.bytes == 0 || *taken == progress).then_some(Survey {
        end: progress.bytes,
        progress,
        waits: false,
    }))
}

fn of_text(
    file: &File,
    mut framing: impl Framing,
    taken: &Progress,
    is_quiet: bool,
) -> Outcome<Option<Survey>> {
    let (mut input, mut read) = (text::open(file)?, Tally::default());
    read.add_all(input.by_ref().take(taken.bytes))?;
    read.line_feeds = taken.line_feeds;
    let next = input.fill_buf()?.first();
    let has_longer_line = taken.in_line && next.is_some_and(|own| !matches!(own, b'\r' | b'\n'));
    if has_longer_line || (taken.bytes > 0 && read.progress().digest != taken.digest) {
        return Ok(None);
    }

    let mut whole = taken.clone();
    loop {
        let bytes = input.fill_buf()?;
        let (length, mut unended) = (bytes.len(), bytes);
        if length == 0 {
            break;
        }
        if let Some(end) = framing.scan(bytes)? {
            read.add_text(&bytes[..end]);
            (whole, unended) = (read.progress(), &bytes[end..]);
            whole.in_array = framing.is_in_array();
        }
        read.add_text(unended);
        input.consume(length);
    }
    let mut has_rows = framing.has_rows();
    let rest = framing.rest(whole.line_feeds)?;
    let waits = !is_quiet && !matches!(rest, Rest::Nothing);
    match rest {
        Rest::Line if is_quiet => {
            (whole, has_rows) = (read.progress(), framing.has_rows());
            whole.in_line = true;
        }
        Rest::Unfinished(cause) if is_quiet => return Err(cause),
        _ => {}
    }
    Ok(Some(Survey {
        end: whole.bytes,
        progress: if has_rows { whole } else { taken.clone() },
        waits,
    }))
}

#[derive(Default)]
struct Tally {
    hasher: Hasher,
    line_feeds: u64,
}

impl Tally {
    fn add_all(&mut self, input: impl Read) -> io::Result<()> {
        self.hasher.update_reader(input).map(drop)
    }

    fn add_text(&mut self, bytes: &[u8]) {
        self.hasher.update(bytes);
        self.line_feeds += text::line_feeds(bytes);
    }

    fn progress(&self) -> Progress {
        Progress {
            bytes: self.hasher.count(),
            digest: self.hasher.finalize().to_hex()[..2 * DIGEST_BYTES].to_owned(),
            line_feeds: self.line_feeds,
            ..Progress::default()
        }
    }
}
