//! A figure of the Earth that a query spells out.

use std::str::FromStr;
use std::sync::Arc;

use geographiclib_rs::{Geodesic, InverseGeodesic};

use super::length::sum_lengths;
use crate::geography::{PreparedGeography, closest_points};
use crate::{Error, Result, Wkb, refuse};

/// The series for geodesics lose their precision on a spheroid that is flatter than this.
const LEAST_INVERSE_FLATTENING: f64 = 10.0;

/// Read from `SPHEROID["name", equatorial radius, inverse flattening]`.
#[derive(Debug, Clone)]
pub struct Spheroid(pub(crate) Arc<Geodesic>);

impl Spheroid {
    /// The length of the lines and rings, as by [`super::length`].
    pub fn length(&self, wkb: Wkb) -> Result<f64> {
        sum_lengths(wkb, |_| true, |a, b| self.0.inverse(a.y, a.x, b.y, b.x))
    }

    /// The length of the geodesic between the closest points, or `None` if a shape is empty.
    pub fn distance(&self, a: &PreparedGeography, b: &PreparedGeography) -> Option<f64> {
        let (from, to) = closest_points(a, b)?;
        Some(self.0.inverse(from.y, from.x, to.y, to.x))
    }
}

impl FromStr for Spheroid {
    type Err = Error;

    /// As in WKT, an inverse flattening of 0 means a sphere.
    fn from_str(text: &str) -> Result<Self> {
        let figure = || {
            let inner = text.trim().strip_prefix("SPHEROID")?.trim_start();
            let inner = inner.strip_prefix(['[', '('])?.strip_suffix([']', ')'])?;
            let mut numbers = inner
                .rsplitn(3, ',')
                .map(|number| number.trim().parse::<f64>().ok());
            numbers.next()?.zip(numbers.next()?)
        };
        let Some((inverse_flattening, radius)) = figure() else {
            refuse!(
                "a spheroid is written like SPHEROID[\"WGS 84\",6378137,298.257223563], but this is '{text:.80}'"
            );
        };
        let flattening = match inverse_flattening {
            0.0 => 0.0,
            LEAST_INVERSE_FLATTENING.. => inverse_flattening.recip(),
            _ => refuse!(
                "a spheroid's inverse flattening must be 0 or at least {LEAST_INVERSE_FLATTENING}, but is {inverse_flattening}"
            ),
        };
        if !(radius > 0.0 && radius.is_finite()) {
            refuse!("a spheroid's radius must be positive and finite, but is {radius}");
        }
        Ok(Self(Arc::new(Geodesic::new(radius, flattening))))
    }
}
