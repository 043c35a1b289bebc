//! Counts and simple properties.

use crate::GeometryType::{
    Collection, LineString, MultiLineString, MultiPoint, MultiPolygon, Point, Polygon,
};
use crate::{Coord, Result, Wkb};

/// The closing vertex of a ring counts.
#[inline]
pub fn vertex_count(wkb: Wkb) -> Result<usize> {
    let mut count = 0;
    wkb.for_each_path(|_, path| count += path.len())?;
    Ok(count)
}

/// Whether there is no vertex, however many empty members there are.
#[inline]
pub fn is_empty(wkb: Wkb) -> Result<bool> {
    Ok(vertex_count(wkb)? == 0)
}

/// `None` unless the value is a LINESTRING.
pub fn line_vertex_count(wkb: Wkb) -> Result<Option<usize>> {
    let is_line = wkb.header()?.geometry_type == LineString;
    is_line.then(|| vertex_count(wkb)).transpose()
}

pub fn ring_count(wkb: Wkb) -> Result<usize> {
    let mut count = 0;
    wkb.for_each_path(|role, _| count += usize::from(role.is_ring()))?;
    Ok(count)
}

/// `None` unless the value is a POLYGON.
pub fn hole_count(wkb: Wkb) -> Result<Option<usize>> {
    let is_polygon = wkb.header()?.geometry_type == Polygon;
    let rings = is_polygon.then(|| ring_count(wkb)).transpose()?;
    Ok(rings.map(|rings| rings.saturating_sub(1)))
}

/// A single shape has one member. An empty value has none, whatever it holds.
pub fn member_count(wkb: Wkb) -> Result<usize> {
    if is_empty(wkb)? {
        return Ok(0);
    }
    wkb.stored_member_count()
}

/// Goes by the types alone, so empty members count.
pub fn dimension(wkb: Wkb) -> Result<u8> {
    Ok(match wkb.header()?.geometry_type {
        Point | MultiPoint => 0,
        LineString | MultiLineString => 1,
        Polygon | MultiPolygon => 2,
        Collection => {
            let mut highest = 0;
            wkb.for_each_member(|member| {
                highest = highest.max(dimension(member)?);
                Ok(())
            })?;
            highest
        }
    })
}

/// Whether each line and ring ends where it starts, and neither the value nor a member is empty.
pub fn is_closed(wkb: Wkb) -> Result<bool> {
    let mut closed = !is_empty(wkb)?;
    if wkb.header()?.geometry_type >= MultiPoint {
        wkb.for_each_member(|member| {
            closed &= is_closed(member)?;
            Ok(())
        })?;
    } else {
        wkb.for_each_path(|_, path| {
            closed &= path.len() == 1 || same_place(path.coord(0), path.coord(path.len() - 1));
        })?;
    }
    Ok(closed)
}

/// Z counts, and M does not.
pub(crate) fn same_place(a: Coord, b: Coord) -> bool {
    a.xy() == b.xy() && a.z == b.z
}
