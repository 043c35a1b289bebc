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
use style::{Cap, Side};

use super::measure::signed_ring_area;
use super::segment::orientation;
use super::validity::{distinct_positions, is_valid_polygon};
use crate::cancel::checkpoint;
use crate::limits::{MAX_ORDINATE, check_positions, check_result_size};
use crate::{Coord, Geometry, GeometryType, Part, Rect, Result, Ring, Shape, Xy, refuse};

/// A line with no more vertices is buffered at once, however tangled it is.
const SHORT_LINE: usize = 64;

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
        Part::Polygon(rings) if distance == 0.0 && is_valid_polygon(rings) => {
            let curves = polygon_curves(rings, 0.0, style)?.into_iter();
            Ok(vec![
                curves
                    .map(|curve| curve.into_iter().map(Coord::from).collect())
                    .collect(),
            ])
        }
        Part::Polygon(rings) => {
            let curves = polygon_curves(rings, distance, style)?;
            let holes_grow = distance < 0.0 && style.side == Side::Both;
            Ok(fill(if holes_grow {
                with_holes_united(curves)
            } else {
                curves
            }))
        }
        Part::Point(point) => buffer_point(point.xy(), distance, style),
        Part::Line(line) => buffer_line(distinct_positions(line), distance, style),
    }
}

/// The curve around a point is its outline, unless it is so small that rounding has dented it.
fn buffer_point(point: Xy, distance: f64, style: &BufferStyle) -> Result<Polygons> {
    let curves = line_curves(vec![point], distance, style)?;
    let turns_left = |&[a, b, c]: &[Xy; 3]| orientation(a, b, c).is_gt();
    if let [curve] = &curves[..]
        && let [start, second, .., before, _] = curve[..]
        && turns_left(&[before, start, second])
        && curve.array_windows().all(turns_left)
    {
        return Ok(vec![vec![curve.iter().copied().map(Coord::from).collect()]]);
    }
    Ok(fill(curves))
}

/// Merges the curves of many holes, which follow that of the shell, before all cross each other.
fn with_holes_united(mut curves: Vec<Vec<Xy>>) -> Vec<Vec<Xy>> {
    const FEW: usize = 16;
    if curves.len() > FEW {
        let grown = curves.drain(1..).map(|mut hole| {
            hole.reverse();
            fill(vec![hole])
        });
        let united = unite(grown.collect());
        let backwards = |ring: &Ring| ring.iter().rev().map(|vertex| vertex.xy()).collect();
        curves.extend(united.iter().flatten().map(backwards));
    }
    curves
}

/// The overlay's time and memory go with the crossings of the curves, and it cannot be cancelled.
/// So a tangled line is buffered in halves, whose loops vanish before they can cross each other.
fn buffer_line(line: Vec<Xy>, distance: f64, style: &BufferStyle) -> Result<Polygons> {
    if line.len() <= SHORT_LINE {
        return line_curves(line, distance, style).map(fill);
    }
    fill_unless_tangled(line_curves(line.clone(), distance, style)?)
        .map_or_else(|| buffer_tangled_line(line, distance, style), Ok)
}

fn buffer_tangled_line(mut line: Vec<Xy>, distance: f64, style: &BufferStyle) -> Result<Polygons> {
    let mut caps = [style.cap; 2];
    if is_ring(&line) {
        if style.side != Side::Both {
            return line_curves(line, distance, style).map(fill);
        }
        line.push(line[1]);
        caps = [Cap::Flat; 2];
    }
    face_right(&mut line, distance, style);
    buffer_halves(&line, caps, distance.abs(), style)
}

fn buffer_halves(
    line: &[Xy],
    [first, last]: [Cap; 2],
    distance: f64,
    style: &BufferStyle,
) -> Result<Polygons> {
    // On one side, a sharp right turn trims its edges. That would be lost at the end of a half.
    let trims = |&[before, vertex, after]: &[Xy; 3]| {
        let (into, out) = (vertex - before, after - vertex);
        style.side != Side::Both
            && orientation(before, vertex, after).is_lt()
            && into.x * out.x + into.y * out.y < 0.0
    };
    let can_cut = |&middle: &usize| !line[middle - 2..=middle + 1].array_windows().any(trims);
    let Some(middle) = (line.len() / 2..line.len() * 3 / 4).find(can_cut) else {
        return Ok(fill(vec![open_curve(
            line.to_vec(),
            [first, last],
            distance,
            style,
        )?]));
    };
    // They share an edge, so that each join is in one of them.
    let halves = [
        (&line[..=middle], [first, Cap::Flat]),
        (&line[middle - 1..], [Cap::Flat, last]),
    ];
    let pieces = halves.into_iter().map(|(half, caps)| {
        if half.len() > SHORT_LINE * 4 {
            return buffer_halves(half, caps, distance, style);
        }
        let curves = vec![open_curve(half.to_vec(), caps, distance, style)?];
        if half.len() <= SHORT_LINE / 8 {
            return Ok(fill(curves));
        }
        trace::fill_positive(&curves).map_or_else(|| buffer_halves(half, caps, distance, style), Ok)
    });
    Ok(unite(pieces.collect::<Result<_>>()?))
}

fn line_curves(mut line: Vec<Xy>, distance: f64, style: &BufferStyle) -> Result<Vec<Vec<Xy>>> {
    let is_one_sided = style.side != Side::Both && line.len() > 1;
    if distance == 0.0 || (distance < 0.0 && !is_one_sided) {
        return Ok(Vec::new());
    }
    face_right(&mut line, distance, style);
    let distance = distance.abs();
    if let [point] = line[..] {
        let mut curve = Curve::new(distance, style);
        curve.surround(point)?;
        return Ok(vec![curve.close()?]);
    }
    if !is_ring(&line) {
        return Ok(vec![open_curve(line, [style.cap; 2], distance, style)?]);
    }
    let right = ring_curve(&line, distance, style)?;
    line.reverse();
    let left = if is_one_sided {
        line
    } else {
        ring_curve(&line, distance, style)?
    };
    Ok(vec![right, left])
}

/// Turns a line round if it is to be buffered only on its left.
fn face_right(line: &mut [Xy], distance: f64, style: &BufferStyle) {
    if style.side != Side::Both && (style.side == Side::Left) == (distance > 0.0) {
        line.reverse();
    }
}

/// Along the right of a line, and back along its left, or along the line itself for one side.
fn open_curve(
    mut line: Vec<Xy>,
    [first, last]: [Cap; 2],
    distance: f64,
    style: &BufferStyle,
) -> Result<Vec<Xy>> {
    let mut curve = Curve::new(distance, style);
    if style.side == Side::Both {
        for cap in [last, first] {
            curve.follow_line(&line)?;
            line.reverse();
            curve.cap(line[1], line[0], cap)?;
        }
    } else {
        curve.follow_line(&line)?;
        curve.points.extend(line.iter().rev());
    }
    curve.close()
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
