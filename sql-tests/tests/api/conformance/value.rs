//! A geometry as the rules see it.
//!
//! It has readers of its own, so that a fault in the product's cannot cancel out between an answer
//! and what is expected. They also take what PostGIS gives but will not read, such as a line of
//! one point.

use datafusion_spatial_geometry::GeometryType::{self, *};

/// x and y, then any Z and M.
pub type Vertex = Vec<f64>;

#[derive(Debug, Clone)]
pub struct Value {
    pub kind: GeometryType,
    /// `""`, `"Z"`, `"M"` or `"ZM"`.
    pub dims: String,
    pub srid: u32,
    /// The one path of a point or a line, or the rings of a polygon.
    pub paths: Vec<Vec<Vertex>>,
    pub members: Vec<Value>,
}

impl Value {
    pub fn new(kind: GeometryType, dims: &str) -> Self {
        Self {
            kind,
            dims: dims.to_owned(),
            srid: 0,
            paths: Vec::new(),
            members: Vec::new(),
        }
    }

    /// The points, lines and polygons that are not empty.
    pub fn atoms(&self) -> Vec<&Self> {
        match self.paths.is_empty() {
            true => self.members.iter().flat_map(Self::atoms).collect(),
            false => vec![self],
        }
    }

    pub fn all_paths(&self) -> Vec<&[Vertex]> {
        let paths = self.atoms().into_iter().flat_map(|atom| &atom.paths);
        paths.map(Vec::as_slice).collect()
    }

    pub fn vertices(&self) -> Vec<&Vertex> {
        self.all_paths().into_iter().flatten().collect()
    }

    pub fn only(&self, kind: GeometryType) -> Self {
        let atoms = self.atoms().into_iter().filter(|atom| atom.kind == kind);
        self.collection_of(atoms.cloned())
    }

    /// The points, the lines and the rings, without what the rings enclose.
    pub fn wires(&self) -> Self {
        self.collection_of(self.all_paths().into_iter().map(|path| Self {
            paths: vec![path.to_vec()],
            ..Self::new(if path.len() > 1 { LineString } else { Point }, &self.dims)
        }))
    }

    fn collection_of(&self, members: impl Iterator<Item = Self>) -> Self {
        Self {
            members: members.collect(),
            ..Self::new(Collection, &self.dims)
        }
    }

    /// Whether the two differ at most in their coordinates.
    pub fn has_structure_of(&self, other: &Self) -> bool {
        self.kind == other.kind
            && (self.paths.iter().map(Vec::len)).eq(other.paths.iter().map(Vec::len))
            && self.members.len() == other.members.len()
            && (self.members.iter().zip(&other.members)).all(|(a, b)| a.has_structure_of(b))
    }

    /// Reads ISO WKT, with any `SRID=n;` in front.
    pub fn from_wkt(text: &str) -> Self {
        let (srid, text) = text.split_once(';').unwrap_or(("SRID=0", text));
        let spaced = (text.replace('(', " ( ").replace(')', " ) ")).replace(',', " , ");
        Self {
            srid: srid["SRID=".len()..].parse().unwrap(),
            ..Words(spaced.split_whitespace().rev().collect()).tagged()
        }
    }

    /// Reads little-endian ISO WKB or EWKB.
    pub fn from_wkb(bytes: &[u8]) -> Self {
        Bytes(bytes).value()
    }
}

/// The next word is the last.
struct Words<'a>(Vec<&'a str>);

impl Words<'_> {
    fn tagged(&mut self) -> Value {
        let name = self.0.pop().unwrap();
        let kind = (GeometryType::ALL.into_iter()).find(|kind| kind.name() == name);
        let dims = self.0.pop_if(|word| ["Z", "M", "ZM"].contains(word));
        self.body(kind.unwrap(), dims.unwrap_or_default())
    }

    fn body(&mut self, kind: GeometryType, dims: &str) -> Value {
        let mut value = Value::new(kind, dims);
        match (kind, kind.member()) {
            (_, Some(member)) => value.members = self.list(|words| words.body(member, dims)),
            (Collection, _) => value.members = self.list(Self::tagged),
            (Polygon, _) => value.paths = self.list(|words| words.list(Self::vertex)),
            _ => value.paths = unless_empty(self.list(Self::vertex)),
        }
        value
    }

    fn list<T>(&mut self, item: impl Fn(&mut Self) -> T) -> Vec<T> {
        let mut items = Vec::new();
        while let Some("(" | ",") = self.0.pop() {
            items.push(item(self));
        }
        items
    }

    fn vertex(&mut self) -> Vertex {
        std::iter::from_fn(|| self.0.pop_if(|word| ![",", ")"].contains(word)))
            .map(|word| word.parse().unwrap())
            .collect()
    }
}

struct Bytes<'a>(&'a [u8]);

impl Bytes<'_> {
    fn value(&mut self) -> Value {
        assert_eq!(self.take(), [1]);
        let code = self.integer();
        let (iso, has_flag) = ((code & 0xFFFF) / 1000, |bit: u32| code >> bit & 1 == 1);
        let dims = "Z".repeat(usize::from(has_flag(31) || iso & 1 != 0))
            + &"M".repeat(usize::from(has_flag(30) || iso & 2 != 0));
        let mut value = Value::new(
            GeometryType::ALL[(code as usize & 0xFFFF) % 1000 - 1],
            &dims,
        );
        if has_flag(29) {
            value.srid = self.integer();
        }
        let vertex = |bytes: &mut Self| -> Vertex {
            let ordinates = 0..2 + dims.len();
            ordinates
                .map(|_| f64::from_le_bytes(bytes.take()))
                .collect()
        };
        match value.kind {
            Point => match vertex(self) {
                point if point[0].is_nan() && point[1].is_nan() => {}
                point => value.paths = vec![vec![point]],
            },
            LineString => value.paths = unless_empty(self.list(vertex)),
            Polygon => value.paths = self.list(|bytes| bytes.list(vertex)),
            _ => value.members = self.list(Self::value),
        }
        value
    }

    fn list<T>(&mut self, item: impl Fn(&mut Self) -> T) -> Vec<T> {
        (0..self.integer()).map(|_| item(self)).collect()
    }

    fn integer(&mut self) -> u32 {
        u32::from_le_bytes(self.take())
    }

    fn take<const N: usize>(&mut self) -> [u8; N] {
        let (taken, rest) = self.0.split_first_chunk().unwrap();
        self.0 = rest;
        *taken
    }
}

fn unless_empty(path: Vec<Vertex>) -> Vec<Vec<Vertex>> {
    Vec::from_iter((!path.is_empty()).then_some(path))
}
