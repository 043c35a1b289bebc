//! One member, ring or vertex of a value.

use super::{is_empty, vertex_count};
use crate::GeometryType::{LineString, MultiPoint, Polygon};
use crate::io::wkb::{Path, Writer};
use crate::{Result, Role, Wkb};

/// The member at `number`, counted from 1. An empty value has none.
pub fn member(wkb: Wkb, number: i64, out: &mut Vec<u8>) -> Result<()> {
    if is_empty(wkb)? {
        return Ok(());
    }
    let mut current = 0;
    wkb.for_each_member(|member| {
        current += 1;
        if current == number {
            member.copy(out)
        } else {
            Ok(())
        }
    })
}

/// Visits the points, lines and polygons at any depth. Empty ones count, unless all are empty.
pub fn for_each_single<'a>(wkb: Wkb<'a>, visit: &mut impl FnMut(Wkb<'a>)) -> Result<()> {
    fn descend<'a>(wkb: Wkb<'a>, visit: &mut impl FnMut(Wkb<'a>)) -> Result<()> {
        if wkb.header()?.geometry_type >= MultiPoint {
            return wkb.for_each_member(|member| descend(member, visit));
        }
        visit(wkb);
        Ok(())
    }
    // This reads the whole value, so it also refuses one that is nested too deep.
    if is_empty(wkb)? {
        return Ok(());
    }
    descend(wkb, visit)
}

/// The shell of a POLYGON as a line, which is empty if the polygon is.
pub fn exterior_ring(wkb: Wkb, out: &mut Vec<u8>) -> Result<()> {
    let header = wkb.header()?;
    if header.geometry_type != Polygon {
        return Ok(());
    }
    let mut shell = None;
    wkb.for_each_path(|_, ring| shell = shell.or(Some(ring)))?;
    let mut writer = Writer::new(header.dims, out);
    writer.header(LineString);
    match shell {
        Some(shell) => writer.copy_path(shell),
        None => writer.integer(0),
    }
    Ok(())
}

/// The hole of a POLYGON at `number`, counted from 1, as a line.
pub fn hole(wkb: Wkb, number: i64, out: &mut Vec<u8>) -> Result<()> {
    if wkb.header()?.geometry_type != Polygon {
        return Ok(());
    }
    let mut current = 0;
    wkb.for_each_path(|role, ring| {
        if role == Role::Hole && current == number {
            let mut writer = Writer::new(ring.dims(), out);
            writer.header(LineString);
            writer.copy_path(ring);
        }
        current += 1;
    })
}

/// The vertex of a LINESTRING at `number`: 1 is the first, and -1 the last.
pub fn line_vertex(wkb: Wkb, number: i64, out: &mut Vec<u8>) -> Result<()> {
    if wkb.header()?.geometry_type != LineString {
        return Ok(());
    }
    wkb.for_each_path(|_, line| {
        let len = line.len() as i64;
        let index = if number < 0 { len + number } else { number - 1 };
        if (0..len).contains(&index) {
            write_vertex(line, index as usize, out);
        }
    })
}

/// The first vertex of any type. There is none if the first member is empty.
pub fn first_vertex(wkb: Wkb, out: &mut Vec<u8>) -> Result<()> {
    let mut is_first = true;
    if wkb.header()?.geometry_type >= MultiPoint {
        return wkb.for_each_member(|member| match std::mem::take(&mut is_first) {
            true => first_vertex(member, out),
            false => Ok(()),
        });
    }
    wkb.for_each_path(|_, path| {
        if std::mem::take(&mut is_first) {
            write_vertex(path, 0, out);
        }
    })
}

/// Every vertex in order, as a MULTIPOINT.
pub fn points(wkb: Wkb, out: &mut Vec<u8>) -> Result<()> {
    let mut writer = Writer::new(wkb.header()?.dims, out);
    writer.header(MultiPoint);
    writer.integer(vertex_count(wkb)? as u32);
    wkb.for_each_path(|_, path| path.coords().for_each(|coord| writer.point(Some(coord))))
}

fn write_vertex(path: Path, index: usize, out: &mut Vec<u8>) {
    Writer::new(path.dims(), out).point(Some(path.coord(index)));
}
