//! A shortcut past the overlay, for a few closed curves that meet only by crossing cleanly.
//!
//! The winding number changes by one at each crossing. The outline is made of the stretches that
//! have 0 on their right, and it changes strand at each crossing that it reaches.

use std::ops::ControlFlow::{Break, Continue};

use super::Polygons;
use crate::algorithm::edge_pairs::{Edge, for_each_edge_pair};
use crate::algorithm::measure::signed_ring_area;
use crate::algorithm::segment::{
    Contact, Segment, lowest_vertex, orientation, rounded_area, winding_number,
};
use crate::algorithm::validity::{are_valid_polygons, is_simple_ring};
use crate::{Coord, Rect, Ring, Xy};

/// With more crossings an edge than this, the overlay's way of finding them is better.
pub(super) const MAX_CROSSINGS_PER_EDGE: usize = 8;

/// Each curve is located in each other, which pays only while they are few.
const MAX_CURVES: usize = 64;

/// One of the two passes through a crossing.
#[derive(Clone, Copy)]
struct Pass {
    /// Edges are numbered on from one curve to the next.
    edge: usize,
    fraction: f64,
    /// The passes of crossing `n` are numbered `2n` and `2n + 1`.
    number: u32,
    winding_change: i32,
}

/// A part of a curve from one crossing to the next, with a winding number of 0 on its right.
#[derive(Clone, Copy)]
struct Stretch<'a> {
    /// The vertices between. It has two lots if the curve starts among them.
    vertices: [&'a [Xy]; 2],
    /// The number of the pass at its end.
    end: usize,
}

/// The polygons where the curves together wind a positive number of times, shells anticlockwise.
///
/// `None` if curves touch, or the rounded result is not plainly valid.
pub(super) fn fill_positive(curves: &[Vec<Xy>]) -> Option<Polygons> {
    if curves.len() > MAX_CURVES || curves.iter().any(|curve| curve.len() < 4) {
        return None;
    }
    let Crossings {
        passes,
        points,
        has_fold,
    } = crossings(curves)?;
    let around = Vec::from_iter(
        curves
            .iter()
            .filter(|_| curves.len() > 1)
            .map(|curve| Loop::new(curve)),
    );
    // By the number of the pass at which they start.
    let mut stretches = vec![None; passes.len()];
    let (mut rings, mut starts) = (Vec::new(), Vec::new());
    let (mut first_edge, mut rest) = (0, &passes[..]);
    for (number, curve) in curves.iter().enumerate() {
        let end_edge = first_edge + curve.len() - 1;
        let own = rest.split_off(..rest.partition_point(|pass| pass.edge < end_edge))?;
        let (lowest, mut winding) = winding_at_lowest(curve)?;
        let others = around
            .iter()
            .enumerate()
            .filter(|&(other, _)| other != number);
        winding += others
            .map(|(_, other)| other.winding_at(curve[lowest]))
            .sum::<i32>();
        let earlier = own
            .iter()
            .take_while(|pass| pass.edge < first_edge + lowest);
        winding -= earlier.map(|pass| pass.winding_change).sum::<i32>();
        if own.is_empty() && winding == 0 {
            if curves.len() == 1 {
                return (!has_fold).then(|| vec![vec![to_ring(curve)]]);
            }
            rings.push(curve.clone());
        }
        for (place, pass) in own.iter().enumerate() {
            winding += pass.winding_change;
            if winding == 0 {
                let next = own.get(place + 1).unwrap_or(&own[0]);
                let (from, to) = (pass.edge - first_edge + 1, next.edge - first_edge + 1);
                let vertices = match place + 1 < own.len() {
                    true => [&curve[from..to], &[]],
                    false => [&curve[from..], &curve[1..to]],
                };
                stretches[pass.number as usize] = Some(Stretch {
                    vertices,
                    end: next.number as usize,
                });
                starts.push(pass.number as usize);
            }
        }
        first_edge = end_edge;
    }

    for start in starts {
        if stretches[start].is_none() {
            continue;
        }
        let mut ring = Vec::with_capacity(if rings.is_empty() { first_edge } else { 8 });
        ring.push(points[start / 2]);
        let mut current = start;
        while let Some(Stretch { vertices, end }) = stretches[current].take() {
            vertices.iter().for_each(|lot| ring.extend_from_slice(lot));
            ring.push(points[end / 2]);
            current = end ^ 1;
        }
        if current != start {
            return None;
        }
        ring.dedup();
        rings.push(ring);
    }
    assemble(&rings)
}

struct Crossings {
    /// In order along the curves.
    passes: Vec<Pass>,
    points: Vec<Xy>,
    /// Whether an edge runs back over the one before it.
    has_fold: bool,
}

fn crossings(curves: &[Vec<Xy>]) -> Option<Crossings> {
    let (mut first_edges, mut count) = ([0; MAX_CURVES], 0);
    for (first, curve) in first_edges.iter_mut().zip(curves) {
        (*first, count) = (count, count + curve.len() - 1);
    }
    let most = (MAX_CROSSINGS_PER_EDGE * count).min(u32::MAX as usize / 2);
    let (mut passes, mut points, mut has_fold) = (Vec::new(), Vec::new(), false);
    let search = for_each_edge_pair(curves, |first, second| {
        let (a, b) = (first.segment, second.segment);
        if first.path == second.path
            && [1, curves[first.path].len() - 2].contains(&(second.index - first.index))
        {
            has_fold |= !matches!(a.contact(b), Some(Contact::Touch(_)));
            return Continue(());
        }
        let ends = [Sides::new(a, b), Sides::new(b, a)];
        let change = if ends[0].plainly_differ() && ends[1].plainly_differ() {
            ends[0].areas[1].signum() as i32
        } else {
            match a.contact(b) {
                None => return Continue(()),
                Some(Contact::Cross) => b.side(a.to) as i32,
                Some(_) => return Break(()),
            }
        };
        let ([Some(along_a), Some(along_b)], true) =
            (ends.map(Sides::fraction), points.len() < most)
        else {
            return Break(());
        };
        points.push(a.from + (a.to - a.from) * along_a);
        let mut add = |edge: Edge, fraction, winding_change| {
            passes.push(Pass {
                edge: first_edges[edge.path] + edge.index,
                fraction,
                number: passes.len() as u32,
                winding_change,
            });
        };
        add(first, along_a, change);
        add(second, along_b, -change);
        Continue(())
    });
    search.continue_value()?;
    Some(Crossings {
        passes: in_order(&passes, count),
        points,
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

/// Where the two ends of an edge lie from another, as by [`rounded_area`].
#[derive(Clone, Copy)]
struct Sides {
    areas: [f64; 2],
    error: f64,
}

impl Sides {
    #[inline]
    fn new(edge: Segment, other: Segment) -> Self {
        let (before, first_error) = rounded_area(other.from, other.to, edge.from);
        let (after, second_error) = rounded_area(other.from, other.to, edge.to);
        Self {
            areas: [before, after],
            error: first_error + second_error,
        }
    }

    #[inline]
    fn plainly_differ(self) -> bool {
        let [before, after] = self.areas;
        ((before < 0.0) != (after < 0.0)) & (before.abs() > self.error) & (after.abs() > self.error)
    }

    /// How far along the edge they cross. `None` if they are too nearly parallel to tell.
    #[inline]
    fn fraction(self) -> Option<f64> {
        let span = self.areas[0].abs() + self.areas[1].abs();
        (span > 1e6 * self.error).then(|| self.areas[0].abs() / span)
    }
}

/// The lowest vertex of a curve, and the curve's own winding number to the right of it there.
fn winding_at_lowest(curve: &[Xy]) -> Option<(usize, i32)> {
    let (count, lowest) = (curve.len() - 1, lowest_vertex(curve));
    // Below that vertex the number is 0.
    let turn = orientation(
        curve[(lowest + count - 1) % count],
        curve[lowest],
        curve[lowest + 1],
    );
    turn.is_ne().then(|| (lowest, -i32::from(turn.is_lt())))
}

/// A closed path with its box.
struct Loop<'a> {
    path: &'a [Xy],
    bounds: Rect,
}

impl<'a> Loop<'a> {
    fn new(path: &'a [Xy]) -> Self {
        Self {
            path,
            bounds: Rect::around(path.iter().copied()),
        }
    }

    fn winding_at(&self, point: Xy) -> i32 {
        match self.bounds.covers_point(point) {
            true => winding_number(self.path, point),
            false => 0,
        }
    }
}

fn assemble(rings: &[Vec<Xy>]) -> Option<Polygons> {
    let area = |ring: &[Xy]| signed_ring_area(ring.iter().copied());
    let (shells, holes): (Vec<_>, Vec<_>) = rings
        .iter()
        .map(Vec::as_slice)
        .partition(|ring| area(ring) > 0.0);
    let mut polygons = Vec::from_iter(shells.iter().map(|shell| vec![to_ring(shell)]));
    match (&shells[..], &holes[..]) {
        ([shell], []) => return is_simple_ring(shell).then_some(polygons),
        (_, []) => {}
        ([_], _) => polygons[0].extend(holes.into_iter().map(to_ring)),
        _ if shells.len().min(holes.len()) > MAX_CURVES => return None,
        _ => {
            let shells = Vec::from_iter(shells.iter().map(|shell| (Loop::new(shell), area(shell))));
            for hole in holes {
                let around =
                    (0..shells.len()).filter(|&shell| shells[shell].0.winding_at(hole[0]) != 0);
                let innermost = around.min_by(|&a, &b| shells[a].1.total_cmp(&shells[b].1))?;
                polygons[innermost].push(to_ring(hole));
            }
        }
    }
    are_valid_polygons(&polygons).then_some(polygons)
}
