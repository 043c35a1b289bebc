//! Puts a shape on a grid and keeps it valid.

use super::arrangement::Grid;
use super::combine::Overlay;
use super::elevation::with_heights;
use super::pieces::Pieces;
use super::{Operation, grid_for};
use crate::limits::check_positions;
use crate::{Coord, Geometry, GeometryType, Result, Shape};

/// Rounds X and Y to multiples of `grid_size`. Lines and polygons that collapse are dropped.
pub fn reduce_precision(geometry: &Geometry, grid_size: f64) -> Result<Geometry> {
    check_positions(&geometry.shape)?;
    let Some(grid) = grid_for(grid_size.abs(), || geometry.shape.bounds())? else {
        return Ok(geometry.clone());
    };
    Ok(with_heights(
        reduce(&geometry.shape, grid)?,
        [geometry],
        Some(grid),
    ))
}

fn reduce(shape: &Shape, grid: Grid) -> Result<Shape> {
    let members = match shape {
        Shape::Polygon(_) | Shape::MultiPolygon(_) => {
            let overlay = Overlay::new(Operation::Union, [&shape.parts(), &[]], Some(grid))?;
            return Ok(Pieces::of_polygons(overlay.polygons()).into_shape(GeometryType::Polygon));
        }
        Shape::Point(point) => {
            return Ok(Shape::Point(
                point.map(|point| grid.round(point.xy()).into()),
            ));
        }
        Shape::LineString(line) => {
            let mut line: Vec<Coord> = line
                .iter()
                .map(|vertex| grid.round(vertex.xy()).into())
                .collect();
            line.dedup();
            return Ok(Shape::LineString(if line.len() < 2 {
                Vec::new()
            } else {
                line
            }));
        }
        _ => shape.clone().into_members(),
    };
    let mut reduced = members
        .iter()
        .map(|member| reduce(member, grid))
        .collect::<Result<Vec<_>>>()?;
    reduced.retain(|member| !member.is_empty());
    Ok(match shape {
        Shape::Collection(_) => Shape::Collection(reduced),
        _ if reduced.is_empty() => Shape::empty(shape.geometry_type()),
        _ => Shape::from_members(reduced),
    })
}
