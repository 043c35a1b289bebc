//! Vectors from the centre of the unit sphere.

use std::ops::{Add, Mul, Neg, Sub};

use crate::Xy;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Vector(pub [f64; 3]);

impl Vector {
    pub const ZERO: Self = Self([0.0; 3]);
    pub const NORTH_POLE: Self = Self([0.0, 0.0, 1.0]);

    pub fn from_degrees(point: Xy) -> Self {
        let (sin_lon, cos_lon) = point.x.to_radians().sin_cos();
        let (sin_lat, cos_lat) = point.y.to_radians().sin_cos();
        Self([cos_lat * cos_lon, cos_lat * sin_lon, sin_lat])
    }

    pub fn to_degrees(self) -> Xy {
        let [x, y, z] = self.0;
        Xy {
            x: y.atan2(x).to_degrees(),
            y: z.atan2(x.hypot(y)).to_degrees(),
        }
    }

    pub fn dot(self, other: Self) -> f64 {
        let (a, b) = (self.0, other.0);
        a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
    }

    pub fn cross(self, other: Self) -> Self {
        let (a, b) = (self.0, other.0);
        Self([
            a[1] * b[2] - a[2] * b[1],
            a[2] * b[0] - a[0] * b[2],
            a[0] * b[1] - a[1] * b[0],
        ])
    }

    pub fn length(self) -> f64 {
        self.dot(self).sqrt()
    }

    pub fn chord_to(self, other: Self) -> f64 {
        (self - other).length()
    }

    /// The angle between two unit vectors, with all its digits however small or large it is.
    pub fn angle_with(self, other: Self) -> f64 {
        2.0 * self.chord_to(other).atan2((self + other).length())
    }

    pub fn normalized(self) -> Option<Self> {
        let length = self.length();
        (length > 0.0).then(|| self * length.recip())
    }

    /// The pole to the left of the way from `self` to `other`.
    pub fn normal_towards(self, other: Self) -> Option<Self> {
        // A plain cross product loses its digits when the two are close or nearly opposite.
        (self + other).cross(other - self).normalized()
    }
}

impl Add for Vector {
    type Output = Self;

    fn add(self, Self(b): Self) -> Self {
        Self([self.0[0] + b[0], self.0[1] + b[1], self.0[2] + b[2]])
    }
}

impl Sub for Vector {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self + -other
    }
}

impl Neg for Vector {
    type Output = Self;

    fn neg(self) -> Self {
        self * -1.0
    }
}

impl Mul<f64> for Vector {
    type Output = Self;

    fn mul(self, factor: f64) -> Self {
        Self([self.0[0] * factor, self.0[1] * factor, self.0[2] * factor])
    }
}
