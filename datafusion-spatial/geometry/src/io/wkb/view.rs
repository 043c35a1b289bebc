use super::cursor::Cursor;
use super::{Header, POINT_LEN, POINT_PREFIX, Path};
use crate::cancel::checkpoint;
use crate::{Coord, Dims, Geometry, GeometryType, Rect, Result, Ring, Role, Shape, Xy, refuse};

/// A value read in place. Making one checks nothing; each method checks what it reads.
///
/// ```
/// use datafusion_spatial_geometry::{Geometry, Rect, Wkb};
///
/// let bytes = "LINESTRING(0 1,4 3)".parse::<Geometry>()?.to_wkb();
/// assert_eq!(Wkb::new(&bytes).bounds()?, Rect::new(0.0, 1.0, 4.0, 3.0));
/// # Ok::<(), datafusion_spatial_geometry::Error>(())
/// ```
#[derive(Debug, Clone, Copy)]
pub struct Wkb<'a>(&'a [u8]);

impl<'a> Wkb<'a> {
    #[inline]
    pub const fn new(bytes: &'a [u8]) -> Self {
        Self(bytes)
    }

    #[inline]
    pub const fn bytes(self) -> &'a [u8] {
        self.0
    }

    #[inline]
    pub fn header(self) -> Result<Header> {
        Cursor::new(self.0).header()
    }

    /// The position of a little-endian 2D point, which nearly all points are; NaN if it is empty.
    ///
    /// This is a shortcut: `None` does not mean that the value is no point.
    #[inline]
    pub fn as_plain_point(self) -> Option<Xy> {
        let bytes: &[u8; POINT_LEN] = self.0.try_into().ok()?;
        let (ordinates, _) = bytes.strip_prefix(&POINT_PREFIX)?.as_chunks();
        Some(Xy {
            x: f64::from_le_bytes(ordinates[0]),
            y: f64::from_le_bytes(ordinates[1]),
        })
    }

    /// The vertex of a POINT, or `None` if it is empty. Any other type is refused.
    #[inline]
    pub fn to_point(self) -> Result<Option<Coord>> {
        if let Some(xy) = self.as_plain_point().filter(|xy| !xy.x.is_nan()) {
            return Ok(Some(xy.into()));
        }
        self.header()?.geometry_type.require(GeometryType::Point)?;
        let mut point = None;
        self.for_each_path(|_, path| point = Some(path.coord(0)))?;
        Ok(point)
    }

    /// Visits each non-empty point, line and ring in order.
    #[inline]
    pub fn for_each_path(self, mut visit: impl FnMut(Role, Path<'a>)) -> Result<()> {
        // Inlined here, the visitor's loop has a known stride and byte order.
        if let Some((role, path)) = self.as_plain_path() {
            visit(role, path);
            return Ok(());
        }
        self.walk(&mut |role, path| {
            if !path.is_empty() {
                visit(role, path);
            }
        })
        .map(|_| ())
    }

    #[inline]
    pub fn bounds(self) -> Result<Rect> {
        match self.as_plain_point() {
            Some(point) => Ok(Rect::around([point])),
            None => self.bounds_of_paths(),
        }
    }

    fn bounds_of_paths(self) -> Result<Rect> {
        let mut bounds = Rect::EMPTY;
        self.for_each_path(|_, path| bounds = bounds.union(&Rect::around(path.xys())))?;
        Ok(bounds)
    }

    /// Checks a value from outside as PostGIS does: lines have two points, rings four, and close.
    ///
    /// Returns whether it already is little-endian ISO WKB, and so can be kept as it is.
    #[inline]
    pub fn check(self) -> Result<bool> {
        if self.as_plain_point().is_some() {
            return Ok(true);
        }
        let mut verdict = Ok(());
        let canonical = self.walk(&mut |role, path| {
            if verdict.is_ok() && !path.is_empty() {
                verdict = role.check(path.len(), path.coord(0), path.coord(path.len() - 1));
            }
        })?;
        verdict.map(|()| canonical)
    }

    /// Whether [`Self::copy`] is sure to change nothing. The value is then little-endian ISO WKB, and
    /// has no empty point, which has several spellings.
    #[inline]
    pub fn is_stored_form(self) -> Result<bool> {
        if self.as_plain_point().is_some_and(|xy| !xy.x.is_nan()) || self.as_plain_path().is_some()
        {
            return Ok(true);
        }
        let mut has_empty_point = false;
        let canonical =
            self.walk(&mut |role, path| has_empty_point |= role == Role::Point && path.is_empty())?;
        Ok(canonical && !has_empty_point)
    }

    pub fn to_geometry(self) -> Result<Geometry> {
        checkpoint();
        let mut cursor = Cursor::new(self.0);
        let header = cursor.header()?;
        let shape = read_shape(&mut cursor, header, 0)?;
        cursor.finish()?;
        Ok(Geometry::new(header.dims, shape))
    }

    /// The vertices of a little-endian 2D line, or of such a polygon that has no holes.
    #[inline]
    fn as_plain_path(self) -> Option<(Role, Path<'a>)> {
        let (role, body) = match self.0 {
            [1, 2, 0, 0, 0, body @ ..] => (Role::Line, body),
            [1, 3, 0, 0, 0, 1, 0, 0, 0, body @ ..] => (Role::Shell, body),
            _ => return None,
        };
        let (count, vertices) = body.split_first_chunk()?;
        let count = u64::from(u32::from_le_bytes(*count));
        let path = Path {
            ordinates: vertices.as_chunks().0,
            dims: Dims::XY,
            big_endian: false,
        };
        let is_whole = count > 0 && vertices.len() as u64 == count * size_of::<Xy>() as u64;
        is_whole.then_some((role, path))
    }

    #[inline]
    fn walk(self, visit: &mut impl FnMut(Role, Path<'a>)) -> Result<bool> {
        let mut cursor = Cursor::new(self.0);
        let header = cursor.header()?;
        walk_body(&mut cursor, header, 0, visit)?;
        cursor.finish()?;
        Ok(cursor.canonical)
    }
}

pub(super) fn walk_body<'a>(
    cursor: &mut Cursor<'a>,
    header: Header,
    depth: usize,
    visit: &mut impl FnMut(Role, Path<'a>),
) -> Result<()> {
    match header.geometry_type {
        GeometryType::Point => visit(Role::Point, cursor.point(header)?),
        GeometryType::LineString => visit(Role::Line, cursor.path(header)?),
        GeometryType::Polygon => for_each_ring(cursor, header, visit)?,
        _ => {
            for _ in 0..cursor.member_count(header)? {
                let member = cursor.member_header(header, depth)?;
                walk_body(cursor, member, depth + 1, visit)?;
            }
        }
    }
    Ok(())
}

/// Skips rings without vertices, which is how some writers spell an empty polygon.
#[inline]
pub(super) fn for_each_ring<'a>(
    cursor: &mut Cursor<'a>,
    header: Header,
    visit: &mut impl FnMut(Role, Path<'a>),
) -> Result<()> {
    let mut has_shell = false;
    for index in 0..cursor.ring_count(header)? {
        let ring = cursor.path(header)?;
        if ring.is_empty() {
            cursor.canonical = false;
        } else if index == 0 {
            has_shell = true;
            visit(Role::Shell, ring);
        } else if has_shell {
            visit(Role::Hole, ring);
        } else {
            refuse!("invalid WKB: a polygon has a hole but an empty shell");
        }
    }
    Ok(())
}

fn read_shape(cursor: &mut Cursor, header: Header, depth: usize) -> Result<Shape> {
    Ok(match header.geometry_type {
        GeometryType::Point => Shape::Point(read_point(cursor, header)?),
        GeometryType::LineString => Shape::LineString(read_line(cursor, header)?),
        GeometryType::Polygon => Shape::Polygon(read_polygon(cursor, header)?),
        GeometryType::MultiPoint => {
            Shape::MultiPoint(read_members(cursor, header, depth, read_point)?)
        }
        GeometryType::MultiLineString => {
            Shape::MultiLineString(read_members(cursor, header, depth, read_line)?)
        }
        GeometryType::MultiPolygon => {
            Shape::MultiPolygon(read_members(cursor, header, depth, read_polygon)?)
        }
        GeometryType::Collection => {
            Shape::Collection(read_members(cursor, header, depth, |cursor, member| {
                read_shape(cursor, member, depth + 1)
            })?)
        }
    })
}

fn read_point(cursor: &mut Cursor, header: Header) -> Result<Option<Coord>> {
    Ok(cursor.point(header)?.coords().next())
}

fn read_line(cursor: &mut Cursor, header: Header) -> Result<Vec<Coord>> {
    Ok(cursor.path(header)?.to_coords())
}

fn read_polygon(cursor: &mut Cursor, header: Header) -> Result<Vec<Ring>> {
    let mut rings = Vec::new();
    for_each_ring(cursor, header, &mut |_, ring| rings.push(ring.to_coords()))?;
    Ok(rings)
}

fn read_members<T>(
    cursor: &mut Cursor,
    header: Header,
    depth: usize,
    read: impl Fn(&mut Cursor, Header) -> Result<T>,
) -> Result<Vec<T>> {
    (0..cursor.member_count(header)?)
        .map(|_| {
            let member = cursor.member_header(header, depth)?;
            read(cursor, member)
        })
        .collect()
}
