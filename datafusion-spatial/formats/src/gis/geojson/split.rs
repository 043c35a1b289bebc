//! Cutting a GeoJSON file into the text of its features, a piece at a time.

use std::io::BufRead;
use std::ops::Range;

use datafusion::execution::memory_pool::MemoryReservation;

use crate::cause::{Outcome, fail, located};
use crate::read::file::{CUT_SHORT, File, reserve};
use crate::read::json_scanner::Scanner;

/// RFC 8142 puts this before each text.
pub const RECORD_SEPARATOR: u8 = 0x1e;

pub enum Item<'a> {
    /// An element of `features`, or an object that has no such member. The first is number 1.
    Feature(u64, &'a str),
    /// The `crs` member of an outermost object.
    Crs(&'a str),
}

/// Some items that follow one another.
pub struct Piece {
    text: Vec<u8>,
    /// The number of features before each item, whether it is a feature itself, and its text.
    items: Vec<(u64, bool, Range<usize>)>,
    memory: MemoryReservation,
}

impl Piece {
    pub fn new(file: &File) -> Self {
        Self {
            text: Vec::new(),
            items: Vec::new(),
            memory: file.reservation(),
        }
    }

    pub fn items(&self) -> impl Iterator<Item = Outcome<Item<'_>>> {
        self.items.iter().map(|(before, is_feature, range)| {
            let text = str::from_utf8(&self.text[range.clone()]).map_err(|cause| {
                let place = format!("the text {} is not UTF-8", place(*before));
                located(place, cause.into())
            })?;
            Ok(match is_feature {
                true => Item::Feature(before + 1, text),
                false => Item::Crs(text),
            })
        })
    }
}

/// Reads any number of objects, one after another.
pub struct Splitter {
    input: Box<dyn BufRead + Send>,
    piece_bytes: usize,
    next: Next,
    /// Of the outermost object, which until it ends may turn out to be a feature itself.
    members: Vec<u8>,
    is_collection: bool,
    memory: MemoryReservation,
    /// Of the features so far.
    count: u64,
}

enum Next {
    Object,
    Member,
    Feature,
    CommaOrEnd,
    End,
}

impl Splitter {
    pub fn new(file: &File, mut input: Box<dyn BufRead + Send>) -> Outcome<Self> {
        const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();
        if input.fill_buf()?.starts_with(BYTE_ORDER_MARK) {
            input.consume(BYTE_ORDER_MARK.len());
        }
        Ok(Self {
            input,
            piece_bytes: file.sharing().piece_bytes,
            next: Next::Object,
            members: Vec::new(),
            is_collection: false,
            memory: file.reservation(),
            count: 0,
        })
    }

    /// Tells whether more may follow.
    pub fn refill(&mut self, piece: &mut Piece) -> Outcome<bool> {
        piece.text.clear();
        piece.items.clear();
        while piece.text.len() + size_of_val(piece.items.as_slice()) < self.piece_bytes {
            self.next = match self.next {
                Next::Object => {
                    if self.peek()?.is_none() {
                        return Ok(false);
                    }
                    self.members.clear();
                    self.members.push(b'{');
                    self.is_collection = false;
                    if self.open(*b"{}")? {
                        Next::Member
                    } else {
                        Next::End
                    }
                }
                Next::Member => self.member(piece)?,
                Next::Feature => {
                    let text = self.value(piece)?;
                    piece.items.push((self.count, true, text));
                    self.count += 1;
                    match self.expect(b",]")? {
                        b',' => Next::Feature,
                        _ => Next::CommaOrEnd,
                    }
                }
                Next::CommaOrEnd => match self.expect(b",}")? {
                    b',' => Next::Member,
                    _ => Next::End,
                },
                Next::End => {
                    if !self.is_collection {
                        self.members.pop_if(|last| *last == b',');
                        self.members.push(b'}');
                        let start = piece.text.len();
                        reserve(&piece.memory, start + self.members.len())?;
                        piece.text.extend_from_slice(&self.members);
                        piece
                            .items
                            .push((self.count, true, start..piece.text.len()));
                        self.count += 1;
                    }
                    Next::Object
                }
            };
        }
        Ok(true)
    }

    fn member(&mut self, piece: &mut Piece) -> Outcome<Next> {
        let name = self.value(piece)?;
        self.expect(b":")?;
        if piece.text[name.clone()] == *b"\"features\"" {
            self.is_collection = true;
            return Ok(if self.open(*b"[]")? {
                Next::Feature
            } else {
                Next::CommaOrEnd
            });
        }
        let value = self.value(piece)?;
        reserve(&self.memory, self.members.len() + value.end - name.start)?;
        for (range, after) in [(name.clone(), b':'), (value.clone(), b',')] {
            self.members.extend_from_slice(&piece.text[range]);
            self.members.push(after);
        }
        match &piece.text[name.clone()] {
            b"\"crs\"" => piece.items.push((self.count, false, value)),
            _ => piece.text.truncate(name.start),
        }
        Ok(Next::CommaOrEnd)
    }

    /// Enters an object or an array, and tells whether anything is in it.
    fn open(&mut self, [open, close]: [u8; 2]) -> Outcome<bool> {
        self.expect(&[open])?;
        let is_empty = self.peek()? == Some(close);
        self.input.consume(is_empty.into());
        Ok(!is_empty)
    }

    /// Appends the next value to the text of a piece, and gives its place there.
    fn value(&mut self, piece: &mut Piece) -> Outcome<Range<usize>> {
        self.peek()?;
        let start = piece.text.len();
        let mut scanner = Scanner::default();
        loop {
            let bytes = self.input.fill_buf()?;
            if bytes.is_empty() {
                fail!("{CUT_SHORT}");
            }
            let end = scanner.find_end(bytes);
            let len = end.unwrap_or(bytes.len());
            piece.text.extend_from_slice(&bytes[..len]);
            self.input.consume(len);
            reserve(&piece.memory, piece.text.capacity())?;
            if end.is_some() {
                break;
            }
        }
        if piece.text.len() == start {
            fail!(
                "it is not GeoJSON: a value is missing {}",
                place(self.count)
            );
        }
        Ok(start..piece.text.len())
    }

    fn expect(&mut self, allowed: &[u8]) -> Outcome<u8> {
        let byte = self.peek()?.ok_or(CUT_SHORT)?;
        if !allowed.contains(&byte) {
            fail!(
                "it is not GeoJSON: expected '{}' {}, but found '{}'",
                char::from(allowed[0]),
                place(self.count),
                byte.escape_ascii()
            );
        }
        self.input.consume(1);
        Ok(byte)
    }

    /// Moves to the next byte that means something.
    fn peek(&mut self) -> Outcome<Option<u8>> {
        loop {
            match self.input.fill_buf()?.first().copied() {
                Some(byte) if byte.is_ascii_whitespace() || byte == RECORD_SEPARATOR => {
                    self.input.consume(1);
                }
                next => return Ok(next),
            }
        }
    }
}

fn place(features_before: u64) -> String {
    match features_before {
        0 => "near the start".to_owned(),
        count => format!("after feature {count}"),
    }
}
