//! The greatest distance between two shapes, by
//! [rotating calipers](https://en.wikipedia.org/wiki/Rotating_calipers).
//!
//! It is between a corner of each hull, and the two face opposite ways. Turning both hulls through
//! a full circle meets every such pair.

use std::f64::consts::{PI, TAU};

use crate::algorithm::access::vertex_count;
use crate::algorithm::convex_hull::{checked_vertices, hull_vertices};
use crate::{Coord, Result, Wkb, Xy, point_distance};

/// Up to this many pairs of vertices, measuring them all is quicker than finding the hulls.
const FEW_PAIRS: usize = 4096;

/// The distance between the [`farthest_points`].
pub fn max_distance(a: Wkb, b: Wkb) -> Result<Option<f64>> {
    let length = |(from, to)| point_distance(from, to);
    if vertex_count(a)? * vertex_count(b)? <= FEW_PAIRS {
        let (ours, theirs) = (checked_vertices(a)?, checked_vertices(b)?);
        let (mut greatest, mut ends) = (f64::MIN_POSITIVE.sqrt(), None);
        for from in ours.iter().map(|own| own.xy()) {
            for to in theirs.iter().map(|own| own.xy()) {
                let offset = to - from;
                let square = offset.x * offset.x + offset.y * offset.y;
                if square > greatest {
                    (greatest, ends) = (square, Some((from, to)));
                }
            }
        }
        // Squares of tiny distances may have lost their digits.
        if ends.is_some() {
            return Ok(ends.map(length));
        }
    }
    Ok(farthest_points(a, b)?.map(length))
}

/// A vertex of `a` and one of `b` that are as far apart as any. `None` if either is empty.
pub fn farthest_points(a: Wkb, b: Wkb) -> Result<Option<(Xy, Xy)>> {
    let ours = hull_vertices(checked_vertices(a)?);
    let mut mirrored = checked_vertices(b)?;
    for vertex in &mut mirrored {
        *vertex = (-vertex.xy()).into();
    }
    let theirs = hull_vertices(mirrored);
    if ours.is_empty() || theirs.is_empty() {
        return Ok(None);
    }
    let (mut i, mut j) = (0, 0);
    let pairs = (0..ours.len() + theirs.len()).map(|_| {
        let pair = (ours[i % ours.len()].xy(), -theirs[j % theirs.len()].xy());
        if heading(&ours, i) <= heading(&theirs, j) {
            i += 1;
        } else {
            j += 1;
        }
        (point_distance(pair.0, pair.1), pair)
    });
    let farthest = pairs.max_by(|a, b| a.0.total_cmp(&b.0));
    Ok(farthest.map(|(_, pair)| pair))
}

/// The direction of an edge, clockwise from west. It grows from a hull's first edge to its last,
/// and is infinite after that.
fn heading(hull: &[Coord], edge: usize) -> f64 {
    let Some(from) = hull.get(edge) else {
        return f64::INFINITY;
    };
    let step = hull[(edge + 1) % hull.len()].xy() - from.xy();
    if step.y == 0.0 && step.x < 0.0 {
        return TAU;
    }
    PI - step.y.atan2(step.x)
}
