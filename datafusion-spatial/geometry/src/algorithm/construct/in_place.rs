//! The same shapes, written straight from the bytes of their parts. Each function appends the
//! stored form to `out`.

use super::{collect, make_polygon};
use crate::GeometryType::{self, Collection, LineString, MultiPoint, Point, Polygon};
use crate::io::wkb::{self, Writer};
use crate::{Dims, Rect, Result, Role, Wkb};

/// The length of a 2D rectangle in WKB.
pub const ENVELOPE_LEN: usize = 93;

/// [`make_envelope`](super::make_envelope), with no allocation.
#[inline]
pub fn envelope_bytes(Rect { min, max }: Rect) -> [u8; ENVELOPE_LEN] {
    const HEADER: [u8; 13] = [1, Polygon as u8, 0, 0, 0, 1, 0, 0, 0, 5, 0, 0, 0];
    let ring = [
        [min.x, min.y],
        [min.x, max.y],
        [max.x, max.y],
        [max.x, min.y],
        [min.x, min.y],
    ];
    let mut bytes = [0; ENVELOPE_LEN];
    bytes[..HEADER.len()].copy_from_slice(&HEADER);
    let (slots, _) = bytes[HEADER.len()..].as_chunks_mut();
    for (slot, ordinate) in slots.iter_mut().zip(ring.as_flattened()) {
        *slot = ordinate.to_le_bytes();
    }
    bytes
}

/// As [`collect`].
pub fn write_collected(members: &[Wkb], out: &mut Vec<u8>) -> Result<()> {
    let Some((whole, dims)) = type_of_whole(members)? else {
        let members = members.iter().map(|member| member.to_geometry());
        wkb::write(&collect(members.collect::<Result<_>>()?)?, out);
        return Ok(());
    };
    let mut writer = Writer::new(dims, out);
    writer.header(whole);
    writer.integer(members.len() as u32);
    members.iter().try_for_each(|member| member.copy(out))
}

/// `None` if the members might be refused, for their dimensions or for their nesting.
fn type_of_whole(members: &[Wkb]) -> Result<Option<(GeometryType, Dims)>> {
    let Some(first) = members.first().map(|own| own.header()).transpose()? else {
        return Ok(None);
    };
    let mut are_alike = true;
    for member in members {
        let own = member.header()?;
        if own.dims != first.dims || own.geometry_type == Collection {
            return Ok(None);
        }
        are_alike &= own.geometry_type == first.geometry_type;
    }
    let mut multis = GeometryType::ALL.into_iter();
    let multi = multis.find(|multi| are_alike && multi.member() == Some(first.geometry_type));
    Ok(Some((multi.unwrap_or(Collection), first.dims)))
}

/// As [`make_line`](super::make_line). It appends nothing for `None`.
pub fn write_line(parts: &[Wkb], out: &mut Vec<u8>) -> Result<()> {
    let counts = |own| matches!(own, Point | MultiPoint | LineString);
    let mut dims = None;
    for part in parts {
        let own = part.header()?;
        if counts(own.geometry_type) {
            let dims = dims.get_or_insert(Dims::XY);
            (dims.z, dims.m) = (dims.z | own.dims.z, dims.m | own.dims.m);
        }
    }
    let Some(dims) = dims else {
        return Ok(());
    };
    Writer::new(dims, out).header(LineString);
    let count_at = out.len();
    let mut writer = Writer::new(dims, out);
    writer.integer(0);
    let (mut count, mut end) = (0, None);
    for part in parts {
        if counts(part.header()?.geometry_type) {
            part.for_each_path(|role, path| {
                let repeated = usize::from(role == Role::Line && end == path.xys().next());
                writer.vertices(path.coords().skip(repeated));
                count += path.len() - repeated;
                end = path.xys().next_back();
            })?;
        }
    }
    out[count_at..][..size_of::<u32>()].copy_from_slice(&(count as u32).to_le_bytes());
    Ok(())
}

/// As [`make_polygon`] without holes.
pub fn write_polygon(shell: Wkb, out: &mut Vec<u8>) -> Result<()> {
    let mut ring = None;
    if shell.header()?.geometry_type == LineString {
        shell.for_each_path(|_, path| ring = Some(path))?;
    }
    let Some(ring) = ring else {
        return make_polygon(shell.to_geometry()?, Vec::new()).map(|own| wkb::write(&own, out));
    };
    Role::Shell.check(ring.len(), ring.coord(0), ring.coord(ring.len() - 1))?;
    let mut writer = Writer::new(ring.dims(), out);
    writer.header(Polygon);
    writer.integer(1);
    writer.copy_path(ring);
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::algorithm::construct::{make_envelope, make_line};
    use crate::algorithm::edit::tests::samples;
    use crate::{Geometry, Shape};

    fn written(write: impl FnOnce(&mut Vec<u8>) -> Result<()>) -> Result<Vec<u8>> {
        let mut out = Vec::new();
        write(&mut out).map(|()| out)
    }

    #[test]
    fn each_agrees_with_its_twin_on_the_tree() {
        let (all, mut random) = (Vec::from_iter(samples(5)), fastrand::Rng::with_seed(5));
        let mut polygons = 0;
        for round in 0..3000 {
            let first = random.choice(&all).unwrap();
            let fits = |own: &Geometry| match round % 3 {
                0 => true,
                1 => own.dims == first.0.dims,
                _ => {
                    own.dims == first.0.dims
                        && own.shape.geometry_type() == first.0.shape.geometry_type()
                }
            };
            let others = all
                .iter()
                .skip(random.usize(..all.len()))
                .filter(|own| fits(&own.0));
            let chosen = [first].into_iter().chain(others).take(random.usize(..5));
            let (trees, bytes): (Vec<_>, Vec<_>) = chosen
                .map(|(tree, bytes)| (tree.clone(), Wkb::new(bytes)))
                .unzip();
            assert_eq!(
                written(|out| write_collected(&bytes, out)),
                collect(trees.clone()).map(|own| own.to_wkb())
            );
            assert_eq!(
                written(|out| write_line(&bytes, out)),
                make_line(trees).map(|own| own.map_or(Vec::new(), |own| own.to_wkb()))
            );

            let mut shell = first.0.clone();
            if let Shape::LineString(line) = &mut shell.shape {
                line.extend(line.first().copied().filter(|_| random.bool()));
            }
            let polygon = written(|out| write_polygon(Wkb::new(&shell.to_wkb()), out));
            polygons += usize::from(polygon.is_ok());
            let bounds = shell.shape.bounds();
            assert_eq!(
                polygon,
                make_polygon(shell, Vec::new()).map(|own| own.to_wkb())
            );
            assert_eq!(make_envelope(bounds).to_wkb(), envelope_bytes(bounds));
        }
        assert!(polygons > 20);
    }
}
