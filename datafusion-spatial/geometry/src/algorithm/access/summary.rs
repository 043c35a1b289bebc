//! How PostGIS describes a value, and how it would store it.

use crate::{Dims, Geometry, Shape};

/// Whether PostGIS stores a box with a value. It does not where the vertices say as much.
pub fn has_stored_box(shape: &Shape) -> bool {
    match shape {
        Shape::Point(_) => false,
        Shape::LineString(line) => line.len() > 2,
        Shape::MultiPoint(points) if points.len() == 1 => false,
        Shape::MultiLineString(lines) if lines.len() == 1 => lines[0].len() > 2,
        other => !other.is_empty(),
    }
}

/// The bytes that a GEOMETRY takes in PostGIS.
pub fn stored_size(geometry: &Geometry) -> usize {
    /// A type and a count, and for a polygon the length of each ring, padded to 8 bytes.
    fn structure(shape: &Shape) -> usize {
        let polygon = |rings: &Vec<_>| 8 + 4 * rings.len().next_multiple_of(2);
        match shape {
            Shape::Point(_) | Shape::LineString(_) => 8,
            Shape::Polygon(rings) => polygon(rings),
            Shape::MultiPoint(points) => 8 + 8 * points.len(),
            Shape::MultiLineString(lines) => 8 + 8 * lines.len(),
            Shape::MultiPolygon(polygons) => 8 + polygons.iter().map(polygon).sum::<usize>(),
            Shape::Collection(members) => 8 + members.iter().map(structure).sum::<usize>(),
        }
    }
    let Geometry { dims, shape } = geometry;
    let vertices = shape.vertex_count() + usize::from(has_stored_box(shape));
    8 + structure(shape) + 8 * dims.count() * vertices
}

/// A line for each member and ring, with flags for Z, M, a stored box, GEOGRAPHY and an SRID.
pub fn summary(geometry: Geometry, is_geography: bool, has_srid: bool) -> String {
    let Dims { z, m } = geometry.dims;
    let flags = |has_box: bool| {
        let flags = "ZMBGS".chars().zip([z, m, has_box, is_geography, has_srid]);
        String::from_iter(flags.filter_map(|(letter, is_set)| is_set.then_some(letter)))
    };
    let (outer, inner) = (flags(has_stored_box(&geometry.shape)), flags(false));
    let (mut lines, mut pending) = (Vec::new(), vec![(geometry.shape, 0)]);
    while let Some((shape, indent)) = pending.pop() {
        let flags = if indent == 0 { &outer } else { &inner };
        let head = format!(
            "{:indent$}{}[{flags}]",
            "",
            shape.geometry_type().json_name()
        );
        let heading = |count: usize, noun: &str| match count {
            0 => format!("{head} with 0 {noun}s"),
            1 => format!("{head} with 1 {noun}:"),
            _ => format!("{head} with {count} {noun}s:"),
        };
        match shape {
            Shape::Point(_) => lines.push(head),
            Shape::LineString(line) => lines.push(format!("{head} with {} points", line.len())),
            Shape::Polygon(rings) => {
                lines.push(heading(rings.len(), "ring"));
                for (index, ring) in rings.iter().enumerate() {
                    lines.push(format!("   ring {index} has {} points", ring.len()));
                }
            }
            several => {
                let members = several.into_members();
                lines.push(heading(members.len(), "element"));
                pending.extend(members.into_iter().rev().map(|own| (own, indent + 2)));
            }
        }
    }
    lines.join("\n")
}
