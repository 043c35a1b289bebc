//! Wrapping shapes in collections, and sorting collections by type.

use crate::GeometryType::{
    Collection, LineString, MultiLineString, MultiPoint, MultiPolygon, Point, Polygon,
};
use crate::algorithm::access::is_empty;
use crate::io::wkb::Writer;
use crate::{GeometryType, Result, Role, Shape, Wkb, refuse};

const SINGLE_TYPES: [GeometryType; 3] = [Point, LineString, Polygon];
const MULTI_TYPES: [GeometryType; 3] = [MultiPoint, MultiLineString, MultiPolygon];

/// A single shape as the only member of its multi type. An empty one gives no member.
pub fn multi(shape: Shape) -> Shape {
    match shape.geometry_type() {
        _ if shape.is_multi_or_collection() => shape,
        single if shape.is_empty() => Shape::empty(MULTI_TYPES[single as usize - 1]),
        _ => Shape::from_members(vec![shape]),
    }
}

/// Appends the [`multi`] of a value, without decoding it.
pub fn write_multi(wkb: Wkb, out: &mut Vec<u8>) -> Result<()> {
    let header = wkb.header()?;
    if let Some(&multi) = MULTI_TYPES.get(header.geometry_type as usize - 1) {
        let (mut writer, is_empty) = (Writer::new(header.dims, out), is_empty(wkb)?);
        writer.header(multi);
        writer.integer(u32::from(!is_empty));
        if is_empty {
            return Ok(());
        }
    }
    wkb.copy(out)
}

/// Whether [`extract`] is sure to give the value itself.
pub fn is_own_extract(wkb: Wkb, type_number: i64) -> Result<bool> {
    let own = wkb.header()?.geometry_type;
    let single = own.member().unwrap_or(own);
    let mut is_own = single != Collection && [0, single as i64].contains(&type_number);
    if is_own && own != single {
        let mut filled = 0;
        wkb.for_each_path(|role, _| filled += usize::from(role != Role::Hole))?;
        is_own = filled > 0 && filled == wkb.stored_member_count()?;
    }
    Ok(is_own)
}

pub fn force_collection(shape: Shape) -> Shape {
    Shape::Collection(shape.into_members())
}

/// The points (1), lines (2) or polygons (3) that are not empty, or for 0 the highest of these.
///
/// A single shape gives a single shape, and anything else a multi shape.
pub fn extract(shape: Shape, type_number: i64) -> Result<Shape> {
    let chosen = match type_number {
        0 => None,
        1..=3 => Some(type_number as usize - 1),
        _ => refuse!(
            "the type must be 1 for points, 2 for lines or 3 for polygons, not {type_number}"
        ),
    };
    if !shape.is_multi_or_collection() {
        return Ok(match chosen.map(|dimension| SINGLE_TYPES[dimension]) {
            Some(other) if other != shape.geometry_type() => Shape::empty(other),
            _ => shape,
        });
    }
    let mut groups = by_dimension(shape);
    let highest = groups.iter().rposition(|group| !group.is_empty());
    let Some(dimension) = chosen.or(highest) else {
        return Ok(Shape::empty(Collection));
    };
    let mut members = std::mem::take(&mut groups[dimension]);
    members.retain(|member| !member.is_empty());
    Ok(match members.is_empty() {
        true => Shape::empty(MULTI_TYPES[dimension]),
        false => Shape::from_members(members),
    })
}

/// The simplest shape with the same members: at most one each for points, lines and polygons.
pub fn homogenize(shape: Shape) -> Shape {
    if shape.is_empty() {
        return Shape::empty(shape.geometry_type());
    }
    let groups = by_dimension(shape)
        .into_iter()
        .filter(|group| !group.is_empty());
    let members = groups.map(|group| Shape::narrowest(group, Collection));
    Shape::narrowest(members.collect(), Collection)
}

/// The points, the lines and the polygons at any depth, empty ones too.
fn by_dimension(shape: Shape) -> [Vec<Shape>; 3] {
    let mut groups: [Vec<Shape>; 3] = Default::default();
    let mut pending = vec![shape];
    while let Some(shape) = pending.pop() {
        if shape.is_multi_or_collection() {
            pending.extend(shape.into_members().into_iter().rev());
        } else {
            groups[shape.geometry_type() as usize - 1].push(shape);
        }
    }
    groups
}
