//! The geometry in one record of a `.shp`.

use std::io::Cursor;

use datafusion_spatial_geometry::{Coord, Dims, Geometry, GeometryType, Shape};
use shapefile::record::polygon::GenericPolygon;
use shapefile::record::polyline::GenericPolyline;
use shapefile::{Point, PointM, PointZ, ReadableShape, Shape as Stored};

use super::rings;
use crate::cause::{Outcome, fail, located};
use crate::gis::plain_wkb::{PlainWkb, vertices};

/// A measure below this means that there is none.
const NO_MEASURE: f64 = -1e38;

pub fn read(record: &[u8]) -> Outcome<Option<Geometry>> {
    check_counts(record)?;
    let stored = Stored::read_from(&mut Cursor::new(record), record.len().try_into()?);
    convert(stored.map_err(|cause| located("the shape is damaged", cause.into()))?)
}

/// Writes 2D points, one line or one closed ring as WKB by copying the vertices. What it declines is
/// left to [`read`].
pub fn copy(record: &[u8], mut out: PlainWkb) -> Option<()> {
    let word = |index: usize| Some(u32::from_le_bytes(*record.as_chunks().0.get(index)?) as usize);
    // After the type and a box come the count of points, or that of parts, of points and their starts.
    let counted = |count: usize, first_word: usize| {
        vertices(record.get(4 * first_word..)?).filter(|all| Some(all.len()) == word(count))
    };
    let only_part = || counted(10, 12).filter(|_| (word(9), word(11)) == (Some(1), Some(0)));
    match word(0)? {
        1 => out.point(record[4..].try_into().ok()?),
        3 => only_part().map(|line| out.line(line)),
        5 => {
            let ring = only_part().filter(|ring| ring.first() == ring.last())?;
            out.begin(GeometryType::Polygon, 1);
            out.ring(ring);
            Some(())
        }
        8 => out.points(counted(9, 10)?),
        _ => None,
    }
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
