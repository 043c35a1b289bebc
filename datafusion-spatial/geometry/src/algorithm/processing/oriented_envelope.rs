//! The rectangle of least area around a shape, by
//! [rotating calipers](https://en.wikipedia.org/wiki/Rotating_calipers).

use super::{dot, left_of};
use crate::algorithm::convex_hull::{hull_positions, hull_shape};
use crate::{Coord, Geometry, Rect, Result, Shape, Wkb, Xy};

/// A 2D polygon, or the point or line that the convex hull is.
pub fn oriented_envelope(wkb: Wkb) -> Result<Geometry> {
    let hull = hull_positions(wkb)?;
    Ok(Geometry::flat(match hull.len() {
        0 => Shape::Polygon(Vec::new()),
        1 | 2 => hull_shape(hull.into_iter().map(Coord::from).collect()),
        _ => {
            let base = best_base(&hull);
            Shape::Polygon(vec![rectangle(&hull, hull[base], direction(&hull, base))])
        }
    }))
}

/// The direction of an edge, scaled to about 1 by a power of two, which rounds nothing.
fn direction(hull: &[Xy], edge: usize) -> Xy {
    let span = hull[(edge + 1) % hull.len()] - hull[edge % hull.len()];
    let magnitude = f64::from_bits(span.x.abs().max(span.y.abs()).to_bits() & (0x7ff << 52));
    span / magnitude.max(f64::MIN_POSITIVE)
}

/// The edge of a clockwise hull along which the smallest rectangle lies.
fn best_base(hull: &[Xy]) -> usize {
    let corner = |index: usize| hull[index % hull.len()];
    let (mut front, mut top, mut back) = (0, 0, 0);
    let areas = (0..hull.len()).map(|base| {
        let along = direction(hull, base);
        let inward = -left_of(along);
        let farthest = |start: usize, towards: Xy| {
            let stops = |&edge: &usize| dot(direction(hull, edge), towards) <= 0.0;
            let end = base + hull.len();
            (start..end).find(stops).unwrap_or(end)
        };
        front = farthest(front.max(base + 1), along);
        top = farthest(top.max(front), inward);
        back = farthest(back.max(top), -along);
        let width = dot(corner(front) - corner(back), along);
        let height = dot(corner(top) - corner(base), inward);
        (width * height / dot(along, along), base)
    });
    let smallest = areas.min_by(|a, b| a.0.total_cmp(&b.0));
    smallest.map_or(0, |(_, base)| base)
}

fn rectangle(hull: &[Xy], origin: Xy, along: Xy) -> Vec<Coord> {
    if along.x == 0.0 || along.y == 0.0 {
        return Rect::around(hull.iter().copied()).to_ring();
    }
    let across = left_of(along);
    let turned = |&corner: &Xy| Xy {
        x: dot(corner - origin, along),
        y: dot(corner - origin, across),
    };
    let mut ring = Rect::around(hull.iter().map(turned)).to_ring();
    for corner in &mut ring {
        *corner = (origin + (along * corner.x + across * corner.y) / dot(along, along)).into();
    }
    ring
}
