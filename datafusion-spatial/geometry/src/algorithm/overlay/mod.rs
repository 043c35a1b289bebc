//! Set operations on shapes of any type, and the other functions that cut shapes where they meet.
//!
//! - Results are valid, but for a polygon that is near no other, which a union passes on as it is.
//! - Input vertices come back bit for bit, and only crossings are rounded.
//! - The members of a collection count as their union. A polygon whose rings cross counts as what
//!   they enclose an odd number of times, as it does in predicates.
//! - Z is kept, and interpolated at new vertices. M is dropped.
//! - Time is O((n + k) log n) for n segments, of which k pairs have boxes that meet.

mod arrangement;
mod cascade;
mod clip;
mod combine;
mod coverage;
mod elevation;
mod line_merge;
mod make_valid;
mod operand;
mod outline;
mod pieces;
mod points;
mod polygonize;
mod precision;
mod retracing;
mod shared_paths;
mod split;
mod wrap;

#[cfg(test)]
mod tests;

use std::ops::ControlFlow;

use super::validity::{for_each_meeting_pair, is_valid};
use crate::{Dims, Geometry, GeometryType, Part, Rect, Result, Shape};

use arrangement::Grid;
use combine::combine;
use elevation::with_heights;
use pieces::{bounds_of, flat_as_lines, parts_of};

pub use clip::{clip_by_box, subdivide};
pub use line_merge::{line_merge, node};
pub use make_valid::{Repair, append_valid, make_valid};
pub use operand::Operand;
pub use polygonize::{build_area, polygonize};
pub use precision::reduce_precision;
pub use shared_paths::shared_paths;
pub use split::split;
pub use wrap::wrap_x;

/// The grid size that leaves coordinates as they are.
pub const NO_GRID: f64 = 0.0;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Operation {
    Intersection,
    Union,
    Difference,
    SymDifference,
}

impl Operation {
    /// A positive `grid_size` puts every vertex of the result on a grid of that size.
    pub fn apply(self, a: &Geometry, b: &Geometry, grid_size: f64) -> Result<Geometry> {
        let (first, second) = (parts_of(&a.shape)?, parts_of(&b.shape)?);
        match (self, first.is_empty(), second.is_empty()) {
            (_, false, false) => {}
            (Self::Intersection, _, true)
            | (Self::Union, true, _)
            | (Self::SymDifference, true, false) => {
                return without_overlaps(b);
            }
            _ => return without_overlaps(a),
        }
        let [high_a, high_b] = [&first, &second].map(|parts| dimension_of(parts));
        let dimension = match self {
            Self::Intersection => high_a.min(high_b),
            Self::Difference => high_a,
            Self::Union | Self::SymDifference => high_a.max(high_b),
        };
        let grid = grid_for(grid_size, || bounds_of(&first).union(&bounds_of(&second)))?;
        let is_collection = |operand: &Geometry| matches!(operand.shape, Shape::Collection(_));
        if self.keeps([false, true])
            && !(grid.is_some() || is_collection(a) || is_collection(b))
            && !bounds_of(&first).intersects(&bounds_of(&second))
            && !(has_overlaps(a) || has_overlaps(b))
        {
            // As in PostGIS, operands that lie apart are collected and not cut where they meet themselves.
            let members = first
                .into_iter()
                .chain(second)
                .map(Part::to_shape)
                .collect();
            return Ok(with_heights(Shape::from_members(members), [a, b], None));
        }
        let merged = [cascade::merge_crowd(a)?, cascade::merge_crowd(b)?];
        let first = flat_as_lines(merged[0].as_ref().map_or(first, Shape::parts));
        let second = flat_as_lines(merged[1].as_ref().map_or(second, Shape::parts));
        let shape =
            combine(self, [&first, &second], grid)?.into_shape(GeometryType::ALL[dimension]);
        Ok(with_heights(shape, [a, b], grid))
    }

    /// Whether the result holds a place, given whether each operand does.
    fn keeps(self, [a, b]: [bool; 2]) -> bool {
        match self {
            Self::Intersection => a && b,
            Self::Union => a || b,
            Self::Difference => a && !b,
            Self::SymDifference => a != b,
        }
    }
}

pub fn intersection(a: &Geometry, b: &Geometry) -> Result<Geometry> {
    Operation::Intersection.apply(a, b, NO_GRID)
}

pub fn union(a: &Geometry, b: &Geometry) -> Result<Geometry> {
    Operation::Union.apply(a, b, NO_GRID)
}

pub fn difference(a: &Geometry, b: &Geometry) -> Result<Geometry> {
    Operation::Difference.apply(a, b, NO_GRID)
}

/// The union of any number of values. If all are empty, it is the one whose type ranks highest.
pub fn union_all(geometries: &[Geometry]) -> Result<Geometry> {
    union_all_on_grid(geometries, NO_GRID)
}

pub fn union_all_on_grid(geometries: &[Geometry], grid_size: f64) -> Result<Geometry> {
    let mut parts = Vec::with_capacity(geometries.len());
    for geometry in geometries {
        parts.extend(parts_of(&geometry.shape)?);
    }
    if parts.is_empty() {
        let highest = geometries
            .iter()
            .max_by_key(|empty| empty.shape.geometry_type());
        let nothing = Geometry::flat(Shape::Collection(Vec::new()));
        return Ok(highest.cloned().unwrap_or(nothing));
    }
    let grid = grid_for(grid_size, || bounds_of(&parts))?;
    let if_none = GeometryType::ALL[dimension_of(&parts)];
    let shape = cascade::dissolve(&parts, grid)?.into_shape(if_none);
    Ok(with_heights(shape, geometries, grid))
}

/// The value itself, or the union of its members if it is a MULTIPOLYGON whose members may overlap.
pub fn without_overlaps(geometry: &Geometry) -> Result<Geometry> {
    match has_overlaps(geometry) {
        true => union_all(std::slice::from_ref(geometry)),
        false => Ok(geometry.clone()),
    }
}

fn has_overlaps(geometry: &Geometry) -> bool {
    let Shape::MultiPolygon(polygons) = &geometry.shape else {
        return false;
    };
    let boxes = Vec::from_iter(
        polygons
            .iter()
            .map(|rings| bounds_of(&[Part::Polygon(rings)])),
    );
    for_each_meeting_pair(&boxes, |_, _| ControlFlow::Break(())).is_break()
        && !is_valid(&geometry.shape)
}

fn dimension_of(parts: &[Part]) -> usize {
    parts
        .iter()
        .map(|part| part.dimension())
        .max()
        .unwrap_or(0)
        .into()
}

fn grid_for(size: f64, extent: impl FnOnce() -> Rect) -> Result<Option<Grid>> {
    if size <= NO_GRID {
        return Ok(None);
    }
    Grid::new(size, extent())
}

/// For a result made of the input's own vertices.
fn without_m(mut shape: Shape, dims: Dims) -> Geometry {
    shape.for_each_coord_mut(&mut |vertex| vertex.m = 0.0);
    Geometry::new(Dims { m: false, ..dims }, shape)
}
