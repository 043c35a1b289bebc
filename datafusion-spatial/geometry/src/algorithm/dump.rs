//! A value as a list of its pieces, which keep Z and M.

use crate::{Geometry, Result, Shape, refuse};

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
