//! Mercator on a sphere, as web maps have it, with two calls of the maths library for a place.

use crate::definition::Projection;
use crate::measure::Ellipsoid;
use crate::place::wrapped;

/// Nearer to a pole, the sine of a latitude has too few digits.
const REACH: f64 = 1.5;

#[derive(Debug)]
pub struct WebMercator {
    meridian: f64,
    radius: f64,
    origin: [f64; 2],
}

impl WebMercator {
    /// `None` for another projection, or one that is not true to scale at the equator.
    pub fn new(projection: &Projection, shape: Ellipsoid) -> Option<Self> {
        let is_spherical =
            projection.name == "webmerc" || (projection.name == "merc" && shape.is_sphere());
        let is_plain = ["k_0", "lat_ts", "lat_0"].map(|key| projection.get(key)) == [1.0, 0.0, 0.0]
            && projection.flags.iter().all(|own| own == "f=0");
        (is_spherical && is_plain).then(|| Self {
            meridian: projection.get("lon_0").to_radians(),
            radius: shape.major,
            origin: [projection.get("x_0"), projection.get("y_0")],
        })
    }

    /// `None` near a pole.
    #[inline]
    pub fn forward(&self, lon: f64, lat: f64) -> Option<[f64; 2]> {
        let sin = (lat.abs() <= REACH).then(|| lat.sin())?;
        let north = 0.5 * ((1.0 + sin) / (1.0 - sin)).ln();
        Some([
            self.origin[0] + self.radius * wrapped(lon - self.meridian),
            self.origin[1] + self.radius * north,
        ])
    }
}
