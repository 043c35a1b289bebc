use crate::{Coord, Dims, Geometry, Rect, Shape};

/// The least and the greatest of each ordinate. One that `dims` lacks is 0.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Ranges {
    pub min: Coord,
    pub max: Coord,
    pub dims: Dims,
}

impl Ranges {
    /// The box that has two vertices as opposite corners.
    pub fn between(a: Coord, b: Coord, dims: Dims) -> Self {
        let corner = |vertex| Self {
            min: vertex,
            max: vertex,
            dims,
        };
        corner(a).union(corner(b))
    }

    /// NaN widens no range.
    #[inline]
    #[must_use]
    pub fn union(self, other: Self) -> Self {
        let each = |a: Coord, b: Coord, pick: fn(f64, f64) -> f64| Coord {
            x: pick(a.x, b.x),
            y: pick(a.y, b.y),
            z: pick(a.z, b.z),
            m: pick(a.m, b.m),
        };
        Self {
            min: each(self.min, other.min, f64::min),
            max: each(self.max, other.max, f64::max),
            dims: self.dims,
        }
    }

    /// The smallest box around this one whose ordinates have single precision.
    #[must_use]
    pub fn in_single_precision(self) -> Self {
        let down = |value: f64| match value as f32 {
            near if f64::from(near) > value => f64::from(near.next_down()),
            near => f64::from(near),
        };
        let (low, high): (Vec<_>, Vec<_>) = (self.min.ordinates(self.dims))
            .zip(self.max.ordinates(self.dims))
            .map(|(low, high)| (down(low), -down(-high)))
            .unzip();
        Self {
            min: Coord::from_ordinates(self.dims, |axis| low[axis]),
            max: Coord::from_ordinates(self.dims, |axis| high[axis]),
            dims: self.dims,
        }
    }

    /// The value that stands for a `box3d` if `has_z`, and else for a `box2d`.
    ///
    /// It is the point, line or rectangle that the box comes to, or a collection of six faces.
    pub fn to_box(self, has_z: bool) -> Geometry {
        let [min, max] = [self.min, self.max].map(|corner| Coord {
            z: if has_z { corner.z } else { 0.0 },
            m: 0.0,
            ..corner
        });
        let at = |z: f64| {
            let ring = Rect::new(min.x, min.y, max.x, max.y).to_ring();
            ring.into_iter().map(|own| Coord { z, ..own }).collect()
        };
        let wall = |from: Coord, to: Coord| {
            let corners = [(from, min), (to, min), (to, max), (from, max), (from, min)];
            let ring = corners.map(|(place, level)| Coord {
                z: level.z,
                ..place
            });
            Shape::Polygon(vec![ring.into()])
        };
        let shape = match [min.x < max.x, min.y < max.y, min.z < max.z] {
            [false, false, false] => Shape::Point(Some(min)),
            [true, true, false] => Shape::Polygon(vec![at(min.z)]),
            [true, false, true] | [false, true, true] => wall(min, max),
            [true, true, true] => {
                let (floor, mut roof): (Vec<_>, Vec<_>) = (at(min.z), at(max.z));
                roof.reverse();
                let walls = roof.array_windows().map(|&[from, to]| wall(from, to));
                let mut faces: Vec<_> = walls.collect();
                faces.splice(..0, [floor, roof].map(|ring| Shape::Polygon(vec![ring])));
                Shape::Collection(faces)
            }
            _ => Shape::LineString(vec![min, max]),
        };
        Geometry::new(Dims { z: has_z, m: false }, shape)
    }
}
