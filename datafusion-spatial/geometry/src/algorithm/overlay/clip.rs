//! Cuts shapes along the sides of boxes.

use super::arrangement::Grid;
use super::combine::{Overlay, combine};
use super::elevation::with_heights;
use super::pieces::{Pieces, bounds_of, parts_of};
use super::{Operation, grid_for};
use crate::limits::check_position;
use crate::{Geometry, GeometryType, Part, Rect, Result, Shape, Xy, refuse};

/// A box with a corner cut off has five vertices, so fewer cannot always be reached.
const MIN_VERTICES: i64 = 5;

/// Halving a box more often than this gets to the last digits of its ordinates.
const MAX_DEPTH: usize = 50;

/// What lies inside `window`, member by member. What only touches its sides is left out.
pub fn clip_by_box(geometry: &Geometry, window: Rect) -> Result<Geometry> {
    let parts = parts_of(&geometry.shape)?;
    let bounds = bounds_of(&parts);
    let is_inside =
        |Xy { x, y }| window.min.x < x && x < window.max.x && window.min.y < y && y < window.max.y;
    if parts.is_empty() || is_inside(bounds.min) && is_inside(bounds.max) {
        return Ok(geometry.clone());
    }
    if !window.intersects(&bounds) {
        return Ok(Geometry::new(
            geometry.dims,
            Shape::empty(geometry.shape.geometry_type()),
        ));
    }
    check_position(window.min).and(check_position(window.max))?;
    let frame = [window.to_ring()];
    let mut pieces = Pieces::default();
    for part in parts {
        let overlay = || {
            Overlay::new(
                Operation::Intersection,
                [&[part], &[Part::Polygon(&frame)]],
                None,
            )
        };
        match part {
            Part::Point(point) => pieces.points.extend(is_inside(point.xy()).then_some(point)),
            Part::Polygon(_) => pieces.polygons.extend(overlay()?.polygons()),
            Part::Line(_) => {
                let overlay = overlay()?;
                let arrangement = &overlay.arrangement;
                let is_framed = |edge| {
                    arrangement
                        .sides(edge)
                        .iter()
                        .all(|&face| overlay.covers(face)[1])
                };
                let inner = arrangement.edges().filter(|&edge| is_framed(edge));
                pieces
                    .lines
                    .extend(inner.map(|edge| arrangement.line(edge)));
            }
        }
    }
    Ok(with_heights(
        pieces.into_shape(GeometryType::Collection),
        [geometry],
        None,
    ))
}

/// Halves a shape, again and again, until no piece has more than `max_vertices`.
pub fn subdivide(geometry: &Geometry, max_vertices: i64, grid_size: f64) -> Result<Vec<Geometry>> {
    if max_vertices < MIN_VERTICES {
        refuse!("max_vertices must be at least {MIN_VERTICES}, but it is {max_vertices}");
    }
    let parts = parts_of(&geometry.shape)?;
    let mut divider = Divider {
        max_vertices: usize::try_from(max_vertices).unwrap_or(usize::MAX),
        grid: grid_for(grid_size, || bounds_of(&parts))?,
        pieces: Vec::new(),
        has_cut: false,
    };
    divider.divide(geometry.shape.clone(), 0)?;
    let whole = Shape::Collection(divider.pieces);
    let whole = match divider.has_cut {
        true => with_heights(whole, [geometry], divider.grid),
        false => Geometry::new(geometry.dims, whole),
    };
    let pieces = whole.shape.into_members().into_iter();
    Ok(pieces
        .map(|piece| Geometry::new(whole.dims, piece))
        .collect())
}

struct Divider {
    max_vertices: usize,
    grid: Option<Grid>,
    pieces: Vec<Shape>,
    has_cut: bool,
}

impl Divider {
    fn divide(&mut self, shape: Shape, depth: usize) -> Result<()> {
        if shape.is_multi_or_collection() && shape.geometry_type() != GeometryType::MultiPoint {
            return (shape.into_members().into_iter())
                .try_for_each(|member| self.divide(member, depth));
        }
        let bounds = shape.bounds();
        let size = bounds.width().max(bounds.height());
        let is_indivisible = depth == MAX_DEPTH || size <= self.grid.map_or(0.0, Grid::cell_size);
        if shape.vertex_count() <= self.max_vertices || is_indivisible {
            self.pieces.extend((!shape.is_empty()).then_some(shape));
            return Ok(());
        }
        self.has_cut = true;
        let (parts, half) = (shape.parts(), [lower_half(&shape, bounds).to_ring()]);
        for operation in [Operation::Intersection, Operation::Difference] {
            let pieces = combine(operation, [&parts, &[Part::Polygon(&half)]], self.grid)?;
            let piece = match shape {
                Shape::Polygon(_) => Shape::MultiPolygon(pieces.polygons),
                Shape::LineString(_) => Shape::MultiLineString(pieces.lines),
                _ => Shape::MultiPoint(pieces.points.into_iter().map(Some).collect()),
            };
            self.divide(piece, depth + 1)?;
        }
        Ok(())
    }
}

/// A box over about half of the longer side. A polygon is cut at a vertex, which saves a new one.
fn lower_half(shape: &Shape, bounds: Rect) -> Rect {
    let is_wide = bounds.width() > bounds.height();
    let along = |xy: Xy| if is_wide { xy.x } else { xy.y };
    let (middle, size) = (along(bounds.center()), along(bounds.max - bounds.min));
    let mut cut = middle;
    if let Shape::Polygon(rings) = shape {
        let offset = |place: &f64| (place - middle).abs();
        let places = rings.iter().flatten().map(|vertex| along(vertex.xy()));
        let inner = places.filter(|&place| along(bounds.min) < place && place < along(bounds.max));
        cut = inner
            .min_by(|a, b| offset(a).total_cmp(&offset(b)))
            .unwrap_or(middle);
    }
    let (min, max) = (bounds.min, bounds.max);
    match is_wide {
        true => Rect::new(min.x - size, min.y - size, cut, max.y + size),
        false => Rect::new(min.x - size, min.y - size, max.x + size, cut),
    }
}
