use crate::io::wkt::write_number;
use crate::{Coord, Dims, Result, refuse};

/// Appends elements whose names share a prefix.
pub struct XmlWriter<'a> {
    prefix: &'a str,
    decimals: usize,
    /// Without M, which is never written.
    pub dims: Dims,
    pub out: &'a mut Vec<u8>,
}

impl<'a> XmlWriter<'a> {
    /// A prefix cannot be escaped, so one that is no name is refused. An empty one is none.
    pub fn new(prefix: &'a str, decimals: usize, dims: Dims, out: &'a mut Vec<u8>) -> Result<Self> {
        let is_start = |letter: char| letter.is_alphabetic() || letter == '_';
        let is_part = |letter: char| letter.is_alphanumeric() || "_-.".contains(letter);
        if !(prefix.chars().take(1).all(is_start) && prefix.chars().all(is_part)) {
            refuse!("the prefix '{prefix}' is not an XML name");
        }
        Ok(Self {
            prefix,
            decimals,
            dims: Dims { m: false, ..dims },
            out,
        })
    }

    /// Each of the `attributes` has a space before it.
    pub fn element(&mut self, name: &str, attributes: &str, content: impl FnOnce(&mut Self)) {
        self.tag("<", name, [attributes, ">"]);
        content(self);
        self.tag("</", name, ["", ">"]);
    }

    pub fn empty_element(&mut self, name: &str, attributes: &str) {
        self.tag("<", name, [attributes, "/>"]);
    }

    /// Elements without attributes, one within the other.
    pub fn nested(&mut self, [outer, inner]: [&str; 2], content: impl FnOnce(&mut Self)) {
        self.element(outer, "", |xml| xml.element(inner, "", content));
    }

    /// `<coordinates>x,y x,y</coordinates>`.
    pub fn coordinates(&mut self, path: &[Coord]) {
        self.element("coordinates", "", |xml| {
            xml.positions(path.iter().copied(), b',');
        });
    }

    /// Vertices parted by a space, and their ordinates by `separator`.
    pub fn positions(&mut self, path: impl Iterator<Item = Coord>, separator: u8) {
        for (index, vertex) in path.enumerate() {
            self.out.extend((index > 0).then_some(b' '));
            for (axis, ordinate) in vertex.ordinates(self.dims).enumerate() {
                self.out.extend((axis > 0).then_some(separator));
                write_number(ordinate, self.decimals, self.out);
            }
        }
    }

    fn tag(&mut self, start: &str, name: &str, [attributes, end]: [&str; 2]) {
        let colon = if self.prefix.is_empty() { "" } else { ":" };
        for piece in [start, self.prefix, colon, name, attributes, end] {
            self.out.extend_from_slice(piece.as_bytes());
        }
    }
}

/// Text as the value of an attribute in double quotes.
pub fn escape(text: &str) -> Result<String> {
    let mut escaped = String::with_capacity(text.len());
    for letter in text.chars() {
        match letter {
            '&' => escaped.push_str("&amp;"),
            '<' => escaped.push_str("&lt;"),
            '>' => escaped.push_str("&gt;"),
            '"' => escaped.push_str("&quot;"),
            '\t' | '\n' | '\r' => escaped.push_str(&format!("&#{};", u32::from(letter))),
            ..' ' | '\u{fffe}' | '\u{ffff}' => refuse!("XML cannot hold the character {letter:?}"),
            _ => escaped.push(letter),
        }
    }
    Ok(escaped)
}
