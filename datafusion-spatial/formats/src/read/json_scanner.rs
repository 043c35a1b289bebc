//! Finding where a JSON value ends, without checking it, in text that arrives in parts.

use memchr::memchr3;

/// What [`Scanner::next_mark`] has come to.
#[derive(Clone, Copy, PartialEq)]
pub enum Mark {
    /// The quote before a string that is within an object or an array.
    StringStart,
    /// The quote after it.
    StringEnd,
    /// JSON does not allow one.
    LineBreakInString,
    /// The value has ended.
    End,
}

/// Follows one value, from its first byte on.
#[derive(Default)]
pub struct Scanner {
    /// Only those of the outermost value are counted, so a list of coordinates is passed in one search.
    brackets: [u8; 2],
    depth: usize,
    is_in_string: bool,
    is_escaped: bool,
}

impl Scanner {
    /// The length of the bytes up to and with the next mark, or `None` if they have none.
    #[inline]
    pub fn next_mark(&mut self, bytes: &[u8]) -> Option<(usize, Mark)> {
        let mut at = 0;
        loop {
            let rest = &bytes[at..];
            if self.is_escaped {
                rest.first()?;
                (self.is_escaped, at) = (false, at + 1);
            } else if self.is_in_string {
                at += find([b'"', b'\\', b'\n'], rest)? + 1;
                match bytes[at - 1] {
                    b'\\' => self.is_escaped = true,
                    b'\n' => return Some((at, Mark::LineBreakInString)),
                    _ => {
                        self.is_in_string = false;
                        let is_inside = self.depth > 0;
                        return Some((
                            at,
                            if is_inside {
                                Mark::StringEnd
                            } else {
                                Mark::End
                            },
                        ));
                    }
                }
            } else if self.depth > 0 {
                let [open, close] = self.brackets;
                at += find([b'"', open, close], rest)? + 1;
                match bytes[at - 1] {
                    b'"' => {
                        self.is_in_string = true;
                        return Some((at, Mark::StringStart));
                    }
                    byte if byte == open => self.depth += 1,
                    _ => self.depth -= 1,
                }
                if self.depth == 0 {
                    return Some((at, Mark::End));
                }
            } else {
                match rest.first()? {
                    b'"' => self.is_in_string = true,
                    b'{' => (self.brackets, self.depth) = (*b"{}", 1),
                    b'[' => (self.brackets, self.depth) = (*b"[]", 1),
                    // A number or a word ends before what follows it.
                    b'}' | b']' | b',' | b':' | ..=b' ' => return Some((at, Mark::End)),
                    _ => {}
                }
                at += 1;
            }
        }
    }

    /// The length of the rest of the value, or `None` if it goes on after these bytes.
    pub fn find_end(&mut self, bytes: &[u8]) -> Option<usize> {
        let mut at = 0;
        loop {
            let (len, mark) = self.next_mark(&bytes[at..])?;
            at += len;
            if mark == Mark::End {
                return Some(at);
            }
        }
    }
}

/// Most marks are so near that a vector search would not pay for its start.
#[inline]
fn find([a, b, c]: [u8; 3], bytes: &[u8]) -> Option<usize> {
    let (near, far) = bytes.split_at(bytes.len().min(12));
    let found = (near.iter()).position(|&byte| byte == a || byte == b || byte == c);
    found.or_else(|| Some(near.len() + memchr3(a, b, c, far)?))
}
