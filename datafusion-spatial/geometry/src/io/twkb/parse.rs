use super::{HAS_BOX, HAS_IDS, HAS_MORE_DIMS, HAS_SIZE, IS_EMPTY};
use crate::cancel::checkpoint;
use crate::{Coord, Dims, Geometry, GeometryType, MAX_NESTING, Result, Ring, Role, Shape, refuse};

/// Reads a value, without its ids. A ring that is left open is closed.
pub fn parse(bytes: &[u8]) -> Result<Geometry> {
    let mut reader = Reader {
        rest: bytes,
        dims: Dims::XY,
        scales: Coord::default(),
        last: [0; 4],
    };
    reader.value(0)
}

struct Reader<'a> {
    rest: &'a [u8],
    dims: Dims,
    scales: Coord,
    last: [i64; 4],
}

impl Reader<'_> {
    fn value(&mut self, depth: usize) -> Result<Geometry> {
        if depth > MAX_NESTING {
            refuse!("collections are nested deeper than the limit of {MAX_NESTING}");
        }
        let (first, flags) = (self.byte()?, self.byte()?);
        let Some(kind) = GeometryType::ALL
            .into_iter()
            .find(|&own| own as u8 == first & 15)
        else {
            refuse!("invalid TWKB: there is no type {}", first & 15);
        };
        let more = if flags & HAS_MORE_DIMS != 0 {
            self.byte()?
        } else {
            0
        };
        let dims = Dims {
            z: more & 1 != 0,
            m: more & 2 != 0,
        };
        let scale = |decimals: i64| 10_f64.powi(decimals as i32);
        let xy = scale(unzigzag(u64::from(first >> 4)));
        let [z, m] = [more >> 2 & 7, more >> 5].map(|own| scale(own.into()));
        (self.dims, self.scales, self.last) = (dims, Coord { x: xy, y: xy, z, m }, [0; 4]);
        self.skip(usize::from(flags & HAS_SIZE != 0))?;
        if flags & IS_EMPTY != 0 {
            return Ok(Geometry::new(dims, Shape::empty(kind)));
        }
        self.skip(2 * dims.count() * usize::from(flags & HAS_BOX != 0))?;
        let has_ids = flags & HAS_IDS != 0;
        let shape = match kind {
            GeometryType::Point => Shape::Point(Some(self.vertex()?)),
            GeometryType::LineString => Shape::LineString(self.path(Role::Line)?),
            GeometryType::Polygon => Shape::Polygon(self.polygon()?),
            GeometryType::MultiPoint => {
                Shape::MultiPoint(self.list(has_ids, |own| own.vertex().map(Some))?)
            }
            GeometryType::MultiLineString => {
                Shape::MultiLineString(self.list(has_ids, |own| own.path(Role::Line))?)
            }
            GeometryType::MultiPolygon => Shape::MultiPolygon(self.list(has_ids, Self::polygon)?),
            GeometryType::Collection => {
                Shape::Collection(self.list(has_ids, |own| match own.value(depth + 1)? {
                    member if member.dims == dims => Ok(member.shape),
                    _ => refuse!("invalid TWKB: a member has other dimensions than its collection"),
                })?)
            }
        };
        Ok(Geometry::new(dims, shape))
    }

    /// Each item takes a byte at least, so a false count soon meets the end.
    fn list<T>(&mut self, has_ids: bool, read: impl Fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        checkpoint();
        let count = self.varint()? as usize;
        self.skip(if has_ids { count } else { 0 })?;
        (0..count).map(|_| read(self)).collect()
    }

    fn polygon(&mut self) -> Result<Vec<Ring>> {
        let mut rings = self.list(false, |own| own.path(Role::Shell))?;
        rings.retain(|ring| !ring.is_empty());
        Ok(rings)
    }

    fn path(&mut self, role: Role) -> Result<Vec<Coord>> {
        let mut path = self.list(false, Self::vertex)?;
        if let (Some(&first), Some(&last)) = (path.first(), path.last()) {
            path.extend((role.is_ring() && first.xy() != last.xy()).then_some(first));
            role.check(path.len(), first, first)?;
        }
        Ok(path)
    }

    fn vertex(&mut self) -> Result<Coord> {
        let mut ordinates = [0.0; 4];
        for (axis, scale) in self.scales.ordinates(self.dims).enumerate() {
            self.last[axis] = self.last[axis].wrapping_add(unzigzag(self.varint()?));
            ordinates[axis] = self.last[axis] as f64 / scale;
        }
        Ok(Coord::from_ordinates(self.dims, |axis| ordinates[axis]))
    }

    fn skip(&mut self, numbers: usize) -> Result<()> {
        (0..numbers).try_for_each(|_| self.varint().map(drop))
    }

    fn varint(&mut self) -> Result<u64> {
        let mut number = 0;
        for shift in (0..u64::BITS).step_by(7) {
            let byte = self.byte()?;
            number |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Ok(number);
            }
        }
        refuse!("invalid TWKB: a number has more than 64 bits")
    }

    fn byte(&mut self) -> Result<u8> {
        match self.rest.split_off_first() {
            Some(&byte) => Ok(byte),
            None => refuse!("invalid TWKB: the bytes end within a value"),
        }
    }
}

fn unzigzag(number: u64) -> i64 {
    (number >> 1).cast_signed() ^ -(number & 1).cast_signed()
}
