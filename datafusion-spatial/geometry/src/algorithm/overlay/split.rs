//! Cuts lines and polygons with a blade.

use std::ops::ControlFlow::Continue;

use super::Operation;
use super::combine::Overlay;
use super::elevation::with_heights;
use super::pieces::{Pieces, bounds_of, never_moves, parts_of, path_bounds};
use crate::algorithm::segment::{Segment, rounded_area};
use crate::limits::check_positions;
use crate::{BoxTree, Coord, Geometry, Part, Rect, Result, Shape, refuse};

/// A collection of the pieces. Lines are cut by points, lines or the rings of polygons, and
/// polygons by lines.
pub fn split(input: &Geometry, blade: &Geometry) -> Result<Geometry> {
    let blade_parts = parts_of(&blade.shape)?;
    let mut cutters = Vec::new();
    for &part in &blade_parts {
        match part {
            Part::Polygon(rings) => cutters.extend(rings.iter().map(|ring| Part::Line(ring))),
            _ => cutters.push(part),
        }
    }
    let tree = BoxTree::sorted(
        &cutters
            .iter()
            .map(|&part| bounds_of(&[part]))
            .collect::<Vec<_>>(),
    );
    let near = |bounds: Rect| {
        let mut found = Vec::new();
        let _ = tree.search::<()>(&bounds, |index| {
            found.push(cutters[index]);
            Continue(())
        });
        found
    };
    let is_all_lines = is_only_lines(&blade.shape);

    check_positions(&input.shape)?;
    let mut members = Vec::new();
    for part in input.shape.parts() {
        let mut pieces = Pieces::default();
        match part {
            Part::Point(_) => refuse!("a point cannot be split"),
            Part::Polygon(_) if !is_all_lines => refuse!("a polygon can be split only by lines"),
            Part::Polygon(_) => {
                let overlay = lay_over(part, &near(bounds_of(&[part])))?;
                pieces.polygons = overlay.arrangement.tiles(|face| overlay.covers(face)[0]);
            }
            Part::Line(line) if never_moves(line) => pieces.lines.push(line.to_vec()),
            Part::Line(line) => {
                for piece in cut_at_lines(line, &near(path_bounds(line)))? {
                    pieces.lines.extend(cut_at_points(&piece, near));
                }
            }
        }
        members.extend(pieces.into_members());
    }
    let shape = Shape::Collection(members);
    Ok(
        match cutters.iter().all(|cutter| cutter.dimension() == 0) && is_only_lines(&shape) {
            true => Geometry::new(input.dims, shape),
            false => with_heights(shape, [input], None),
        },
    )
}

fn is_only_lines(shape: &Shape) -> bool {
    shape.parts().iter().all(|part| part.dimension() == 1)
}

fn lay_over(part: Part, blades: &[Part]) -> Result<Overlay> {
    Overlay::new(Operation::Difference, [&[part], blades], None)
}

fn cut_at_lines(line: &[Coord], blades: &[Part]) -> Result<Vec<Vec<Coord>>> {
    if blades.iter().all(|blade| blade.dimension() == 0) {
        return Ok(vec![line.to_vec()]);
    }
    let overlay = lay_over(Part::Line(line), blades)?;
    let own = overlay
        .arrangement
        .edges()
        .filter(|&edge| overlay.holds(edge)[0]);
    own.map(|edge| match overlay.holds(edge)[1] {
        true => refuse!("the blade runs along the line, so there is no one place to cut it"),
        false => Ok(overlay.arrangement.line(edge)),
    })
    .collect()
}

fn cut_at_points<'a>(line: &[Coord], near: impl Fn(Rect) -> Vec<Part<'a>>) -> Vec<Vec<Coord>> {
    let (mut pieces, mut piece) = (Vec::new(), vec![line[0]]);
    for &[from, to] in line.array_windows() {
        let segment = Segment::new(from.xy(), to.xy());
        let is_on = |point: Coord| {
            segment.covers(point.xy())
                || rounded_area(segment.to, point.xy(), segment.from).0 == 0.0
        };
        let mut cuts: Vec<_> = (near(segment.bounds()).into_iter())
            .filter_map(|part| match part {
                Part::Point(point) if point.xy() != segment.from && is_on(point) => Some(point),
                _ => None,
            })
            .collect();
        let offset = |point: &Coord| (point.x - from.x).abs().max((point.y - from.y).abs());
        cuts.sort_by(|a, b| offset(a).total_cmp(&offset(b)));
        cuts.dedup_by_key(|cut| cut.xy());
        for cut in cuts {
            let Coord { z, m, .. } = from.towards(to, offset(&cut) / offset(&to));
            let cut = Coord { z, m, ..cut };
            piece.push(cut);
            pieces.push(std::mem::replace(&mut piece, vec![cut]));
        }
        if piece[piece.len() - 1].xy() != segment.to {
            piece.push(to);
        }
    }
    pieces.extend((piece.len() > 1).then_some(piece));
    pieces
}
