use std::ops::ControlFlow;

use super::least_len;
use crate::limits::check_positions;
use crate::segment::compare;
use crate::{BoxTree, Coord, Rect, Result, Shape, box_distance, point_distance};

/// Drops vertices within `tolerance` of the one kept before, or without one, exact repeats.
///
/// Lines and rings keep their ends and enough vertices. A MULTIPOINT comes out in order of x.
pub fn remove_repeated_points(shape: &mut Shape, tolerance: f64) -> Result<()> {
    check_positions(shape)?;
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
    let mut points: Vec<Coord> = points.iter().flatten().copied().collect();
    points.sort_by(|a, b| compare(a.x, b.x));
    let boxes: Vec<Rect> = points
        .iter()
        .map(|point| Rect::around([point.xy()]))
        .collect();
    let tree = BoxTree::sorted(&boxes);
    let mut is_covered = vec![false; points.len()];
    let mut kept = Vec::new();
    for (index, point) in points.into_iter().enumerate() {
        if !is_covered[index] {
            kept.push(Some(point));
            let is_near = |other: &Rect| box_distance(other, &boxes[index]) <= tolerance;
            let _ = tree.descend(is_near, |other, _| {
                is_covered[other] = true;
                ControlFlow::<()>::Continue(())
            });
        }
    }
    kept
}
