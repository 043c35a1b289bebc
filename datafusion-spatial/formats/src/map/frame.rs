//! From coordinates to the whole-numbered units of a drawing.

use std::fmt::{self, Write};

use datafusion_spatial_geometry::{Rect, Role, Shape, Xy};
use datafusion_spatial_types::Crs;

/// Browsers draw in 32-bit floats, which hold this many units exactly, with room for strays.
pub const UNITS_PER_PIXEL: i64 = 1000;

/// The longer side of the extent.
const PIXELS: i64 = 900;

/// What lies further out is drawn at this distance.
const FARTHEST: f64 = 1e9;

pub struct Frame {
    top_left: Xy,
    scale: Xy,
    pub extent: Rect,
    pub is_lon_lat: bool,
    /// In pixels.
    pub size: [i64; 2],
}

impl Frame {
    /// Degrees of longitude are narrowed as they are in the middle. Other units are kept square.
    pub fn new(extent: Rect, crs: &Crs) -> Self {
        let extent = if extent.is_empty() {
            Rect::WORLD
        } else {
            extent
        };
        let is_lon_lat = crs.is_lon_lat() || (*crs == Crs::Unknown && Rect::WORLD.covers(&extent));
        let narrowing = match is_lon_lat {
            true => extent.center().y.to_radians().cos().max(0.1),
            false => 1.0,
        };
        let sides = [extent.width() * narrowing, extent.height()];
        let longer = Some(sides[0].max(sides[1])).filter(|side| *side > 1e-150);
        let pixels_per_unit = PIXELS as f64 / longer.unwrap_or(1.0);
        let scale = pixels_per_unit * UNITS_PER_PIXEL as f64;
        Self {
            top_left: (extent.min.x, extent.max.y).into(),
            scale: (scale * narrowing, -scale).into(),
            extent,
            is_lon_lat,
            size: sides.map(|side| (side * pixels_per_unit).round() as i64),
        }
    }

    /// In the units of the coordinates.
    pub fn unit_width(&self) -> f64 {
        self.scale.x.recip()
    }

    pub fn exact_place(&self, point: Xy) -> Xy {
        let offset = point - self.top_left;
        (offset.x * self.scale.x, offset.y * self.scale.y).into()
    }

    /// On a grid of `step` units.
    pub fn place(&self, point: Xy, step: i64) -> [i64; 2] {
        let Xy { x, y } = self.exact_place(point);
        [x, y].map(|own| (own.clamp(-FARTHEST, FARTHEST) / step as f64).round() as i64 * step)
    }

    /// SVG path data for the parts of a shape that have one of the roles. Gives its vertex count.
    pub fn trace(
        &self,
        shape: &Shape,
        roles: &[Role],
        step: i64,
        data: &mut String,
    ) -> Result<usize, fmt::Error> {
        let mut paths = Vec::new();
        shape.for_each_path(&mut |role, path| {
            if roles.contains(&role) && !path.is_empty() {
                paths.push((role, path));
            }
        });
        let mut count = 0;
        for (role, path) in paths {
            let mut last = self.place(path[0].xy(), step);
            // The step of no length shows a point, or a part that is smaller than the grid.
            write!(data, "M{} {}l0 0", last[0], last[1])?;
            count += 1;
            for vertex in &path[1..] {
                let next = self.place(vertex.xy(), step);
                if next != last {
                    write!(data, " {} {}", next[0] - last[0], next[1] - last[1])?;
                    (last, count) = (next, count + 1);
                }
            }
            if role.is_ring() {
                data.push('z');
            }
        }
        Ok(count)
    }
}
