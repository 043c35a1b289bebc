//! The geometry of a FlatGeobuf feature.

use datafusion_spatial_geometry::{Coord, Dims, Geometry, MAX_NESTING, Shape};
use flatgeobuf::{Geometry as Stored, GeometryType, Header};

use crate::cause::{Outcome, fail};

pub fn read(stored: Stored, header: &Header) -> Outcome<Geometry> {
    let dims = Dims {
        z: header.has_z(),
        m: header.has_m(),
    };
    let geometry_type = match header.geometry_type() {
        GeometryType::Unknown => stored.type_(),
        common => common,
    };
    Ok(Geometry::new(dims, shape(stored, geometry_type, dims, 0)?))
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
        GeometryType::Polygon => Shape::Polygon(paths(stored, dims)?),
        GeometryType::MultiPolygon => Shape::MultiPolygon(
            parts
                .map(|part| paths(part, dims))
                .collect::<Outcome<_>>()?,
        ),
        GeometryType::GeometryCollection => {
            let members = parts.map(|part| shape(part, part.type_(), dims, depth + 1));
            Shape::Collection(members.collect::<Outcome<_>>()?)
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
