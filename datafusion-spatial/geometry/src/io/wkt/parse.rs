use std::str::FromStr;

use crate::cancel::checkpoint;
use crate::{
    Coord, Dims, Error, Geometry, GeometryType, MAX_NESTING, Result, Ring, Role, Shape, Wkb, refuse,
};

/// Reads WKT or EWKT in any case, and gives the SRID too if the text names one.
///
/// ```
/// use datafusion_spatial_geometry::{Geometry, io::wkt};
///
/// assert_eq!(wkt::parse("SRID=4326;point(1 2)"), Ok((Geometry::point(1.0, 2.0), Some(4326))));
/// ```
pub fn parse(text: &str) -> Result<(Geometry, Option<i32>)> {
    let mut parser = Parser {
        text,
        at: 0,
        dims: None,
    };
    let srid = parser.srid()?;
    let shape = parser.tagged(0)?;
    if parser.peek().is_some() {
        return Err(parser.expected("the end of the text"));
    }
    Ok((Geometry::new(parser.dims.unwrap_or_default(), shape), srid))
}

/// Reads what PostGIS casts from text: WKT, EWKT, or WKB or EWKB in hex.
///
/// Hex is how a stored value is dumped, so it may hold a line of one point or an open ring.
pub fn parse_text_or_hex(text: &str) -> Result<(Geometry, Option<i32>)> {
    // The decoder would take the prefix `0x`, which PostGIS does not.
    if !text.starts_with('0') || text.starts_with("0x") {
        return parse(text);
    }
    let bytes =
        hex::decode(text).map_err(|cause| Error::new(format!("invalid hex WKB: {cause}")))?;
    let wkb = Wkb::new(&bytes);
    Ok((wkb.to_geometry()?, wkb.header()?.srid))
}

impl FromStr for Geometry {
    type Err = Error;

    /// Reads WKT or EWKT, and drops any SRID.
    fn from_str(text: &str) -> Result<Self> {
        parse(text).map(|(geometry, _)| geometry)
    }
}

const UNSUPPORTED_TYPES: [&str; 8] = [
    "CIRCULARSTRING",
    "COMPOUNDCURVE",
    "CURVEPOLYGON",
    "MULTICURVE",
    "MULTISURFACE",
    "POLYHEDRALSURFACE",
    "TRIANGLE",
    "TIN",
];

struct Parser<'a> {
    text: &'a str,
    /// Only ever moved over ASCII, so always at a character boundary.
    at: usize,
    /// Set by the first mark or vertex; all later ones must agree.
    dims: Option<Dims>,
}

impl<'a> Parser<'a> {
    fn srid(&mut self) -> Result<Option<i32>> {
        if !self.eat_word("SRID") {
            return Ok(None);
        }
        self.expect(b'=', "'='")?;
        let digits = self.run(|byte| byte.is_ascii_digit() || byte == b'-');
        let srid = digits.parse().map_err(|_| self.expected("an SRID"))?;
        self.at += digits.len();
        self.expect(b';', "';'")?;
        Ok(Some(srid))
    }

    fn tagged(&mut self, depth: usize) -> Result<Shape> {
        if depth > MAX_NESTING {
            refuse!("invalid WKT: collections are nested more than {MAX_NESTING} deep");
        }
        Ok(match self.tag()? {
            GeometryType::Point => Shape::Point(self.point()?),
            GeometryType::LineString => Shape::LineString(self.path(Role::Line)?),
            GeometryType::Polygon => Shape::Polygon(self.polygon()?),
            GeometryType::MultiPoint => Shape::MultiPoint(self.list(Self::multipoint_member)?),
            GeometryType::MultiLineString => {
                Shape::MultiLineString(self.list(|parser| parser.path(Role::Line))?)
            }
            GeometryType::MultiPolygon => Shape::MultiPolygon(self.list(Self::polygon)?),
            GeometryType::Collection => {
                Shape::Collection(self.list(|parser| parser.tagged(depth + 1))?)
            }
        })
    }

    /// A type name and its Z, M or ZM, whether joined to it or not.
    fn tag(&mut self) -> Result<GeometryType> {
        let name = self.word();
        let Some((geometry_type, mut dims)) = GeometryType::from_name(name) else {
            let name = name.to_ascii_uppercase();
            if UNSUPPORTED_TYPES.contains(&name.trim_end_matches(['Z', 'M'])) {
                refuse!("{name} is a curve, surface or TIN, which is not supported");
            }
            return Err(self.expected("a geometry type such as POINT"));
        };
        self.at += name.len();
        if let (Dims::XY, Some(marked)) = (dims, Dims::from_suffix(self.word())) {
            self.at += marked.suffix().len();
            dims = marked;
        }
        if dims != Dims::XY && *self.dims.get_or_insert(dims) != dims {
            return Err(self.invalid("coordinates of different dimensions are mixed"));
        }
        Ok(geometry_type)
    }

    fn point(&mut self) -> Result<Option<Coord>> {
        if self.eat_word("EMPTY") {
            return Ok(None);
        }
        self.expect(b'(', "'(' or EMPTY")?;
        let coord = self.coord()?;
        self.expect(b')', "')'")?;
        Ok(Some(coord))
    }

    fn multipoint_member(&mut self) -> Result<Option<Coord>> {
        if matches!(self.peek(), Some(b'(' | b'E' | b'e')) {
            self.point()
        } else {
            self.coord().map(Some)
        }
    }

    fn polygon(&mut self) -> Result<Vec<Ring>> {
        self.list(|parser| match parser.peek() {
            Some(b'(') => parser.path(Role::Shell),
            _ => Err(parser.expected("'('")),
        })
    }

    fn path(&mut self, role: Role) -> Result<Vec<Coord>> {
        let coords = self.list(Self::coord)?;
        if let (Some(first), Some(last)) = (coords.first(), coords.last()) {
            role.check(coords.len(), *first, *last)?;
        }
        Ok(coords)
    }

    fn list<T>(&mut self, item: impl Fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = Vec::new();
        if self.eat_word("EMPTY") {
            return Ok(items);
        }
        self.expect(b'(', "'(' or EMPTY")?;
        loop {
            checkpoint();
            items.push(item(self)?);
            if !self.eat(b',') {
                self.expect(b')', "',' or ')'")?;
                return Ok(items);
            }
        }
    }

    fn coord(&mut self) -> Result<Coord> {
        let mut ordinates = [self.number()?, self.number()?, 0.0, 0.0];
        let mut count = 2;
        while count < 4 && !matches!(self.peek(), Some(b',' | b')') | None) {
            ordinates[count] = self.number()?;
            count += 1;
        }
        let dims = *self.dims.get_or_insert(Dims {
            z: count > 2,
            m: count > 3,
        });
        if dims.count() != count {
            return Err(self.invalid(&format!(
                "a point has {count} ordinates where {} are needed",
                dims.count()
            )));
        }
        Ok(Coord::from_ordinates(dims, |i| ordinates[i]))
    }

    #[inline]
    fn number(&mut self) -> Result<f64> {
        // '+', '-', '.', digits and letters all lie in this range, and no separator but ',' does.
        let goes_on = |&byte: &u8| (b'+'..=b'z').contains(&byte) && byte != b',';
        self.peek();
        let rest = &self.text.as_bytes()[self.at..];
        match fast_float2::parse_partial(rest) {
            Ok((value, len)) if !rest.get(len).is_some_and(goes_on) => {
                self.at += len;
                Ok(value)
            }
            _ => Err(self.expected("a number")),
        }
    }

    #[inline]
    fn peek(&mut self) -> Option<u8> {
        let bytes = self.text.as_bytes();
        while bytes.get(self.at).is_some_and(u8::is_ascii_whitespace) {
            self.at += 1;
        }
        bytes.get(self.at).copied()
    }

    /// The ASCII bytes ahead that are all `wanted`, without moving past them.
    #[inline]
    fn run(&mut self, wanted: impl Fn(u8) -> bool) -> &'a str {
        self.peek();
        let rest = &self.text[self.at..];
        &rest[..rest
            .bytes()
            .position(|byte| !wanted(byte))
            .unwrap_or(rest.len())]
    }

    fn word(&mut self) -> &'a str {
        self.run(|byte| byte.is_ascii_alphabetic())
    }

    fn eat_word(&mut self, word: &str) -> bool {
        let found = self.word().eq_ignore_ascii_case(word);
        self.at += if found { word.len() } else { 0 };
        found
    }

    #[inline]
    fn eat(&mut self, byte: u8) -> bool {
        let found = self.peek() == Some(byte);
        self.at += usize::from(found);
        found
    }

    fn expect(&mut self, byte: u8, described: &str) -> Result<()> {
        if self.eat(byte) {
            Ok(())
        } else {
            Err(self.expected(described))
        }
    }

    #[cold]
    fn expected(&self, wanted: &str) -> Error {
        self.invalid(&mismatch(wanted, &self.text[self.at..]))
    }

    #[cold]
    fn invalid(&self, cause: &str) -> Error {
        Error::new(format!("invalid WKT at character {}: {cause}", self.at + 1))
    }
}

/// Says that a parser wanted something other than the `rest` of its text.
pub(crate) fn mismatch(wanted: &str, rest: &str) -> String {
    let found: String = rest.chars().take(20).collect();
    if found.is_empty() {
        format!("expected {wanted}, but the text ends")
    } else {
        format!("expected {wanted}, but found {found:?}")
    }
}
