//! Copying a value with other coordinates, without building its tree.

use super::cursor::Cursor;
use super::view::for_each_ring;
use super::{Header, Path, Wkb, Writer};
use crate::{Coord, Dims, GeometryType, Result, Role};

impl Wkb<'_> {
    /// Appends the stored form of this value.
    pub fn copy(self, out: &mut Vec<u8>) -> Result<()> {
        // An empty point is written anew, since it has several spellings.
        let is_pathwise = !matches!(
            self.header()?.geometry_type,
            GeometryType::Point | GeometryType::MultiPoint | GeometryType::Collection
        );
        if is_pathwise && self.check() == Ok(true) {
            out.extend_from_slice(self.bytes());
            return Ok(());
        }
        self.map_coords(|coord| coord, out)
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
        let mut cursor = Cursor::new(self.bytes());
        let header = cursor.header()?;
        let writer = Writer::new(dims, out);
        Rewriter {
            writer,
            map,
            reverses,
        }
        .body(&mut cursor, header, 0)?;
        cursor.finish()
    }
}

struct Rewriter<'a, Map, Reverses> {
    writer: Writer<'a>,
    map: Map,
    reverses: Reverses,
}

impl<Map: Fn(Coord) -> Coord, Reverses: Fn(Role, Path) -> bool> Rewriter<'_, Map, Reverses> {
    fn body(&mut self, cursor: &mut Cursor, header: Header, depth: usize) -> Result<()> {
        match header.geometry_type {
            GeometryType::Point => {
                let point = cursor.point(header)?.coords().next();
                self.writer.point(point.map(&self.map));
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
        let coords = path.coords().map(&self.map);
        if (self.reverses)(role, path) {
            self.writer.path(coords.rev());
        } else {
            self.writer.path(coords);
        }
    }
}
