use std::ops::ControlFlow;

use super::least_len;
use crate::algorithm::segment::compare;
use crate::limits::check_positions;
use crate::{BoxTree, Coord, Rect, Result, Shape, box_distance, point_distance};

/// Drops vertices within `tolerance` of the one kept before, or without one, exact repeats.
///
/// Lines and rings keep their ends and enough vertices. Of near points in a MULTIPOINT the lowest stays.
pub fn remove_repeated_points(shape: &mut Shape, tolerance: f64) -> Result<()> {
    check_positions(shape)?;
    if let Shape::MultiLineString(lines) = shape {
        lines.retain(|line| !line.is_empty());
    }
    match shape {
        Shape::MultiPoint(points) => *points = spread_points(points, tolerance.max(0.0)),
        Shape::Collection(members) => {
            for member in members {
                remove_repeated_points(member, tolerance)?;
            }
        }
        _ => shape.for_each_path_mut(&mut |role, path| thin(path, least_len(role), tolerance)),
    }
    Ok(())
}

fn thin(path: &mut Vec<Coord>, least_len: usize, tolerance: f64) {
    let mut kept = 1;
    for index in 1..path.len() {
        let (vertex, previous) = (path[index], path[kept - 1]);
        let remaining = path.len() - index;
        let is_repeat = match tolerance > 0.0 {
            true => point_distance(vertex.xy(), previous.xy()) <= tolerance,
            false => vertex == previous,
        };
        if !is_repeat || kept + remaining <= least_len {
            path[kept] = vertex;
            kept += 1;
        } else if remaining == 1 {
            // The end stays, and the vertex before it goes.
            path[kept - 1] = vertex;
        }
    }
    path.truncate(kept);
}

fn spread_points(points: &[Option<Coord>], tolerance: f64) -> Vec<Option<Coord>> {
    let boxes: Vec<Rect> = points
        .iter()
        .map(|point| Rect::around(point.map(Coord::xy)))
        .collect();
    let tree = BoxTree::sorted(&boxes);
    let mut upwards: Vec<usize> = (0..points.len()).collect();
    upwards.sort_by(|&a, &b| compare(boxes[a].min.y, boxes[b].min.y));
    let mut kept = points.to_vec();
    for index in upwards {
        if kept[index].is_some() {
            let is_near = |other: &Rect| box_distance(other, &boxes[index]) <= tolerance;
            let _ = tree.descend(is_near, |other, _| {
                kept[other].take_if(|_| other != index);
                ControlFlow::<()>::Continue(())
            });
        }
    }
    kept.retain(Option::is_some);
    kept
}
