//! Moving what lies on one side of a vertical line, as when a map is centred on another meridian.

use super::{split, union_all};
use crate::limits::check_positions;
use crate::{Coord, Dims, Geometry, Result, Shape, refuse};

/// Adds `shift` to x: left of `border` if it is positive, and right of it if it is negative.
///
/// A line or polygon across the border is cut there, and pieces that then meet are joined.
pub fn wrap_x(geometry: Geometry, border: f64, shift: f64) -> Result<Geometry> {
    if !(border.is_finite() && shift.is_finite()) {
        refuse!("the place to wrap at and the distance to move must be finite");
    }
    check_positions(&geometry.shape)?;
    let wrap = Wrap {
        border,
        shift,
        dims: geometry.dims,
    };
    Ok(Geometry::new(geometry.dims, wrap.apply(geometry.shape)?))
}

struct Wrap {
    border: f64,
    shift: f64,
    dims: Dims,
}

impl Wrap {
    fn apply(&self, shape: Shape) -> Result<Shape> {
        if self.shift == 0.0 || shape.is_empty() {
            return Ok(shape);
        }
        if shape.is_multi_or_collection() {
            let is_collection = matches!(shape, Shape::Collection(_));
            let members = shape.into_members().into_iter().map(|own| self.apply(own));
            let members = members.collect::<Result<_>>()?;
            return Ok(match is_collection {
                true => Shape::Collection(members),
                false => Shape::from_members(members),
            });
        }
        let bounds = shape.bounds();
        if !(bounds.min.x < self.border && self.border < bounds.max.x) {
            return Ok(self.moved(shape));
        }
        let margin = 1_f64.max(bounds.height());
        let blade =
            [bounds.min.y - margin, bounds.max.y + margin].map(|y| Coord::new(self.border, y));
        let blade = Geometry::flat(Shape::LineString(blade.into()));
        let pieces = split(&Geometry::new(self.dims, shape), &blade)?;
        let moved = pieces
            .shape
            .into_members()
            .into_iter()
            .map(|own| self.moved(own));
        let moved = Geometry::new(pieces.dims, Shape::Collection(moved.collect()));
        Ok(union_all(&[moved])?.shape)
    }

    /// For a shape on one side. One that lies on the border moves, unless it is a point.
    fn moved(&self, mut shape: Shape) -> Shape {
        let beyond = (self.border - shape.bounds().center().x) * self.shift.signum();
        if beyond > 0.0 || (beyond == 0.0 && !matches!(shape, Shape::Point(_))) {
            shape.for_each_coord_mut(&mut |vertex| vertex.x += self.shift);
        }
        shape
    }
}
