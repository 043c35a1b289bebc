//! Moving a place from one datum to another.
//!
//! [`routes`] finds the shifts between two datums, [`choice`] picks one for each place as PROJ
//! does, and a shift is a list of [`step`]s, of which one may be an [`ntv2`] grid.

mod choice;
mod ntv2;
mod routes;
mod step;

use std::f64::consts::{PI, TAU};

use serde::Deserialize;

pub use self::choice::{Choice, Chosen};
pub use self::routes::is_registered;
use self::step::Step;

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
pub struct Area([f64; 4]);

impl Area {
    const WORLD: Self = Self([-180.0, -90.0, 180.0, 90.0]);

    /// One, or two if it crosses the antimeridian.
    fn halves(self) -> impl Iterator<Item = Self> {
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

    fn overlaps(self, other: Self) -> impl Iterator<Item = Self> {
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
    fn size(self) -> f64 {
        let size = |Self([west, south, east, north])| {
            (east - west) * (north.to_radians().sin() - south.to_radians().sin())
        };
        self.halves().map(size).sum()
    }

    fn covers(self, other: Self) -> bool {
        self.overlaps(other).map(Self::size).sum::<f64>() >= other.size() * (1.0 - 1e-9)
    }

    /// Of one that does not cross the antimeridian.
    #[inline]
    fn holds(self, lon: f64, lat: f64) -> bool {
        let Self([west, south, east, north]) = self;
        west <= lon && lon <= east && south <= lat && lat <= north
    }
}

#[derive(Debug, Clone, Deserialize)]
pub struct Shift {
    /// In metres.
    accuracy: Option<f64>,
    area: Area,
    is_offshore: bool,
    is_preferred: bool,
    steps: Vec<Step>,
}

impl Shift {
    /// One that holds everywhere.
    fn exact(steps: Vec<Step>) -> Self {
        Self {
            accuracy: Some(0.0),
            area: Area::WORLD,
            is_offshore: false,
            is_preferred: false,
            steps,
        }
    }

    fn reversed(mut self) -> Self {
        self.steps.reverse();
        self.steps
            .iter_mut()
            .for_each(|own| own.is_reversed ^= true);
        self
    }

    /// Where both hold.
    fn then<'a>(&'a self, next: &'a Self) -> impl Iterator<Item = Self> + 'a {
        self.area.overlaps(next.area).map(|area| Self {
            accuracy: self.accuracy.zip(next.accuracy).map(|(a, b)| a + b),
            area,
            is_offshore: self.is_offshore || next.is_offshore,
            is_preferred: self.is_preferred || next.is_preferred,
            steps: [&self.steps[..], &next.steps].concat(),
        })
    }
}
