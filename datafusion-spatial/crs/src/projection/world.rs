//! The maps of the world that proj4rs lacks. As in PROJ, each is of a sphere with the major axis.
//!
//! The formulas are from Snyder's *Map Projections: A Working Manual* and *An Album of Map
//! Projections*, and that of Natural Earth from Šavrič and others (2011).

use std::f64::consts::{FRAC_PI_2, PI, SQRT_2};

use crate::definition::Projection;
use crate::measure::Ellipsoid;
use crate::place::wrapped;
use crate::{Result, refuse};

/// From longitude, latitude and the cosine of the standard parallel to x and y, for a radius of 1.
type Formula = fn(f64, f64, f64) -> [f64; 2];

#[derive(Debug)]
pub struct World {
    formula: Formula,
    radius: f64,
    meridian: f64,
    parallel_cosine: f64,
    origin: [f64; 2],
}

impl World {
    pub fn new(projection: &Projection, shape: Ellipsoid) -> Option<Self> {
        let formula: Formula = match projection.name.as_str() {
            _ if !projection.flags.is_empty() => return None,
            "aitoff" => |lon, lat, _| aitoff(lon, lat),
            "eck4" => |lon, lat, _| eckert_4(lon, lat),
            "eck6" => |lon, lat, _| eckert_6(lon, lat),
            "gall" => |lon, lat, _| [lon / SQRT_2, (1.0 + SQRT_2 / 2.0) * (lat / 2.0).tan()],
            "natearth" => |lon, lat, _| natural_earth(lon, lat),
            "wintri" => |lon, lat, parallel_cosine| {
                let [x, y] = aitoff(lon, lat);
                [(x + lon * parallel_cosine) / 2.0, (y + lat) / 2.0]
            },
            _ => return None,
        };
        Some(Self {
            formula,
            radius: shape.major,
            meridian: projection.get("lon_0").to_radians(),
            parallel_cosine: projection.get("lat_1").to_radians().cos(),
            origin: [projection.get("x_0"), projection.get("y_0")],
        })
    }

    pub fn forward(&self, lon: f64, lat: f64) -> [f64; 2] {
        let [x, y] = (self.formula)(wrapped(lon - self.meridian), lat, self.parallel_cosine);
        [
            self.origin[0] + self.radius * x,
            self.origin[1] + self.radius * y,
        ]
    }

    /// By Newton's method on the formula.
    pub fn inverse(&self, x: f64, y: f64) -> Result<[f64; 2]> {
        const STEP: f64 = 1e-7;
        let (x, y) = (
            (x - self.origin[0]) / self.radius,
            (y - self.origin[1]) / self.radius,
        );
        let at = |lon, lat| (self.formula)(lon, lat, self.parallel_cosine);
        let (mut lon, mut lat) = (x.clamp(-3.0, 3.0), (y / 1.4).clamp(-1.4, 1.4));
        for _ in 0..100 {
            let [own_x, own_y] = at(lon, lat);
            let (off_x, off_y) = (x - own_x, y - own_y);
            if off_x.hypot(off_y) < 1e-12 {
                return Ok([wrapped(lon + self.meridian), lat]);
            }
            // Toward the equator, since the formula ends at the poles.
            let down = -STEP.copysign(lat);
            let slope = |[x, y]: [f64; 2], step: f64| [(x - own_x) / step, (y - own_y) / step];
            let ([a, c], [b, d]) = (
                slope(at(lon + STEP, lat), STEP),
                slope(at(lon, lat + down), down),
            );
            let determinant = a * d - b * c;
            lon = (lon + (d * off_x - b * off_y) / determinant).clamp(-PI - 1e-9, PI + 1e-9);
            let next = lat + (a * off_y - c * off_x) / determinant;
            lat = if next.abs() <= FRAC_PI_2 {
                next
            } else {
                (lat + FRAC_PI_2.copysign(lat)) / 2.0
            };
        }
        refuse!("it lies outside the map")
    }
}

fn aitoff(lon: f64, lat: f64) -> [f64; 2] {
    let (across, up) = (lat.cos() * (lon / 2.0).sin(), lat.sin());
    let sine = across.hypot(up);
    let stretch = if sine == 0.0 {
        1.0
    } else {
        sine.atan2(lat.cos() * (lon / 2.0).cos()) / sine
    };
    [2.0 * across * stretch, up * stretch]
}

/// The angle up to a right one at which a rising function has that value.
fn solve(value: f64, function: impl Fn(f64) -> (f64, f64)) -> f64 {
    let mut angle = 0_f64;
    for _ in 0..60 {
        let (own, slope) = function(angle);
        let step = (value.abs() - own) / slope;
        if step.is_nan() || step <= 1e-15 {
            break;
        }
        angle = (angle + step).min(FRAC_PI_2);
    }
    angle.copysign(value)
}

fn eckert_4(lon: f64, lat: f64) -> [f64; 2] {
    let angle = solve((2.0 + FRAC_PI_2) * lat.sin(), |own| {
        let (sin, cos) = own.sin_cos();
        (own + sin * (cos + 2.0), 2.0 * cos * (1.0 + cos))
    });
    let width = 2.0 / (PI * (4.0 + PI)).sqrt();
    [width * lon * (1.0 + angle.cos()), width * PI * angle.sin()]
}

fn eckert_6(lon: f64, lat: f64) -> [f64; 2] {
    let angle = solve((1.0 + FRAC_PI_2) * lat.sin(), |own| {
        (own + own.sin(), 1.0 + own.cos())
    });
    let width = (2.0 + PI).sqrt().recip();
    [width * lon * (1.0 + angle.cos()), 2.0 * width * angle]
}

fn natural_earth(lon: f64, lat: f64) -> [f64; 2] {
    let sum = |terms: [(i32, f64); 5]| {
        terms
            .iter()
            .map(|(power, own)| own * lat.powi(*power))
            .sum::<f64>()
    };
    [
        lon * sum([
            (0, 0.8707),
            (2, -0.131_979),
            (4, -0.013_791),
            (10, 0.003_971),
            (12, -0.001_529),
        ]),
        sum([
            (1, 1.007_226),
            (3, 0.015_085),
            (7, -0.044_475),
            (9, 0.028_874),
            (11, -0.005_916),
        ]),
    ]
}
