//! Putting a shape on the whole-numbered grid of a tile, where y runs down.

use super::clip;
use crate::algorithm::edit::{drop_empty_parts, extract, remove_repeated_points};
use crate::algorithm::measure::signed_ring_area;
use crate::algorithm::overlay::reduce_precision;
use crate::algorithm::simplify::douglas_peucker;
use crate::algorithm::validity::is_valid;
use crate::limits::check_positions;
use crate::{Coord, Geometry, GeometryType, Rect, Result, Role, Shape, refuse};

/// Where a tile lies, and how fine its grid is.
#[derive(Debug, Clone, Copy)]
pub struct Frame {
    pub bounds: Rect,
    pub extent: i64,
    /// How far beyond the tile a shape is cut off, if at all.
    pub buffer: Option<i64>,
}

impl Frame {
    /// `ST_AsMVTGeom`. Of a collection, only the members of the highest dimension count.
    pub fn fit(self, shape: Shape) -> Result<Option<Shape>> {
        let Self {
            bounds,
            extent,
            buffer,
        } = self;
        if !(bounds.width() > 0.0 && bounds.height() > 0.0) {
            refuse!("the bounds have no area");
        }
        if extent <= 0 {
            refuse!("the extent must be above 0, not {extent}");
        }
        check_positions(&shape)?;
        let (size, own) = (extent as f64, shape.bounds());
        let (x_scale, y_scale) = (size / bounds.width(), -(size / bounds.height()));
        let is_speck = own.width() * x_scale < 0.5 && own.height() * -y_scale < 0.5;
        let is_path = !matches!(
            shape,
            Shape::Point(_) | Shape::MultiPoint(_) | Shape::Collection(_)
        );
        if is_path && is_speck {
            return Ok(None);
        }
        let mut shape = extract(shape, 0)?;
        shape.for_each_coord_mut(&mut |own| {
            own.x = own.x * x_scale - bounds.min.x * x_scale;
            own.y = own.y * y_scale - bounds.max.y * y_scale;
        });
        let window = buffer
            .map(|own| own as f64)
            .map(|own| Rect::new(-own, -own, size + own, size + own));
        on_grid(shape, window, 0.0)
    }
}

/// Rounds, simplifies and cuts a shape of one dimension. Polygons come out valid, with shells of
/// positive area. `None` if nothing is left.
pub fn on_grid(mut shape: Shape, window: Option<Rect>, tolerance: f64) -> Result<Option<Shape>> {
    round(&mut shape);
    if let Shape::MultiPoint(_) = shape {
        remove_repeated_points(&mut shape, 0.0)?;
    }
    let Some(Geometry { mut shape, .. }) =
        douglas_peucker(Geometry::flat(shape), tolerance, false)?
    else {
        return Ok(None);
    };
    if let Some(window) = window.filter(|own| !own.covers(&shape.bounds())) {
        shape = clip(&shape, window);
        round(&mut shape);
        // As in PostGIS, a point or a line that only touches the window is left out.
        let is_inside = |a: Coord, b: Coord| {
            let Coord { x, y, .. } = a.towards(b, 0.5);
            window.min.x < x && x < window.max.x && window.min.y < y && y < window.max.y
        };
        match &mut shape {
            Shape::MultiPoint(points) => {
                points.retain(|own| own.is_some_and(|own| is_inside(own, own)))
            }
            Shape::MultiLineString(lines) => {
                lines.retain(|own| own.array_windows().any(|[a, b]| is_inside(*a, *b)))
            }
            _ => {}
        }
    }
    if matches!(shape, Shape::Polygon(_) | Shape::MultiPolygon(_)) && !is_valid(&shape) {
        shape = reduce_precision(&Geometry::flat(shape), 1.0)?.shape;
    }
    shape.for_each_path_mut(&mut |role, path| {
        if role.is_ring()
            && (signed_ring_area(path.iter().map(|own| own.xy())) > 0.0) != (role == Role::Shell)
        {
            path.reverse();
        }
    });
    if shape.is_multi_or_collection() {
        let members = shape
            .into_members()
            .into_iter()
            .filter(|own| !own.is_empty());
        shape = Shape::narrowest(members.collect(), GeometryType::Point);
    }
    Ok((!shape.is_empty()).then_some(shape))
}

/// Paths that collapse are dropped.
fn round(shape: &mut Shape) {
    // Adding 0 leaves no -0.
    shape.for_each_coord_mut(&mut |own| {
        (own.x, own.y) = (own.x.round_ties_even() + 0.0, own.y.round_ties_even() + 0.0)
    });
    shape.for_each_path_mut(&mut |role, path| {
        path.dedup_by_key(|own| own.xy());
        if path.len() < if role.is_ring() { 4 } else { 2 } {
            path.clear();
        }
    });
    drop_empty_parts(shape);
}
