//! Whether one shape holds another.
//!
//! Each edge is cut wherever the other shape meets it. A piece then lies wholly inside, outside or
//! on that shape, so its middle speaks for it.

use super::ball_tree::Ball;
use super::edge::{Edge, TOUCHING};
use super::prepared::Body;
use super::vector::Vector;
use crate::Location;
use crate::geography::PreparedGeography;

/// How far beside a ring its two sides are sampled: a few micrometres.
const BESIDE: f64 = 64.0 * TOUCHING;

/// Whether no point of `b` is outside `a`, and neither is empty.
pub fn covers(a: &PreparedGeography, b: &PreparedGeography) -> bool {
    deepest_location(a, b) != Location::Exterior
}

/// Whether `a` [`covers`] `b` and their interiors meet.
pub fn contains(a: &PreparedGeography, b: &PreparedGeography) -> bool {
    deepest_location(a, b) == Location::Interior
}

/// Exterior if any of `b` is outside `a`, else interior if any of it is inside.
fn deepest_location(a: &PreparedGeography, b: &PreparedGeography) -> Location {
    if let Some(point) = b.as_point() {
        return a.locate(point);
    }
    let Some(inner) = b.body() else {
        return Location::Exterior;
    };
    let Some(outer) = a.body() else {
        let is_at_point = |edge: &Edge| {
            edge.is_point() && a.locate(edge.ends()[0].degrees()) == Location::Interior
        };
        return if inner.edges.iter().all(is_at_point) {
            Location::Interior
        } else {
            Location::Exterior
        };
    };
    let mut deepest = Location::Boundary;
    for edge in &inner.edges {
        for middle in middles_of_pieces(edge, outer) {
            match outer.locate(middle) {
                Location::Exterior => return Location::Exterior,
                Location::Interior => deepest = Location::Interior,
                Location::Boundary => {}
            }
        }
    }
    if !inner.has_area {
        deepest
    } else if has_uncovered_area(outer, inner) {
        Location::Exterior
    } else {
        Location::Interior
    }
}

/// Any area of `inner` that is outside `outer` borders on a ring of one of them.
fn has_uncovered_area(outer: &Body, inner: &Body) -> bool {
    let is_uncovered = |point| {
        inner.locate(point) == Location::Interior && outer.locate(point) == Location::Exterior
    };
    let mut found = false;
    for (own, other) in [(inner, outer), (outer, inner)] {
        own.tree()
            .search(&|ball| ball.meets(&inner.extent), &mut |position, edge| {
                if !found && own.path_of(position).role.is_ring() {
                    let step = edge.normal * BESIDE;
                    found = middles_of_pieces(edge, other)
                        .any(|middle| is_uncovered(middle + step) || is_uncovered(middle - step));
                }
            });
    }
    found
}

fn middles_of_pieces(edge: &Edge, cutter: &Body) -> impl Iterator<Item = Vector> {
    let (length, reach) = (edge.angle_to(edge.to), Ball::around_edge(edge));
    let mut cuts = vec![0.0];
    let may_cut = |ball: &Ball| {
        ball.meets(&reach) && edge.normal.dot(ball.center).abs() <= ball.radius + TOUCHING
    };
    cutter.tree().search(&may_cut, &mut |_, other| {
        let touching = [other.from, other.to]
            .into_iter()
            .filter(|&end| edge.touches(end));
        let angles = touching
            .chain(edge.crossing(other))
            .map(|cut| edge.angle_to(cut));
        cuts.extend(angles.filter(|&angle| angle > TOUCHING && angle < length - TOUCHING));
    });
    cuts.sort_unstable_by(f64::total_cmp);
    cuts.dedup_by(|later, earlier| *later - *earlier <= TOUCHING);
    cuts.push(length);
    (1..cuts.len()).map(move |end| edge.point_at((cuts[end - 1] + cuts[end]) / 2.0))
}
