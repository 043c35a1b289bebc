//! Coordinates are read here, because `serde_json` gets every digit of a number right only with a
//! feature that would reach all its other users in a program. Every other value is left to it.

use serde_json::Value;

use crate::cancel::checkpoint;
use crate::io::wkt::mismatch;
use crate::{
    Coord, Dims, Error, Geometry, GeometryType, MAX_NESTING, Result, Ring, Role, Shape, refuse,
};

/// The arrays around a number of a MultiPolygon.
const MAX_ARRAY_DEPTH: usize = 4;

/// Reads a geometry object, and gives the name in its `crs` member if it has one.
///
/// Members come in any order and case. If any position has a third number all get Z; a fourth is
/// dropped.
///
/// ```
/// use datafusion_spatial_geometry::{Geometry, io::geojson};
///
/// let read = geojson::parse(r#"{"type": "Point", "coordinates": [1, 2]}"#);
/// assert_eq!(read, Ok((Geometry::point(1.0, 2.0), None)));
/// ```
pub fn parse(text: &str) -> Result<(Geometry, Option<String>)> {
    checkpoint();
    let mut parser = Parser {
        text,
        at: 0,
        dims: Dims::XY,
    };
    let mut object = parser.object(0)?;
    if parser.peek().is_some() {
        return Err(parser.expected("the end of the text"));
    }
    let crs_name = match object.crs.take() {
        Value::Null => None,
        crs => match crs["properties"]["name"].as_str() {
            Some(name) => Some(name.to_owned()),
            None => refuse!("invalid GeoJSON: \"crs\" has no name"),
        },
    };
    Ok((Geometry::new(parser.dims, object.into_shape()?), crs_name))
}

/// The members of a geometry object that matter.
#[derive(Default)]
struct Object {
    name: Value,
    crs: Value,
    coordinates: Option<Nested>,
    geometries: Option<Vec<Shape>>,
}

/// Coordinates whose type may not be known yet.
enum Nested {
    Position(Coord),
    Array(Vec<Nested>),
}

impl Object {
    fn into_shape(self) -> Result<Shape> {
        let Some(name) = self.name.as_str() else {
            refuse!("invalid GeoJSON: an object has no \"type\"");
        };
        let is_named = |known: &GeometryType| known.json_name().eq_ignore_ascii_case(name);
        let Some(geometry_type) = GeometryType::ALL.into_iter().find(is_named) else {
            refuse!("expected a GeoJSON geometry such as a Point, but the type is {name:?}");
        };
        let lacks = |member| Error::new(format!("invalid GeoJSON: a {name} has no {member:?}"));
        let coordinates = || self.coordinates.ok_or_else(|| lacks("coordinates"));
        Ok(match geometry_type {
            GeometryType::Point => Shape::Point(coordinates()?.point()?),
            GeometryType::LineString => Shape::LineString(coordinates()?.line()?),
            GeometryType::Polygon => Shape::Polygon(coordinates()?.polygon()?),
            GeometryType::MultiPoint => Shape::MultiPoint(coordinates()?.each(Nested::point)?),
            GeometryType::MultiLineString => {
                Shape::MultiLineString(coordinates()?.each(Nested::line)?)
            }
            GeometryType::MultiPolygon => {
                Shape::MultiPolygon(coordinates()?.each(Nested::polygon)?)
            }
            GeometryType::Collection => {
                Shape::Collection(self.geometries.ok_or_else(|| lacks("geometries"))?)
            }
        })
    }
}

impl Nested {
    fn point(self) -> Result<Option<Coord>> {
        match self {
            Self::Position(coord) => Ok(Some(coord)),
            Self::Array(items) if items.is_empty() => Ok(None),
            Self::Array(_) => {
                refuse!("invalid GeoJSON: coordinates are nested too deep for the type")
            }
        }
    }

    fn line(self) -> Result<Vec<Coord>> {
        self.path(Role::Line)
    }

    /// Skips rings without vertices, which is how some writers spell an empty polygon.
    fn polygon(self) -> Result<Vec<Ring>> {
        let mut rings = self.each(|ring| ring.path(Role::Shell))?;
        let lacks_shell = rings.first().is_some_and(Vec::is_empty);
        rings.retain(|ring| !ring.is_empty());
        if lacks_shell && !rings.is_empty() {
            refuse!("invalid GeoJSON: a polygon has a hole but an empty shell");
        }
        Ok(rings)
    }

    fn path(self, role: Role) -> Result<Vec<Coord>> {
        let coords: Vec<_> = self.each(Self::point)?.into_iter().flatten().collect();
        if let (Some(first), Some(last)) = (coords.first(), coords.last()) {
            role.check(coords.len(), *first, *last)?;
        }
        Ok(coords)
    }

    fn each<T>(self, read: impl Fn(Self) -> Result<T>) -> Result<Vec<T>> {
        match self {
            Self::Array(items) => items.into_iter().map(read).collect(),
            Self::Position(_) => {
                refuse!("invalid GeoJSON: coordinates are not nested deep enough for the type")
            }
        }
    }
}

struct Parser<'a> {
    text: &'a str,
    /// Always at a character boundary.
    at: usize,
    dims: Dims,
}

impl Parser<'_> {
    fn object(&mut self, depth: usize) -> Result<Object> {
        if depth > MAX_NESTING {
            refuse!("invalid GeoJSON: collections are nested more than {MAX_NESTING} deep");
        }
        let mut object = Object::default();
        self.items(*b"{}", |parser| {
            let key = parser.key()?;
            match key.as_str() {
                "type" => object.name = parser.value()?,
                "crs" => object.crs = parser.value()?,
                "coordinates" => object.coordinates = Some(parser.nested(1)?),
                "geometries" => {
                    let member = |parser: &mut Self| parser.object(depth + 1)?.into_shape();
                    object.geometries = Some(parser.items(*b"[]", member)?);
                }
                _ => drop(parser.value()?),
            }
            Ok(())
        })?;
        Ok(object)
    }

    fn key(&mut self) -> Result<String> {
        let Value::String(mut key) = self.value()? else {
            return Err(self.invalid("a member's name is not in quotes"));
        };
        self.expect(b':')?;
        key.make_ascii_lowercase();
        Ok(key)
    }

    fn value(&mut self) -> Result<Value> {
        self.peek();
        let mut values = serde_json::Deserializer::from_str(&self.text[self.at..]).into_iter();
        let Some(Ok(value)) = values.next() else {
            return Err(self.expected("a JSON value"));
        };
        self.at += values.byte_offset();
        Ok(value)
    }

    fn nested(&mut self, depth: usize) -> Result<Nested> {
        if depth > MAX_ARRAY_DEPTH {
            return Err(self.invalid("coordinates are nested too deep"));
        }
        self.peek();
        let inside = self.text[self.at..].strip_prefix('[').unwrap_or_default();
        if inside.trim_ascii_start().starts_with(['[', ']']) {
            return self
                .items(*b"[]", |parser| parser.nested(depth + 1))
                .map(Nested::Array);
        }
        let (mut ordinates, mut count) = ([0.0; 3], 0);
        self.items(*b"[]", |parser| {
            let number = parser.number()?;
            if let Some(ordinate) = ordinates.get_mut(count) {
                *ordinate = number;
            }
            count += 1;
            Ok(())
        })?;
        if count < 2 {
            return Err(self.invalid("a position has only one number"));
        }
        self.dims.z |= count > 2;
        Ok(Nested::Position(Coord::from_ordinates(Dims::XYZ, |axis| {
            ordinates[axis]
        })))
    }

    fn number(&mut self) -> Result<f64> {
        self.peek();
        let rest = &self.text.as_bytes()[self.at..];
        let goes_on = |byte: &u8| matches!(byte, b'+' | b'-' | b'.' | b'e' | b'E');
        match fast_float2::parse_partial::<f64, _>(rest) {
            Ok((number, len)) if number.is_finite() && !rest.get(len).is_some_and(goes_on) => {
                self.at += len;
                Ok(number)
            }
            _ => Err(self.expected("a finite number")),
        }
    }

    /// What stands between two brackets, separated by commas.
    fn items<T>(
        &mut self,
        [open, close]: [u8; 2],
        mut item: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut items = Vec::new();
        self.expect(open)?;
        if self.peek() != Some(close) {
            items.push(item(self)?);
            while self.peek() == Some(b',') {
                self.at += 1;
                items.push(item(self)?);
            }
        }
        self.expect(close)?;
        Ok(items)
    }

    fn peek(&mut self) -> Option<u8> {
        let rest = self.text.as_bytes()[self.at..].trim_ascii_start();
        self.at = self.text.len() - rest.len();
        rest.first().copied()
    }

    fn expect(&mut self, byte: u8) -> Result<()> {
        if self.peek() != Some(byte) {
            return Err(self.expected(&format!("{:?}", char::from(byte))));
        }
        self.at += 1;
        Ok(())
    }

    #[cold]
    fn expected(&self, wanted: &str) -> Error {
        self.invalid(&mismatch(wanted, &self.text[self.at..]))
    }

    #[cold]
    fn invalid(&self, cause: &str) -> Error {
        let character = self.text[..self.at].chars().count() + 1;
        Error::new(format!("invalid GeoJSON at character {character}: {cause}"))
    }
}
