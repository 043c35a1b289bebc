//! [Chaikin's corner cutting](https://doi.org/10.1016/0146-664X%2874%2990028-8).

use crate::limits::check_result_size;
use crate::{Coord, Geometry, Result, Role, refuse};

/// Cuts each corner a quarter of the way along its edges, `iterations` times, in all ordinates.
///
/// Lines keep their ends. Rings keep their first vertex only with `keep_ring_start`.
pub fn chaikin(mut geometry: Geometry, iterations: i64, keep_ring_start: bool) -> Result<Geometry> {
    if !(1..=5).contains(&iterations) {
        refuse!("the number of iterations must be from 1 to 5, but is {iterations}");
    }
    check_result_size(
        (geometry.shape.vertex_count() << iterations) as f64,
        "vertices",
    )?;
    geometry.shape.for_each_path_mut(&mut |role, path| {
        if path.len() > 2 {
            for _ in 0..iterations {
                *path = cut_corners(path, role == Role::Line || keep_ring_start);
            }
        }
    });
    Ok(geometry)
}

fn cut_corners(path: &[Coord], keep_ends: bool) -> Vec<Coord> {
    let quarters = |&[from, to]: &[Coord; 2]| [from.towards(to, 0.25), from.towards(to, 0.75)];
    let mut cut: Vec<_> = path.array_windows().flat_map(quarters).collect();
    if keep_ends {
        let last = cut.len() - 1;
        (cut[0], cut[last]) = (path[0], path[path.len() - 1]);
    } else {
        cut.push(cut[0]);
    }
    cut
}
