//! The least distance between shapes in the plane.
//!
//! It is 0 if they meet, and otherwise the least from a vertex of one to an edge of the other.
//! Even after rounding, no edge is nearer than its box. So skipping boxes never changes a result,
//! and each `is_within_*` function agrees with its distance to the last bit, in either order.

mod small;
#[cfg(test)]
mod tests;

use std::ops::ControlFlow::{self, Break, Continue};
use std::ops::Range;

use super::prepared::{Run, Site};
use super::relate::common_point;
use super::segment::Segment;
use crate::{Location, Prepared, Rect, Xy};

/// The root of the sum of squares, computed as if exponents had no limit.
#[inline]
pub fn point_distance(a: Xy, b: Xy) -> f64 {
    length(a - b)
}

/// The sum of the [`point_distance`]s along a path, to the last bit.
#[inline]
pub(crate) fn distance_along(mut path: impl Iterator<Item = Xy>) -> f64 {
    let Some(mut from) = path.next() else {
        return 0.0;
    };
    let mut total = 0.0;
    // Two roots take one instruction, and no longer than one root.
    while let Some(middle) = path.next() {
        let Some(to) = path.next() else {
            return total + point_distance(from, middle);
        };
        let offsets = [from - middle, middle - to];
        let squares = offsets.map(|offset| dot(offset, offset));
        let mut lengths = squares.map(f64::sqrt);
        if !(PLAIN_SQUARES.contains(&squares[0]) & PLAIN_SQUARES.contains(&squares[1])) {
            lengths = offsets.map(length);
        }
        total = total + lengths[0] + lengths[1];
        from = to;
    }
    total
}

/// Squares that have lost no digits to the limits of the exponent.
const PLAIN_SQUARES: Range<f64> = 1e-280..f64::INFINITY;

#[inline]
fn length(offset: Xy) -> f64 {
    /// 2^600: scaling by it rounds nothing.
    const SCALE: f64 = f64::from_bits((1023 + 600) << 52);
    let square = dot(offset, offset);
    if PLAIN_SQUARES.contains(&square) {
        return square.sqrt();
    }
    let scale = if square < 1.0 { SCALE } else { 1.0 / SCALE };
    dot(offset * scale, offset * scale).sqrt() / scale
}

#[inline]
fn dot(a: Xy, b: Xy) -> f64 {
    a.x * b.x + a.y * b.y
}

/// A test without a root. If it holds, the length of `offset` exceeds `limit` even after rounding.
#[inline]
pub(crate) fn is_surely_longer(offset: Xy, limit: f64) -> bool {
    dot(offset, offset) > limit * limit * (1.0 + 8.0 * f64::EPSILON) + PLAIN_SQUARES.start
}

/// The gap between boxes that are not empty. It never exceeds the [`distance`] of shapes in them.
#[inline]
pub fn box_distance(a: &Rect, b: &Rect) -> f64 {
    let offset = box_offset(a, b);
    if offset == Xy::zero() {
        0.0
    } else {
        length(offset)
    }
}

/// Whether the [`approach`] of `point` to `edge` is sure to exceed `limit`.
#[inline]
fn is_out_of_reach(point: Xy, edge: Segment, limit: f64) -> bool {
    is_surely_longer(box_offset(&point.bounds(), &edge.bounds()), limit)
}

#[inline]
fn box_offset(a: &Rect, b: &Rect) -> Xy {
    let larger = |a: f64, b: f64| if a > b { a } else { b };
    let gap = |before: f64, after: f64| larger(larger(before, after), 0.0);
    Xy {
        x: gap(a.min.x - b.max.x, b.min.x - a.max.x),
        y: gap(a.min.y - b.max.y, b.min.y - a.max.y),
    }
}

/// The distance from `point` to `edge`, and the nearest point of the edge.
#[inline]
pub(crate) fn approach(point: Xy, edge: Segment) -> (f64, Xy) {
    let span = edge.to - edge.from;
    let bounds = edge.bounds();
    if span.x == 0.0 || span.y == 0.0 {
        let nearest = Xy {
            x: point.x.max(bounds.min.x).min(bounds.max.x),
            y: point.y.max(bounds.min.y).min(bounds.max.y),
        };
        return (point_distance(point, nearest), nearest);
    }
    // Scaled by a power of two to below 1/2, so that products neither overflow nor vanish.
    let magnitude = f64::from_bits(span.x.abs().max(span.y.abs()).to_bits() & (0x7ff << 52));
    let direction = span * (0.25 / magnitude.max(f64::MIN_POSITIVE));
    let offset = point - edge.from;
    let along = dot(offset, direction);
    if along <= 0.0 {
        return (length(offset), edge.from);
    }
    if dot(point - edge.to, direction) >= 0.0 {
        return (point_distance(point, edge.to), edge.to);
    }
    let square = dot(direction, direction);
    let across = (offset.x * direction.y - offset.y * direction.x).abs() / square.sqrt();
    let distance = across.max(box_distance(&point.bounds(), &bounds));
    (distance, edge.from + direction * (along / square))
}

/// Visits the distance from each of `points` to each edge of `run`, with the two nearest points.
/// It may skip those that exceed `limit`.
#[inline]
fn approaches(
    points: &[Xy],
    run: Run<'_>,
    limit: f64,
    mut visit: impl FnMut(f64, Xy, Xy) -> ControlFlow<()>,
) -> ControlFlow<()> {
    let bounds = run.bounds();
    for &point in points {
        if !is_surely_longer(box_offset(&point.bounds(), &bounds), limit) {
            for edge in run
                .edges()
                .filter(|edge| !is_out_of_reach(point, edge.segment, limit))
            {
                let (distance, nearest) = approach(point, edge.segment);
                visit(distance, point, nearest)?;
            }
        }
    }
    Continue(())
}

/// `None` if either shape is empty.
pub fn distance(a: &Prepared, b: &Prepared) -> Option<f64> {
    if let (Some(small), Some(_)) = (a.small(), b.small())
        && small.bounds.intersects(&b.bounds())
        && small.intersects(b)
    {
        return Some(0.0);
    }
    closest(a, b).map(|(distance, _)| distance)
}

/// `None` if the shape or the point is empty.
#[inline]
pub fn distance_to_point(shape: &Prepared, point: Xy) -> Option<f64> {
    closest_to_point(shape, point).map(|(distance, _)| distance)
}

/// A point of `a` and a point of `b` that are as near as any. `None` if either shape is empty.
pub fn closest_points(a: &Prepared, b: &Prepared) -> Option<(Xy, Xy)> {
    closest(a, b).map(|(_, [on_a, on_b])| (on_a, on_b))
}

#[inline]
fn closest_to_point(shape: &Prepared, point: Xy) -> Option<(f64, Xy)> {
    let point = Prepared::from_point(point).as_point()?;
    if let Some(own) = shape.as_point() {
        return Some((point_distance(own, point), own));
    }
    if shape.locate(point) != Location::Exterior {
        return Some((0.0, point));
    }
    if let Some(shape) = shape.small() {
        return Some(small::approach_edges(shape, point));
    }
    let body = shape.body()?;
    // Any vertex will do if every distance overflows.
    let mut found = shape.paths().next()?.1[0];
    let lower_bound = |bounds: &Rect| box_distance(bounds, &point.bounds());
    let least = body.nearest_runs(lower_bound, f64::INFINITY, |run, mut best| {
        for edge in run.edges() {
            if is_out_of_reach(point, edge.segment, best) {
                continue;
            }
            let (distance, nearest) = approach(point, edge.segment);
            if distance < best {
                (best, found) = (distance, nearest);
            }
        }
        best
    });
    Some((least, found))
}

fn closest(a: &Prepared, b: &Prepared) -> Option<(f64, [Xy; 2])> {
    if let Some(point) = a.as_point() {
        return closest_to_point(b, point).map(|(distance, on_b)| (distance, [point, on_b]));
    }
    if let Some(point) = b.as_point() {
        return closest_to_point(a, point).map(|(distance, on_a)| (distance, [on_a, point]));
    }
    let (small, large) = (a.body()?, b.body()?);
    if small.vertex_count() > large.vertex_count() {
        return closest(b, a).map(|(distance, [on_b, on_a])| (distance, [on_a, on_b]));
    }
    if let Some(point) = common_point(a, b) {
        return Some((0.0, [point; 2]));
    }
    let mut found = [a.paths().next()?.1[0], b.paths().next()?.1[0]];
    let to_large = |bounds: &Rect| box_distance(bounds, &b.bounds());
    let mut search = |bound| {
        small.nearest_runs(to_large, bound, |run, best| {
            let run_bounds = run.bounds();
            let to_run = |bounds: &Rect| box_distance(bounds, &run_bounds);
            large.nearest_runs(to_run, best, |near, mut best| {
                for (side, (from, to)) in [(run, near), (near, run)].into_iter().enumerate() {
                    let _ = approaches(from.vertices(), to, best, |distance, vertex, nearest| {
                        if distance < best {
                            (best, found[side], found[1 - side]) = (distance, vertex, nearest);
                        }
                        Continue(())
                    });
                }
                best
            })
        })
    };
    let bound = upper_bound(a, b);
    let mut least = search(bound);
    if least >= bound {
        // Rounding has put the bound too low.
        least = search(f64::INFINITY);
    }
    Some((least, found))
}

/// A little more than the distance of two vertices that face each other, so that a search skips most
/// edges from its start. Infinite if reading all of `large` would cost more than the search.
fn upper_bound(small: &Prepared, large: &Prepared) -> f64 {
    if large.vertex_count() > 8 * small.vertex_count() {
        return f64::INFINITY;
    }
    let nearest = |shape: &Prepared, target: Xy| {
        let (mut least, mut found) = (f64::INFINITY, shape.vertices()[0]);
        for &vertex in shape.vertices() {
            let square = dot(vertex - target, vertex - target);
            if square < least {
                (least, found) = (square, vertex);
            }
        }
        found
    };
    let on_large = nearest(large, small.bounds().center());
    point_distance(nearest(small, on_large), on_large) * (1.0 + 1e-9)
}

/// Whether `distance(a, b) <= limit`. False if either shape is empty.
pub fn is_within_distance(a: &Prepared, b: &Prepared, limit: f64) -> bool {
    for (shape, other) in [(b, a), (a, b)] {
        if other.is_empty() || other.as_point().is_some() {
            return is_within_distance_of_point(shape, other.bounds().min, limit);
        }
    }
    let are_near = |a: &Rect, b: &Rect| box_distance(a, b) <= limit;
    let (a_bounds, b_bounds) = (a.bounds(), b.bounds());
    if !are_near(&a_bounds, &b_bounds) {
        return false;
    }
    if let (Some(first), Some(second)) = (a.small(), b.small()) {
        return small::have_near_edges(first, second, limit)
            || (a_bounds.intersects(&b_bounds) && first.intersects(b));
    }
    let Some((small, large)) = a.body().zip(b.body()).map(|(a, b)| a.by_size(b)) else {
        return false;
    };
    let near_edges = small.find_runs(
        |bounds| are_near(bounds, &a_bounds) && are_near(bounds, &b_bounds),
        |run, run_bounds| {
            large.find_runs(
                |bounds| are_near(bounds, run_bounds),
                |near, _| {
                    reach(run.vertices(), near, limit)?;
                    reach(near.vertices(), run, limit)
                },
            )
        },
    );
    near_edges.is_break() || common_point(a, b).is_some()
}

/// Whether `distance_to_point(shape, point) <= limit`. False if either is empty.
#[inline]
pub fn is_within_distance_of_point(shape: &Prepared, point: Xy, limit: f64) -> bool {
    if Prepared::from_point(point).is_empty() {
        return false;
    }
    if let Some(shape) = shape.small() {
        return limit >= 0.0 && small::is_near_point(shape, point, limit);
    }
    let Some(body) = shape.body() else {
        let own = shape.as_point();
        return own.is_some_and(|own| point_distance(own, point) <= limit);
    };
    let is_near = |bounds: &Rect| box_distance(bounds, &point.bounds()) <= limit;
    is_near(&shape.bounds())
        && (shape.locate(point) != Location::Exterior
            || (body.find_runs(is_near, |run, _| reach(&[point], run, limit))).is_break())
}

/// Breaks if one of `points` is within `limit` of `run`.
#[inline]
fn reach(points: &[Xy], run: Run<'_>, limit: f64) -> ControlFlow<()> {
    approaches(points, run, limit, |distance, _, _| {
        if distance <= limit {
            Break(())
        } else {
            Continue(())
        }
    })
}
