//! A layer as a message of Protocol Buffers, with its fields in the order that PostGIS gives them.

use std::hash::Hash;

use foldhash::HashMap;

use crate::{Error, Result, Role, Shape, refuse};

const VERSION: u64 = 2;

const MOVE_TO: u64 = 1;
const LINE_TO: u64 = 2;
const CLOSE_PATH: u64 = 7;

#[derive(Debug, Clone, Copy)]
pub enum Value<'a> {
    Text(&'a str),
    Float(f32),
    Double(f64),
    Integer(i64),
    Unsigned(u64),
    Boolean(bool),
}

#[derive(Debug, Clone, Copy)]
pub enum Key<'a> {
    /// One of those that the layer was made with.
    Known(usize),
    Named(&'a str),
}

fn varint(mut number: u64, out: &mut Vec<u8>) {
    while number >= 0x80 {
        out.push(number as u8 | 0x80);
        number >>= 7;
    }
    out.push(number as u8);
}

fn take_varint(bytes: &mut &[u8]) -> Option<usize> {
    let len = bytes.iter().take(9).position(|own| *own < 0x80)? + 1;
    let digits = bytes.split_off(..len)?.iter().rev();
    usize::try_from(digits.fold(0, |number, own| number << 7 | u64::from(own & 0x7f))).ok()
}

fn zigzag(number: i64) -> u64 {
    ((number << 1) ^ (number >> 63)) as u64
}

fn number_field(field: u8, number: u64, out: &mut Vec<u8>) {
    out.push(field << 3);
    varint(number, out);
}

fn bytes_field(field: u8, bytes: &[u8], out: &mut Vec<u8>) {
    out.push(field << 3 | 2);
    varint(bytes.len() as u64, out);
    out.extend_from_slice(bytes);
}

/// Appends an attribute in the form that [`Layer::add`] takes. A NULL only makes its key known.
pub fn write_attribute(key: Key, value: Option<Value>, out: &mut Vec<u8>) {
    match key {
        Key::Known(position) => varint((position as u64) << 1, out),
        Key::Named(name) => {
            varint((name.len() as u64) << 1 | 1, out);
            out.extend_from_slice(name.as_bytes());
        }
    }
    let start = out.len();
    match value {
        None => {}
        Some(Value::Text(text)) => bytes_field(1, text.as_bytes(), out),
        Some(Value::Float(own)) => out.extend([2 << 3 | 5].into_iter().chain(own.to_le_bytes())),
        Some(Value::Double(own)) => out.extend([3 << 3 | 1].into_iter().chain(own.to_le_bytes())),
        Some(Value::Unsigned(own)) => number_field(5, own, out),
        Some(Value::Integer(own @ 0..)) => number_field(5, own as u64, out),
        Some(Value::Integer(own)) => number_field(6, zigzag(own), out),
        Some(Value::Boolean(own)) => number_field(7, own.into(), out),
    }
    let len = out.len() - start;
    varint(len as u64, out);
    out[start..].rotate_left(len);
}

/// Appends the fields of a feature that hold its shape, whose ordinates are cut to whole numbers.
pub fn write_commands(shape: &Shape, out: &mut Vec<u8>) -> Result<()> {
    let kind = match shape {
        Shape::Point(_) | Shape::MultiPoint(_) => 1,
        Shape::LineString(_) | Shape::MultiLineString(_) => 2,
        Shape::Polygon(_) | Shape::MultiPolygon(_) => 3,
        Shape::Collection(_) => refuse!("a tile has no GEOMETRYCOLLECTION; use ST_AsMVTGeom"),
    };
    number_field(3, kind, out);
    out.push(4 << 3 | 2);
    let (start, mut last) = (out.len(), [0_i32; 2]);
    if kind == 1 {
        varint(MOVE_TO | (shape.vertex_count() as u64) << 3, out);
    }
    shape.for_each_path(&mut |role, path| {
        let path = &path[..path.len() - usize::from(role.is_ring())];
        for (position, vertex) in path.iter().enumerate() {
            match position {
                0 if role != Role::Point => varint(MOVE_TO | 1 << 3, out),
                1 => varint(LINE_TO | (path.len() as u64 - 1) << 3, out),
                _ => {}
            }
            let next = [vertex.x as i32, vertex.y as i32];
            (0..2).for_each(|axis| varint(zigzag(next[axis].wrapping_sub(last[axis]).into()), out));
            last = next;
        }
        if role.is_ring() {
            varint(CLOSE_PATH | 1 << 3, out);
        }
    });
    let len = out.len() - start;
    varint(len as u64, out);
    out[start..].rotate_left(len);
    Ok(())
}

/// Distinct items, in the order in which they came.
#[derive(Default)]
struct Dictionary<T> {
    items: Vec<T>,
    positions: HashMap<T, usize>,
}

impl<T: Copy + Eq + Hash> Dictionary<T> {
    fn position(&mut self, item: T) -> usize {
        *self.positions.entry(item).or_insert_with(|| {
            self.items.push(item);
            self.items.len() - 1
        })
    }
}

#[derive(Default)]
pub struct Layer<'a> {
    keys: Dictionary<&'a [u8]>,
    values: Dictionary<&'a [u8]>,
    features: Vec<u8>,
    feature: Vec<u8>,
    tags: Vec<u8>,
}

impl<'a> Layer<'a> {
    /// The keys must differ.
    pub fn new(keys: impl IntoIterator<Item = &'a str>) -> Self {
        let mut layer = Self::default();
        for key in keys {
            layer.keys.position(key.as_bytes());
        }
        layer
    }

    /// Takes what [`write_attribute`] and [`write_commands`] have written. Without commands, only the
    /// keys count.
    pub fn add(&mut self, id: Option<u64>, attributes: &'a [u8], commands: &[u8]) -> Result<()> {
        (self.gather_tags(attributes, !commands.is_empty()))
            .ok_or_else(|| Error::new("the attributes of a feature are damaged"))?;
        if commands.is_empty() {
            return Ok(());
        }
        self.feature.clear();
        if let Some(id) = id {
            number_field(1, id, &mut self.feature);
        }
        if !self.tags.is_empty() {
            bytes_field(2, &self.tags, &mut self.feature);
        }
        self.feature.extend_from_slice(commands);
        bytes_field(2, &self.feature, &mut self.features);
        Ok(())
    }

    fn gather_tags(&mut self, mut attributes: &'a [u8], keeps_values: bool) -> Option<()> {
        self.tags.clear();
        while !attributes.is_empty() {
            let key = match take_varint(&mut attributes)? {
                known if known & 1 == 0 => known >> 1,
                named => self.keys.position(attributes.split_off(..named >> 1)?),
            };
            let len = take_varint(&mut attributes)?;
            let value = attributes.split_off(..len)?;
            if keeps_values && !value.is_empty() {
                varint(key as u64, &mut self.tags);
                varint(self.values.position(value) as u64, &mut self.tags);
            }
        }
        Some(())
    }

    pub fn is_empty(&self) -> bool {
        self.features.is_empty()
    }

    /// A tile of this layer alone. Tiles that are joined are one tile of all their layers.
    pub fn into_tile(self, name: &str, extent: u32) -> Vec<u8> {
        let (mut layer, mut tile) = (Vec::new(), Vec::new());
        if self.is_empty() {
            return tile;
        }
        bytes_field(1, name.as_bytes(), &mut layer);
        layer.extend(self.features);
        (self.keys.items.iter()).for_each(|own| bytes_field(3, own, &mut layer));
        (self.values.items.iter()).for_each(|own| bytes_field(4, own, &mut layer));
        number_field(5, extent.into(), &mut layer);
        number_field(15, VERSION, &mut layer);
        bytes_field(3, &layer, &mut tile);
        tile
    }
}
