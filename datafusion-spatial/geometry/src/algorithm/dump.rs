//! A value as a list of its pieces, which keep Z and M.

use std::str::FromStr;

use crate::{Error, Geometry, Result, Shape, refuse};

/// The points, lines and polygons at any depth. An empty one is listed, unless all are empty.
pub fn members(geometry: Geometry) -> Vec<Geometry> {
    let mut members = Vec::new();
    let mut pending = vec![geometry.shape];
    pending.retain(|shape| !shape.is_empty());
    while let Some(shape) = pending.pop() {
        if shape.is_multi_or_collection() {
            pending.extend(shape.into_members().into_iter().rev());
        } else {
            members.push(Geometry::new(geometry.dims, shape));
        }
    }
    members
}

/// Every vertex, the closing ones of rings included.
pub fn points(geometry: Geometry) -> Vec<Geometry> {
    let point = |vertex| Geometry::new(geometry.dims, Shape::Point(Some(vertex)));
    geometry.shape.vertices().into_iter().map(point).collect()
}

/// Every edge of every line and ring.
pub fn segments(geometry: Geometry) -> Vec<Geometry> {
    let mut segments = Vec::new();
    geometry.shape.for_each_path(&mut |_, path| {
        let lines = path.windows(2).map(|ends| Shape::LineString(ends.to_vec()));
        segments.extend(lines.map(|line| Geometry::new(geometry.dims, line)));
    });
    segments
}

/// The shell and then the holes of a polygon, each as a polygon.
pub fn rings(geometry: Geometry) -> Result<Vec<Geometry>> {
    let Shape::Polygon(rings) = geometry.shape else {
        let name = geometry.shape.geometry_type().name();
        refuse!("expected a POLYGON, but got a {name}");
    };
    let filled = |ring| Geometry::new(geometry.dims, Shape::Polygon(vec![ring]));
    Ok(rings.into_iter().map(filled).collect())
}

/// Which of the lists above is meant.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Pieces {
    Members,
    Points,
    Segments,
    Rings,
}

impl FromStr for Pieces {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        Ok(match name {
            "members" => Self::Members,
            "points" => Self::Points,
            "segments" => Self::Segments,
            "rings" => Self::Rings,
            _ => refuse!("expected 'members', 'points', 'segments' or 'rings', but got '{name}'"),
        })
    }
}

/// Where each piece lies, as in PostGIS: its member at each depth, its ring, and its vertex. All count
/// from 1, but a ring that is a piece itself counts from 0.
pub fn paths(geometry: Geometry, pieces: Pieces) -> Result<Vec<Vec<i32>>> {
    if pieces == Pieces::Rings {
        return Ok((0..)
            .zip(rings(geometry)?)
            .map(|(ring, _)| vec![ring])
            .collect());
    }
    let (mut paths, mut pending) = (Vec::new(), vec![(Vec::new(), geometry.shape)]);
    pending.retain(|(_, shape)| !shape.is_empty());
    while let Some((path, shape)) = pending.pop() {
        let within = |steps: &[i32]| [&path, steps].concat();
        if shape.is_multi_or_collection() {
            let members = shape.into_members().into_iter().enumerate().rev();
            pending.extend(members.map(|(index, member)| (within(&[index as i32 + 1]), member)));
        } else if pieces == Pieces::Members {
            paths.push(path);
        } else {
            let mut ring = 0;
            shape.for_each_path(&mut |role, vertices| {
                ring += 1;
                let count = vertices.len() as i32 - i32::from(pieces == Pieces::Segments);
                let first = usize::from(!role.is_ring());
                paths.extend((1..=count).map(|vertex| within(&[ring, vertex][first..])));
            });
        }
    }
    Ok(paths)
}
