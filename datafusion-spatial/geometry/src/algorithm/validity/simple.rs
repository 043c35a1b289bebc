//! Whether a shape meets itself.

use std::ops::ControlFlow::{Break, Continue};

use super::pairs::{Edge, for_each_close_edge_pair};
use super::{distinct_positions, for_each_meeting_pair};
use crate::algorithm::segment::{Contact, Segment, compare_points, orientation};
use crate::limits::check_positions;
use crate::{Coord, Rect, Result, Shape, Xy, refuse};

/// Whether no point repeats, and lines meet only at the ends of open ones.
///
/// Each ring of a polygon, and each member of a collection, is judged alone.
pub fn is_simple(shape: &Shape) -> Result<bool> {
    check_positions(shape)?;
    Ok(is_simple_in_range(shape))
}

/// Whether a LINESTRING is closed and simple. Any other type is refused, unless it is empty.
pub fn is_ring(shape: &Shape) -> Result<bool> {
    match shape {
        _ if shape.is_empty() => Ok(false),
        Shape::LineString(line) => {
            Ok(line[0].xy() == line[line.len() - 1].xy() && is_simple(shape)?)
        }
        other => refuse!(
            "expected a LINESTRING, but got a {}",
            other.geometry_type().name()
        ),
    }
}

fn is_simple_in_range(shape: &Shape) -> bool {
    let alone = |path| are_simple(std::slice::from_ref(path));
    match shape {
        Shape::Point(_) => true,
        Shape::MultiPoint(points) => {
            let mut points: Vec<_> = points.iter().flatten().map(|point| point.xy()).collect();
            points.sort_unstable_by(|a, b| compare_points(*a, *b));
            points.array_windows().all(|[a, b]| a != b)
        }
        Shape::LineString(line) => alone(line),
        Shape::MultiLineString(lines) => are_simple(lines),
        Shape::Polygon(rings) => rings.iter().all(alone),
        Shape::MultiPolygon(polygons) => polygons.iter().flatten().all(alone),
        Shape::Collection(members) => members.iter().all(is_simple_in_range),
    }
}

fn are_simple(lines: &[Vec<Coord>]) -> bool {
    let lines: Vec<_> = lines.iter().map(|line| distinct_positions(line)).collect();
    let ends_at = |edge: Edge, point: Xy| {
        (edge.index == 0 && point == edge.segment.from)
            || (edge.index + 2 == lines[edge.path].len() && point == edge.segment.to)
    };
    let is_open = |edge: Edge| lines[edge.path].first() != lines[edge.path].last();
    let search = for_each_close_edge_pair(&lines, |a, b| {
        let is_allowed = match a.segment.contact(b.segment) {
            None => true,
            Some(Contact::Touch(_)) if a.path == b.path && a.index + 1 == b.index => true,
            Some(Contact::Touch(point)) => {
                ends_at(a, point)
                    && ends_at(b, point)
                    && (a.path == b.path || (is_open(a) && is_open(b)))
            }
            Some(_) => false,
        };
        if is_allowed { Continue(()) } else { Break(()) }
    });
    search.is_continue()
}

/// Whether a path is a valid ring with no repeated vertex. A small one allocates nothing.
pub(crate) fn is_simple_ring(ring: &[Xy]) -> bool {
    const SMALL: usize = 64;
    if ring.len() < 4 || ring.first() != ring.last() {
        return false;
    }
    let count = ring.len() - 1;
    let edge = |index: usize| Segment::new(ring[index], ring[index + 1]);
    let goes_on = |before: Xy, corner: Xy, after: Xy| {
        orientation(before, corner, after).is_ne()
            || (before != corner && compare_points(before, corner) == compare_points(corner, after))
    };
    if !goes_on(ring[count - 1], ring[0], ring[1])
        || !ring.array_windows().all(|&[a, b, c]| goes_on(a, b, c))
    {
        return false;
    }
    let (mut small, mut large) = ([Rect::EMPTY; SMALL], Vec::new());
    let boxes = small.get_mut(..count).unwrap_or_else(|| {
        large.resize(count, Rect::EMPTY);
        &mut large
    });
    for (index, bounds) in boxes.iter_mut().enumerate() {
        *bounds = edge(index).bounds();
    }
    let search = for_each_meeting_pair(boxes, |i, j| {
        let are_neighbours = j - i == 1 || j - i == count - 1;
        match are_neighbours || edge(i).contact(edge(j)).is_none() {
            true => Continue(()),
            false => Break(()),
        }
    });
    search.is_continue()
}
