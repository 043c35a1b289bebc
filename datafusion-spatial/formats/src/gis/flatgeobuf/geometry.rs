//! The geometry of a FlatGeobuf feature.

use datafusion_spatial_geometry::io::curves;
use datafusion_spatial_geometry::{self as model, Coord, Dims, Geometry, MAX_NESTING, Shape};
use flatgeobuf::{Geometry as Stored, GeometryType, Header};

use crate::cause::{Outcome, fail};
use crate::gis::plain_wkb::{PlainWkb, Vertex, vertices};

pub fn read(stored: Stored, header: &Header) -> Outcome<Geometry> {
    let dims = Dims {
        z: header.has_z(),
        m: header.has_m(),
    };
    let shape = shape(stored, type_of(stored, header), dims, 0)?;
    Ok(Geometry::new(dims, shape))
}

fn type_of(stored: Stored, header: &Header) -> GeometryType {
    match header.geometry_type() {
        GeometryType::Unknown => stored.type_(),
        common => common,
    }
}

/// Writes a 2D shape as WKB by copying its vertices. What it declines is left to [`read`].
pub fn copy(stored: Stored, header: &Header, mut out: PlainWkb) -> Option<()> {
    if header.has_z() || header.has_m() {
        return None;
    }
    let out = &mut out;
    let all = || vertices(stored.xy()?.bytes());
    let polygon = |part, out: &mut PlainWkb| {
        copy_paths(part, model::GeometryType::Polygon, out, |out, ring| {
            out.ring(ring)
        })
    };
    match type_of(stored, header) {
        GeometryType::Point => out.point(all()?.last()?),
        GeometryType::MultiPoint => out.points(all()?),
        GeometryType::LineString => all().map(|line| out.line(line)),
        GeometryType::MultiLineString => copy_paths(
            stored,
            model::GeometryType::MultiLineString,
            out,
            |out, line| out.line(line),
        ),
        GeometryType::Polygon => polygon(stored, out),
        GeometryType::MultiPolygon => {
            let parts = stored.parts()?;
            out.begin(model::GeometryType::MultiPolygon, parts.len());
            parts.iter().try_for_each(|part| polygon(part, out))
        }
        _ => None,
    }
}

fn copy_paths(
    stored: Stored,
    geometry_type: model::GeometryType,
    out: &mut PlainWkb,
    write: impl Fn(&mut PlainWkb, &[Vertex]),
) -> Option<()> {
    let all = vertices(stored.xy()?.bytes())?;
    let Some(ends) = stored.ends().filter(|ends| ends.len() > 1) else {
        out.begin(geometry_type, 1);
        write(out, all);
        return Some(());
    };
    out.begin(geometry_type, ends.len());
    let mut start = 0;
    for end in ends {
        write(out, all.get(start..end as usize)?);
        start = end as usize;
    }
    (start == all.len()).then_some(())
}

fn shape(stored: Stored, geometry_type: GeometryType, dims: Dims, depth: usize) -> Outcome<Shape> {
    if depth > MAX_NESTING {
        fail!("collections are nested more than {MAX_NESTING} deep");
    }
    let parts = stored.parts().into_iter().flatten();
    let point = |coord: Coord| Some(coord).filter(|own| !(own.x.is_nan() && own.y.is_nan()));
    Ok(match geometry_type {
        GeometryType::Point => Shape::Point(coords(stored, dims)?.pop().and_then(point)),
        GeometryType::MultiPoint => {
            Shape::MultiPoint(coords(stored, dims)?.into_iter().map(point).collect())
        }
        GeometryType::LineString => Shape::LineString(coords(stored, dims)?),
        GeometryType::MultiLineString => Shape::MultiLineString(paths(stored, dims)?),
        GeometryType::Polygon | GeometryType::Triangle => Shape::Polygon(paths(stored, dims)?),
        GeometryType::CircularString => curves::circular_string(&coords(stored, dims)?)?,
        GeometryType::TIN => Shape::MultiPolygon(
            paths(stored, dims)?
                .into_iter()
                .map(|own| vec![own])
                .collect(),
        ),
        GeometryType::MultiPolygon | GeometryType::PolyhedralSurface => Shape::MultiPolygon(
            parts
                .map(|part| paths(part, dims))
                .collect::<Outcome<_>>()?,
        ),
        GeometryType::GeometryCollection => {
            let members = parts.map(|part| shape(part, part.type_(), dims, depth + 1));
            Shape::Collection(members.collect::<Outcome<_>>()?)
        }
        GeometryType(code) if curves::has_members(code) => {
            let members = parts.map(|part| shape(part, part.type_(), dims, depth + 1));
            curves::of_members(code, members.collect::<Outcome<_>>()?)?
        }
        other => fail!("the geometry type {other:?} is not supported"),
    })
}

fn coords(stored: Stored, dims: Dims) -> Outcome<Vec<Coord>> {
    let Some(xy) = stored.xy() else {
        return Ok(Vec::new());
    };
    let (z, m) = (stored.z().filter(|_| dims.z), stored.m().filter(|_| dims.m));
    let count = xy.len() / 2;
    if xy.len() % 2 != 0 || z.iter().chain(&m).any(|own| own.len() != count) {
        fail!("its lists of ordinates differ in length");
    }
    let coord = |index| Coord {
        z: z.map_or(0.0, |z| z.get(index)),
        m: m.map_or(0.0, |m| m.get(index)),
        ..Coord::new(xy.get(2 * index), xy.get(2 * index + 1))
    };
    Ok((0..count).map(coord).collect())
}

/// The lines or rings. A single one may come without its end.
fn paths(stored: Stored, dims: Dims) -> Outcome<Vec<Vec<Coord>>> {
    let coords = coords(stored, dims)?;
    let Some(ends) = stored.ends().filter(|ends| ends.len() > 1) else {
        return Ok(Vec::from_iter(Some(coords).filter(|own| !own.is_empty())));
    };
    let (mut paths, mut start) = (Vec::new(), 0);
    for end in ends {
        let path = coords.get(start..end as usize);
        paths.push(
            path.ok_or("a line or ring ends outside its vertices")?
                .to_vec(),
        );
        start = end as usize;
    }
    if start != coords.len() {
        fail!("some vertices belong to no line or ring");
    }
    Ok(paths)
}
