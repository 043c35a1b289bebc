//! Joins lines end to end.

use std::collections::HashSet;

use super::combine::linework;
use super::elevation::with_heights;
use super::pieces::{key, never_moves, parts_of};
use super::without_m;
use crate::algorithm::segment::compare_points;
use crate::limits::check_positions;
use crate::{Coord, Geometry, GeometryType, Part, Result, Role, Shape, Xy, refuse};

/// Joins lines and rings wherever exactly two of them end. If `directed`, none is turned round.
pub fn line_merge(geometry: &Geometry, directed: bool) -> Result<Geometry> {
    check_positions(&geometry.shape)?;
    if geometry.shape.is_empty() {
        return Ok(geometry.clone());
    }
    let mut lines = Vec::new();
    geometry.shape.for_each_path(&mut |role, path| {
        if role != Role::Point && !never_moves(path) {
            lines.push(path.to_vec());
        }
    });
    let merged = join(&lines, directed, |_| true);
    Ok(without_m(
        Shape::narrowest(merged, GeometryType::Collection),
        geometry.dims,
    ))
}

/// Cuts lines wherever they meet, and keeps one of each stretch that they share.
pub fn node(geometry: &Geometry) -> Result<Geometry> {
    let mut ends = HashSet::new();
    for part in geometry.shape.parts() {
        let Part::Line(line) = part else {
            refuse!("only lines can be noded, and this value has a point or a polygon");
        };
        ends.extend([line[0], line[line.len() - 1]].map(|end| key(end.xy())));
    }
    let arrangement = linework(&parts_of(&geometry.shape)?)?;
    let edges: Vec<_> = arrangement
        .edges()
        .map(|edge| arrangement.line(edge))
        .collect();
    let lines = join(&edges, false, |joint| !ends.contains(&key(joint)));
    Ok(with_heights(
        Shape::narrowest(lines, GeometryType::LineString),
        [geometry],
        None,
    ))
}

/// Line `i` starts at end `2i` and stops at end `2i + 1`.
fn join(lines: &[Vec<Coord>], directed: bool, may_join_at: impl Fn(Xy) -> bool) -> Vec<Shape> {
    let position = |end: usize| {
        let line = &lines[end / 2];
        line[end % 2 * (line.len() - 1)].xy()
    };
    let mut ends: Vec<_> = (0..2 * lines.len()).collect();
    ends.sort_by(|&a, &b| {
        let (a, b) = (position(a), position(b));
        compare_points(Xy { x: a.y, y: a.x }, Xy { x: b.y, y: b.x })
    });
    let mut partner = vec![None; ends.len()];
    for meeting in ends.chunk_by(|&a, &b| position(a) == position(b)) {
        if let &[a, b] = meeting
            && (!directed || a % 2 != b % 2)
            && may_join_at(position(a))
        {
            (partner[a], partner[b]) = (Some(b), Some(a));
        }
    }

    // What is left after the loose ends have been followed is closed loops.
    let loose = ends.iter().filter(|&&end| partner[end].is_none());
    let mut is_used = vec![false; lines.len()];
    let mut merged = Vec::new();
    for &start in loose.chain(&ends) {
        let (mut path, mut turned, mut count) = (Vec::new(), 0, 0);
        let mut next = Some(start);
        while let Some(end) = next.filter(|end| !std::mem::replace(&mut is_used[end / 2], true)) {
            match end % 2 {
                0 => path.extend(&lines[end / 2]),
                _ => path.extend(lines[end / 2].iter().rev()),
            }
            (turned, count, next) = (turned + end % 2, count + 1, partner[end ^ 1]);
        }
        path.dedup_by_key(|vertex: &mut Coord| vertex.xy());
        if 2 * turned > count {
            path.reverse();
        }
        if count > 0 {
            merged.push(Shape::LineString(path));
        }
    }
    merged
}
