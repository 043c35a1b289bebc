//! The shapes of a shapefile. They are found through the `.shx`, since an edit leaves the old
//! version of a shape in the `.shp`.

use std::io::{Cursor, Seek, SeekFrom};

use datafusion_spatial_geometry::{Coord, Dims, Geometry, Shape};
use shapefile::header::Header;
use shapefile::record::polygon::GenericPolygon;
use shapefile::record::polyline::GenericPolyline;
use shapefile::{Point, PointM, PointZ, ReadableShape, Shape as Stored};

use super::parts::{Part, Parts};
use super::rings;
use crate::cause::{Outcome, fail, located};
use crate::read::file::read_record;

const HEADER_BYTES: u64 = 100;

/// Of an entry of the `.shx`, and of what stands before each shape in the `.shp`.
const ENTRY_BYTES: u64 = 8;

/// A measure below this means that there is none.
const NO_MEASURE: f64 = -1e38;

pub struct Shapes {
    shp: Part,
    shx: Part,
    /// Where the current shape is.
    offset: u64,
    record: Vec<u8>,
}

impl Shapes {
    pub fn open(parts: &mut Parts, records: u32) -> Outcome<Self> {
        let mut open = |extension| -> Outcome<_> {
            let (mut part, mut head) = (parts.require(extension, u64::MAX)?, Vec::new());
            let header = read_record(&mut part.input, HEADER_BYTES, &mut head, &part.memory)
                .and_then(|()| Ok(Header::read_from(&mut head.as_slice())?))
                .map_err(|cause| located(format_args!("its .{extension}"), cause))?;
            Ok((part, 2 * header.file_length as u64))
        };
        let ((shp, _), (shx, shx_bytes)) = (open("shp")?, open("shx")?);
        let count = shx_bytes.saturating_sub(HEADER_BYTES) / ENTRY_BYTES;
        if count != u64::from(records) {
            fail!("its .shx lists {count} shapes, but its .dbf has {records} records");
        }
        Ok(Self {
            shp,
            shx,
            offset: 0,
            record: Vec::new(),
        })
    }

    /// Moves to the next shape.
    pub fn advance(&mut self) -> Outcome {
        (self.offset, _) = read_entry(&mut self.shx, &mut self.record)?;
        Ok(())
    }

    pub fn geometry(&mut self) -> Outcome<Option<Geometry>> {
        if self.offset < HEADER_BYTES {
            fail!("the .shx places it inside the header of the .shp");
        }
        self.shp.input.seek(SeekFrom::Start(self.offset))?;
        let (_, len) = read_entry(&mut self.shp, &mut self.record)?;
        read_record(&mut self.shp.input, len, &mut self.record, &self.shp.memory)?;
        check_counts(&self.record)?;
        let stored = Stored::read_from(&mut Cursor::new(&self.record), len.try_into()?);
        convert(stored.map_err(|cause| located("the shape is damaged", cause.into()))?)
    }
}

/// Reads two numbers of 16-bit words, and gives them in bytes.
fn read_entry(part: &mut Part, scratch: &mut Vec<u8>) -> Outcome<(u64, u64)> {
    read_record(&mut part.input, ENTRY_BYTES, scratch, &part.memory)?;
    let both = u64::from_be_bytes(scratch[..].try_into()?);
    Ok((2 * (both >> 32), 2 * (both & u64::from(u32::MAX))))
}

/// The `shapefile` crate reserves room for as many parts and points as a record claims.
fn check_counts(record: &[u8]) -> Outcome {
    let words = record.as_chunks::<4>().0;
    let word = |index: usize| {
        words
            .get(index)
            .map_or(0, |own| u32::from_le_bytes(*own) as usize)
    };
    // After the type and a box come the count of points, or that of parts, of points and their starts.
    let counts = match word(0) % 10 {
        8 => 9..10,
        3 | 5 => 9..11 + word(9).min(words.len()),
        _ if word(0) == 31 => fail!("MultiPatch shapes are not supported"),
        _ => 0..0,
    };
    if counts.map(word).any(|count| count > words.len()) {
        fail!("the shape claims more parts or points than it has room for");
    }
    Ok(())
}

trait Vertex {
    const HAS_Z: bool = false;

    /// With NaN for a measure that it lacks.
    fn coord(&self) -> Coord;
}

fn coord(x: f64, y: f64, z: f64, m: f64) -> Coord {
    let m = if m < NO_MEASURE { f64::NAN } else { m };
    Coord { x, y, z, m }
}

impl Vertex for Point {
    fn coord(&self) -> Coord {
        coord(self.x, self.y, 0.0, f64::NAN)
    }
}

impl Vertex for PointM {
    fn coord(&self) -> Coord {
        coord(self.x, self.y, 0.0, self.m)
    }
}

impl Vertex for PointZ {
    const HAS_Z: bool = true;

    fn coord(&self) -> Coord {
        coord(self.x, self.y, self.z, self.m)
    }
}

fn convert(stored: Stored) -> Outcome<Option<Geometry>> {
    Ok(Some(match stored {
        Stored::NullShape => return Ok(None),
        Stored::Point(own) => point(&own),
        Stored::PointM(own) => point(&own),
        Stored::PointZ(own) => point(&own),
        Stored::Multipoint(own) => points(own.points()),
        Stored::MultipointM(own) => points(own.points()),
        Stored::MultipointZ(own) => points(own.points()),
        Stored::Polyline(own) => lines(&own),
        Stored::PolylineM(own) => lines(&own),
        Stored::PolylineZ(own) => lines(&own),
        Stored::Polygon(own) => polygons(&own)?,
        Stored::PolygonM(own) => polygons(&own)?,
        Stored::PolygonZ(own) => polygons(&own)?,
        Stored::Multipatch(_) => fail!("MultiPatch shapes are not supported"),
    }))
}

fn path<V: Vertex>(vertices: &[V]) -> Vec<Coord> {
    vertices.iter().map(V::coord).collect()
}

fn point<V: Vertex>(vertex: &V) -> Geometry {
    with_dims::<V>(Shape::Point(Some(vertex.coord())))
}

fn points<V: Vertex>(vertices: &[V]) -> Geometry {
    with_dims::<V>(Shape::MultiPoint(
        path(vertices).into_iter().map(Some).collect(),
    ))
}

fn lines<V: Vertex>(stored: &GenericPolyline<V>) -> Geometry {
    with_dims::<V>(match &stored.parts()[..] {
        [line] => Shape::LineString(path(line)),
        lines => Shape::MultiLineString(lines.iter().map(|line| path(line)).collect()),
    })
}

fn polygons<V: Vertex>(stored: &GenericPolygon<V>) -> Outcome<Geometry> {
    let all = stored.rings().iter().map(|ring| path(ring.points()));
    Ok(with_dims::<V>(
        match <[_; 1]>::try_from(rings::into_polygons(all)?) {
            Ok([polygon]) => Shape::Polygon(polygon),
            Err(polygons) => Shape::MultiPolygon(polygons),
        },
    ))
}

/// A shape with Z has room for measures, whether or not there are any.
fn with_dims<V: Vertex>(shape: Shape) -> Geometry {
    let mut m = false;
    shape.for_each_path(&mut |_, path| m |= path.iter().any(|coord| !coord.m.is_nan()));
    Geometry::new(Dims { z: V::HAS_Z, m }, shape)
}
