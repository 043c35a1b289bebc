//! The
//! [Douglas-Peucker algorithm](https://en.wikipedia.org/wiki/Ramer%E2%80%93Douglas%E2%80%93Peucker_algorithm).

use super::{check_input, drop_collapsed};
use crate::cancel::checkpoint;
use crate::{Coord, Geometry, Result, Role, Xy};

/// Keeps the vertices that hold each path within `tolerance` of where it was. `None` if all collapses.
///
/// With `keep_collapsed` a line keeps two vertices and a shell four. The result may be invalid.
pub fn douglas_peucker(
    mut geometry: Geometry,
    tolerance: f64,
    keep_collapsed: bool,
) -> Result<Option<Geometry>> {
    check_input(&geometry.shape, tolerance)?;
    if geometry.shape.is_empty() {
        return Ok(Some(geometry));
    }
    geometry.shape.for_each_path_mut(&mut |role, path| {
        if path.len() < 3 {
            return;
        }
        let fewest = if keep_collapsed && role == Role::Shell {
            4
        } else {
            2
        };
        thin(path, tolerance, fewest);
        if !keep_collapsed && path.len() == 2 && path[0].xy() == path[1].xy() {
            path.clear();
        }
    });
    drop_collapsed(&mut geometry.shape);
    Ok((!geometry.shape.is_empty()).then_some(geometry))
}

fn thin(path: &mut Vec<Coord>, tolerance: f64, fewest: usize) {
    let mut ends = Vec::with_capacity(16);
    ends.push(path.len() - 1);
    let (mut start, mut kept) = (0, 1);
    while let Some(&end) = ends.last() {
        checkpoint();
        let tolerance = (kept + ends.len() >= fewest).then_some(tolerance);
        if let Some(offset) = farthest_beyond(&path[start..=end], tolerance) {
            ends.push(start + offset);
        } else {
            // What is overwritten lies at or before `end`, and only `end` itself is read again.
            path[kept] = path[end];
            (start, kept) = (end, kept + 1);
            ends.pop();
        }
    }
    path.truncate(kept);
}

/// The first of the inner vertices that lie farthest from the chord, if that is beyond `tolerance`.
#[inline]
pub(super) fn farthest_beyond(section: &[Coord], tolerance: Option<f64>) -> Option<usize> {
    let [first, inner @ .., last] = section else {
        return None;
    };
    let dot = |a: Xy, b: Xy| a.x * b.x + a.y * b.y;
    let chord = last.xy() - first.xy();
    let square = dot(chord, chord);
    // Squared distances are compared times `scale`: a division would round ties apart.
    let scale = if square > 0.0 { square } else { 1.0 };
    let mut greatest = tolerance.map_or(-1.0, |tolerance| tolerance * tolerance * scale);
    let mut farthest = 0;
    for (index, vertex) in inner.iter().enumerate() {
        let offset = vertex.xy() - first.xy();
        let along = dot(offset, chord);
        let distance = if along <= 0.0 {
            dot(offset, offset) * scale
        } else if along >= square {
            let beyond = vertex.xy() - last.xy();
            dot(beyond, beyond) * scale
        } else {
            (offset.x * chord.y - offset.y * chord.x).powi(2)
        };
        if distance > greatest {
            (greatest, farthest) = (distance, index + 1);
        }
    }
    (farthest > 0).then_some(farthest)
}
