use super::Wkb;
use super::cursor::Cursor;
use super::view::walk_body;
use crate::{GeometryType, Result};

impl<'a> Wkb<'a> {
    /// The number of direct members that the header states. A single shape is its own only member.
    #[inline]
    pub(crate) fn stored_member_count(self) -> Result<usize> {
        let mut cursor = Cursor::new(self.bytes());
        match cursor.header()? {
            header if header.geometry_type < GeometryType::MultiPoint => Ok(1),
            header => cursor.member_count(header),
        }
    }

    /// Visits the direct members, empty ones too. A single shape is its own only member.
    pub fn for_each_member(self, mut visit: impl FnMut(Wkb<'a>) -> Result<()>) -> Result<()> {
        let mut cursor = Cursor::new(self.bytes());
        let header = cursor.header()?;
        if header.geometry_type < GeometryType::MultiPoint {
            return visit(self);
        }
        for _ in 0..cursor.member_count(header)? {
            let start = cursor.rest;
            let member = cursor.member_header(header, 0)?;
            walk_body(&mut cursor, member, 1, &mut |_, _| {})?;
            visit(Wkb::new(&start[..start.len() - cursor.rest.len()]))?;
        }
        cursor.finish()
    }
}
