//! Decides which of the operands' own points a set operation keeps. A point never cuts a line.

use super::Operation;
use super::arrangement::Grid;
use super::combine::{Operands, combine};
use crate::algorithm::segment::compare_points;
use crate::{Coord, Location, Part, Prepared, Result, Shape};

/// The points that are in the result and on none of its lines and polygons, each once.
pub(super) fn select(
    operation: Operation,
    operands: Operands,
    grid: Option<Grid>,
) -> Result<Vec<Coord>> {
    let mut points = Vec::new();
    for (operand, parts) in operands.into_iter().enumerate() {
        for part in parts {
            if let Part::Point(point) = part {
                points.push((
                    grid.map_or(point.xy(), |grid| grid.round(point.xy())),
                    operand,
                ));
            }
        }
    }
    if points.is_empty() {
        return Ok(Vec::new());
    }
    points.sort_by(|a, b| compare_points(a.0, b.0));
    let rest = [
        without_points(operands[0], grid)?,
        without_points(operands[1], grid)?,
    ];
    let kept = points.chunk_by(|a, b| a.0 == b.0).filter(|same| {
        let on_rest = [0, 1].map(|operand| rest[operand].locate(same[0].0) != Location::Exterior);
        let is_point_of = |operand: usize| same.iter().any(|point| point.1 == operand);
        let is_held = [0, 1].map(|operand| on_rest[operand] || is_point_of(operand));
        operation.keeps(is_held) && !operation.keeps(on_rest)
    });
    Ok(kept.map(|same| same[0].0.into()).collect())
}

fn without_points(parts: &[Part], grid: Option<Grid>) -> Result<Prepared> {
    let rest: Vec<_> = parts
        .iter()
        .copied()
        .filter(|part| part.dimension() > 0)
        .collect();
    let members = match grid {
        Some(_) => combine(Operation::Union, [&rest, &[]], grid)?.into_members(),
        None => rest.into_iter().map(Part::to_shape).collect(),
    };
    Prepared::from_shape(&Shape::Collection(members))
}
