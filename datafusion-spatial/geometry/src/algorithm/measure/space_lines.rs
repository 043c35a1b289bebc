//! The shortest and the longest line between shapes in three dimensions.

use std::cell::Cell;
use std::ops::ControlFlow::{Break, Continue};

use super::space::{checked_in_space, nearest_in_space};
use super::{farthest_points, max_distance};
use crate::limits::Comparisons;
use crate::model::xyz::Xyz;
use crate::{
    BoxTree, Coord, Dims, Geometry, Prepared, Rect, Result, Shape, Wkb, Xy, closest_points,
};

/// The shortest LINESTRING from `a` to `b`. `None` if either is empty.
///
/// A value without Z is at whatever height suits. If neither has Z, nor has the line.
pub fn shortest_line_3d(a: &Geometry, b: &Geometry) -> Result<Option<Geometry>> {
    let in_plane = || {
        let prepare = |own: &Geometry| Prepared::from_shape(&own.shape);
        Ok(closest_points(&prepare(a)?, &prepare(b)?))
    };
    line_between(a, b, in_plane, |a, b| Ok(nearest_in_space(a, b)?.ends))
}

/// As [`shortest_line_3d`]. A value without Z is at the other's least or greatest.
pub fn longest_line_3d(a: &Geometry, b: &Geometry) -> Result<Option<Geometry>> {
    let in_plane = || farthest_points(Wkb::new(&a.to_wkb()), Wkb::new(&b.to_wkb()));
    line_between(a, b, in_plane, farthest_in_space)
}

/// `None` if either is empty. If either has no Z, this is the distance in the plane.
pub fn max_distance_3d(a: Wkb, b: Wkb) -> Result<Option<f64>> {
    if !(a.header()?.dims.z && b.header()?.dims.z) {
        return max_distance(a, b);
    }
    let (a, b) = (a.to_geometry()?.shape, b.to_geometry()?.shape);
    if a.is_empty() || b.is_empty() {
        return Ok(None);
    }
    farthest_in_space(&a, &b).map(|[from, to]| Some((to - from).norm()))
}

fn line_between(
    a: &Geometry,
    b: &Geometry,
    in_plane: impl Fn() -> Result<Option<(Xy, Xy)>>,
    in_space: impl Fn(&Shape, &Shape) -> Result<[Xyz; 2]>,
) -> Result<Option<Geometry>> {
    if a.shape.is_empty() || b.shape.is_empty() {
        return Ok(None);
    }
    let ends = if a.dims.z && b.dims.z {
        in_space(&a.shape, &b.shape)?
    } else {
        let Some((on_a, on_b)) = in_plane()? else {
            return Ok(None);
        };
        match (a.dims.z, b.dims.z) {
            (true, _) => in_space(&a.shape, &pole(on_b, &a.shape.vertices()))?,
            (_, true) => in_space(&pole(on_a, &b.shape.vertices()), &b.shape)?,
            _ => {
                return Ok(Some(Geometry::flat(Shape::LineString(vec![
                    on_a.into(),
                    on_b.into(),
                ]))));
            }
        }
    };
    let line = ends.map(|Xyz { x, y, z }| Coord { x, y, z, m: 0.0 });
    Ok(Some(Geometry::new(
        Dims::XYZ,
        Shape::LineString(line.into()),
    )))
}

/// The vertical line at a place that spans the heights of `vertices`.
fn pole(place: Xy, vertices: &[Coord]) -> Shape {
    Shape::LineString(
        heights(vertices)
            .map(|z| Coord { z, ..place.into() })
            .into(),
    )
}

fn heights(vertices: &[Coord]) -> [f64; 2] {
    let all = || vertices.iter().map(|vertex| vertex.z);
    [
        all().fold(f64::INFINITY, f64::min),
        all().fold(f64::NEG_INFINITY, f64::max),
    ]
}

/// The first of the pairs of vertices that are farthest apart, by branch and bound. Neither is empty.
fn farthest_in_space(a: &Shape, b: &Shape) -> Result<[Xyz; 2]> {
    let (ours, theirs) = (a.vertices(), b.vertices());
    checked_in_space(&ours).and(checked_in_space(&theirs))?;
    let square = |from: Coord, to: Coord| {
        let offset = Xyz::of(to) - Xyz::of(from);
        offset.dot(offset)
    };
    // There and back again finds a pair that few can beat.
    let farthest = |from, among: &[Coord]| {
        let pairs = among.iter().map(|&to| (square(from, to), to));
        pairs.fold(
            (-1.0, from),
            |best, next| if next.0 > best.0 { next } else { best },
        )
    };
    let floor = farthest(farthest(farthest(ours[0], &theirs).1, &ours).1, &theirs).0;
    let tree = BoxTree::sorted(&Vec::from_iter(
        theirs.iter().map(|own| Rect::around([own.xy()])),
    ));
    let (levels, mut work) = (heights(&theirs), Comparisons::default());
    let best = Cell::new((floor, [usize::MAX; 2]));
    for (index, &from) in ours.iter().enumerate() {
        let far_end =
            |own: f64, [low, high]: [f64; 2]| if own - low > high - own { low } else { high };
        let may_win = |bounds: &Rect| {
            let x = far_end(from.x, [bounds.min.x, bounds.max.x]);
            let y = far_end(from.y, [bounds.min.y, bounds.max.y]);
            let reach = square(
                from,
                Coord {
                    x,
                    y,
                    z: far_end(from.z, levels),
                    m: 0.0,
                },
            );
            let (greatest, [found_for, _]) = best.get();
            reach > greatest || (reach == greatest && index <= found_for)
        };
        let search = tree.descend(may_win, |other, _| {
            let ((greatest, pair), own) = (best.get(), square(from, theirs[other]));
            if own > greatest || (own == greatest && [index, other] < pair) {
                best.set((own, [index, other]));
            }
            work.spend(1).map_or_else(Break, Continue)
        });
        search.break_value().map_or(Ok(()), Err)?;
    }
    let [from, to] = best.get().1;
    Ok([Xyz::of(ours[from]), Xyz::of(theirs[to])])
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::algorithm::measure::distance_3d;
    use crate::testing::Lattice;

    fn pairs() -> impl Iterator<Item = [Geometry; 2]> {
        let (mut shapes, mut random) = (Lattice::new(5), fastrand::Rng::with_seed(5));
        let mut next = move || {
            let (mut shape, slope) = (shapes.shape(), f64::from(random.i8(-2..3)));
            let level = f64::from(random.i8(-3..4));
            shape.for_each_coord_mut(&mut |own| own.z = level + slope * own.x);
            Geometry::new(Dims::XYZ, shape)
        };
        let pairs = (0..400).map(move |_| [next(), next()]);
        pairs.filter(|pair| pair.iter().all(|own| !own.shape.is_empty()))
    }

    #[test]
    fn the_longest_line_is_the_first_longest_of_all_pairs() {
        let length = |&[from, to]: &[Coord; 2]| (Xyz::of(to) - Xyz::of(from)).norm();
        for [a, b] in pairs() {
            let theirs = b.shape.vertices();
            let all = (a.shape.vertices().into_iter())
                .flat_map(|from| theirs.iter().map(move |&to| [from, to]));
            let longest = all.rev().max_by(|a, b| length(a).total_cmp(&length(b)));
            let line = longest_line_3d(&a, &b).unwrap().unwrap();
            assert_eq!(line.shape.vertices(), longest.unwrap());
        }
    }

    #[test]
    fn the_shortest_line_joins_the_shapes_at_their_distance() {
        let gap = |a: &Geometry, b: &Geometry| distance_3d(a, b).unwrap().unwrap();
        for [a, b] in pairs() {
            let ends = shortest_line_3d(&a, &b).unwrap().unwrap().shape.vertices();
            let [from, to] =
                [0, 1].map(|end| Geometry::new(Dims::XYZ, Shape::Point(Some(ends[end]))));
            let errors = [gap(&from, &a), gap(&to, &b), gap(&from, &to) - gap(&a, &b)];
            assert!(errors.iter().all(|error| error.abs() < 1e-9), "{a} {b}");
        }
    }
}
