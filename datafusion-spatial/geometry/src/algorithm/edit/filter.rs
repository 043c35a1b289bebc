//! Leaving out vertices by their M, and lines and rings by their size.

use super::least_len;
use crate::{Coord, Geometry, Rect, Result, Ring, Role, Shape, refuse};

/// Keeps the vertices whose M is from `low` to `high`, and the lines and rings that have enough left.
///
/// A ring that loses its first vertex is closed again. A value without M stays as it is.
pub fn filter_by_m(mut geometry: Geometry, low: f64, high: f64, keeps_m: bool) -> Result<Geometry> {
    fn filter_points(shape: &mut Shape, is_kept: &impl Fn(&Coord) -> bool) {
        match shape {
            Shape::Point(point) => *point = point.filter(is_kept),
            Shape::MultiPoint(points) => points.retain(|own| own.as_ref().is_some_and(is_kept)),
            Shape::Collection(members) => members
                .iter_mut()
                .for_each(|own| filter_points(own, is_kept)),
            _ => {}
        }
    }
    if low > high {
        refuse!("the least M, {low}, is above the greatest, {high}");
    }
    if !geometry.dims.m {
        return Ok(geometry);
    }
    let is_kept = |vertex: &Coord| (low..=high).contains(&vertex.m);
    filter_points(&mut geometry.shape, &is_kept);
    geometry.shape.for_each_path_mut(&mut |role, path| {
        path.retain(is_kept);
        if path.len() < least_len(role) {
            path.clear();
        } else if role.is_ring() && path[0].xy() != path[path.len() - 1].xy() {
            path.push(path[0]);
        }
    });
    drop_cleared(&mut geometry.shape);
    if !keeps_m {
        geometry.dims.m = false;
        geometry
            .shape
            .for_each_coord_mut(&mut |vertex| vertex.m = 0.0);
    }
    Ok(geometry)
}

/// Leaves out the lines and rings whose box is narrower or lower. A GEOMETRYCOLLECTION stays as it is.
pub fn remove_small_parts(shape: &mut Shape, min_width: f64, min_height: f64) {
    if matches!(shape, Shape::Collection(_)) || (min_width <= 0.0 && min_height <= 0.0) {
        return;
    }
    shape.for_each_path_mut(&mut |_: Role, path| {
        let bounds = Rect::around(path.iter().map(|vertex| vertex.xy()));
        if bounds.width() < min_width || bounds.height() < min_height {
            path.clear();
        }
    });
    drop_cleared(shape);
}

/// Removes the empty rings, with the holes of an empty shell, and then the empty single members.
fn drop_cleared(shape: &mut Shape) {
    let keeps_rings = |rings: &mut Vec<Ring>| {
        let has_shell = rings.first().is_some_and(|shell| !shell.is_empty());
        rings.retain(|ring| has_shell && !ring.is_empty());
        has_shell
    };
    match shape {
        Shape::Point(_) | Shape::MultiPoint(_) | Shape::LineString(_) => {}
        Shape::Polygon(rings) => _ = keeps_rings(rings),
        Shape::MultiLineString(lines) => lines.retain(|line| !line.is_empty()),
        Shape::MultiPolygon(polygons) => polygons.retain_mut(keeps_rings),
        Shape::Collection(members) => members.retain_mut(|member| {
            drop_cleared(member);
            member.is_multi_or_collection() || !member.is_empty()
        }),
    }
}
