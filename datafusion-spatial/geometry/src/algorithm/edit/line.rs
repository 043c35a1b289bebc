//! Edits of one LINESTRING. Positions count from 0, and the line keeps its dimensions.

use super::project_beyond;
use crate::{Coord, Dims, Geometry, GeometryType, Result, Shape, refuse};

/// Inserts `point` before `position`, or at the end for -1. An empty point adds nothing.
pub fn add_point(line: Geometry, point: Option<Coord>, position: i64) -> Result<Geometry> {
    edit(line, |vertices, dims| {
        let index = match position {
            -1 => vertices.len(),
            _ => index_below(vertices.len() + 1, position, 0)?,
        };
        if let Some(point) = point {
            vertices.insert(index, with_only(dims, point));
        }
        Ok(())
    })
}

/// A negative `position` counts back from the end.
pub fn set_point(line: Geometry, position: i64, point: Option<Coord>) -> Result<Geometry> {
    edit(line, |vertices, dims| {
        let Some(point) = point else {
            refuse!("the new point is empty");
        };
        let index = index_below(vertices.len(), position, -(vertices.len() as i64))?;
        vertices[index] = with_only(dims, point);
        Ok(())
    })
}

pub fn remove_point(line: Geometry, position: i64) -> Result<Geometry> {
    edit(line, |vertices, _| {
        vertices.remove(index_below(vertices.len(), position, 0)?);
        if vertices.len() < 2 {
            refuse!("a LINESTRING must keep at least 2 points");
        }
        Ok(())
    })
}

/// Makes a closed line start at the first vertex that equals `start` in all the line's ordinates.
pub fn scroll(line: Geometry, start: Option<Coord>) -> Result<Geometry> {
    edit(line, |vertices, dims| {
        if vertices.is_empty() || vertices[0].xy() != vertices[vertices.len() - 1].xy() {
            refuse!("the line is not closed");
        }
        let start = start.map(|start| with_only(dims, start));
        let Some(index) = vertices.iter().position(|&vertex| Some(vertex) == start) else {
            refuse!("the point is not a vertex of the line");
        };
        if index > 0 {
            vertices.remove(0);
            vertices.rotate_left(index - 1);
            vertices.push(vertices[0]);
        }
        Ok(())
    })
}

/// Adds a vertex beyond each end whose distance is not 0. An empty line gives `None`.
pub fn extend_line(line: Geometry, forward: f64, backward: f64) -> Result<Option<Geometry>> {
    let extended = edit(line, |vertices, _| {
        if ![forward, backward]
            .iter()
            .all(|distance| (0.0..f64::INFINITY).contains(distance))
        {
            refuse!("distances must be finite and not negative, but are {forward} and {backward}");
        }
        let before = beyond_end(vertices.iter().copied(), backward);
        let after = beyond_end(vertices.iter().copied().rev(), forward);
        vertices.splice(..0, before);
        vertices.extend(after);
        Ok(())
    })?;
    Ok((!extended.shape.is_empty()).then_some(extended))
}

/// Continues the first edge that has a length. `inwards` starts at the end in question.
fn beyond_end(mut inwards: impl Iterator<Item = Coord>, distance: f64) -> Option<Coord> {
    let end = inwards.next().filter(|_| distance > 0.0)?;
    let inner = inwards.find(|vertex| vertex.xy() != end.xy())?;
    Some(project_beyond(inner, end, distance))
}

fn edit(
    mut line: Geometry,
    change: impl FnOnce(&mut Vec<Coord>, Dims) -> Result<()>,
) -> Result<Geometry> {
    match &mut line.shape {
        Shape::LineString(vertices) => change(vertices, line.dims)?,
        other => other.geometry_type().require(GeometryType::LineString)?,
    }
    Ok(line)
}

fn index_below(len: usize, position: i64, lowest: i64) -> Result<usize> {
    if len == 0 {
        refuse!("the line is empty");
    }
    if !(lowest..len as i64).contains(&position) {
        refuse!(
            "position {position} is not between {lowest} and {}",
            len - 1
        );
    }
    Ok(position.rem_euclid(len as i64) as usize)
}

fn with_only(dims: Dims, coord: Coord) -> Coord {
    Coord {
        z: if dims.z { coord.z } else { 0.0 },
        m: if dims.m { coord.m } else { 0.0 },
        ..coord
    }
}
