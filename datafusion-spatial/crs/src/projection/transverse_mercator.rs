//! Transverse Mercator within 0.1 radians of the central meridian, where nearly all data lies.
//!
//! These are Krüger's series to the fourth order, as in [Karney (2011)](https://arxiv.org/abs/1002.1417).
//! So near the meridian most angles are small, and short Taylor series stand in for all but one
//! call of a sine. It agrees with the general algorithm to ten micrometres.

use crate::definition::Projection;
use crate::measure::Ellipsoid;
use crate::place::wrapped;

const REACH: f64 = 0.1;

/// The most places that [`TransverseMercator::forward_all`] takes.
pub const LANES: usize = 32;

#[derive(Debug)]
pub struct TransverseMercator {
    meridian: f64,
    /// Metres on the map for a radian of the rectifying sphere.
    radius: f64,
    /// Where the meridian meets the equator.
    origin: [f64; 2],
    eccentricity_squared: f64,
    to_map: [f64; 4],
    to_sphere: [f64; 4],
    to_latitude: [f64; 4],
}

impl TransverseMercator {
    /// `None` for another projection, or a shape too flat for the series.
    pub fn new(projection: &Projection, shape: Ellipsoid) -> Option<Self> {
        if projection.name != "tmerc"
            || !projection.flags.is_empty()
            || shape.inverse_flattening < 250.0
        {
            return None;
        }
        let n = shape.flattening() / (2.0 - shape.flattening());
        let in_n = |rows: [[f64; 4]; 4]| rows.map(|row| n * series(n, row));
        let mut own = Self {
            meridian: projection.get("lon_0").to_radians(),
            radius: projection.get("k_0") * shape.major / (1.0 + n)
                * series(n * n, [1.0, 0.25, 1.0 / 64.0]),
            origin: [0.0; 2],
            eccentricity_squared: shape.eccentricity_squared(),
            to_map: in_n([
                [0.5, -2.0 / 3.0, 5.0 / 16.0, 41.0 / 180.0],
                [0.0, 13.0 / 48.0, -0.6, 557.0 / 1440.0],
                [0.0, 0.0, 61.0 / 240.0, -103.0 / 140.0],
                [0.0, 0.0, 0.0, 49561.0 / 161_280.0],
            ]),
            to_sphere: in_n([
                [0.5, -2.0 / 3.0, 37.0 / 96.0, -1.0 / 360.0],
                [0.0, 1.0 / 48.0, 1.0 / 15.0, -437.0 / 1440.0],
                [0.0, 0.0, 17.0 / 480.0, -37.0 / 840.0],
                [0.0, 0.0, 0.0, 4397.0 / 161_280.0],
            ]),
            to_latitude: in_n([
                [2.0, -2.0 / 3.0, -2.0, 116.0 / 45.0],
                [0.0, 7.0 / 3.0, -1.6, -227.0 / 45.0],
                [0.0, 0.0, 56.0 / 15.0, -136.0 / 35.0],
                [0.0, 0.0, 0.0, 4279.0 / 630.0],
            ]),
        };
        let [_, up_to_origin] = own.forward(own.meridian, projection.get("lat_0").to_radians())?;
        own.origin = [projection.get("x_0"), projection.get("y_0") - up_to_origin];
        Some(own)
    }

    /// `None` if the place is too far from the meridian.
    #[inline]
    pub fn forward(&self, lon: f64, lat: f64) -> Option<[f64; 2]> {
        let lon = Some(wrapped(lon - self.meridian)).filter(|own| own.abs() <= REACH)?;
        Some(self.project(lon, lat, lat.sin_cos()))
    }

    /// As [`Self::forward`] on each place, with NaN for `None`. One place is a long chain of steps
    /// that wait for each other; a loop without calls or branches works on several at once.
    pub fn forward_all(&self, lons: &mut [f64], lats: &mut [f64]) {
        let (mut sines, mut cosines) = ([0.0; LANES], [0.0; LANES]);
        let count = lons.len().min(lats.len()).min(LANES);
        for lane in 0..count {
            let lon = wrapped(lons[lane] - self.meridian);
            lons[lane] = if lon.abs() <= REACH { lon } else { f64::NAN };
            (sines[lane], cosines[lane]) = lats[lane].sin_cos();
        }
        for lane in 0..count {
            let angle = (sines[lane], cosines[lane]);
            [lons[lane], lats[lane]] = self.project(lons[lane], lats[lane], angle);
        }
    }

    /// `lon` is from the meridian.
    #[inline(always)]
    fn project(&self, lon: f64, lat: f64, (sin, cos): (f64, f64)) -> [f64; 2] {
        let (sin_lon, cos_lon) = small_sin_cos(lon, -1.0);
        // The conformal latitude, whose isometric one is less by e·atanh(e·sin).
        let e2 = self.eccentricity_squared;
        let less = e2
            * sin
            * series(
                e2 * sin * sin,
                [1.0, 1.0 / 3.0, 0.2, 1.0 / 7.0, 1.0 / 9.0, 1.0 / 11.0],
            );
        let (sinh, cosh) = small_sin_cos(less, 1.0);
        let share = (cosh - sin * sinh).recip();
        let (up, along) = ((sin * cosh - sinh) * share, cos * share * cos_lon);

        // The spherical projection.
        let across = cos * share * sin_lon;
        let turn = (up * cos - along * sin) / (along * cos + up * sin);
        let north = lat + turn * series(turn * turn, [1.0, -1.0 / 3.0, 0.2]);
        let squared = across * across;
        let east = across
            * series(
                squared,
                [
                    1.0,
                    1.0 / 3.0,
                    0.2,
                    1.0 / 7.0,
                    1.0 / 9.0,
                    1.0 / 11.0,
                    1.0 / 13.0,
                ],
            );

        let share = (1.0 - squared).recip();
        let twice_north = (2.0 * up * along * share, (along * along - up * up) * share);
        let twice_east = (2.0 * across * share, (1.0 + squared) * share);
        let [more_north, more_east] = sum_of_sines(self.to_map, twice_north, twice_east);
        let [x, y] = self.origin;
        [
            x + self.radius * (east + more_east),
            y + self.radius * (north + more_north),
        ]
    }

    /// `None` if the point is too far from the meridian, or past a pole.
    #[inline]
    pub fn inverse(&self, x: f64, y: f64) -> Option<[f64; 2]> {
        let (east, north) = (
            (x - self.origin[0]) / self.radius,
            (y - self.origin[1]) / self.radius,
        );
        if !(east.abs() <= REACH && north.abs() <= 1.6) {
            return None;
        }
        let ((sin, cos), (sinh, cosh)) = (north.sin_cos(), small_sin_cos(east, 1.0));
        let twice_north = (2.0 * sin * cos, cos * cos - sin * sin);
        let twice_east = (2.0 * sinh * cosh, cosh * cosh + sinh * sinh);
        let [less_north, less_east] = sum_of_sines(self.to_sphere, twice_north, twice_east);
        let (sin_less, cos_less) = small_sin_cos(less_north, -1.0);
        let (up, along) = (
            sin * cos_less - cos * sin_less,
            cos * cos_less + sin * sin_less,
        );
        let (across, _) = small_sin_cos(east - less_east, 1.0);

        let level = across * across + along * along;
        let (out, share) = (level.sqrt(), (level + up * up).recip());
        let twice = (2.0 * up * out * share, (level - up * up) * share);
        let [more, _] = sum_of_sines(self.to_latitude, twice, (0.0, 1.0));
        Some([
            wrapped(self.meridian + across.atan2(along)),
            up.atan2(out) + more,
        ])
    }
}

/// The polynomial with these coefficients, the constant first.
#[inline]
fn series<const N: usize>(x: f64, coefficients: [f64; N]) -> f64 {
    let sum = coefficients
        .into_iter()
        .rev()
        .reduce(|sum, own| sum * x + own);
    sum.unwrap_or_default()
}

/// The sine and cosine of an angle within [`REACH`] or, with a `sign` of 1, the hyperbolic ones.
#[inline]
fn small_sin_cos(x: f64, sign: f64) -> (f64, f64) {
    let squared = sign * x * x;
    (
        x * series(
            squared,
            [1.0, 1.0 / 6.0, 1.0 / 120.0, 1.0 / 5040.0, 1.0 / 362_880.0],
        ),
        series(squared, [1.0, 0.5, 1.0 / 24.0, 1.0 / 720.0, 1.0 / 40320.0]),
    )
}

/// Σ cₖ·sin(k·z) for a complex z = a + ib, by Clenshaw's recurrence, given (sin a, cos a) and
/// (sinh b, cosh b).
#[inline]
fn sum_of_sines(
    coefficients: [f64; 4],
    (sin, cos): (f64, f64),
    (sinh, cosh): (f64, f64),
) -> [f64; 2] {
    let times = |[a, b]: [f64; 2], [c, d]: [f64; 2]| [a * c - b * d, a * d + b * c];
    let twice_cosine = [2.0 * cos * cosh, -2.0 * sin * sinh];
    let (mut last, mut before) = ([coefficients[3], 0.0], [0.0; 2]);
    for own in coefficients[..3].iter().rev() {
        let [real, imaginary] = times(twice_cosine, last);
        (last, before) = ([real - before[0] + own, imaginary - before[1]], last);
    }
    times([sin * cosh, cos * sinh], last)
}
