//! Copying a value with other coordinates, without building its tree.

use super::cursor::Cursor;
use super::view::for_each_ring;
use super::{ByteOrder, Flavor, Header, Path, Wkb, Writer};
use crate::{Coord, Dims, GeometryType, Result, Role};

impl Wkb<'_> {
    /// Appends the stored form of this value.
    #[inline]
    pub fn copy(self, out: &mut Vec<u8>) -> Result<()> {
        if self.is_stored_form()? {
            out.extend_from_slice(self.bytes());
            return Ok(());
        }
        self.copy_as(Flavor::Iso, ByteOrder::Little, out)
    }

    /// Appends this value in another form of WKB.
    pub fn copy_as(self, flavor: Flavor, order: ByteOrder, out: &mut Vec<u8>) -> Result<()> {
        let writer = Writer::new(self.header()?.dims, out).with_form(flavor, order);
        self.write_with(
            writer,
            |coord| coord,
            |writer, _, path| writer.copy_path(path),
        )
    }

    /// Appends this value with `map` applied to each vertex.
    pub fn map_coords(self, map: impl Fn(Coord) -> Coord, out: &mut Vec<u8>) -> Result<()> {
        self.rewrite(self.header()?.dims, map, |_, _| false, out)
    }

    /// As [`Self::map_coords`], with other `dims`, and the chosen lines and rings reversed.
    pub fn rewrite(
        self,
        dims: Dims,
        map: impl Fn(Coord) -> Coord,
        reverses: impl Fn(Role, Path) -> bool,
        out: &mut Vec<u8>,
    ) -> Result<()> {
        let write_path = |writer: &mut Writer, role, path: Path| {
            writer.map_path(path, &map);
            if reverses(role, path) {
                writer.reverse_last(path.len());
            }
        };
        self.write_with(Writer::new(dims, out), &map, write_path)
    }

    fn write_with(
        self,
        writer: Writer,
        map_point: impl Fn(Coord) -> Coord,
        write_path: impl Fn(&mut Writer, Role, Path),
    ) -> Result<()> {
        let mut cursor = Cursor::new(self.bytes());
        let header = cursor.header()?;
        Rewriter {
            writer,
            map_point,
            write_path,
        }
        .body(&mut cursor, header, 0)?;
        cursor.finish()
    }
}

struct Rewriter<'a, MapPoint, WritePath> {
    writer: Writer<'a>,
    map_point: MapPoint,
    write_path: WritePath,
}

impl<MapPoint, WritePath> Rewriter<'_, MapPoint, WritePath>
where
    MapPoint: Fn(Coord) -> Coord,
    WritePath: Fn(&mut Writer, Role, Path),
{
    fn body(&mut self, cursor: &mut Cursor, header: Header, depth: usize) -> Result<()> {
        match header.geometry_type {
            GeometryType::Point => {
                let point = cursor.point(header)?.coords().next();
                self.writer.point(point.map(&self.map_point));
            }
            GeometryType::LineString => {
                self.writer.header(GeometryType::LineString);
                self.path(Role::Line, cursor.path(header)?);
            }
            GeometryType::Polygon => {
                // Empty rings are left out, so the stored count may be too high.
                let mut rings = 0;
                for_each_ring(&mut Cursor::new(cursor.rest), header, &mut |_, _| {
                    rings += 1
                })?;
                self.writer.header(GeometryType::Polygon);
                self.writer.integer(rings);
                for_each_ring(cursor, header, &mut |role, ring| self.path(role, ring))?;
            }
            multi => {
                let count = cursor.member_count(header)?;
                self.writer.header(multi);
                self.writer.integer(count as u32);
                for _ in 0..count {
                    let member = cursor.member_header(header, depth)?;
                    self.body(cursor, member, depth + 1)?;
                }
            }
        }
        Ok(())
    }

    #[inline]
    fn path(&mut self, role: Role, path: Path) {
        (self.write_path)(&mut self.writer, role, path);
    }
}
