//! Between the coordinates of a system and longitude and latitude on its datum.
//!
//! The mathematics is that of proj4rs, apart from the [`world`] maps that it lacks and a faster
//! [`transverse_mercator`] near the central meridian, and [`web_mercator`].

mod transverse_mercator;
mod web_mercator;
mod world;

use std::f64::consts::FRAC_PI_2;

use proj4rs::Proj;
use proj4rs::errors::Error as ProjError;

pub use self::transverse_mercator::{LANES, TransverseMercator};
use self::web_mercator::WebMercator;
use self::world::World;
use crate::definition::{Definition, Form, Projection};
use crate::measure::Ellipsoid;
use crate::place::{Place, wrapped};
use crate::{Error, Result, refuse};

/// A pole has no place on a Mercator map, yet maps of the world reach it. It moves to this latitude.
const NEAR_POLE: f64 = (90.0 - 1e-8_f64).to_radians();

/// What proj4rs reads. It would pass over any other word, and so give other coordinates than PROJ.
const UNDERSTOOD: [&str; 23] = [
    "lat_0", "lon_0", "x_0", "y_0", "k_0", "lat_1", "lat_2", "lat_ts", "lon_1", "lon_2", "lonc",
    "alpha", "gamma", "azi", "tilt", "h", "h_0", "no_uoff", "no_rot", "czech", "over", "approx",
    "sweep=x",
];

#[derive(Debug)]
pub struct Coordinates {
    kind: Kind,
    unit: f64,
    axes: [u8; 2],
}

#[derive(Debug)]
enum Kind {
    Geographic,
    Geocentric(Ellipsoid),
    World(World),
    Library(Box<Library>),
}

#[derive(Debug)]
struct Library {
    globe: Proj,
    map: Proj,
    is_mercator: bool,
    near_meridian: Option<TransverseMercator>,
    web: Option<WebMercator>,
}

impl Coordinates {
    pub fn new(definition: &Definition) -> Result<Self> {
        let ellipsoid = definition.datum.ellipsoid;
        let kind = match &definition.form {
            Form::Geographic => Kind::Geographic,
            Form::Geocentric => Kind::Geocentric(ellipsoid),
            Form::Projected(own) if own.foreign.is_some() => return Err(unsupported(&own.name)),
            Form::Projected(own) => match World::new(own, ellipsoid) {
                Some(world) => Kind::World(world),
                None => Kind::Library(Box::new(Library::new(own, ellipsoid)?)),
            },
        };
        let (unit, axes) = (definition.unit, definition.axes);
        Ok(Self { kind, unit, axes })
    }

    pub fn is_geographic(&self) -> bool {
        matches!(self.kind, Kind::Geographic)
    }

    pub fn is_geocentric(&self) -> bool {
        matches!(self.kind, Kind::Geocentric(_))
    }

    #[inline]
    pub fn to_place(&self, [x, y, z]: [f64; 3]) -> Result<Place> {
        let [mut east, mut north] = [x * self.unit, y * self.unit];
        if self.axes != *b"en" {
            for (direction, value) in self.axes.into_iter().zip([east, north]) {
                match direction {
                    b'e' => east = value,
                    b'w' => east = -value,
                    b'n' => north = value,
                    _ => north = -value,
                }
            }
        }
        let [lon, lat] = match &self.kind {
            Kind::Geographic if north.abs() > FRAC_PI_2 + 1e-12 => {
                refuse!("y is the latitude, and lies beyond a pole")
            }
            Kind::Geographic => [east, north],
            Kind::Geocentric(shape) => return Ok(shape.to_place([east, north, z * self.unit])),
            Kind::World(world) => world.inverse(east, north)?,
            Kind::Library(library) => library.inverse(east, north)?,
        };
        Ok([lon, lat, z])
    }

    #[inline]
    pub fn of_place(&self, place @ [lon, lat, height]: Place) -> Result<[f64; 3]> {
        let [east, north] = match &self.kind {
            Kind::Geographic => [wrapped(lon), lat],
            Kind::Geocentric(shape) => return Ok(shape.to_space(place).map(|own| own / self.unit)),
            Kind::World(world) => world.forward(lon, lat),
            Kind::Library(library) => library.forward(lon, lat)?,
        };
        let [x, y] = self.on_axes(east, north);
        Ok([x, y, height])
    }

    /// The fast form of its projection, if it has one.
    pub fn near_meridian(&self) -> Option<&TransverseMercator> {
        match &self.kind {
            Kind::Library(library) => library.near_meridian.as_ref(),
            _ => None,
        }
    }

    #[inline]
    pub fn on_axes(&self, east: f64, north: f64) -> [f64; 2] {
        match (self.axes, self.unit) {
            ([b'e', b'n'], 1.0) => [east, north],
            (axes, unit) => axes.map(|direction| match direction {
                b'e' => east / unit,
                b'w' => -east / unit,
                b'n' => north / unit,
                _ => -north / unit,
            }),
        }
    }
}

fn unsupported(projection: &str) -> Error {
    Error(format!(
        "it has the projection '{projection}', which is not supported"
    ))
}

impl Projection {
    /// Its name and numbers as PROJ wants them, which [`Self::settled`] has made uniform.
    pub fn in_words(&self) -> (&str, Vec<(&str, f64)>) {
        let mut values: Vec<_> = self
            .values
            .iter()
            .map(|(key, own)| (key.as_str(), *own))
            .collect();
        let mut rename = |from, to| {
            values
                .iter_mut()
                .filter(|own| own.0 == from)
                .for_each(|own| own.0 = to)
        };
        let is_upright = |key| (self.get(key) - 90.0).abs() < 1e-4;
        match self.name.as_str() {
            "omerc" if is_upright("alpha") && is_upright("gamma") => return ("somerc", values),
            "omerc" => rename("lon_0", "lonc"),
            "labrd" => rename("alpha", "azi"),
            "lcc" => {
                let missing = ["lat_0", "lat_1"]
                    .into_iter()
                    .filter(|own| !self.values.contains_key(*own));
                values.extend(missing.map(|own| (own, self.get("lat_0"))));
            }
            _ => {}
        }
        (&self.name, values)
    }
}

impl Library {
    fn new(projection: &Projection, mut shape: Ellipsoid) -> Result<Self> {
        let (name, values) = projection.in_words();
        let mut words = format!("+proj={name}");
        let numbers = values
            .iter()
            .map(|(key, value)| (*key, format!("={value:?}")));
        for (key, value) in numbers.chain(
            projection
                .flags
                .iter()
                .map(|own| (own.as_str(), String::new())),
        ) {
            let is_local = name == "ortho" && ["alpha", "k_0"].contains(&key);
            match key {
                "R_A" => {
                    shape = Ellipsoid::with_axes(authalic_radius(shape), authalic_radius(shape))
                }
                "f=0" => shape = Ellipsoid::with_axes(shape.major, shape.major),
                _ if UNDERSTOOD.contains(&key) && !is_local => words += &format!(" +{key}{value}"),
                _ => refuse!("it has the parameter +{key}, which is not supported"),
            }
        }
        let size = match shape.is_sphere() {
            true => format!("+R={:?}", shape.major),
            false => format!("+a={:?} +rf={:?}", shape.major, shape.inverse_flattening),
        };
        let open = |words: &str| {
            Proj::from_proj_string(&format!("{words} {size}")).map_err(|cause| match cause {
                ProjError::ProjectionNotFound => unsupported(name),
                _ => Error(cause.to_string()),
            })
        };
        Ok(Self {
            globe: open("+proj=longlat")?,
            map: open(&words)?,
            is_mercator: matches!(name, "merc" | "webmerc"),
            near_meridian: TransverseMercator::new(projection, shape),
            web: WebMercator::new(projection, shape),
        })
    }

    #[inline]
    fn forward(&self, lon: f64, mut lat: f64) -> Result<[f64; 2]> {
        if let Some(near) = self
            .near_meridian
            .as_ref()
            .and_then(|own| own.forward(lon, lat))
        {
            return Ok(near);
        }
        if let Some(on_map) = self.web.as_ref().and_then(|own| own.forward(lon, lat)) {
            return Ok(on_map);
        }
        if self.is_mercator {
            lat = lat.clamp(-NEAR_POLE, NEAR_POLE);
        }
        between(&self.globe, &self.map, lon, lat)
    }

    #[inline]
    fn inverse(&self, east: f64, north: f64) -> Result<[f64; 2]> {
        match self
            .near_meridian
            .as_ref()
            .and_then(|own| own.inverse(east, north))
        {
            Some(near) => Ok(near),
            None => between(&self.map, &self.globe, east, north),
        }
    }
}

#[inline]
fn between(from: &Proj, to: &Proj, x: f64, y: f64) -> Result<[f64; 2]> {
    let mut point = (x, y, 0.0);
    match proj4rs::transform::transform(from, to, &mut point) {
        Ok(()) => Ok([point.0, point.1]),
        Err(cause) => Err(Error(cause.to_string())),
    }
}

/// That of the sphere with the same area.
fn authalic_radius(shape: Ellipsoid) -> f64 {
    let eccentricity = shape.eccentricity_squared().sqrt();
    let stretch = if shape.is_sphere() {
        1.0
    } else {
        eccentricity.atanh() / eccentricity
    };
    ((shape.major.powi(2) + shape.minor().powi(2) * stretch) / 2.0).sqrt()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn away_from_the_poles_it_is_the_librarys_web_mercator() {
        let mut random = fastrand::Rng::with_seed(16);
        let mut within = |reach: f64| (2.0 * random.f64() - 1.0) * reach;
        for round in 0..2000 {
            let values = [("lon_0", within(180.0)), ("x_0", 5e5), ("y_0", within(1e7))];
            let values = values.map(|(key, own)| (key.to_owned(), own));
            let (name, minor) = [("webmerc", 6_356_752.0), ("merc", 6_378_137.0)][round % 2];
            let shape = Ellipsoid::with_axes(6_378_137.0, minor);
            let library = Library::new(&Projection::of(name, values), shape).unwrap();
            let (lon, lat) = (within(3.1), within(1.5));
            let fast = library.web.as_ref().unwrap().forward(lon, lat).unwrap();
            let plain = between(&library.globe, &library.map, lon, lat).unwrap();
            let gap = (fast[0] - plain[0]).hypot(fast[1] - plain[1]);
            assert!(gap < 1e-6, "{name} at {lon} {lat}: {gap}");
        }
    }

    #[test]
    fn near_the_meridian_it_is_the_librarys_transverse_mercator() {
        let mut random = fastrand::Rng::with_seed(15);
        let mut within = |reach: f64| (2.0 * random.f64() - 1.0) * reach;
        for round in 0..2000 {
            let values = [
                ("lat_0", within(80.0)),
                ("lon_0", within(180.0)),
                ("k_0", 1.0 + within(0.001)),
                ("x_0", 5e5),
                ("y_0", within(1e7)),
            ];
            let projection =
                Projection::of("tmerc", values.map(|(key, own)| (key.to_owned(), own)));
            let shape = Ellipsoid {
                major: 6_378_000.0 + within(600.0),
                inverse_flattening: 297.0 + within(5.0),
            };
            let library = Library::new(&projection, shape).unwrap();
            let fast = library.near_meridian.as_ref().unwrap();
            let lon = wrapped(values[1].1.to_radians() + within(0.099));
            let lat = if round % 50 == 0 {
                FRAC_PI_2.copysign(within(1.0))
            } else {
                within(FRAC_PI_2)
            };
            let [x, y] = between(&library.globe, &library.map, lon, lat).unwrap();
            let [east, north] = fast.forward(lon, lat).unwrap();
            assert!((east - x).hypot(north - y) < 1e-6, "{values:?} {lon} {lat}");
            let [back_lon, back_lat] = fast.inverse(x, y).unwrap();
            let off = (wrapped(back_lon - lon) * lat.cos()).hypot(back_lat - lat);
            assert!(off * shape.major < 1e-5, "{values:?} {lon} {lat}");
        }
    }
}
