//! Cutting JSON into the text of its values, with one feature in memory at a time.

use std::borrow::Cow;
use std::io::BufRead;
use std::ops::ControlFlow;

use datafusion::execution::memory_pool::MemoryReservation;

use crate::cause::{Outcome, fail, located};
use crate::read::file::{CUT_SHORT, reserve};

/// RFC 8142 puts this before each text.
pub const RECORD_SEPARATOR: u8 = 0x1e;

pub enum Item<'a> {
    /// An element of `features`, or an object that has no such member. The first is number 1.
    Feature(u64, &'a str),
    /// The `crs` member of an outermost object.
    Crs(&'a str),
}

pub type Visit<'a> = dyn FnMut(Item) -> Outcome<ControlFlow<()>> + 'a;

/// Visits the items of any number of objects, one after another.
pub fn split(input: &mut dyn BufRead, memory: MemoryReservation, visit: &mut Visit) -> Outcome {
    const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();
    if input.fill_buf()?.starts_with(BYTE_ORDER_MARK) {
        input.consume(BYTE_ORDER_MARK.len());
    }
    let mut splitter = Splitter {
        input,
        value: Vec::new(),
        memory,
        count: 0,
    };
    while splitter.peek()?.is_some() && splitter.object(visit)?.is_continue() {}
    Ok(())
}

struct Splitter<'a> {
    input: &'a mut dyn BufRead,
    value: Vec<u8>,
    memory: MemoryReservation,
    /// Of the features so far.
    count: u64,
}

impl Splitter<'_> {
    fn object(&mut self, visit: &mut Visit) -> Outcome<ControlFlow<()>> {
        // Until it ends, it may turn out to be a feature itself.
        let (mut members, mut is_collection) = (String::from("{"), false);
        let mut has_more = self.open(*b"{}")?;
        while has_more {
            let key = self.value()?.to_owned();
            self.expect(b":")?;
            let flow = if key == "\"features\"" {
                is_collection = true;
                self.features(visit)?
            } else {
                let value = self.value()?;
                members.extend([&key, ":", value, ","]);
                match key.as_str() {
                    "\"crs\"" => visit(Item::Crs(value))?,
                    _ => ControlFlow::Continue(()),
                }
            };
            if flow.is_break() {
                return Ok(flow);
            }
            has_more = self.expect(b",}")? == b',';
        }
        if is_collection {
            return Ok(ControlFlow::Continue(()));
        }
        members.truncate(members.trim_end_matches(',').len());
        members.push('}');
        self.count += 1;
        visit(Item::Feature(self.count, &members))
    }

    fn features(&mut self, visit: &mut Visit) -> Outcome<ControlFlow<()>> {
        let mut has_more = self.open(*b"[]")?;
        while has_more {
            let number = self.count + 1;
            if visit(Item::Feature(number, self.value()?))?.is_break() {
                return Ok(ControlFlow::Break(()));
            }
            self.count = number;
            has_more = self.expect(b",]")? == b',';
        }
        Ok(ControlFlow::Continue(()))
    }

    /// Enters an object or an array, and tells whether anything is in it.
    fn open(&mut self, [open, close]: [u8; 2]) -> Outcome<bool> {
        self.expect(&[open])?;
        let is_empty = self.peek()? == Some(close);
        self.input.consume(is_empty.into());
        Ok(!is_empty)
    }

    fn value(&mut self) -> Outcome<&str> {
        self.peek()?;
        self.value.clear();
        let mut scanner = Scanner::default();
        loop {
            let bytes = self.input.fill_buf()?;
            if bytes.is_empty() {
                fail!("{CUT_SHORT}");
            }
            let end = scanner.find_end(bytes);
            let len = end.unwrap_or(bytes.len());
            self.value.extend_from_slice(&bytes[..len]);
            self.input.consume(len);
            reserve(&self.memory, self.value.capacity())?;
            if end.is_some() {
                break;
            }
        }
        if self.value.is_empty() {
            fail!("it is not GeoJSON: a value is missing {}", self.place());
        }
        str::from_utf8(&self.value).map_err(|cause| {
            let place = format!("the text {} is not UTF-8", self.place());
            located(place, cause.into())
        })
    }

    fn expect(&mut self, allowed: &[u8]) -> Outcome<u8> {
        let byte = self.peek()?.ok_or(CUT_SHORT)?;
        if !allowed.contains(&byte) {
            fail!(
                "it is not GeoJSON: expected '{}' {}, but found '{}'",
                char::from(allowed[0]),
                self.place(),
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

    fn place(&self) -> String {
        match self.count {
            0 => "near the start".to_owned(),
            count => format!("after feature {count}"),
        }
    }
}

/// Finds where a value ends, without checking it.
#[derive(Default)]
struct Scanner {
    depth: usize,
    in_string: bool,
    is_escaped: bool,
}

impl Scanner {
    /// Gives `None` if the value goes on after these bytes.
    fn find_end(&mut self, bytes: &[u8]) -> Option<usize> {
        for (index, byte) in bytes.iter().enumerate() {
            match (self.in_string, byte) {
                (true, _) if self.is_escaped => {
                    self.is_escaped = false;
                    continue;
                }
                (true, b'\\') => self.is_escaped = true,
                (_, b'"') => self.in_string = !self.in_string,
                (false, b'{' | b'[') => self.depth += 1,
                (false, b'}' | b']') if self.depth > 0 => self.depth -= 1,
                (false, b'}' | b']' | b',' | b':' | ..=b' ') if self.depth == 0 => {
                    return Some(index);
                }
                _ => continue,
            }
            if self.depth == 0 && !self.in_string {
                return Some(index + 1);
            }
        }
        None
    }
}

/// Visits the name and the text of each member of an object.
pub fn for_each_member<'a>(
    object: &'a str,
    mut visit: impl FnMut(Cow<'a, str>, &'a str) -> Outcome,
) -> Outcome {
    let after = |text: &'a str, mark: char| match text.trim_ascii_start().strip_prefix(mark) {
        Some(rest) => Ok(rest.trim_ascii_start()),
        None => Err(format!(
            "expected '{mark}' at {:?}",
            text.chars().take(20).collect::<String>()
        )),
    };
    let split_value = |text: &'a str| match Scanner::default().find_end(text.as_bytes()) {
        Some(end @ 1..) => Ok(text.split_at(end)),
        _ => Err("a JSON value is missing"),
    };
    let mut rest = after(object, '{')?;
    if rest == "}" {
        return Ok(());
    }
    loop {
        let (name, tail) = split_value(rest)?;
        let (value, tail) = split_value(after(tail, ':')?)?;
        visit(string(name)?, value)?;
        if tail.trim_ascii_start() == "}" {
            return Ok(());
        }
        rest = after(tail, ',')?;
    }
}

/// The content of a JSON string.
pub fn string(text: &str) -> Outcome<Cow<'_, str>> {
    let content = text
        .strip_prefix('"')
        .and_then(|rest| rest.strip_suffix('"'));
    match content {
        Some(content) if !content.contains('\\') => Ok(content.into()),
        _ => serde_json::from_str::<String>(text)
            .map(Cow::from)
            .map_err(|cause| format!("{text:.40} is not a JSON string: {cause}").into()),
    }
}
