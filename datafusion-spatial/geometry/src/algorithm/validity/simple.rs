//! Whether a shape meets itself.

use std::ops::ControlFlow::{Break, Continue};

use super::distinct_positions;
use crate::algorithm::edge_pairs::{Edge, for_each_edge_pair};
use crate::algorithm::segment::{Contact, Segment, compare_points, rounded_area};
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
    let search = for_each_edge_pair(&lines, |a, b| {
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

/// Whether a path is a valid ring with no repeated vertex.
pub(crate) fn is_simple_ring(ring: &[Xy]) -> bool {
    if ring.len() < 4 || ring.first() != ring.last() {
        return false;
    }
    if is_star_shaped(ring) {
        return true;
    }
    let search = for_each_edge_pair(&[ring], |a, b| {
        let gap = b.index - a.index;
        let is_allowed = if gap == 1 || gap == ring.len() - 2 {
            are_corner(a.segment, b.segment)
        } else {
            a.segment.contact(b.segment).is_none()
        };
        if is_allowed { Continue(()) } else { Break(()) }
    });
    search.is_continue()
}

/// Whether a closed path plainly goes once around the middle of its box, and never turns back. Such
/// a [star-shaped](https://en.wikipedia.org/wiki/Star-shaped_polygon) ring is simple, and most small
/// rings are of that kind.
pub(super) fn is_star_shaped(ring: &[Xy]) -> bool {
    const SMALL: usize = 256;
    if ring.len() > SMALL {
        return false;
    }
    let centre = Rect::around(ring.iter().copied()).center();
    let sign = rounded_area(ring[0], ring[1], centre).0.signum();
    let mut rises = 0;
    for &[from, to] in ring.array_windows() {
        let (area, error) = rounded_area(from, to, centre);
        if area * sign <= error {
            return false;
        }
        rises += usize::from((from.y <= centre.y) & (to.y > centre.y));
    }
    rises == 1
}

/// Whether two edges that share an end both have a length, and share nothing else.
fn are_corner(a: Segment, b: Segment) -> bool {
    a.from != a.to && b.from != b.to && matches!(a.contact(b), Some(Contact::Touch(_)))
}
