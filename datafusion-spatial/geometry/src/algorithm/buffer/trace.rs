//! A shortcut past the overlay, for one closed curve that only ever crosses itself cleanly.
//!
//! The winding number changes by one at each crossing. The outline is made of the stretches that
//! have 0 on their right, and it changes strand at each crossing that it reaches.

use std::ops::ControlFlow::{Break, Continue};

use crate::algorithm::edge_pairs::for_each_edge_pair;
use crate::algorithm::measure::signed_ring_area;
use crate::algorithm::segment::{Contact, Segment, compare_points, orientation, rounded_area};
use crate::algorithm::validity::{is_simple_ring, is_valid};
use crate::{Coord, Ring, Shape, Xy};

/// With more crossings an edge than this, the overlay's way of finding them is better.
pub(super) const MAX_CROSSINGS_PER_EDGE: usize = 8;

/// One of the two passes through a crossing.
#[derive(Clone, Copy)]
struct Pass {
    edge: usize,
    fraction: f64,
    point: Xy,
    /// The passes of a crossing are numbered `2n` and `2n + 1`.
    number: usize,
    winding_change: i32,
}

/// The polygons where `curve` winds a positive number of times, shells anticlockwise.
///
/// `None` if the curve touches itself, or the rounded result is not plainly valid.
pub(super) fn fill_positive(curve: &[Xy]) -> Option<Vec<Vec<Ring>>> {
    if curve.len() < 4 {
        return None;
    }
    let Crossings { passes, has_fold } = crossings(curve)?;
    let windings = windings(curve, &passes)?;
    if passes.is_empty() {
        return match windings[0] {
            0 => (!has_fold).then(|| vec![vec![to_ring(curve)]]),
            _ => Some(Vec::new()),
        };
    }
    let mut position_of = vec![0; passes.len()];
    for (position, pass) in passes.iter().enumerate() {
        position_of[pass.number] = position;
    }
    let mut is_pending: Vec<_> = windings.iter().map(|&winding| winding == 0).collect();
    let mut rings = Vec::new();
    for start in 0..passes.len() {
        if !is_pending[start] {
            continue;
        }
        let (mut ring, mut current) = (vec![passes[start].point], start);
        while std::mem::take(&mut is_pending[current]) {
            let next = (current + 1) % passes.len();
            let (from, to) = (passes[current].edge, passes[next].edge);
            if next == 0 {
                ring.extend_from_slice(&curve[from + 1..]);
                ring.extend_from_slice(&curve[1..=to]);
            } else {
                ring.extend_from_slice(&curve[from + 1..to + 1]);
            }
            ring.push(passes[next].point);
            current = position_of[passes[next].number ^ 1];
        }
        if current != start {
            return None;
        }
        ring.dedup();
        rings.push(ring);
    }
    assemble(rings)
}

struct Crossings {
    /// In order along the curve.
    passes: Vec<Pass>,
    /// Whether an edge runs back over the one before it.
    has_fold: bool,
}

fn crossings(curve: &[Xy]) -> Option<Crossings> {
    let count = curve.len() - 1;
    let (mut passes, mut has_fold) = (Vec::new(), false);
    let search = for_each_edge_pair(&[curve], |first, second| {
        let (i, j, a, b) = (first.index, second.index, first.segment, second.segment);
        if j - i == 1 || j - i == count - 1 {
            has_fold |= !matches!(a.contact(b), Some(Contact::Touch(_)));
            return Continue(());
        }
        match a.contact(b) {
            None => return Continue(()),
            Some(Contact::Cross) if passes.len() < 2 * MAX_CROSSINGS_PER_EDGE * count => {}
            Some(_) => return Break(()),
        }
        let (Some(along_a), Some(along_b)) =
            (fraction_at_crossing(a, b), fraction_at_crossing(b, a))
        else {
            return Break(());
        };
        let (point, change) = (a.from + (a.to - a.from) * along_a, b.side(a.to) as i32);
        for (edge, fraction, winding_change) in [(i, along_a, change), (j, along_b, -change)] {
            passes.push(Pass {
                edge,
                fraction,
                point,
                number: passes.len(),
                winding_change,
            });
        }
        Continue(())
    });
    search.continue_value()?;
    Some(Crossings {
        passes: in_order(&passes, count),
        has_fold,
    })
}

/// A counting sort by edge leaves few passes to compare with each other.
fn in_order(passes: &[Pass], edges: usize) -> Vec<Pass> {
    let mut sorted = passes.to_vec();
    if passes.len() > 16 {
        let mut places = vec![0; edges + 1];
        passes.iter().for_each(|pass| places[pass.edge + 1] += 1);
        (1..places.len()).for_each(|edge| places[edge] += places[edge - 1]);
        for &pass in passes {
            sorted[places[pass.edge]] = pass;
            places[pass.edge] += 1;
        }
    } else {
        sorted.sort_unstable_by_key(|pass| pass.edge);
    }
    for on_edge in sorted.chunk_by_mut(|a, b| a.edge == b.edge) {
        on_edge.sort_unstable_by_key(|pass| pass.fraction.to_bits());
    }
    sorted
}

fn to_ring(ring: &[Xy]) -> Ring {
    ring.iter().map(|&xy| Coord::from(xy)).collect()
}

/// `None` if the two are too nearly parallel to tell.
fn fraction_at_crossing(edge: Segment, other: Segment) -> Option<f64> {
    let [(before, first_error), (after, second_error)] =
        [edge.from, edge.to].map(|end| rounded_area(other.from, other.to, end));
    let span = before.abs() + after.abs();
    (span > 1e6 * (first_error + second_error)).then(|| before.abs() / span)
}

/// The winding number to the right of the stretch after each pass, or of the whole curve.
fn windings(curve: &[Xy], passes: &[Pass]) -> Option<Vec<i32>> {
    let count = curve.len() - 1;
    let lowest = (0..count).min_by(|&a, &b| compare_points(curve[a], curve[b]))?;
    // Below the lowest vertex the number is 0.
    let at_lowest = match orientation(
        curve[(lowest + count - 1) % count],
        curve[lowest],
        curve[lowest + 1],
    ) {
        turn if turn.is_eq() => return None,
        turn => -i32::from(turn.is_lt()),
    };
    let earlier = passes.iter().take_while(|pass| pass.edge < lowest);
    let mut winding = at_lowest - earlier.map(|pass| pass.winding_change).sum::<i32>();
    if passes.is_empty() {
        return Some(vec![winding]);
    }
    let after_each = passes.iter().map(|pass| {
        winding += pass.winding_change;
        winding
    });
    Some(after_each.collect())
}

fn assemble(rings: Vec<Vec<Xy>>) -> Option<Vec<Vec<Ring>>> {
    let (shells, holes): (Vec<_>, Vec<_>) = rings
        .iter()
        .map(Vec::as_slice)
        .partition(|ring| signed_ring_area(ring.iter().copied()) > 0.0);
    let polygons = match (&shells[..], &holes[..]) {
        ([shell], []) => return is_simple_ring(shell).then(|| vec![vec![to_ring(shell)]]),
        (_, []) => shells
            .into_iter()
            .map(|shell| vec![to_ring(shell)])
            .collect(),
        ([_], _) => vec![shells.into_iter().chain(holes).map(to_ring).collect()],
        _ => return None,
    };
    is_valid(&Shape::MultiPolygon(Vec::clone(&polygons))).then_some(polygons)
}
