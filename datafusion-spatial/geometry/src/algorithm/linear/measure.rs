//! Places on a line by their M.

use super::{as_line, as_lines, length, nearest};
use crate::limits::{check_position, check_positions};
use crate::{Coord, Dims, Geometry, GeometryType, Part, Result, Shape, Xy, point_distance, refuse};

/// Gives a line or lines an M that runs evenly by length from `start` to `end`.
pub fn add_measure(mut lines: Geometry, start: f64, end: f64) -> Result<Geometry> {
    let total: f64 = as_lines(&lines.shape)?
        .iter()
        .map(|line| length(line))
        .sum();
    let mut walked = 0.0;
    lines.dims.m = true;
    lines.shape.for_each_path_mut(&mut |_, line| {
        let (mut previous, steps) = (line[0].xy(), (line.len() - 1).max(1));
        for (step, vertex) in line.iter_mut().enumerate() {
            walked += point_distance(previous, vertex.xy());
            previous = vertex.xy();
            let (done, all) = if total > 0.0 {
                (walked, total)
            } else {
                (step as f64, steps as f64)
            };
            vertex.m = start + (end - start) * done / all;
        }
    });
    Ok(lines)
}

/// The M of a LINESTRING where it comes nearest to `point`. `None` if either is empty.
pub fn measure_at(line: &Geometry, point: Option<Xy>) -> Result<Option<f64>> {
    check_has_m(line)?;
    let line = as_line(&line.shape)?;
    point.map(check_position).transpose()?;
    Ok(point
        .and_then(|point| nearest(line, point))
        .map(|(place, ..)| place.m))
}

/// A MULTIPOINT of the places whose M is `measure`, each moved `offset` to the left of its line.
///
/// An edge that has that M throughout gives its middle.
pub fn locate_along(geometry: &Geometry, measure: f64, offset: f64) -> Result<Geometry> {
    let mut points = Vec::new();
    for part in measured_parts(geometry)? {
        match part {
            Part::Point(point) if point.m == measure => points.push(Some(point)),
            Part::Line(line) => {
                let places = line
                    .array_windows()
                    .filter(|[from, to]| !is_aside(from, to, measure, measure))
                    .filter_map(|&[from, to]| place_on_edge(from, to, measure, offset));
                let mut last = None;
                points.extend(
                    places
                        .filter(|&own| last.replace(own) != Some(own))
                        .map(Some),
                );
            }
            _ => {}
        }
    }
    Ok(Geometry::new(geometry.dims, Shape::MultiPoint(points)))
}

/// Whether an edge is wholly below or above some measures.
#[inline]
fn is_aside(from: &Coord, to: &Coord, low: f64, high: f64) -> bool {
    ((from.m < low) & (to.m < low)) | ((from.m > high) & (to.m > high))
}

fn place_on_edge(from: Coord, to: Coord, measure: f64, offset: f64) -> Option<Coord> {
    if !(from.m.min(to.m)..=from.m.max(to.m)).contains(&measure) {
        return None;
    }
    let mut place = if from.m == to.m {
        from.towards(to, 0.5)
    } else {
        at_measure(from, to, measure)
    };
    let length = point_distance(from.xy(), to.xy());
    if offset != 0.0 && length > 0.0 {
        place.x -= (to.y - from.y) / length * offset;
        place.y += (to.x - from.x) / length * offset;
    }
    Some(place)
}

/// The points and stretches of line whose M is between two measures, given in either order.
pub fn locate_between(geometry: &Geometry, from: f64, to: f64) -> Result<Geometry> {
    if from.is_nan() || to.is_nan() {
        refuse!("a measure is NaN");
    }
    let (low, high) = (from.min(to), from.max(to));
    let mut pieces = Vec::new();
    for part in measured_parts(geometry)? {
        match part {
            Part::Point(point) if (low..=high).contains(&point.m) => pieces.push(part.to_shape()),
            Part::Line(line) => clip(line, low, high, &mut pieces),
            _ => {}
        }
    }
    let has_point = pieces.iter().any(|piece| matches!(piece, Shape::Point(_)));
    let shape = match geometry.shape {
        Shape::Point(_) | Shape::MultiPoint(_) if pieces.is_empty() => {
            Shape::empty(GeometryType::MultiPoint)
        }
        Shape::LineString(_) | Shape::MultiLineString(_) if pieces.is_empty() => {
            Shape::empty(GeometryType::MultiLineString)
        }
        Shape::LineString(_) | Shape::MultiLineString(_) if has_point && low < high => {
            Shape::Collection(pieces)
        }
        _ => Shape::from_members(pieces),
    };
    Ok(Geometry::new(geometry.dims, shape))
}

/// As [`locate_between`], by Z.
pub fn locate_between_heights(geometry: Geometry, from: f64, to: f64) -> Result<Geometry> {
    let swapped = |Geometry { dims, mut shape }| {
        shape.for_each_coord_mut(&mut |vertex| (vertex.z, vertex.m) = (vertex.m, vertex.z));
        Geometry::new(
            Dims {
                z: dims.m,
                m: dims.z,
            },
            shape,
        )
    };
    if !geometry.dims.z {
        refuse!("the geometry has no Z");
    }
    locate_between(&swapped(geometry), from, to).map(swapped)
}

fn clip(line: &[Coord], low: f64, high: f64, pieces: &mut Vec<Shape>) {
    const USUAL_PIECE: usize = 32;
    let is_inside = |vertex: Coord| (low..=high).contains(&vertex.m);
    let mut piece = Vec::new();
    for (index, &[from, to]) in line.array_windows().enumerate() {
        if piece.is_empty() && is_aside(&from, &to, low, high) {
            continue;
        }
        // Most other edges only lead on.
        let is_last = index + 2 == line.len();
        if !is_last && is_inside(from) && is_inside(to) && !piece.is_empty() {
            piece.push(to);
            continue;
        }
        if from.m.max(to.m) >= low && from.m.min(to.m) <= high {
            if piece.is_empty() {
                piece.reserve((line.len() - index).min(USUAL_PIECE));
            }
            piece.extend([from, to].map(|end| match is_inside(end) {
                true => end,
                false => at_measure(from, to, end.m.clamp(low, high)),
            }));
        }
        if !piece.is_empty() && (!is_inside(to) || is_last) {
            piece.dedup();
            match std::mem::take(&mut piece) {
                piece if piece.len() > 1 => pieces.push(Shape::LineString(piece)),
                piece => pieces.extend(piece.first().map(|&point| Shape::Point(Some(point)))),
            }
        }
    }
}

fn at_measure(from: Coord, to: Coord, m: f64) -> Coord {
    Coord {
        m,
        ..from.towards(to, (m - from.m) / (to.m - from.m))
    }
}

fn measured_parts(geometry: &Geometry) -> Result<Vec<Part<'_>>> {
    check_has_m(geometry)?;
    check_positions(&geometry.shape)?;
    let parts = geometry.shape.parts();
    if parts.iter().any(|part| part.dimension() == 2) {
        refuse!("expected points or lines, but got a POLYGON");
    }
    Ok(parts)
}

fn check_has_m(geometry: &Geometry) -> Result<()> {
    if !geometry.dims.m {
        refuse!("the geometry has no M; ST_AddMeasure gives a line one");
    }
    Ok(())
}
