use super::{EWKB_M, EWKB_SRID, EWKB_Z, POINT_PREFIX, Path};
use crate::{Coord, Dims, Geometry, GeometryType, Ring, Shape, Xy};

/// The length of a 2D point.
pub const POINT_LEN: usize = 21;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ByteOrder {
    Big,
    Little,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Flavor {
    Iso,
    /// PostGIS's EWKB. SRID 0 is left out.
    Extended {
        srid: i32,
    },
}

/// A 2D point in the stored form.
#[inline]
pub fn point_bytes(point: Xy) -> [u8; POINT_LEN] {
    let mut bytes = [0; POINT_LEN];
    bytes[..5].copy_from_slice(&POINT_PREFIX);
    bytes[5..13].copy_from_slice(&point.x.to_le_bytes());
    bytes[13..].copy_from_slice(&point.y.to_le_bytes());
    bytes
}

/// Appends the stored form: little-endian ISO WKB.
pub fn write(geometry: &Geometry, out: &mut Vec<u8>) {
    Writer::new(geometry.dims, out).shape(&geometry.shape);
}

pub fn write_as(geometry: &Geometry, flavor: Flavor, order: ByteOrder, out: &mut Vec<u8>) {
    Writer::new(geometry.dims, out)
        .with_form(flavor, order)
        .shape(&geometry.shape);
}

impl Geometry {
    /// The stored form: little-endian ISO WKB.
    pub fn to_wkb(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        write(self, &mut bytes);
        bytes
    }
}

pub(crate) struct Writer<'a> {
    out: &'a mut Vec<u8>,
    dims: Dims,
    flavor: Flavor,
    order: ByteOrder,
}

impl<'a> Writer<'a> {
    /// Writes the stored form.
    #[inline]
    pub fn new(dims: Dims, out: &'a mut Vec<u8>) -> Self {
        Self {
            out,
            dims,
            flavor: Flavor::Iso,
            order: ByteOrder::Little,
        }
    }

    #[inline]
    pub fn with_form(self, flavor: Flavor, order: ByteOrder) -> Self {
        Self {
            flavor,
            order,
            ..self
        }
    }

    fn shape(&mut self, shape: &Shape) {
        match shape {
            Shape::Point(point) => self.point(*point),
            Shape::LineString(line) => self.line(line),
            Shape::Polygon(rings) => self.polygon(rings),
            Shape::MultiPoint(points) => {
                self.members(shape, points, |writer, point| writer.point(*point))
            }
            Shape::MultiLineString(lines) => {
                self.members(shape, lines, |writer, line| writer.line(line))
            }
            Shape::MultiPolygon(polygons) => {
                self.members(shape, polygons, |writer, rings| writer.polygon(rings))
            }
            Shape::Collection(members) => self.members(shape, members, Self::shape),
        }
    }

    fn members<T>(&mut self, parent: &Shape, members: &[T], write: impl Fn(&mut Self, &T)) {
        self.header(parent.geometry_type());
        self.integer(members.len() as u32);
        members.iter().for_each(|member| write(self, member));
    }

    #[inline]
    pub fn point(&mut self, point: Option<Coord>) {
        const EMPTY: Coord = Coord {
            x: f64::NAN,
            y: f64::NAN,
            z: f64::NAN,
            m: f64::NAN,
        };
        self.header(GeometryType::Point);
        self.vertices(std::iter::once(point.unwrap_or(EMPTY)));
    }

    fn line(&mut self, line: &[Coord]) {
        self.header(GeometryType::LineString);
        self.path(line.iter().copied());
    }

    fn polygon(&mut self, rings: &[Ring]) {
        self.header(GeometryType::Polygon);
        self.integer(rings.len() as u32);
        for ring in rings {
            self.path(ring.iter().copied());
        }
    }

    #[inline]
    pub fn header(&mut self, geometry_type: GeometryType) {
        self.out.push(u8::from(self.order == ByteOrder::Little));
        let (code, z, m) = (
            geometry_type as u32,
            u32::from(self.dims.z),
            u32::from(self.dims.m),
        );
        let extended = code | (z * EWKB_Z) | (m * EWKB_M);
        match self.flavor {
            Flavor::Iso => self.integer(code + z * 1000 + m * 2000),
            Flavor::Extended { srid: 0 } => self.integer(extended),
            Flavor::Extended { srid } => {
                self.integer(extended | EWKB_SRID);
                self.integer(srid.cast_unsigned());
                // Members do not repeat it.
                self.flavor = Flavor::Extended { srid: 0 };
            }
        }
    }

    #[inline]
    pub fn integer(&mut self, value: u32) {
        self.out.extend_from_slice(&match self.order {
            ByteOrder::Big => value.to_be_bytes(),
            ByteOrder::Little => value.to_le_bytes(),
        });
    }

    /// The body of a line, or a ring.
    #[inline]
    pub fn path(&mut self, coords: impl ExactSizeIterator<Item = Coord>) {
        self.integer(coords.len() as u32);
        self.vertices(coords);
    }

    /// As [`Self::path`], but the bytes are copied as they are if they have the right form.
    #[inline]
    pub fn copy_path(&mut self, path: Path) {
        if path.dims != self.dims || path.big_endian != (self.order == ByteOrder::Big) {
            return self.path(path.coords());
        }
        self.integer(path.len() as u32);
        self.out.extend_from_slice(path.ordinates.as_flattened());
    }

    /// As [`Self::path`] of the mapped vertices, in a loop that knows the usual layouts.
    #[inline]
    pub fn map_path(&mut self, path: Path, map: &impl Fn(Coord) -> Coord) {
        let is_little = !path.big_endian && self.order == ByteOrder::Little;
        match (is_little, path.dims, self.dims) {
            (true, Dims::XY, Dims::XY) => self.map_vertices::<2, 2>(path, map),
            (true, Dims::XY, Dims::XYZ) => self.map_vertices::<2, 3>(path, map),
            (true, Dims::XY, Dims::XYM) => self.map_vertices::<2, 3>(path, &|coord| {
                let mapped = map(coord);
                Coord {
                    z: mapped.m,
                    ..mapped
                }
            }),
            (true, Dims::XY, Dims::XYZM) => self.map_vertices::<2, 4>(path, map),
            (true, Dims::XYZ, Dims::XY) => self.map_vertices::<3, 2>(path, map),
            (true, Dims::XYZM, Dims::XY) => self.map_vertices::<4, 2>(path, map),
            (true, Dims::XYZ, Dims::XYZ) => self.map_vertices::<3, 3>(path, map),
            (true, Dims::XYZM, Dims::XYZM) => self.map_vertices::<4, 4>(path, map),
            _ => self.path(path.coords().map(map)),
        }
    }

    /// Reverses the last `count` vertices that were written.
    #[inline]
    pub fn reverse_last(&mut self, count: usize) {
        let start = self.out.len() - count * self.dims.count() * size_of::<f64>();
        let bytes = &mut self.out[start..];
        match self.dims.count() {
            2 => bytes.as_chunks_mut::<16>().0.reverse(),
            3 => bytes.as_chunks_mut::<24>().0.reverse(),
            _ => bytes.as_chunks_mut::<32>().0.reverse(),
        }
    }

    /// From and to the first so many of X, Y, Z and M.
    #[inline]
    fn map_vertices<const FROM: usize, const TO: usize>(
        &mut self,
        path: Path,
        map: &impl Fn(Coord) -> Coord,
    ) {
        let (vertices, _) = path.ordinates.as_chunks::<FROM>();
        self.integer(vertices.len() as u32);
        let start = self.out.len();
        self.out
            .resize(start + vertices.len() * size_of::<[f64; TO]>(), 0);
        let (slots, _) = self.out[start..].as_chunks_mut().0.as_chunks_mut::<TO>();
        let dims = Dims {
            z: FROM > 2,
            m: FROM > 3,
        };
        for (slot, vertex) in slots.iter_mut().zip(vertices) {
            let Coord { x, y, z, m } = map(Coord::from_ordinates(dims, |i| {
                f64::from_le_bytes(vertex[i])
            }));
            *slot = std::array::from_fn(|i| [x, y, z, m][i].to_le_bytes());
        }
    }

    /// Vertices without a count before them.
    #[inline]
    pub fn vertices(&mut self, coords: impl ExactSizeIterator<Item = Coord>) {
        let start = self.out.len();
        match (self.dims.z, self.dims.m) {
            (false, false) => append(self.out, coords.map(|own| [own.x, own.y])),
            (true, false) => append(self.out, coords.map(|own| [own.x, own.y, own.z])),
            (false, true) => append(self.out, coords.map(|own| [own.x, own.y, own.m])),
            (true, true) => append(self.out, coords.map(|own| [own.x, own.y, own.z, own.m])),
        }
        if self.order == ByteOrder::Big {
            let (slots, _) = self.out[start..].as_chunks_mut::<8>();
            slots.iter_mut().for_each(|slot| slot.reverse());
        }
    }
}

#[inline(always)]
fn append<const N: usize>(out: &mut Vec<u8>, vertices: impl ExactSizeIterator<Item = [f64; N]>) {
    let start = out.len();
    out.resize(start + vertices.len() * size_of::<[f64; N]>(), 0);
    let (slots, _) = out[start..].as_chunks_mut().0.as_chunks_mut();
    for (slot, vertex) in slots.iter_mut().zip(vertices) {
        *slot = vertex.map(f64::to_le_bytes);
    }
}
