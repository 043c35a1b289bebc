//! Distances from small shapes, measured in place. Each is that of the general search, to the last
//! bit, since it leaves out only edges whose boxes are too far.

use super::{approach, dot};
use crate::algorithm::prepared::Small;
use crate::algorithm::segment::Segment;
use crate::{Location, Rect, Xy};

/// Up to this many vertices, measuring every edge is quicker than choosing some.
const FEW_VERTICES: usize = 5;

/// A box outside which the computed gap to `bounds` is more than `limit`.
#[inline]
fn within(bounds: &Rect, limit: f64) -> Rect {
    // Rounding moves a sum by half a step at most, and this is at least two.
    let widen = |side: f64, sign: f64| {
        let slack = (side.abs() + limit) * (4.0 * f64::EPSILON) + f64::MIN_POSITIVE;
        side + sign * (limit + slack)
    };
    let Rect { min, max } = *bounds;
    Rect::new(
        widen(min.x, -1.0),
        widen(min.y, -1.0),
        widen(max.x, 1.0),
        widen(max.y, 1.0),
    )
}

/// The distance to the nearest edge, and the nearest point of it.
#[inline]
pub(super) fn approach_edges(shape: Small, point: Xy) -> (f64, Xy) {
    let closer = |best: (f64, Xy), edge| {
        let own = approach(point, edge);
        if own.0 < best.0 { own } else { best }
    };
    // Any vertex will do if every distance overflows.
    let (none, len) = ((f64::INFINITY, shape.vertex(0)), shape.vertices().len());
    if len <= FEW_VERTICES {
        return (0..len - 1).map(|edge| shape.edge(edge)).fold(none, closer);
    }
    // A square's bits order as it does, and its lowest make room for the vertex's position.
    let key = |(position, vertex): (u64, Xy)| {
        dot(vertex - point, vertex - point).to_bits() & !0xff | position
    };
    let nearest = (0..)
        .zip(shape.vertices())
        .map(key)
        .fold(u64::MAX, u64::min) as u8;
    let (limit, _) = approach(point, shape.edge(usize::from(nearest).min(len - 2)));
    let window = within(&Rect::around([point]), limit);
    shape.edges_meeting(&window).fold(none, closer)
}

/// For a finite point, and a `limit` that is not negative.
#[inline]
pub(super) fn is_near_point(shape: Small, point: Xy, limit: f64) -> bool {
    let is_near = |edge: Segment| approach(point, edge).0 <= limit || edge.covers(point);
    let window = within(&Rect::around([point]), limit);
    (shape.is_ring && shape.bounds.covers_point(point) && shape.locate(point) != Location::Exterior)
        || shape.edges_meeting(&window).any(is_near)
}

/// Whether a vertex of one is within `limit` of an edge of the other.
pub(super) fn have_near_edges(a: Small, b: Small, limit: f64) -> bool {
    let reaches =
        |from: Segment, to| approach(from.from, to).0 <= limit || approach(from.to, to).0 <= limit;
    a.edges_meeting(&within(b.bounds, limit)).any(|ours| {
        let mut near = b.edges_meeting(&within(&ours.bounds(), limit));
        near.any(|theirs| reaches(ours, theirs) || reaches(theirs, ours))
    })
}
