//! Angles, lengths and ellipsoids, and when two spellings of one are the same.

use serde::Deserialize;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Measure {
    Angle,
    Length,
    Ratio,
}

impl Measure {
    /// Definitions round their numbers. None of these moves a point by over a decimetre.
    pub fn is_same(self, a: f64, b: f64) -> bool {
        match self {
            Self::Angle => ((a - b + 180.0).rem_euclid(360.0) - 180.0).abs() < 1e-6,
            Self::Length => (a - b).abs() < 0.01,
            Self::Ratio => (a - b).abs() < 1e-8,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
pub struct Ellipsoid {
    pub major: f64,
    /// 0 for a sphere.
    pub inverse_flattening: f64,
}

impl Ellipsoid {
    pub const WGS84: Self = Self {
        major: 6_378_137.0,
        inverse_flattening: 298.257_223_563,
    };

    pub fn with_axes(major: f64, minor: f64) -> Self {
        let inverse_flattening = if minor == major {
            0.0
        } else {
            major / (major - minor)
        };
        Self {
            major,
            inverse_flattening,
        }
    }

    pub fn is_sphere(self) -> bool {
        self.inverse_flattening == 0.0
    }

    pub fn flattening(self) -> f64 {
        if self.is_sphere() {
            0.0
        } else {
            self.inverse_flattening.recip()
        }
    }

    pub fn minor(self) -> f64 {
        self.major * (1.0 - self.flattening())
    }

    pub fn eccentricity_squared(self) -> f64 {
        self.flattening() * (2.0 - self.flattening())
    }

    /// That of WGS 84 and GRS 80 are: they differ by 0.1 mm.
    pub fn is_same(self, other: Self) -> bool {
        Measure::Length.is_same(self.major, other.major)
            && Measure::Length.is_same(self.minor(), other.minor())
    }
}
