//! The area within a distance of a shape, and the line at a distance from a line. Both are 2D.

mod curve;
mod fill;
mod offset;
mod style;
mod trace;

#[cfg(test)]
mod tests;

pub use offset::offset_curve;
pub use style::BufferStyle;

use curve::Curve;
use fill::{fill, fill_unless_tangled, unite};
use style::Side;

use super::measure::signed_ring_area;
use super::validity::{distinct_positions, is_valid};
use crate::cancel::checkpoint;
use crate::limits::{MAX_ORDINATE, check_positions, check_result_size};
use crate::{Coord, Geometry, GeometryType, Part, Rect, Result, Ring, Shape, Xy, refuse};

/// Valid together, with anticlockwise shells and clockwise holes.
type Polygons = Vec<Vec<Ring>>;

/// A valid POLYGON or MULTIPOLYGON with clockwise shells. A negative distance shrinks polygons.
pub fn buffer(geometry: &Geometry, distance: f64, style: &BufferStyle) -> Result<Geometry> {
    check_input(&geometry.shape, distance, style)?;
    let mut pieces = Vec::new();
    for part in geometry.shape.parts() {
        checkpoint();
        pieces.push(buffer_part(part, distance, style)?);
    }
    let mut polygons = unite(pieces);
    polygons
        .iter_mut()
        .flatten()
        .for_each(|ring| ring.reverse());
    let members = polygons.into_iter().map(Shape::Polygon).collect();
    Ok(Geometry::flat(Shape::narrowest(
        members,
        GeometryType::Polygon,
    )))
}

fn check_input(shape: &Shape, distance: f64, style: &BufferStyle) -> Result<()> {
    if !(-MAX_ORDINATE..=MAX_ORDINATE).contains(&distance) {
        refuse!("the distance must be finite and within ±1e150, but is {distance:?}");
    }
    let mut circles = 0.0;
    shape.for_each_path(&mut |_, _| circles += 1.0);
    check_result_size(circles * 4.0 * style.quad_segs as f64, "vertices")?;
    check_positions(shape)
}

fn buffer_part(part: Part, distance: f64, style: &BufferStyle) -> Result<Polygons> {
    match part {
        Part::Polygon(rings) if distance == 0.0 && is_valid(&part.to_shape()) => {
            let curves = polygon_curves(rings, 0.0, style)?.into_iter();
            Ok(vec![
                curves
                    .map(|curve| curve.into_iter().map(Coord::from).collect())
                    .collect(),
            ])
        }
        Part::Polygon(rings) => polygon_curves(rings, distance, style).map(fill),
        Part::Point(point) => line_curves(vec![point.xy()], distance, style).map(fill),
        Part::Line(line) => buffer_line(&distinct_positions(line), distance, style),
    }
}

/// The overlay's time and memory go with the crossings of the curves, and it cannot be cancelled.
/// So a tangled line is buffered in halves, whose loops vanish before they can cross each other.
fn buffer_line(line: &[Xy], distance: f64, style: &BufferStyle) -> Result<Polygons> {
    const SHORT: usize = 64;
    let curves = line_curves(line.to_vec(), distance, style)?;
    if line.len() <= SHORT || !style.is_round() {
        return Ok(fill(curves));
    }
    if let Some(polygons) = fill_unless_tangled(curves) {
        return Ok(polygons);
    }
    let middle = line.len() / 2;
    let halves = [&line[..=middle], &line[middle..]].map(|half| buffer_line(half, distance, style));
    Ok(unite(halves.into_iter().collect::<Result<_>>()?))
}

fn line_curves(mut line: Vec<Xy>, distance: f64, style: &BufferStyle) -> Result<Vec<Vec<Xy>>> {
    if style.side != Side::Both && line.len() > 1 && distance != 0.0 {
        if (style.side == Side::Left) == (distance > 0.0) {
            line.reverse();
        }
        return right_side_curves(&line, distance.abs(), style);
    }
    if distance <= 0.0 {
        return Ok(Vec::new());
    }
    let mut curve = Curve::new(distance, style);
    if let [point] = line[..] {
        curve.surround(point)?;
    } else if is_ring(&line) {
        let outer = ring_curve(&line, distance, style)?;
        line.reverse();
        return Ok(vec![outer, ring_curve(&line, distance, style)?]);
    } else {
        for _ in 0..2 {
            curve.follow_line(&line)?;
            line.reverse();
            curve.cap(line[1], line[0])?;
        }
    }
    Ok(vec![curve.close()?])
}

fn right_side_curves(line: &[Xy], distance: f64, style: &BufferStyle) -> Result<Vec<Vec<Xy>>> {
    let way_back = line.iter().rev().copied();
    if is_ring(line) {
        return Ok(vec![ring_curve(line, distance, style)?, way_back.collect()]);
    }
    let mut curve = Curve::new(distance, style);
    curve.follow_line(line)?;
    curve.points.extend(way_back);
    Ok(vec![curve.close()?])
}

fn polygon_curves(rings: &[Ring], distance: f64, style: &BufferStyle) -> Result<Vec<Vec<Xy>>> {
    let mut curves = Vec::new();
    for (index, coords) in rings
        .iter()
        .enumerate()
        .filter(|(_, ring)| !ring.is_empty())
    {
        let is_shell = index == 0;
        let mut ring = distinct_positions(coords);
        if ring.first() != ring.last() {
            ring.push(ring[0]);
        }
        // The interior goes on the left.
        if is_anticlockwise(coords) != is_shell {
            ring.reverse();
        }
        let bounds = Rect::around(ring.iter().copied());
        let shrinks = (distance < 0.0) == is_shell;
        if style.side != Side::Both && distance != 0.0 && is_ring(&ring) {
            // Sides are those of a clockwise shell, whichever way it was given.
            ring.reverse();
            curves.extend(line_curves(ring, distance, style)?);
        } else if shrinks && bounds.width().min(bounds.height()) <= 2.0 * distance.abs() {
            if is_shell {
                break;
            }
        } else if distance == 0.0 {
            curves.push(ring);
        } else if !is_ring(&ring) {
            curves.extend(line_curves(ring, distance, style)?);
        } else if distance > 0.0 {
            curves.push(ring_curve(&ring, distance, style)?);
        } else {
            ring.reverse();
            curves.push(
                ring_curve(&ring, -distance, style)?
                    .into_iter()
                    .rev()
                    .collect(),
            );
        }
    }
    Ok(curves)
}

fn ring_curve(ring: &[Xy], distance: f64, style: &BufferStyle) -> Result<Vec<Xy>> {
    let mut curve = Curve::new(distance, style);
    curve.follow_ring(ring)?;
    curve.close()
}

fn is_ring(path: &[Xy]) -> bool {
    path.len() >= 4 && path.first() == path.last()
}

fn is_anticlockwise(ring: &[Coord]) -> bool {
    signed_ring_area(ring.iter().map(|vertex| vertex.xy())) > 0.0
}
