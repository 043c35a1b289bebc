use crate::{Coord, Xy};

/// A map of x, y and z. Each row has the three factors and the offset for one of them.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Affine(pub [[f64; 4]; 3]);

impl Affine {
    /// A map of x and y that leaves z as it is.
    pub fn planar([a, b, dx]: [f64; 3], [d, e, dy]: [f64; 3]) -> Self {
        Self([[a, b, 0.0, dx], [d, e, 0.0, dy], [0.0, 0.0, 1.0, 0.0]])
    }

    pub fn translation(dx: f64, dy: f64, dz: f64) -> Self {
        Self([
            [1.0, 0.0, 0.0, dx],
            [0.0, 1.0, 0.0, dy],
            [0.0, 0.0, 1.0, dz],
        ])
    }

    /// Anticlockwise in the plane.
    pub fn rotation(radians: f64, Xy { x, y }: Xy) -> Self {
        let (sin, cos) = radians.sin_cos();
        Self::planar(
            [cos, -sin, x - cos * x + sin * y],
            [sin, cos, y - sin * x - cos * y],
        )
    }

    pub fn rotation_about_x(radians: f64) -> Self {
        let (sin, cos) = radians.sin_cos();
        Self([
            [1.0, 0.0, 0.0, 0.0],
            [0.0, cos, -sin, 0.0],
            [0.0, sin, cos, 0.0],
        ])
    }

    pub fn rotation_about_y(radians: f64) -> Self {
        let (sin, cos) = radians.sin_cos();
        Self([
            [cos, 0.0, sin, 0.0],
            [0.0, 1.0, 0.0, 0.0],
            [-sin, 0.0, cos, 0.0],
        ])
    }

    #[inline]
    pub fn apply(&self, Coord { x, y, z, m }: Coord) -> Coord {
        // Z is often NaN for "not known", which a planar map must keep out of x and y.
        let times_z = |factor: f64| if factor == 0.0 { 0.0 } else { factor * z };
        let row = |[a, b, c, offset]: [f64; 4]| a * x + b * y + times_z(c) + offset;
        Coord {
            x: row(self.0[0]),
            y: row(self.0[1]),
            z: row(self.0[2]),
            m,
        }
    }
}

/// Multiplies each ordinate by that of `factors`, about `origin`. M is scaled about 0.
#[inline]
pub fn scale(coord: Coord, factors: Coord, origin: Coord) -> Coord {
    Coord {
        x: (coord.x - origin.x) * factors.x + origin.x,
        y: (coord.y - origin.y) * factors.y + origin.y,
        z: (coord.z - origin.z) * factors.z + origin.z,
        m: coord.m * factors.m,
    }
}
