//! The convex hull, by [Andrew's monotone chain](https://doi.org/10.1016/0020-0190%2879%2990072-3) with
//! exact turns.

use crate::algorithm::segment::{compare_points, orientation, rounded_area};
use crate::limits::check_position;
use crate::{Coord, Dims, Geometry, Rect, Result, Shape, Wkb, Xy};

/// What is left is sorted after this many splits, or after one that drops few points.
const MAX_SPLITS: u32 = 8;

/// The smallest convex shape around a value: a point, a line or a clockwise polygon.
///
/// Z is kept and M is dropped. An empty value is returned as it is.
pub fn convex_hull(wkb: Wkb) -> Result<Geometry> {
    let dims = wkb.header()?.dims;
    let corners = if dims.z {
        hull_vertices(checked_vertices(wkb)?)
    } else {
        let positions = hull_positions(wkb)?;
        let mut corners = Vec::with_capacity(positions.len() + 1);
        corners.extend(positions.into_iter().map(Coord::from));
        corners
    };
    if corners.is_empty() {
        return wkb.to_geometry();
    }
    Ok(without_m(dims, hull_shape(corners)))
}

/// The positions of the [`hull_vertices`] of a value.
///
/// What lies between the four outermost vertices is dropped before sorting, as in the
/// [Akl-Toussaint heuristic](https://doi.org/10.1016/0020-0190%2878%2990003-0).
pub(crate) fn hull_positions(wkb: Wkb) -> Result<Vec<Xy>> {
    let mut points = Vec::with_capacity(wkb.bytes().len() / size_of::<Xy>());
    wkb.for_each_path(|_, path| points.extend(path.xys()))?;
    points.iter().try_for_each(|&point| check_position(point))?;
    let bounds = Rect::around(points.iter().copied());
    if bounds.is_empty() || bounds.min == bounds.max {
        points.truncate(1);
        return Ok(points);
    }
    let (mut start, mut high, mut left, mut right) = (0, points[0], points[0], points[0]);
    for (index, &point) in points.iter().enumerate() {
        if point.y == bounds.min.y && compare_points(point, points[start]).is_lt() {
            start = index;
        }
        if point.y == bounds.max.y && compare_points(point, high).is_gt() {
            high = point;
        }
        left = if point.x == bounds.min.x { point } else { left };
        right = if point.x == bounds.max.x {
            point
        } else {
            right
        };
    }
    // From here a ring passes each side in one go, and so is nearly sorted.
    points.rotate_left(start);
    let low = points[0];
    let mut hull = Vec::with_capacity(points.len().min(64) + 1);
    let mut outer = vec![Xy::zero(); points.len()];
    for (corners, sign) in [([low, left, high], 1.0), ([high, right, low], -1.0)] {
        let count = gather_outer(&points, corners, &mut outer);
        let side = &mut outer[..count];
        if side.first().map(|first| first.y * sign) > side.last().map(|last| last.y * sign) {
            side.reverse();
        }
        let count = thin_outer(side, [corners[0], corners[2]], sign, MAX_SPLITS);
        let side = &mut side[..count];
        side.sort_unstable_by(|&a, &b| compare_points(a * sign, b * sign));
        let fixed = hull.len();
        hull.push(corners[0]);
        for &point in side.iter().chain([&corners[2]]) {
            extend_chain(&mut hull, fixed, point, |xy| xy);
        }
        hull.pop();
    }
    Ok(hull)
}

/// Copies the points that may lie left of the way through three corners, but for its ends.
fn gather_outer(points: &[Xy], [from, corner, to]: [Xy; 3], outer: &mut [Xy]) -> usize {
    let edges = match corner == from || corner == to {
        true => [(from, to); 2],
        false => [(from, corner), (corner, to)],
    };
    let mut count = 0;
    for &point in points {
        let [first, second] = edges.map(|(from, to)| {
            let (area, error) = rounded_area(from, to, point);
            area >= -error
        });
        let differs = |end: Xy| (point.x != end.x) | (point.y != end.y);
        outer[count] = point;
        count += usize::from((first | second) & differs(from) & differs(to));
    }
    count
}

/// Drops most of many points that lie right of the hull between two of its corners, by splitting
/// at the farthest as [Quickhull](https://en.wikipedia.org/wiki/Quickhull) does. `sign` is that of the
/// change in Y. Returns how many points are left at the front.
fn thin_outer(points: &mut [Xy], [from, to]: [Xy; 2], sign: f64, splits: u32) -> usize {
    if points.len() <= 32 || splits == 0 {
        return points.len();
    }
    let (mut corner, mut farthest) = (to, 0.0);
    for &point in &*points {
        let (area, _) = rounded_area(from, to, point);
        if area > farthest {
            (corner, farthest) = (point, area);
        }
    }
    let (mut early, mut kept) = (0, 0);
    for index in 0..points.len() {
        let point = points[index];
        let is_early = point.y * sign <= corner.y * sign;
        let (start, end) = if is_early {
            (from, corner)
        } else {
            (corner, to)
        };
        let (area, error) = rounded_area(start, end, point);
        if area >= -error {
            points[kept] = point;
            points.swap(if is_early { early } else { kept }, kept);
            (early, kept) = (early + usize::from(is_early), kept + 1);
        }
    }
    if 8 * kept > 7 * points.len() {
        return kept;
    }
    let first = thin_outer(&mut points[..early], [from, corner], sign, splits - 1);
    let second = thin_outer(&mut points[early..kept], [corner, to], sign, splits - 1);
    points.copy_within(early..early + second, first);
    first + second
}

/// Adds the next point in order, and drops the corners after `fixed` that no longer turn right.
#[inline]
fn extend_chain<T: Copy>(chain: &mut Vec<T>, fixed: usize, point: T, xy: impl Fn(T) -> Xy) {
    while let [.., before, last] = chain[fixed..]
        && orientation(xy(before), xy(last), xy(point)).is_ge()
    {
        chain.pop();
    }
    chain.push(point);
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
        extend_chain(&mut hull, fixed, point, Coord::xy);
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::Lattice;

    #[test]
    fn dropping_inner_points_changes_no_hull() {
        for round in 0..3000 {
            let mut lattice = Lattice::with_size(round, [2, 6, 1000][round as usize % 3]);
            let scale = [1.0, 0.1][round as usize % 2];
            let points = (0..if round % 31 == 0 { 600 } else { round % 23 })
                .map(|_| Coord::from(lattice.xy() * scale));
            let points = Vec::from_iter(points);
            let bytes = Geometry::flat(Shape::LineString(points.clone())).to_wkb();
            let expected = Vec::from_iter(hull_vertices(points).into_iter().map(Coord::xy));
            assert_eq!(hull_positions(Wkb::new(&bytes)), Ok(expected));
        }
    }
}
