//! The convex hull, by [Andrew's monotone chain](https://doi.org/10.1016/0020-0190%2879%2990072-3) with
//! exact turns.

use crate::algorithm::segment::{compare_points, orientation};
use crate::limits::check_position;
use crate::{Coord, Dims, Geometry, Result, Shape, Wkb};

/// The smallest convex shape around a value: a point, a line or a clockwise polygon.
///
/// Z is kept and M is dropped. An empty value is returned as it is.
pub fn convex_hull(wkb: Wkb) -> Result<Geometry> {
    let vertices = checked_vertices(wkb)?;
    if vertices.is_empty() {
        return wkb.to_geometry();
    }
    let shape = hull_shape(hull_vertices(vertices));
    Ok(without_m(wkb.header()?.dims, shape))
}

/// The corners of the hull of points that pass [`check_position`], clockwise from the lowest.
///
/// The first is not repeated, and no three are on one line.
pub fn hull_vertices(mut points: Vec<Coord>) -> Vec<Coord> {
    sort_distinct(&mut points);
    if points.len() < 3 {
        return points;
    }
    let mut hull: Vec<Coord> = Vec::with_capacity(points.len().min(64) + 1);
    let mut extend = |fixed: usize, point: Coord| {
        while let [.., before, last] = hull[fixed..]
            && orientation(before.xy(), last.xy(), point.xy()).is_ge()
        {
            hull.pop();
        }
        hull.push(point);
        hull.len() - 1
    };
    // Up the left side, then down the right.
    let top = points.iter().fold(0, |_, &point| extend(0, point));
    for &point in points.iter().rev().skip(1) {
        extend(top, point);
    }
    hull.pop();
    hull
}

/// The point, line or polygon that has these corners.
pub(crate) fn hull_shape(mut corners: Vec<Coord>) -> Shape {
    match corners.len() {
        0 | 1 => Shape::Point(corners.pop()),
        2 => Shape::LineString(corners),
        _ => {
            corners.push(corners[0]);
            Shape::Polygon(vec![corners])
        }
    }
}

/// Every vertex of a value that can be computed with.
pub(crate) fn checked_vertices(wkb: Wkb) -> Result<Vec<Coord>> {
    let mut vertices = Vec::with_capacity(wkb.bytes().len() / size_of::<[f64; 2]>());
    wkb.for_each_path(|_, path| vertices.extend(path.coords()))?;
    let check = |vertex: &Coord| check_position(vertex.xy());
    vertices.iter().try_for_each(check)?;
    Ok(vertices)
}

/// Sorts by Y, then X, and keeps the first of the points at each position.
pub(crate) fn sort_distinct(points: &mut Vec<Coord>) {
    points.sort_by(|a, b| compare_points(a.xy(), b.xy()));
    points.dedup_by_key(|point| point.xy());
}

/// A result made of the vertices of a value with `dims`.
pub(crate) fn without_m(dims: Dims, mut shape: Shape) -> Geometry {
    if dims.m {
        shape.for_each_coord_mut(&mut |vertex| vertex.m = 0.0);
    }
    Geometry::new(Dims { m: false, ..dims }, shape)
}
