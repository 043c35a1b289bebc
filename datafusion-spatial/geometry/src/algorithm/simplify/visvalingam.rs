//! The
//! [Visvalingam-Whyatt algorithm](https://en.wikipedia.org/wiki/Visvalingam%E2%80%93Whyatt_algorithm).

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::{check_input, drop_collapsed};
use crate::cancel::checkpoint;
use crate::{Coord, Geometry, Result, Role, Shape};

/// Removes the vertex with the smallest triangle, again and again, while that is below `min_area`.
///
/// Triangles are measured in 3D if there is Z. A shell keeps four vertices; a hole may vanish.
pub fn visvalingam(mut geometry: Geometry, min_area: f64) -> Result<Geometry> {
    check_input(&geometry.shape, min_area)?;
    geometry.shape.for_each_path_mut(&mut |role, path| {
        let mut is_kept = vec![true; path.len()];
        eliminate(role, path, min_area, |vertex, _| is_kept[vertex] = false);
        let mut is_kept = is_kept.into_iter();
        path.retain(|_| is_kept.next() == Some(true));
    });
    drop_collapsed(&mut geometry.shape);
    Ok(geometry)
}

/// As [`visvalingam`], and gives each vertex as its M the greatest `min_area` that keeps it.
///
/// A point and a line of two vertices stay as they are.
pub fn effective_areas(mut geometry: Geometry, min_area: f64) -> Result<Geometry> {
    /// What PostGIS gives a vertex that always stays.
    const ALWAYS: f64 = f32::MAX as f64;
    check_input(&geometry.shape, min_area)?;
    match &geometry.shape {
        Shape::Point(_) | Shape::MultiPoint(_) => return Ok(geometry),
        Shape::LineString(line) if line.len() < 3 => return Ok(geometry),
        _ => geometry.dims.m = true,
    }
    geometry.shape.for_each_path_mut(&mut |role, path| {
        let (mut areas, mut greatest) = (vec![ALWAYS; path.len()], 0_f64);
        eliminate(role, path, f64::INFINITY, |vertex, area| {
            greatest = greatest.max(area);
            areas[vertex] = greatest;
        });
        path.iter_mut()
            .zip(areas)
            .for_each(|(vertex, area)| vertex.m = area);
        path.retain(|vertex| vertex.m >= min_area.min(ALWAYS));
    });
    drop_collapsed(&mut geometry.shape);
    Ok(geometry)
}

/// Tells `remove` of each vertex that goes, in order, and of the area of its triangle then.
fn eliminate(role: Role, path: &[Coord], min_area: f64, mut remove: impl FnMut(usize, f64)) {
    let fewest = if role == Role::Shell { 4 } else { 2 };
    let last = path.len() - 1;
    // The neighbours of each vertex that is still there.
    let mut links: Vec<_> = (0..=last)
        .map(|vertex| Some([vertex.saturating_sub(1), vertex + 1]))
        .collect();
    let candidate = |vertex: usize, link: [usize; 2]| {
        let area = (0 < vertex && vertex < last)
            .then(|| area(path[link[0]], path[vertex], path[link[1]]))?;
        // Floats that are not negative are ordered as their bits are.
        (area < min_area).then_some(Reverse((area.to_bits(), vertex, link)))
    };
    let mut queue: BinaryHeap<_> = (1..last)
        .filter_map(|vertex| candidate(vertex, links[vertex]?))
        .collect();
    let mut remaining = path.len();
    while remaining > fewest
        && let Some(Reverse((area, vertex, link))) = queue.pop()
    {
        if links[vertex] != Some(link) {
            continue;
        }
        links[vertex] = None;
        remaining -= 1;
        remove(vertex, f64::from_bits(area));
        checkpoint();
        for (neighbour, side) in [(link[0], 1), (link[1], 0)] {
            if let Some(theirs) = &mut links[neighbour] {
                theirs[side] = link[side];
                queue.extend(candidate(neighbour, *theirs));
            }
        }
    }
}

fn area(before: Coord, vertex: Coord, after: Coord) -> f64 {
    let [a, b] = [before, after].map(|end| [end.x - vertex.x, end.y - vertex.y, end.z - vertex.z]);
    let cross = |i: usize, j: usize| a[i] * b[j] - a[j] * b[i];
    cross(0, 1).hypot(cross(1, 2).hypot(cross(2, 0))) / 2.0
}
