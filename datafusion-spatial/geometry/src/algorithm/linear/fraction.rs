//! Places on a line by a fraction of its length. Z and M are interpolated.

use super::{as_line, as_lines, length, nearest};
use crate::limits::{check_position, check_result_size};
use crate::model::xyz::Xyz;
use crate::{Coord, Geometry, Result, Shape, Xy, point_distance, refuse};

/// The point a `fraction` of the way along a LINESTRING.
pub fn interpolate_point(line: &Geometry, fraction: f64) -> Result<Geometry> {
    interpolate_points(line, fraction, false)
}

/// The point a `fraction` of the way along a LINESTRING, by its length in space.
pub fn interpolate_point_3d(line: &Geometry, fraction: f64) -> Result<Geometry> {
    check_fraction(fraction)?;
    let vertices = as_line(&line.shape)?;
    let length = |&[from, to]: &[Coord; 2]| (Xyz::of(to) - Xyz::of(from)).norm();
    let mut rest = fraction * vertices.array_windows().map(length).sum::<f64>();
    let mut edges = vertices.array_windows().filter(|_| fraction < 1.0);
    let within = edges.find_map(|edge @ &[from, to]| {
        let (before, length) = (rest, length(edge));
        rest -= length;
        (before <= length)
            .then(|| from.towards(to, if before > 0.0 { before / length } else { 0.0 }))
    });
    Ok(Geometry::new(
        line.dims,
        Shape::Point(within.or(vertices.last().copied())),
    ))
}

/// With `repeat`, a point at every multiple of `fraction`. One point alone is a POINT.
pub fn interpolate_points(line: &Geometry, fraction: f64, repeat: bool) -> Result<Geometry> {
    check_fraction(fraction)?;
    let vertices = as_line(&line.shape)?;
    let count = if repeat && fraction > 0.0 {
        (1.0 / fraction).floor()
    } else {
        1.0
    };
    check_result_size(count, "points")?;
    let (total, mut walk) = (length(vertices), Walk::new(vertices));
    let mut point = |step: usize| match fraction * step as f64 {
        1.0.. => vertices.last().copied(),
        fraction => walk.advance_to(fraction * total),
    };
    let shape = match count as usize {
        count if count == 1 || vertices.is_empty() => Shape::Point(point(1)),
        count => Shape::MultiPoint((1..=count).map(point).collect()),
    };
    Ok(Geometry::new(line.dims, shape))
}

/// The fraction at which a LINESTRING comes nearest to `point`. `None` if either is empty.
pub fn locate_point(line: &Shape, point: Option<Xy>) -> Result<Option<f64>> {
    let line = as_line(line)?;
    point.map(check_position).transpose()?;
    let place = point.and_then(|point| nearest(line, point));
    Ok(place.map(|(_, walked, total)| if total > 0.0 { walked / total } else { 1.0 }))
}

/// What lies between two fractions of a line or lines: a point where that has no length.
///
/// `None` for an empty input.
pub fn substring(lines: &Geometry, from: f64, to: f64) -> Result<Option<Geometry>> {
    check_fraction(from)?;
    check_fraction(to)?;
    if from > to {
        refuse!("the start fraction, {from}, is greater than the end fraction, {to}");
    }
    let members = as_lines(&lines.shape)?;
    let total: f64 = members.iter().map(|line| length(line)).sum();
    let (from, to) = (from * total, to * total);
    let (mut pieces, mut start) = (Vec::new(), 0.0);
    for line in members {
        let end = start + length(line);
        if from <= end && to >= start {
            let local = |distance: f64| {
                if distance >= end {
                    f64::INFINITY
                } else {
                    distance - start
                }
            };
            pieces.extend(cut(line, local(from), local(to)));
        }
        start = end;
    }
    let shape = match lines.shape {
        _ if pieces.is_empty() => return Ok(None),
        Shape::LineString(_) => pieces.remove(0),
        _ if pieces.iter().any(|piece| matches!(piece, Shape::Point(_))) => {
            Shape::Collection(pieces)
        }
        _ => Shape::from_members(pieces),
    };
    Ok(Some(Geometry::new(lines.dims, shape)))
}

fn cut(line: &[Coord], from: f64, to: f64) -> Option<Shape> {
    let mut walk = Walk::new(line);
    let mut piece = vec![walk.advance_to(from)?];
    let first_edge = walk.edge;
    let end = walk.advance_to(to)?;
    piece.extend_from_slice(&line[first_edge + 1..=walk.edge]);
    piece.push(end);
    piece.dedup();
    Some(match piece[..] {
        [point] => Shape::Point(Some(point)),
        _ => Shape::LineString(piece),
    })
}

fn check_fraction(fraction: f64) -> Result<()> {
    if !(0.0..=1.0).contains(&fraction) {
        refuse!("a fraction must be from 0 to 1, but is {fraction}");
    }
    Ok(())
}

/// Moves along a line, never back.
struct Walk<'a> {
    line: &'a [Coord],
    edge: usize,
    /// The length before `edge`.
    walked: f64,
}

impl<'a> Walk<'a> {
    fn new(line: &'a [Coord]) -> Self {
        Self {
            line,
            edge: 0,
            walked: 0.0,
        }
    }

    /// Stops at either end of the line. `None` if it is empty.
    fn advance_to(&mut self, distance: f64) -> Option<Coord> {
        while let [from, to, ..] = self.line[self.edge..] {
            let length = point_distance(from.xy(), to.xy());
            if distance <= self.walked {
                return Some(from);
            } else if distance < self.walked + length {
                return Some(from.towards(to, (distance - self.walked) / length));
            }
            self.walked += length;
            self.edge += 1;
        }
        self.line.last().copied()
    }
}
