//! Places and areas on the globe.

use std::f64::consts::{PI, TAU};

use serde::Deserialize;

pub const DEGREE: f64 = PI / 180.0;

/// Longitude from the datum's own meridian and latitude, in radians, and height in metres.
pub type Place = [f64; 3];

/// A longitude within a half turn. One that is just past it stays, so that 180° does not change side.
#[inline]
pub fn wrapped(lon: f64) -> f64 {
    if lon.abs() <= PI + 1e-12 {
        lon
    } else {
        (lon + PI).rem_euclid(TAU) - PI
    }
}

/// West, south, east and north, in degrees. West lies beyond east across the antimeridian.
#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
pub struct Area(pub [f64; 4]);

impl Area {
    pub const WORLD: Self = Self([-180.0, -90.0, 180.0, 90.0]);

    /// One, or two if it crosses the antimeridian.
    pub fn halves(self) -> impl Iterator<Item = Self> {
        let Self([west, south, east, north]) = self;
        let (first, second) = match west > east {
            true => (
                Self([west, south, 180.0, north]),
                Some(Self([-180.0, south, east, north])),
            ),
            false => (self, None),
        };
        [first].into_iter().chain(second)
    }

    pub fn overlaps(self, other: Self) -> impl Iterator<Item = Self> {
        let pairs = self
            .halves()
            .flat_map(move |a| other.halves().map(move |b| (a.0, b.0)));
        let shared = pairs.map(|(a, b)| {
            [
                a[0].max(b[0]),
                a[1].max(b[1]),
                a[2].min(b[2]),
                a[3].min(b[3]),
            ]
        });
        shared
            .filter(|[west, south, east, north]| west < east && south < north)
            .map(Self)
    }

    /// In proportion to its area on a sphere.
    pub fn size(self) -> f64 {
        let size = |Self([west, south, east, north])| {
            (east - west) * (north.to_radians().sin() - south.to_radians().sin())
        };
        self.halves().map(size).sum()
    }

    pub fn covers(self, other: Self) -> bool {
        self.overlaps(other).map(Self::size).sum::<f64>() >= other.size() * (1.0 - 1e-9)
    }

    /// Of one that does not cross the antimeridian.
    #[inline]
    pub fn holds(self, lon: f64, lat: f64) -> bool {
        let Self([west, south, east, north]) = self;
        west <= lon && lon <= east && south <= lat && lat <= north
    }
}
