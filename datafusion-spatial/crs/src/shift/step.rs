//! The steps of a shift, with the formulas of EPSG's Guidance Note 7-2.

use std::sync::Arc;

use serde::Deserialize;

use super::ntv2::Grid;
use crate::measure::Ellipsoid;
use crate::place::{DEGREE, Place};

#[derive(Debug, Clone, Deserialize)]
pub struct Step {
    pub action: Action,
    pub is_reversed: bool,
}

#[derive(Debug, Clone, Deserialize)]
pub enum Action {
    /// From a place to x, y and z from the centre of the earth.
    Cartesian(Ellipsoid),
    /// The seven numbers of `+towgs84`, and the point about which it turns.
    Helmert([f64; 7], [f64; 3]),
    /// Degrees of longitude and latitude.
    Offset([f64; 2]),
    /// The names that its file may have.
    Grid(Vec<String>),
    /// The grids that were found. The first that holds a place shifts it.
    #[serde(skip)]
    Loaded {
        grids: Vec<Arc<Grid>>,
        keeps_others: bool,
    },
}

impl Step {
    pub fn new(action: Action) -> Self {
        let is_reversed = false;
        Self {
            action,
            is_reversed,
        }
    }

    pub fn is_grid(&self) -> bool {
        matches!(self.action, Action::Grid(_) | Action::Loaded { .. })
    }

    /// `None` for a place outside its grids.
    #[inline]
    pub fn apply(&self, point @ [a, b, c]: [f64; 3]) -> Option<[f64; 3]> {
        let sign = if self.is_reversed { -1.0 } else { 1.0 };
        Some(match &self.action {
            Action::Cartesian(shape) if self.is_reversed => shape.to_place(point),
            Action::Cartesian(shape) => shape.to_space(point),
            Action::Helmert(numbers, pivot) => helmert(numbers, *pivot, point, self.is_reversed),
            Action::Offset([lon, lat]) => [a + sign * lon * DEGREE, b + sign * lat * DEGREE, c],
            Action::Grid(_) => return None,
            Action::Loaded {
                grids,
                keeps_others,
            } => {
                let shifted = grids
                    .iter()
                    .find_map(|own| own.shift([a, b], self.is_reversed));
                let [lon, lat] = shifted.or(keeps_others.then_some([a, b]))?;
                [lon, lat, c]
            }
        })
    }
}

/// For small angles. As in PROJ, the way back turns by the opposite ones.
fn helmert(numbers: &[f64; 7], pivot: [f64; 3], point: [f64; 3], is_reversed: bool) -> [f64; 3] {
    let turned = |[x, y, z]: [f64; 3], sign: f64| {
        let [rx, ry, rz] = [3, 4, 5].map(|own| sign * numbers[own] * (DEGREE / 3600.0));
        [
            x - rz * y + ry * z,
            rz * x + y - rx * z,
            rx * y - ry * x + z,
        ]
    };
    let (axes, scale) = ([0, 1, 2], 1.0 + numbers[6] * 1e-6);
    if is_reversed {
        let back = turned(
            axes.map(|own| (point[own] - numbers[own] - pivot[own]) / scale),
            -1.0,
        );
        axes.map(|own| back[own] + pivot[own])
    } else {
        let moved = turned(axes.map(|own| point[own] - pivot[own]), 1.0);
        axes.map(|own| scale * moved[own] + numbers[own] + pivot[own])
    }
}

impl Ellipsoid {
    pub fn to_space(self, [lon, lat, height]: Place) -> [f64; 3] {
        let ((sin, cos), (sin_lon, cos_lon), e2) =
            (lat.sin_cos(), lon.sin_cos(), self.eccentricity_squared());
        let normal = self.major / (1.0 - e2 * sin * sin).sqrt();
        let out = (normal + height) * cos;
        [
            out * cos_lon,
            out * sin_lon,
            (normal * (1.0 - e2) + height) * sin,
        ]
    }

    /// By Bowring's formula.
    pub fn to_place(self, [x, y, z]: [f64; 3]) -> Place {
        let (major, minor, e2) = (self.major, self.minor(), self.eccentricity_squared());
        let direction = |up: f64, out: f64| match (up * up + out * out).sqrt() {
            0.0 => (0.0, 1.0),
            length => (up / length, out / length),
        };
        let out = (x * x + y * y).sqrt();
        let (sin, cos) = direction(z * major, out * minor);
        let up = z + e2 / (1.0 - e2) * minor * sin.powi(3);
        let level = (out - e2 * major * cos.powi(3)).max(0.0);
        let (sin, cos) = direction(up, level);
        let height = out * cos + z * sin - major * (1.0 - e2 * sin * sin).sqrt();
        [y.atan2(x), up.atan2(level), height]
    }
}
