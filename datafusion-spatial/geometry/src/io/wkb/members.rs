use super::Wkb;
use super::cursor::Cursor;
use super::view::walk_body;
use crate::{GeometryType, Result};

impl<'a> Wkb<'a> {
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
