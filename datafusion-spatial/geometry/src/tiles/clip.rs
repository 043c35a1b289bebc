//! A quick cut along a box, a side at a time, after
//! [Sutherland and Hodgman](https://en.wikipedia.org/wiki/Sutherland%E2%80%93Hodgman_algorithm).

use std::borrow::Cow;

use crate::cancel::checkpoint;
use crate::{Coord, Part, Rect, Shape};

/// A side of the box.
#[derive(Clone, Copy)]
struct Side {
    is_upright: bool,
    limit: f64,
    inward: f64,
}

impl Side {
    /// Those that a path reaches beyond. `None` if it lies outside the box.
    fn crossed_by(path: &[Coord], window: Rect) -> Option<impl Iterator<Item = Self> + use<>> {
        let bounds = Rect::around(path.iter().map(|own| own.xy()));
        let side = |is_upright, limit, inward| Self {
            is_upright,
            limit,
            inward,
        };
        let sides = [
            (side(true, window.min.x, 1.0), bounds.min),
            (side(true, window.max.x, -1.0), bounds.max),
            (side(false, window.min.y, 1.0), bounds.min),
            (side(false, window.max.y, -1.0), bounds.max),
        ];
        let crossed = sides
            .into_iter()
            .filter(|(own, corner)| own.depth((*corner).into()) < 0.0);
        window.intersects(&bounds).then(|| crossed.map(|own| own.0))
    }

    #[inline]
    fn depth(self, vertex: Coord) -> f64 {
        ((if self.is_upright { vertex.x } else { vertex.y }) - self.limit) * self.inward
    }

    /// It is the same whichever way the edge runs.
    fn crossing(self, inner: Coord, outer: Coord) -> Coord {
        let on = inner.towards(
            outer,
            self.depth(inner) / (self.depth(inner) - self.depth(outer)),
        );
        match self.is_upright {
            true => Coord {
                x: self.limit,
                ..on
            },
            false => Coord {
                y: self.limit,
                ..on
            },
        }
    }

    /// The runs of a path that are inside.
    fn runs(self, path: &[Coord], runs: &mut Vec<Vec<Coord>>) {
        checkpoint();
        let mut end = 0;
        for run in path.chunk_by(|a, b| (self.depth(*a) < 0.0) == (self.depth(*b) < 0.0)) {
            let start = end;
            end += run.len();
            if self.depth(run[0]) >= 0.0 {
                let entry = start
                    .checked_sub(1)
                    .map(|own| self.crossing(run[0], path[own]));
                let exit = path.get(end).map(|own| self.crossing(path[end - 1], *own));
                runs.push([entry.as_slice(), run, exit.as_slice()].concat());
            }
        }
    }
}

/// What lies in the box or on it, as a multi shape of the dimension of the first part.
///
/// A ring that leaves the box and comes back runs along its side, so a polygon may be invalid.
pub fn clip(shape: &Shape, window: Rect) -> Shape {
    let (mut points, mut lines, mut polygons) = (Vec::new(), Vec::new(), Vec::new());
    let parts = shape.parts();
    for part in &parts {
        match *part {
            Part::Point(point) => {
                points.extend(window.covers_point(point.xy()).then_some(Some(point)))
            }
            Part::Line(line) => lines.extend(clip_line(line, window)),
            Part::Polygon(rings) => {
                let mut rings = rings.iter().map(|own| clip_ring(own, window));
                if let Some(shell) = rings.next().flatten() {
                    polygons.push([shell].into_iter().chain(rings.flatten()).collect());
                }
            }
        }
    }
    match parts.first() {
        Some(Part::Polygon(_)) => Shape::MultiPolygon(polygons),
        Some(Part::Line(_)) => Shape::MultiLineString(lines),
        _ => Shape::MultiPoint(points),
    }
}

fn clip_line(line: &[Coord], window: Rect) -> Vec<Vec<Coord>> {
    let Some(sides) = Side::crossed_by(line, window) else {
        return Vec::new();
    };
    sides.fold(vec![line.to_vec()], |lines, side| {
        let mut runs = Vec::new();
        lines.iter().for_each(|own| side.runs(own, &mut runs));
        runs
    })
}

fn clip_ring(ring: &[Coord], window: Rect) -> Option<Vec<Coord>> {
    let mut ring = Cow::from(ring);
    for side in Side::crossed_by(&ring, window)? {
        let mut runs = Vec::new();
        side.runs(&ring, &mut runs);
        let mut joined = runs.concat();
        joined.push(*joined.first()?);
        joined.dedup();
        ring = joined.into();
    }
    (ring.len() >= 4).then(|| ring.into_owned())
}
